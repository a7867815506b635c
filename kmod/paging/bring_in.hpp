// SPDX-License-Identifier: GPL-2.0
// Making pages present in the CPU's page table, as the process's own touch would.
//
// HMM could do this, but it brings in more than it is asked for and holds mmap_lock across I/O.
#pragma once

#include "base/address_space.hpp"
#include "paging/page_set.hpp"

namespace pager::paging {

// Brings in the members of `absent` that are in `pages`. Waits for I/O, with no lock held.
Result<> bring_in(const Visit& visit, const PageSet& absent, PageRange pages, Access access);

// The part of `wanted` in which a guess does no harm. It stays within the mapping of the page that faulted.
// kNoMemory: the host or a cgroup is short of room. kNotPermitted: there is no such part.
Result<PageRange> guessable(const Visit& visit, Page faulted, PageRange wanted, Access access);

// Like bring_in(), for pages that guessable() gave, and starts no I/O that it would have to wait for. Returns
// false if it is no use going on to further pages.
bool bring_in_guess(const Visit& visit, const PageSet& absent, PageRange pages, Access access);

}  // namespace pager::paging

// SPDX-License-Identifier: GPL-2.0
#include "paging/bring_in.hpp"

#include "paging/read_ahead.hpp"

namespace pager::paging {
namespace {

// Even a fault that does not wait can have the owner killed for memory, so guesses keep well clear of limits.
constexpr u64 kRoomForGuesses = 16 * kMostBroughtIn;
// A later try reports I/O errors, but may wait under mmap_lock.
constexpr unsigned kTriesBeforeInsisting = 4;

Result<> permit(const Mapping& mapping, Access access) {
    if (!mapping.readable) {
        return Error::kFault;
    }
    return access == Access::kWrite && !mapping.writable ? Error::kNotPermitted : Result<>{};
}

Wait wait_for_needed(const Mapping& mapping, unsigned tries) {
    if (mapping.userfault) {
        // A worker that waits for a userfaultfd handler cannot be killed. This way, a missing page is an
        // error.
        return Wait::kLocked;
    }
    return tries < kTriesBeforeInsisting ? Wait::kUnlocked : Wait::kAgain;
}

// Memory that belongs to no file that anyone can open.
bool is_plain_memory(const Mapping& mapping) {
    return mapping.anonymous || (mapping.shmem && mapping.nameless && mapping.shared);
}

bool allows_guesses(const Mapping& mapping, Access access) {
    if (!permit(mapping, access).ok() || mapping.random || mapping.userfault || mapping.hugetlb) {
        return false;
    }
    if (is_plain_memory(mapping)) {
        return true;
    }
    const bool copies = access == Access::kWrite && !mapping.shared;
    return (mapping.regular_file || mapping.dax) && !copies;
}

// On a disk, a write to a hole allocates a block, and a hole's zeros may well be in the page cache.
bool may_allocate_blocks(const Mapping& mapping, Access access) {
    return access == Access::kWrite && mapping.regular_file && !mapping.shmem;
}

}  // namespace

Result<> bring_in(const Visit& visit, const PageSet& absent, PageRange pages, Access access) {
    MapLock lock(visit);
    Mapping mapping{};
    unsigned tries = 0;
    for (Page page = absent.first_in(pages); page < pages.end;) {
        if (!lock.held() || !mapping.pages().contains(page)) {
            mapping = lock.find(page);
            TRY(permit(mapping, access));
        }
        const Result<> result =
            lock.fault(mapping, page, access == Access::kWrite, wait_for_needed(mapping, tries));
        if (result.ok()) {
            page = absent.first_in({page + 1, pages.end});
            tries = 0;
        } else if (!result.is(Error::kAgain) || ++tries > 2 * kTriesBeforeInsisting) {
            return result;
        }
    }
    return {};
}

Result<PageRange> guessable(const Visit& visit, Page faulted, PageRange wanted, Access access) {
    if (visit.room() < kRoomForGuesses) {
        return Error::kNoMemory;
    }
    MapLock lock(visit);
    const Mapping mapping = lock.find(faulted);
    if (!allows_guesses(mapping, access)) {
        return Error::kNotPermitted;
    }
    wanted = wanted & mapping.pages();
    if (!wanted.empty() && may_allocate_blocks(mapping, access)) {
        wanted = mapping.reports_holes()
                     ? wanted & PageRange{wanted.first, lock.end_of_data(mapping, wanted.first)}
                     : PageRange{};
    }
    return wanted.empty() ? Result<PageRange>(Error::kNotPermitted) : wanted;
}

bool bring_in_guess(const Visit& visit, const PageSet& absent, PageRange pages, Access access) {
    if (visit.room() < kRoomForGuesses) {
        return false;
    }
    MapLock lock(visit);
    Mapping mapping{};
    for (Page page = absent.first_in(pages); page < pages.end;
         page = absent.first_in({page + 1, pages.end})) {
        if (!lock.held() || !mapping.pages().contains(page)) {
            mapping = lock.find(page);
            if (!allows_guesses(mapping, access) || !mapping.pages().contains({page, pages.end})) {
                return false;
            }
        }
        const bool plain = is_plain_memory(mapping);
        if (visit.is_away(page) || !(plain || mapping.dax || mapping.has_ready(page))) {
            continue;
        }
        // A writer to a file may be throttled, and must not hold mmap_lock meanwhile.
        if (!lock.fault(mapping, page, access == Access::kWrite, plain ? Wait::kNever : Wait::kUnlocked)
                 .ok()) {
            return false;
        }
    }
    return true;
}

}  // namespace pager::paging

// SPDX-License-Identifier: GPL-2.0
// What an administrator sees of paging: each of these moves the counters and fires a tracepoint.
#pragma once

#include "base/time.hpp"
#include "paging/read_ahead.hpp"
#include "paging/region.hpp"

namespace pager::paging {

enum class Outcome {
    kResolved,
    kRetried,  // the device is to ask again
    kFailed,
    kDropped,  // nobody waits for it any more
};

enum class Cause { kUnmap, kChange, kCopyOnWrite };

void report_fault(const char* driver, u32 key, const Fault& fault, Outcome outcome, Instant arrived);
void report_read_ahead(const Plan& plan, const Harvest& harvest);
// `pages` is how many the device lost.
void report_invalidation(PageRange changed, Cause cause, u64 pages);

}  // namespace pager::paging

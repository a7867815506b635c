// SPDX-License-Identifier: GPL-2.0
#include "paging/report.hpp"

#include "base/counters.hpp"
#include "base/trace.hpp"

namespace pager::paging {
namespace {

// How one value of an enumeration shows in a trace, and what it adds to.
struct Shown {
    const char* word;
    std::optional<Counter> counter;
};

// Each in the order of its enumeration.
constexpr std::array kIntentWords{"read", "write", "unknown"};
constexpr std::array kCauseWords{"unmap", "change", "copy_on_write"};
constexpr std::array kOutcomes{
    Shown{"resolved", {}},
    Shown{"retried", Counter::kFaultsRetried},
    Shown{"failed", Counter::kFaultsFailed},
    Shown{"dropped", {}},
};
constexpr std::array kPatterns{
    Shown{"stray", Counter::kReadAheadStray},
    Shown{"stream", Counter::kReadAheadStream},
    Shown{"barren", Counter::kReadAheadBarren},
};
constexpr std::array kVerdicts{
    Shown{"none", {}},
    Shown{"stream", Counter::kBringInStream},
    Shown{"filling", Counter::kBringInFilling},
    Shown{"churning", Counter::kBringInChurning},
    Shown{"no_room", Counter::kBringInNoRoom},
    Shown{"unsuitable", Counter::kBringInUnsuitable},
};

template <size_t Count>
const char* count_and_name(const std::array<Shown, Count>& table, auto value) {
    const Shown& shown = table[static_cast<size_t>(value)];
    if (shown.counter) {
        count(*shown.counter);
    }
    return shown.word;
}

}  // namespace

void report_fault(const char* driver, u32 key, const Fault& fault, Outcome outcome, Instant arrived) {
    const u64 took = now() - arrived;
    const pager_span wanted{fault.start.value, fault.length};
    pager_trace_fault(driver, key, &wanted, kIntentWords[static_cast<size_t>(fault.intent)],
                      count_and_name(kOutcomes, outcome), took);
    count_fault_time(took);
}

void report_read_ahead(const Plan& plan, const Harvest& harvest) {
    if (harvest.mapped > 0) {
        count(Counter::kPagesReadAhead, harvest.mapped);
        count(Counter::kPagesBroughtIn, harvest.brought_in);
    }
    if (plan.limited) {
        count(Counter::kReadAheadLimited);
    }
    const pager_span needed = traced(plan.needed);
    const pager_span window = traced(plan.map_if_present);
    pager_trace_read_ahead(&needed, &window, count_and_name(kPatterns, plan.pattern),
                           count_and_name(kVerdicts, plan.verdict), harvest.mapped, harvest.brought_in);
}

void report_invalidation(PageRange changed, Cause cause, u64 pages) {
    count(Counter::kInvalidations);
    count(Counter::kPagesInvalidated, pages);
    const pager_span span = traced(changed);
    pager_trace_invalidate(&span, kCauseWords[static_cast<size_t>(cause)], pages);
}

}  // namespace pager::paging

// SPDX-License-Identifier: GPL-2.0
#include "paging/loader.hpp"

#include "base/counters.hpp"
#include "paging/bring_in.hpp"
#include "paging/region.hpp"
#include "paging/report.hpp"

namespace pager::paging {
namespace {

constexpr unsigned kTriesForNeeded = 16;
constexpr unsigned kTriesForGuess = 4;
// Advice is worth this much of a fight with invalidations, for each block.
constexpr u64 kPrefetchPatience = kSecond;
constexpr u64 kWorthTryingForHuge = 32;
constexpr unsigned kStepsBetweenLooksAtOwner = 8;

}  // namespace

Result<Instant> Loader::serve_fault(PageRange needed, PageRange hint, Intent intent) {
    for_fault_ = true;
    needed = in_whole_entries(needed);
    const Access access = choose_access(needed, intent);
    const PageRange gap = leaf_.missing(needed, access);
    if (gap.size() == 1 && leaf_.missing(gap, Access::kRead) == gap) {
        // For one page, a needless CPU fault costs less than a look.
        TRY(bring_in(visit_, PageSet(gap), gap, access));
    }
    const u64 added = TRY(demand(gap, access));
    if (leaf_.join(needed.first) || added == 0) {
        count(Counter::kFaultsJoined);
        return leaf_.publish(needed, needed);
    }

    Flight flight;
    leaf_.take_off(flight, {needed, gap, hint, leaf_.spec().pages, leaf_.region().translated()}, access);
    filled_ = needed;
    flight.plan.verdict = choose_guesses(flight.plan, access);
    read_ahead(flight.plan, access);
    report_read_ahead(flight.plan, harvest_);
    const Result<Instant> sent_at = leaf_.publish(filled_, needed);
    leaf_.land(flight, filled_ != needed);
    return sent_at;
}

// A read asks for no more than it needs: write permission fails on read-only memory, and copies private
// file pages. A wrong guess at an unknown intent costs one more fault.
Access Loader::choose_access(PageRange needed, Intent intent) {
    if (intent == Intent::kRead || !leaf_.region().spec().writable) {
        return Access::kRead;
    }
    if (intent == Intent::kWrite) {
        return Access::kWrite;
    }
    const Mapping mapping = MapLock(visit_).find(needed.first);
    if (!mapping.writable || !mapping.pages().contains(needed)) {
        return Access::kRead;
    }
    const bool private_memory = mapping.anonymous || (mapping.hugetlb && !mapping.shared);
    return private_memory || (mapping.shared && leaf_.was_written(needed.first)) ? Access::kWrite
                                                                                 : Access::kRead;
}

Result<> Loader::prefetch(PageRange pages, Access access) {
    for (const PageRange part : by_block(in_whole_entries(pages))) {
        const Instant deadline = now() + kPrefetchPatience;
        Result<u64> result = demand(part, access);
        while (result.is(Error::kAgain) && now() < deadline) {
            result = demand(part, access);
        }
        if (!result.ok() && !result.is(Error::kAgain)) {
            return result.error();
        }
    }
    return {};
}

Result<> Loader::take_resident(PageRange pages) {
    for (pages = visit_.skip_empty(in_whole_entries(pages)); !pages.empty();) {
        TRY(carry_on());
        const PageRange part = *by_block(pages);
        Result<u64> result = Error::kAgain;
        for (unsigned tries = 0; tries < kTriesForNeeded && result.is(Error::kAgain); ++tries) {
            const Result<> looked = look(part);
            result = looked.ok() ? commit(Access::kRead) : looked.error();
        }
        if (!result.ok() && !result.is(Error::kAgain)) {
            return result.error();
        }
        pages = visit_.skip_empty({part.end, pages.end});
    }
    return {};
}

// Returns how many pages the mirror gained.
Result<u64> Loader::demand(PageRange pages, Access access) {
    u64 added = 0;
    for (const PageRange part : by_block(pages)) {
        TRY(carry_on());
        added += TRY(demand_in_block(part, access));
    }
    return added;
}

Result<u64> Loader::demand_in_block(PageRange pages, Access access) {
    for (unsigned tries = 0; tries < kTriesForNeeded; ++tries) {
        const Result<> looked = look(pages);
        if (looked.is(Error::kAgain)) {
            continue;
        }
        TRY(looked);
        if (snapshot_.refused()) {
            return Error::kFault;
        }
        const PageSet absent = ~snapshot_.allowing(access);
        if (absent.any_in(pages)) {
            if (access == Access::kWrite) {
                before_writing(pages);
            }
            TRY(bring_in(visit_, absent, tries == 0 ? first_to_try(absent, pages) : pages, access));
        } else if (const Result<u64> added = commit(access); !added.is(Error::kAgain)) {
            return added;
        }
    }
    return Error::kAgain;
}

// For pages that the CPU has read-only.
void Loader::before_writing(PageRange pages) {
    if (!(snapshot_.allowing(Access::kRead) - snapshot_.allowing(Access::kWrite)).any_in(pages)) {
        return;
    }
    const Mapping mapping = MapLock(visit_).find(pages.first);
    if (!mapping.writable) {
        return;
    }
    if (mapping.shared) {
        leaf_.note_written(mapping.pages());
    } else {
        // Each copy-on-write would otherwise cost a table update of its own.
        leaf_.drop_read_only(pages);
    }
}

Verdict Loader::choose_guesses(const Plan& plan, Access access) {
    if (plan.bring_in.empty()) {
        return plan.verdict;
    }
    const Result<PageRange> allowed = guessable(visit_, plan.needed.first, plan.bring_in, access);
    if (!allowed.ok()) {
        return allowed.is(Error::kNoMemory) ? Verdict::kNoRoom : Verdict::kUnsuitable;
    }
    guesses_ = *allowed;
    return plan.verdict;
}

// Works outwards from the fault, for as long as each step finds something.
void Loader::read_ahead(const Plan& plan, Access access) {
    const PageRange window = in_whole_entries(plan.map_if_present);
    const PageRange first_look = in_whole_entries(plan.first_look);
    // Where pages are to be brought in, what is resident is no reason to stop.
    const PageRange start = guesses_.empty() ? first_look : plan.needed;

    bool all_found = true;
    bool any_gained = false;
    for (const PageRange part : by_block(start)) {
        const Found found = guess_in_block(part, access);
        all_found &= found != Found::kNothing;
        any_gained |= found == Found::kSome;
    }
    if (!all_found && !any_gained) {
        return;
    }
    for (const PageRange part : by_block({start.end, window.end})) {
        if (guess_in_block(part, access) == Found::kNothing) {
            break;
        }
    }
    for (Page end = start.first; end > window.first; end = block_around(end - 1).first) {
        if (guess_in_block(block_around(end - 1) & PageRange{window.first, end}, access) == Found::kNothing) {
            break;
        }
    }
}

Loader::Found Loader::guess_in_block(PageRange pages, Access access) {
    pages = leaf_.missing(pages, access);
    if (pages.empty()) {
        return Found::kNoneLacking;
    }
    PageRange to_bring = pages & guesses_;
    std::optional<PageSet> sought;
    for (unsigned tries = 0; tries < kTriesForGuess && carry_on().ok(); ++tries) {
        if (!look(pages).ok()) {
            continue;
        }
        const PageSet absent = ~snapshot_.allowing(access);
        if (absent.any_in(to_bring)) {
            sought = sought.value_or(absent & PageSet(to_bring));
            if (access == Access::kWrite) {
                before_writing(to_bring);
            }
            const PageRange step = tries == 0 ? first_to_try(absent, to_bring) : to_bring;
            if (!bring_in_guess(visit_, absent, step, access)) {
                guesses_ = {};
            }
            to_bring = step == to_bring ? PageRange{} : to_bring & guesses_;
        } else if (filled_.contains(snapshot_.allowing(access).hull_in(pages))) {
            break;
        } else if (const Result<u64> added = commit(access); !added.is(Error::kAgain)) {
            filled_ = hull(filled_, pages);
            if (!added.ok() || *added == 0) {
                break;
            }
            harvest_.mapped += *added;
            harvest_.brought_in += sought ? (*sought - absent).count() : 0;
            return Found::kSome;
        }
    }
    return Found::kNothing;
}

Result<> Loader::look(PageRange pages) {
    return leaf_.look(snapshot_, visit_, pages);
}

Result<u64> Loader::commit(Access access) {
    if (leaf_.region().spec().huge_pages && !snapshot_.huge()) {
        return snapshot_.allowing(Access::kRead).empty() ? Result<u64>(0) : Error::kInvalid;
    }
    const u64 added = TRY(leaf_.commit(snapshot_, access, for_fault_));
    count(Counter::kPagesMapped, added);
    return added;
}

// Where nothing is present, the first page may well come as a huge page and bring the rest with it.
PageRange Loader::first_to_try(const PageSet& absent, PageRange pages) const {
    const bool untouched = pages.size() >= kWorthTryingForHuge && !(~absent).any_in(pages);
    return untouched ? PageRange::of(pages.first, 1) : pages;
}

PageRange Loader::in_whole_entries(PageRange pages) const {
    return leaf_.region().spec().huge_pages ? pages.align_out(kBlockPages) : pages;
}

Result<> Loader::carry_on() {
    yield();
    if (task_is_dying()) {
        return Error::kInterrupted;
    }
    if (++steps_ % kStepsBetweenLooksAtOwner == 0 && leaf_.region().orphaned()) {
        return Error::kFault;
    }
    return leaf_.region().closing() ? Error::kCancelled : Result<>{};
}

}  // namespace pager::paging

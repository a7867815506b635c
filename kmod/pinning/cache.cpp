// SPDX-License-Identifier: GPL-2.0
#include "pinning/cache.hpp"

#include "base/counters.hpp"
#include "base/trace.hpp"

namespace pager::pinning {
namespace {

void report(Counter counter, const char* action, const PinnedRange& range) {
    count(counter);
    const pager_span span = traced(range.pages());
    pager_trace_pin_cache(&span, action);
}

}  // namespace

[[gnu::flatten]] Result<PinnedRange*> PinCache::acquire(PageRange wanted) {
    Miss miss;
    miss.pages = wanted;
    if (PinnedRange* hit = find(miss)) {
        count(Counter::kPinHits);
        if (hit->needs_sync()) {
            source_.sync(*hit);
        }
        return hit;
    }

    const Budget budget = source_.budget();
    Result<PinnedRange*> pinned = pin(miss.pages, budget);
    const bool keep = pinned.ok() && source_.mappings_stay_true() && source_.pinned() <= budget.share();

    const auto state = state_.lock();
    miss.unlink();
    // Another thread may have cached some of the same pages meanwhile.
    if (PinnedRange* range = *pinned;
        keep && !miss.stale && state->tree.first_in(range->pages()) == nullptr) {
        Pin::get(static_cast<Pin*>(range));
        state->pages += range->pages().size();
        state->tree.insert(*range);
        state->by_use.push_back(*range);
    }
    return pinned;
}

// On a miss, cuts it short of the next cached range, and lists it for invalidations to see.
PinnedRange* PinCache::find(Miss& miss) {
    const auto state = state_.lock();
    PinnedRange* range = state->tree.first_in(miss.pages);
    if (range != nullptr && range->pages().contains(miss.pages.first)) {
        Pin::get(static_cast<Pin*>(range));
        range->unlink();
        state->by_use.push_back(*range);
        return range;
    }
    if (range != nullptr) {
        miss.pages.end = range->pages().first;
    }
    state->misses.push_back(miss);
    return nullptr;
}

Result<PinnedRange*> PinCache::pin(PageRange pages, const Budget& budget) {
    const u64 wanted = budget.range_for(pages.size());
    make_room(wanted, budget.share());
    // An invalidation that began before the miss was listed may not have cleared the page table yet.
    source_.settle();

    const u64 room = budget.room(source_.pinned());
    if (room == 0) {
        return kNoRoom;
    }
    PinnedRange* range =
        TRY(source_.pin(PageRange::of(pages.first, std::min(wanted, room)), budget, reaper_));
    report(Counter::kPinMisses, "pin", *range);
    count(Counter::kPagesPinned, range->pages().size());
    return range;
}

void PinCache::make_room(u64 pages, u64 share) {
    const auto is_full = [&] { return source_.pinned() + pages > share; };
    if (is_full()) {
        reaper_.reap();
    }
    while (is_full()) {
        PinnedRange* oldest = take_victim(share);
        if (oldest == nullptr) {
            return;
        }
        report(Counter::kPinEvictions, "evict", *oldest);
        oldest->put_now();
    }
}

// If the share has shrunk below what is cached, even a range in flight must leave, to be unpinned when its
// packets complete. Otherwise every retry of a packet that lacks room would find it, and lack room again.
PinnedRange* PinCache::take_victim(u64 share) {
    const auto state = state_.lock();
    PinnedRange* idle = state->by_use.find([](const PinnedRange& range) { return range.is_idle(); });
    return state->take(idle == nullptr && state->pages > share ? state->by_use.front() : idle);
}

// One range at a time, so that interrupts are never off for long.
void PinCache::drop_all(PinnedRange* first, PageRange pages, bool may_sleep) {
    for (PinnedRange* range = first; range != nullptr;) {
        report(Counter::kPinInvalidations, "invalidate", *range);
        if (may_sleep) {
            range->put_now();
        } else {
            Pin::put(static_cast<Pin*>(range));
        }
        const auto state = state_.lock();
        range = state->take(state->tree.first_in(pages));
    }
}

PinnedRange* PinCache::State::begin_invalidation(PageRange changed) {
    misses.for_each([&](Miss& miss) { miss.stale |= miss.pages.overlaps(changed); });
    return changed.empty() ? nullptr : take(tree.first_in(changed));
}

PinnedRange* PinCache::State::take(PinnedRange* range) {
    if (range != nullptr) {
        pages -= range->pages().size();
        tree.remove(*range);
        range->unlink();
    }
    return range;
}

}  // namespace pager::pinning

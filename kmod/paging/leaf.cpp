// SPDX-License-Identifier: GPL-2.0
#include "paging/leaf.hpp"

#include "base/log.hpp"
#include "paging/region.hpp"
#include "paging/report.hpp"

namespace pager::paging {
namespace {

// Read-ahead starts no I/O, but a file system may stall it, and that must not hold up another queue pair.
constexpr u64 kLongestJoin = 5 * kMillisecond;
// Clearing an entry now costs more than overwriting it in the key's next life, by about this much.
constexpr u64 kSparseness = 4;

}  // namespace

Leaf::Leaf(Region& region, const LeafSpec& spec)
    : region_(region), spec_(spec), state_("pager_leaf", spec.pages, region.spec().dma) {}

Result<> Leaf::open(const Visit& visit) {
    table_ = TRY(region_.device().make_table(spec_));
    return notifier_.watch(*this, visit, spec_.pages);
}

Result<> Leaf::enable() {
    {
        const auto state = state_.lock();
        Mirror& mirror = state->mirror;
        state->reach = Reach::kLive;
        const Result<PageRange> written =
            table_->enable(mirror, mirror.first_update(spec_.pages, Mirror::unsent));
        if (!written.ok()) {
            cut_off(*state);
            return written.error();
        }
        mirror.mark_sent(*written);
        TRY(send(*state, spec_.pages, Mirror::unsent));
    }
    return table_->attach();
}

Leaf::~Leaf() {
    if (table_ == nullptr) {
        return;
    }
    table_->detach();
    // The notifier stays until the pages are let go: it is all that keeps them from being freed.
    const PageRange stale = shut(*state_.lock());
    notifier_.stop();
    table_->release(stale);
}

// Empties the mirror for good. Returns the entries that the table may still have.
PageRange Leaf::shut(State& state) {
    PageRange stale = state.mirror.extent(spec_.pages, Mirror::all);
    state.mirror.withdraw(stale, Mirror::all);
    const bool sparse = stale.size() > kSparseness * kBlockPages * state.mirror.block_count();
    if (sparse && send(state, spec_.pages, Mirror::withdrawn).ok()) {
        stale = {};
    }
    if (state.reach == Reach::kLive) {
        // No entry will come again, so an empty table stops the device as well as a disabled one does.
        const Result<> disabled = table_->disable();
        note_stopped(state, disabled.ok() ? disabled : send(state, spec_.pages, Mirror::withdrawn));
    }
    remove_withdrawn(state, spec_.pages);
    return stale;
}

void Leaf::cut_off(State& state) {
    if (state.reach == Reach::kLive) {
        note_stopped(state, table_->disable());
    }
}

void Leaf::note_stopped(State& state, const Result<>& result) {
    log_if_failed(result, "cannot stop a device from using a key; its pages will never be freed");
    state.reach = result.ok() ? Reach::kCutOff : Reach::kUnstoppable;
}

std::optional<Instant> Leaf::idle_since() const {
    return empty_.load() ? std::optional(Instant{last_use_.load()}) : std::nullopt;
}

void Leaf::note_use() {
    if (empty_.load()) {
        last_use_.store(now().value);
        region_.note_idle_leaf();
    }
}

Result<> Leaf::look(Snapshot& snapshot, const Visit& visit, PageRange pages) {
    return snapshot.take(notifier_, visit, pages, region_.spec().dma);
}

PageRange Leaf::missing(PageRange pages, Access access) {
    return state_.lock()->mirror.missing(pages, access);
}

Result<u64> Leaf::commit(const Snapshot& snapshot, Access access, bool by_fault) {
    Mirror::Spares spares;
    for (bool stocked = false;; stocked = true) {
        const Mirror* mirror = nullptr;
        {
            const auto state = state_.lock();
            if (notifier_.changed(snapshot.sequence())) {
                return Error::kAgain;
            }
            const Result<u64> added = state->mirror.add(snapshot, snapshot.allowing(access),
                                                        region_.spec().writable, by_fault, spares);
            empty_.store(state->mirror.empty(), std::memory_order_relaxed);
            if (stocked || !added.is(Error::kNoMemory)) {
                return added;
            }
            mirror = &state->mirror;
        }
        TRY(mirror->stock(spares, snapshot.pages().first));
    }
}

Result<Instant> Leaf::publish(PageRange pages, PageRange watched) {
    const auto state = state_.lock();
    TRY(send(*state, pages, Mirror::unsent));
    if (!state->mirror.missing(watched, Access::kRead).empty()) {
        return now();
    }
    Instant sent_at;
    state->mirror.for_each_block(
        watched, [&](PageRange, Block& block) { sent_at = std::max(sent_at, block.sent_at); });
    return sent_at;
}

Result<> Leaf::send(State& state, PageRange pages, Mirror::Choice choice) {
    if (state.reach != Reach::kLive) {
        return Error::kIo;
    }
    for (PageRange update = state.mirror.first_update(pages, choice); !update.empty();
         update = state.mirror.first_update({update.end, pages.end}, choice)) {
        TRY(table_->write(state.mirror, update));
        state.mirror.mark_sent(update);
    }
    return {};
}

void Leaf::drop_read_only(PageRange pages) {
    const auto state = state_.lock();
    if (const u64 count = state->mirror.withdraw(pages, Mirror::read_only); count > 0) {
        remove_withdrawn(*state, pages);
        region_.device().count_invalidated(count);
        report_invalidation(pages, Cause::kCopyOnWrite, count);
    }
}

void Leaf::remove_withdrawn(State& state, PageRange pages) {
    if (!send(state, pages.align_out(kBlockPages), Mirror::withdrawn).ok()) {
        cut_off(state);
    }
    if (state.reach == Reach::kUnstoppable) {
        state.mirror.abandon(pages);
    } else {
        state.mirror.release(pages);
    }
    empty_.store(state.mirror.empty());
}

bool Leaf::invalidate(const Invalidation& change) {
    if (!change.may_sleep) {
        return false;
    }
    const PageRange pages = change.pages & spec_.pages;
    const auto state = state_.lock();
    notifier_.advance(change);
    u64 count = state->mirror.withdraw(pages, Mirror::all);
    if (count == 0) {
        return true;
    }
    if (History::note_trickle(state->mirror, pages)) {
        count += state->mirror.withdraw(block_around(pages.first), Mirror::faulted);
    }
    remove_withdrawn(*state, pages);
    state->history.note_invalidation(pages, change.unmap);
    region_.device().count_invalidated(count);
    report_invalidation(pages, change.unmap ? Cause::kUnmap : Cause::kChange, count);
    note_use();
    return true;
}

bool Leaf::join(Page page) {
    const auto covers = [page](const Flight& flight) { return flight.plan.map_if_present.contains(page); };
    std::optional<Instant> deadline;
    while (!deadline || now() < *deadline) {
        const unsigned seen = landings_.load();
        if (state_.lock()->flights.find(covers) == nullptr) {
            break;
        }
        deadline = deadline.value_or(now() + kLongestJoin);
        landed_.wait_for(kLongestJoin, [&] { return landings_.load() != seen; });
    }
    return deadline.has_value();
}

void Leaf::take_off(Flight& flight, const Miss& miss, Access access) {
    const auto state = state_.lock();
    flight.plan =
        plan_read_ahead(state->history.note_fault(state->mirror, miss, access), miss, Limits::current());
    state->flights.push_back(flight);
}

void Leaf::land(Flight& flight, bool gained) {
    {
        const auto state = state_.lock();
        state->history.note_read_ahead(state->mirror, flight.plan, gained);
        flight.unlink();
    }
    ++landings_;
    landed_.wake_all();
}

}  // namespace pager::paging

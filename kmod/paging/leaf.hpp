// SPDX-License-Identifier: GPL-2.0
// A stretch of a region with its own device table, mirror and notifier, which it keeps in step.
//
// This class owns the lock that invalidation takes, and everything done under it. Loader does the rest of
// serving a fault, which may wait for memory or I/O.
#pragma once

#include <atomic>
#include <optional>

#include "base/list.hpp"
#include "base/lock.hpp"
#include "paging/device.hpp"
#include "paging/history.hpp"

namespace pager::paging {

class Region;

// Read-ahead in progress. A fault on one of its pages waits for it, and so shares its table update.
struct Flight : ListNode {
    Plan plan;
};

class Leaf : Immovable {
public:
    Leaf(Region& region, const LeafSpec& spec);
    // Nobody may be using the leaf, but an invalidation may be running.
    ~Leaf();

    // After this the mirror can be filled, and after enable() the device can use it.
    Result<> open(const Visit& visit);
    Result<> enable();

    [[nodiscard]] Region& region() const { return region_; }
    [[nodiscard]] const LeafSpec& spec() const { return spec_; }
    // When the leaf was last used or emptied, if it is empty.
    [[nodiscard]] std::optional<Instant> idle_since() const;
    void note_use();

    // Returns `use(Frame)`, during which the page cannot be invalidated. kAgain: the mirror lacks it.
    template <typename Use>
    Result<> reach(Page page, Access access, Use use) {
        return state_.read([&](const State& state) -> Result<> {
            const std::optional<Frame> frame = state.mirror.frame_of(page, access);
            return frame ? use(*frame) : Error::kAgain;
        });
    }

    Result<> look(Snapshot& snapshot, const Visit& visit, PageRange pages);
    PageRange missing(PageRange pages, Access access);
    // Copies the snapshot's pages that allow the access to the mirror. kAgain: the snapshot is out of date.
    Result<u64> commit(const Snapshot& snapshot, Access access, bool by_fault);
    // Brings the device's table up to date. Returns when it last gained an entry in the blocks of `watched`.
    Result<Instant> publish(PageRange pages, PageRange watched = {});
    void drop_read_only(PageRange pages);

    // Waits a little for any flight over the page. Returns whether there was one.
    bool join(Page page);
    void take_off(Flight& flight, const Miss& miss, Access access);
    // `gained`: it mapped more than the fault needed.
    void land(Flight& flight, bool gained);

    void note_written(PageRange mapping) { state_.lock()->history.note_written(mapping); }
    bool was_written(Page page) { return state_.lock()->history.was_written(page); }

    bool invalidate(const Invalidation& change);

    unsigned holders = 0;  // guarded by the region's holders_lock_

private:
    enum class Reach {
        kNotYet,
        kLive,
        kCutOff,       // the table is disabled
        kUnstoppable,  // it could be neither cleared nor disabled
    };

    struct State {
        State(PageRange pages, Dma dma) : mirror(pages, dma) {}

        Mirror mirror;
        History history;
        List<Flight> flights;
        Reach reach = Reach::kNotYet;
    };

    Result<> send(State& state, PageRange pages, Mirror::Choice choice);
    void remove_withdrawn(State& state, PageRange pages);
    void cut_off(State& state);
    static void note_stopped(State& state, const Result<>& result);
    PageRange shut(State& state);

    Region& region_;
    const LeafSpec spec_;
    Table* table_ = nullptr;
    Notifier notifier_;
    Locked<State, SharedMutex> state_;
    WaitQueue<Flight> landed_{"pager_landed"};
    std::atomic<unsigned> landings_ = 0;
    std::atomic<bool> empty_ = true;
    std::atomic<u64> last_use_ = 0;
};

}  // namespace pager::paging

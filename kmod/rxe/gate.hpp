// SPDX-License-Identifier: GPL-2.0
// Where a Soft-RoCE queue pair waits for pages, so that the packet workers never do.
//
// The driver takes a packet or a work request one step at a time. A step that finds a page missing calls
// miss(), which starts a fault on a worker of ours. The glue undoes the step, asks park() what to do with the
// packets behind it, and ends the task. The fault then wakes the queue pair, which tries the same step again.
//
// A fault that awaits its process's turn holds only the number of its key, so deregistration never waits
// behind another region's faults.
//
// Locks, outermost first: the driver's state_lock, the gate's, and then any one of Turns', Tenants' and the
// driver's task locks.
#pragma once

#include "paging/report.hpp"
#include "rxe/memory_region.hpp"

// The name by which C knows it.
struct pager_rxe_gate {};  // NOLINT(readability-identifier-naming)

namespace pager::rxe {

// The queue pair holds its gate, and so does each fault, so that destroying one never waits for the other.
class Gate final : public pager_rxe_gate, Immovable {
public:
    static Gate& from(pager_rxe_gate* handle) { return *static_cast<Gate*>(handle); }

    Gate(Adapter& adapter, rxe_qp* qp) : adapter_(adapter), qp_(qp) {}

    void close();
    void put();
    void reset();

    // Each lane is called by one task at a time.
    Error miss(pager_rxe_lane which, const pager_rxe_miss& miss);
    Result<> persist(const pager_rxe_miss& bytes);
    bool must_wait(pager_rxe_lane which);
    pager_rxe_parking park(pager_rxe_lane which, const pager_rxe_backlog& backlog);
    bool is_waiting(pager_rxe_lane which);
    bool excuses_timeout();

private:
    // One step's place in one region. The region is only compared, and may be gone.
    struct Step {
        const pager_rxe_region* region = nullptr;
        u64 ticket = 0;
        u64 iova = 0;

        static Step of(const pager_rxe_miss& miss) { return {miss.region, miss.ticket, miss.iova}; }
        friend bool operator==(Step, Step) = default;
    };

    // All of it is guarded by the gate's lock. `wanted` and `tenant` stay as they are while a fault runs.
    struct Lane final : paging::Turns::Waiter {
        explicit Lane(Gate& owner) : gate(owner) {}
        void start() { gate.adapter_.fault_workers().run(work); }
        void serve();
        [[nodiscard]] paging::Fault fault() const;
        // Notes how the fault ended, for the step's next try.
        paging::Outcome judge(const Result<Instant>& outcome);
        // A fault is in flight, perhaps for an earlier step.
        [[nodiscard]] bool busy() const { return tenant != nullptr; }
        [[nodiscard]] bool waits() const { return busy() && step.region != nullptr; }

        Gate& gate;
        Work<&Lane::serve> work{*this};
        pager_rxe_miss wanted{};
        Instant arrived;
        Tenant* tenant = nullptr;  // held by the fault, and answers for the parked packets
        u64 parked_bytes = 0;
        Step step;  // the last that missed
        std::optional<Instant> short_since;
        std::optional<Instant> parked_since;
        bool failed = false;   // the step's pages cannot be had
        bool stalled = false;  // miss() has told the step to wait, and must_wait() has not been asked yet
    };

    void finish(Lane& lane, const Result<Instant>& outcome);
    void wake();
    [[nodiscard]] bool begin_fault(Lane& lane, const pager_rxe_miss& miss);
    u32 make_room(Lane& lane, u32 packets, u32 largest);
    void end_fault(Lane& lane);
    void abandon_fault(Lane& lane);
    void forget_waits();

    Adapter& adapter_;
    std::atomic<unsigned> holders_ = 1;
    SpinLock<Gate> lock_{"pager_rxe_gate"};
    rxe_qp* qp_;  // null once closed
    std::array<Lane, PAGER_RXE_LANES> lanes_{Lane(*this), Lane(*this), Lane(*this)};
    bool has_waited_ = false;
    bool sender_was_late_ = false;
    Work<&Gate::wake> alarm_{*this};

    // The responder's own: a flush that is under way, and how much of it is done.
    Step flush_;
    u64 flushed_ = 0;
};

}  // namespace pager::rxe

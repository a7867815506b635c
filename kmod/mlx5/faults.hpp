// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mlx5/event.hpp"
#include "mlx5/parts.hpp"
#include "mlx5/repeats.hpp"
#include "mlx5/ticket.hpp"
#include "mlx5/work_request.hpp"

namespace pager::mlx5 {

// Serves one card's page faults, from the event queue to the resume.
class Faults : Immovable {
public:
    explicit Faults(const Driver& driver);
    ~Faults();

    // Makes the event queue, if that has not been done. A card that is never asked to page goes without.
    Result<> listen();
    // From the interrupt. Never sleeps.
    void drain();
    // Open once listen() has succeeded.
    WorkQueue& workers() { return workers_; }
    paging::Turns& turns() { return commons_.turns; }

private:
    class Fault;

    struct Queue {
        bool open = false;
        bool stalled = false;  // events are waiting for a fault in flight to finish
        u32 in_flight = 0;
    };
    using RequestCopy = std::array<u8, SegmentList::kLongestReceive>;

    Result<> open();
    void close_reserves();
    void finish(Fault& fault);

    const Driver& driver_;
    Mutex<Faults> listen_lock_{"pager_listen"};
    std::atomic<bool> listening_ = false;
    Locked<Queue, SpinLock> queue_{"pager_events"};
    Reserve<Fault> fault_reserve_;
    Reserve<RequestCopy> copy_reserve_;
    Ticket::Commons commons_;
    WorkQueue workers_;
    Repeats repeats_;
    Parts parts_;
};

}  // namespace pager::mlx5

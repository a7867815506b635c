// SPDX-License-Identifier: GPL-2.0
// Shares a device's fault workers among processes, so that faults which wait for one process's slow disk
// leave workers for the others.
//
// A fault needs a turn before it does anything slow. A process's first turn is always granted. Further ones
// come from a pool of half the workers, and a process gets them while it has fewer than three times what is
// left there. A fault that gets none waits without a worker, until its process may have another.
#pragma once

#include "base/list.hpp"
#include "base/roster.hpp"
#include "paging/retry.hpp"

namespace pager::paging {

// Only share_of() sleeps or allocates.
class Turns : Immovable {
public:
    static constexpr u32 kMostWaitingInShare = 16384;
    static constexpr u32 kFullShares = 4;
    static constexpr u32 kMostWaiting = kFullShares * kMostWaitingInShare;

    // A base for faults, and for advice.
    struct Waiter : ListNode {
        u32 weight = 1;  // what it counts for while it waits
    };

    // One process's. The caller keeps it for as long as it has a turn or a waiter.
    class Share : public ListNode {
        friend Turns;

        u32 running_ = 0;
        u32 waiting_ = 0;
        List<Waiter> waiters_;
    };
    using ShareRef = Roster<Share>::Ref;

    enum class Outcome { kTaken, kWaiting, kRefused };

    // How many of a workqueue's workers can be counted on.
    static u32 sure_workers(u32 workers = kFaultWorkers);
    explicit Turns(u32 workers = sure_workers(), u32 most_waiting_in_share = kMostWaitingInShare)
        : pool_(workers / 2), most_waiting_in_share_(most_waiting_in_share) {}

    // `process` is any number that tells processes apart.
    Result<ShareRef> share_of(u64 process) { return shares_.find_or_add(process); }

    [[nodiscard]] bool take(Share& share);
    [[nodiscard]] Outcome take_or_wait(Share& share, Waiter& waiter);
    // Calls `start(Waiter&)` for each waiter, of any process, that gets a turn because of it.
    template <typename Start>
    void give(Share& share, Start start) {
        for (Waiter* waiter = take_back(share); waiter != nullptr; waiter = next()) {
            start(*waiter);
        }
    }
    // False if it was not waiting, as when it has just been given a turn.
    bool stop_waiting(Share& share, Waiter& waiter);

private:
    Waiter* take_back(Share& share);
    Waiter* next();
    Waiter* grant_to_a_waiter();
    bool grant(Share& share);
    void remove(Share& share, Waiter& waiter);

    const u32 pool_;
    const u32 most_waiting_in_share_;
    Roster<Share> shares_;
    SpinLock<Turns> lock_{"pager_turns"};  // guards the rest, and each Share
    List<Share> hungry_;                   // those with waiters, the least recently served first
    u32 lent_ = 0;
    u32 waiting_ = 0;
};

}  // namespace pager::paging

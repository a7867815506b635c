// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/allowance.hpp"
#include "paging/turns.hpp"

namespace pager::mlx5 {

// What one fault has of all that a card's faults share. An event names no process, so a fault starts with
// nothing, and takes a turn once it knows whose it needs.
class Ticket : Immovable {
public:
    using ShareRef = paging::Turns::ShareRef;

    struct Commons {
        using Start = void (*)(paging::Turns::Waiter& fault);

        explicit Commons(Start start_fault) : start(start_fault) {}

        const Start start;
        paging::Turns turns;
        // For work that leads to no process: dma-bufs, and large trees of indirect keys.
        paging::Turns::Share ownerless;
        Allowance queried_entries;
    };

    explicit Ticket(Commons& commons) : commons_(commons) {}

    // `process` is null for ownerless work. The first process's turn serves for the rest of the fault.
    // kInProgress: there is none to be had, and the fault must wait().
    Result<> take_turn(const ShareRef& process);
    [[nodiscard]] bool must_wait() const { return state_ == State::kWanted; }
    // This ticket, which is new, waits for the turn that `refused` wanted. `fault` is started when it has it.
    // False if too many are waiting.
    [[nodiscard]] bool wait(const Ticket& refused, paging::Turns::Waiter& fault);
    void give_turn();

    Allowance& queried_entries() { return commons_.queried_entries; }

private:
    enum class State { kNone, kWanted, kHeld };

    paging::Turns::Share& share() { return process_ ? *process_ : commons_.ownerless; }

    Commons& commons_;
    State state_ = State::kNone;
    ShareRef process_;
};

}  // namespace pager::mlx5

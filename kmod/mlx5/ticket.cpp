// SPDX-License-Identifier: GPL-2.0
#include "mlx5/ticket.hpp"

namespace pager::mlx5 {

Result<> Ticket::take_turn(const ShareRef& process) {
    if (state_ == State::kHeld && (process_ || !process)) {
        return {};
    }
    give_turn();
    process_ = process;
    state_ = commons_.turns.take(share()) ? State::kHeld : State::kWanted;
    return must_wait() ? Error::kInProgress : Result<>{};
}

bool Ticket::wait(const Ticket& refused, paging::Turns::Waiter& fault) {
    process_ = refused.process_;
    // Set first: once it waits, the fault may be started and be gone at any moment.
    state_ = State::kHeld;
    const paging::Turns::Outcome outcome = commons_.turns.take_or_wait(share(), fault);
    if (outcome == paging::Turns::Outcome::kTaken) {
        commons_.start(fault);
    }
    return outcome != paging::Turns::Outcome::kRefused;
}

void Ticket::give_turn() {
    if (std::exchange(state_, State::kNone) == State::kHeld) {
        commons_.turns.give(share(), commons_.start);
    }
}

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
// One process of the stress program. It opens one context after another. On each, its senders run while its
// main thread forks, pages their memory out and remaps the area that they have in common.
#pragma once

#include "hfi1/stress/ledger.hpp"
#include "hfi1/stress/sender.hpp"

namespace hfi1::stress {

// Returns once the ledger says to stop.
void work(Dice dice, const Options& options, Pulses& pulses);

}  // namespace hfi1::stress

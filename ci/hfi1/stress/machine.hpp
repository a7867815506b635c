// SPDX-License-Identifier: GPL-2.0
// What happens to all the workers at once: compaction, reclaim, a changing cache_size and held rings.
#pragma once

#include "verbs/support/dice.hpp"

namespace hfi1::stress {

using verbs::Dice;

// Returns once the ledger says to stop, with the settings as it found them.
void disturb_machine(Dice dice);

}  // namespace hfi1::stress

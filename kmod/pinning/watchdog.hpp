// SPDX-License-Identifier: GPL-2.0
// The wait for packets that the card may never send.
//
// Pages stay pinned for as long as an engine could read them, so no signal can end the wait of a queue that
// closes, or of a request that has failed. Instead an engine that stands still is halted, which aborts its
// packets, and started again. If it will not halt either, or has lost its ring to a reset or to the card's
// removal, the card is cut off from memory, and stays so until the driver is bound again.
#pragma once

#include <pager/hfi1.h>

#include "base/time.hpp"

namespace pager::pinning {

// Patience is counted in looks and not by the clock, so that time for which the machine was stopped is not
// held against the card.
inline constexpr u64 kBetweenLooks = 100 * kMillisecond;
// Far longer than a congested fabric holds a packet.
inline constexpr u32 kLooksBeforeRestart = 20 * kSecond / kBetweenLooks;
inline constexpr u32 kLooksBeforeCutOff = 2 * kLooksBeforeRestart;

void wait_for_packets(const pager_hfi1_card& card, void* waiter);

}  // namespace pager::pinning

// SPDX-License-Identifier: GPL-2.0
// The Omni-Path model's counters and settings, for the model and for guest programs.
#pragma once

#include <array>
#include <cstdint>

#include "../guest_probe.hpp"
#include "../probe_layout.hpp"

namespace devices::omnipath {

// Totals since boot.
enum class Counter : std::uint8_t {
    kSdmaPackets,      // Packets that the SDMA engines sent,
    kSdmaBytes,        // their length without the PBC,
    kDescriptors,      // and the descriptors that they took.
    kPioPackets,       // Packets written to a send context.
    kEagerPackets,     // Packets received into a header queue and an eager buffer.
    kExpectedPackets,  // Packets received into the memory behind a TID.
    kForeignPackets,   // Dropped: for another LID, or not KDETH.
    kDroppedPackets,   // Dropped: the context was off or full, or the TID was invalid.
    kInterrupts,
    kBreaches,
    kCount,
};

enum class Setting : std::uint8_t {
    kCosts,     // A Costs.
    kHoldSdma,  // 1: descriptors wait in their rings, and nothing is read through them.
    kCable,     // 1: a neighbour answers the port when it polls.
    kPlugged,   // 0: the card has been pulled out.
    kFailure,   // A Failure, which strikes at the moment that it is set.
    kCount,
};

enum class Failure : std::uint8_t {
    kNone,
    kHalt,    // Each running SDMA engine reports an error, and halts.
    kFreeze,  // The chip reports a fatal error, and freezes.
    kWedge,   // Until a reset, the SDMA engines send nothing and obey no command, not even to halt.
};

inline constexpr auto kSettingSpecs = std::to_array<SettingSpec>({
    kCostsSetting,
    {.name = "hold-sdma", .max = 1},
    {.name = "cable", .max = 1},
    kPluggedSetting,
    {.name = "failure", .max = static_cast<std::uint64_t>(Failure::kWedge)},
});
static_assert(kSettingSpecs.size() == static_cast<std::size_t>(Setting::kCount));

using Probe = GuestProbe<Counter, Setting>;

}  // namespace devices::omnipath

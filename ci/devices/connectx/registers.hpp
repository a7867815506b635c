// SPDX-License-Identifier: GPL-2.0
// BAR 0: the initialization segment, the MSI-X table, then doorbell pages (UARs). Registers are big-endian.
#pragma once

#include <cstdint>

namespace devices::connectx::registers {

inline constexpr std::uint64_t kBarSize = 32 << 20;

inline constexpr std::uint64_t kFirmwareRevision = 0x0;
inline constexpr std::uint64_t kInterfaceRevision = 0x4;
inline constexpr std::uint64_t kCommandQueueHigh = 0x10;
inline constexpr std::uint64_t kCommandQueueLow = 0x14;
inline constexpr std::uint64_t kCommandDoorbell = 0x18;
inline constexpr std::uint64_t kInitializing = 0x1fc;
inline constexpr std::uint64_t kHealthSeverity = 0x238;
inline constexpr std::uint64_t kHealthSyndrome = 0x23c;
inline constexpr std::uint64_t kTimerHigh = 0x1000;
inline constexpr std::uint64_t kTimerLow = 0x1004;
inline constexpr std::uint64_t kHealthCounter = 0x1010;

// kCommandQueueLow also holds the state of the interface.
inline constexpr unsigned kInterfaceShift = 8;
inline constexpr std::uint32_t kInterfaceMask = 7;

inline constexpr std::uint32_t kMsixTable = 0x4000;
inline constexpr std::uint32_t kMsixPending = 0x5000;

inline constexpr std::uint32_t kFirstDoorbellPage = 16;

// Within a doorbell page.
inline constexpr std::uint64_t kArmCompletionQueue = 0x20;
inline constexpr std::uint64_t kArmEventQueue = 0x40;
inline constexpr std::uint64_t kUpdateEventQueue = 0x48;
inline constexpr std::uint64_t kBlueFlame = 0x800;
inline constexpr std::uint64_t kBlueFlameBufferSize = 0x100;

}  // namespace devices::connectx::registers

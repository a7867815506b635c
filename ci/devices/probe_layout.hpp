// SPDX-License-Identifier: GPL-2.0
// What a model and a guest program agree on about the probe.
//
// The probe is PCI function 1 of the slot whose function 0 is the card. No driver binds to it, so root can
// map it through sysfs, and the card's own pages hold nothing that a real card lacks. Its registers are
// 64 bits wide: one for each counter and one for each setting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace devices {

inline constexpr std::uint16_t kProbeVendorId = 0x1234;
inline constexpr std::uint16_t kProbeDeviceId = 0x7072;

inline constexpr std::size_t kProbeRegisterSize = sizeof(std::uint64_t);
inline constexpr std::size_t kProbeCounters = 0x000;  // A write sets the counter, to restart a high water.
inline constexpr std::size_t kProbeSettings = 0x800;  // A write that the setting refuses changes nothing.
inline constexpr std::size_t kProbeSize = 0x1000;

struct SettingSpec {
    std::string_view name;
    std::uint64_t initial = 0;
    std::uint64_t max = std::numeric_limits<std::uint32_t>::max();
    std::string_view choices = {};  // Names for the values 0 to max, as in "published|free".
    bool boot_only = false;
};

// The setting that every model has.
enum class Costs : std::uint8_t { kPublished, kFree };
inline constexpr SettingSpec kCostsSetting{.name = "costs", .max = 1, .choices = "published|free"};

// For a model whose Card::plugged_in() follows it. No hotplug event tells the guest of a change.
inline constexpr SettingSpec kPluggedSetting{.name = "plugged", .initial = 1, .max = 1};

}  // namespace devices

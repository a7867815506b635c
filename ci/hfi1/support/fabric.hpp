// SPDX-License-Identifier: GPL-2.0
// The fabric that hfi1-bring-up configures, and a port on that or any other.
#pragma once

#include <cstdint>
#include <string>

namespace hfi1 {

inline constexpr uint16_t kLocalLid = 1;    // Packets to it loop back.
inline constexpr uint16_t kDistantLid = 2;  // Packets to it are counted and dropped.
inline constexpr uint16_t kApplicationKey = 0x8001;

struct Port {
    std::string device = "hfi1_0";
    bool is_modelled = true;
    uint16_t lid = kLocalLid;
    uint16_t key = kApplicationKey;
    uint8_t service_channel = 0;  // Of service level 0.
    uint8_t lane = 0;
    uint32_t mtu = UINT32_MAX;  // The model takes a packet of any length.
};

// The above in a test guest. On a host, what its fabric manager gave the chosen device.
[[nodiscard]] Port own_port();

}  // namespace hfi1

// SPDX-License-Identifier: GPL-2.0
// As much of a subnet administrator as the RDMA connection manager needs: it tells the path between two
// ports.
#pragma once

#include <cstdint>
#include <optional>

#include "adapter.hpp"

namespace devices::connectx {

// The last unicast LID, which no card has.
inline constexpr std::uint16_t kAdministratorLid = 0xbfff;

// The reply to a management datagram. Only a query for a path gets one.
std::optional<Bytes> ask_administrator(const Fabric& fabric, View request);

}  // namespace devices::connectx

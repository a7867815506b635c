// SPDX-License-Identifier: GPL-2.0
// The card's one InfiniBand port. It is always active, with no subnet manager: the LID decides its addresses.
#pragma once

#include <cstdint>

#include "command.hpp"
#include "work_request.hpp"

namespace devices::connectx {

inline constexpr std::uint16_t kDefaultPartition = 0xffff;

Gid gid_of(std::uint16_t lid);

// `services` is the port's capability mask, in which the host announces what it runs.
void query_port(const Command& command, std::uint16_t lid, std::uint32_t services);
void modify_port(const Command& command, std::uint32_t& services);
void query_gid(const Command& command, std::uint16_t lid);
void query_partition_key(const Command& command);
void access_register(const Command& command);

}  // namespace devices::connectx

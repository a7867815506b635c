// SPDX-License-Identifier: GPL-2.0
// What differs when `rdma-pager` runs a program on someone's own host, which has real cards and other work.
#pragma once

#include <optional>
#include <string>

namespace verbs {

// Whether ci/vm started this program. Only then are the cards models, and the machine ours to change.
[[nodiscard]] bool in_test_guest();

// The values of RDMA_PAGER_DEVICE and RDMA_PAGER_PORT.
[[nodiscard]] std::optional<std::string> chosen_device();
[[nodiscard]] std::optional<int> chosen_port();

// Makes in_test_guest() false and gives up root for good, so that the kernel itself keeps this process from
// changing a setting, mounting anything or mapping a card's registers. It keeps root's right to pin memory.
void confine_to_a_host();

}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
// Child processes.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

namespace hfi1 {

// Runs `body` in a child process and returns the child's id. Its result is the exit status.
pid_t start_child(const std::function<int()>& body);
// The exit status, or minus the signal.
int wait_for_child(pid_t child);
// The same, if the child has ended.
std::optional<int> poll_child(pid_t child);

}  // namespace hfi1

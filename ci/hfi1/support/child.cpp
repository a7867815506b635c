// SPDX-License-Identifier: GPL-2.0
#include "hfi1/support/child.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "verbs/support/error.hpp"

namespace hfi1 {
namespace {

std::optional<int> reap(pid_t child, int options) {
    int status = 0;
    if (verbs::check_call(waitpid(child, &status, options), "waitpid") == 0) {
        return std::nullopt;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace

pid_t start_child(const std::function<int()>& body) {
    const pid_t child = verbs::check_call(fork(), "fork");
    if (child == 0) {
        [&]() noexcept { _exit(body()); }();
    }
    return child;
}

int wait_for_child(pid_t child) {
    return reap(child, 0).value();
}

std::optional<int> poll_child(pid_t child) {
    return reap(child, WNOHANG);
}

}  // namespace hfi1

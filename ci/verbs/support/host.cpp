// SPDX-License-Identifier: GPL-2.0
#include "verbs/support/host.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "verbs/support/error.hpp"

namespace verbs {
namespace {

constexpr const char* kGuestMark = "RDMA_PAGER_CHECKOUT";
constexpr uid_t kNobody = 65534;

std::optional<std::string> variable(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

void raise_lock_limit() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0) {
        check_call(getrlimit(RLIMIT_MEMLOCK, &limit), "getrlimit");
        limit.rlim_cur = limit.rlim_max;
        check_call(setrlimit(RLIMIT_MEMLOCK, &limit), "setrlimit");
    }
}

}  // namespace

bool in_test_guest() {
    return variable(kGuestMark).has_value();
}

std::optional<std::string> chosen_device() {
    return variable("RDMA_PAGER_DEVICE");
}

std::optional<int> chosen_port() {
    return variable("RDMA_PAGER_PORT").transform([](const std::string& text) { return std::stoi(text); });
}

void confine_to_a_host() {
    check_call(unsetenv(kGuestMark), "unsetenv");
    raise_lock_limit();
    if (geteuid() == 0) {
        check_call(setgroups(0, nullptr), "setgroups");
        check_call(setgid(kNobody), "setgid");
        check_call(setuid(kNobody), "setuid");
        // A change of user would leave /proc/self/pagemap to root.
        check_call(prctl(PR_SET_DUMPABLE, 1), "prctl");
    }
}

}  // namespace verbs

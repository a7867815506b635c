// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/process.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "hfi1/stress/ledger.hpp"
#include "hfi1/support/child.hpp"
#include "verbs/support/error.hpp"
#include "verbs/support/file.hpp"

namespace hfi1::stress {
namespace {

std::string stacks_of(pid_t process) {
    std::string text;
    for (const auto& task :
         std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task")) {
        text += verbs::read_text(task.path() / "stat") + verbs::read_text(task.path() / "stack");
    }
    return text;
}

}  // namespace

Process::Process(std::span<const std::atomic<uint64_t>> pulses, const std::function<void()>& body) {
    for (const auto& pulse : pulses) {
        watches_.emplace_back(&pulse, pulse.load(), started_);
    }
    id_ = start_child([&] {
        or_exit(body);
        return 0;
    });
}

Process::~Process() {
    if (id_ != 0) {
        ::kill(id_, SIGKILL);
    }
}

bool Process::is_running() {
    if (id_ == 0) {
        return false;
    }
    if (const std::optional<int> status = poll_child(id_)) {
        id_ = 0;
        if (*status != (killed_ ? -SIGKILL : 0)) {
            throw std::runtime_error("a process ended with status " + std::to_string(*status));
        }
        return false;
    }
    const Clock::time_point now = Clock::now();
    for (Watch& watch : watches_) {
        if (const uint64_t count = *watch.pulse; count != watch.count) {
            watch = {watch.pulse, count, now};
        } else if (now - watch.last_rise > kPatience) {
            throw std::runtime_error("a thread of process " + std::to_string(id_) + " hangs:\n" +
                                     stacks_of(id_));
        }
    }
    return true;
}

bool Process::has_worked_since(Clock::time_point time) const {
    return std::ranges::all_of(watches_,
                               [&](const Watch& each) { return each.last_rise > std::max(time, started_); });
}

void Process::kill() {
    verbs::check_call(::kill(id_, SIGKILL), "kill");
    killed_ = true;
}

}  // namespace hfi1::stress

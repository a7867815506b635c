// SPDX-License-Identifier: GPL-2.0
// A child of the stress program, watched for failure and for a hang.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <span>
#include <vector>

namespace hfi1::stress {

using Clock = std::chrono::steady_clock;

// Only turns a hang into a failure, so it is long enough for the slowest guest.
inline constexpr std::chrono::minutes kPatience{10};

class Process {
public:
    // Each of `pulses` must keep rising for as long as the child lives.
    Process(std::span<const std::atomic<uint64_t>> pulses, const std::function<void()>& body);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    // Does not wait, since the child may be stuck in the kernel.
    ~Process();

    // False once it has ended as it should. Throws if it has failed or hangs.
    bool is_running();
    // Whether each pulse has been seen to rise after `time`.
    [[nodiscard]] bool has_worked_since(Clock::time_point time) const;
    void kill();

private:
    struct Watch {
        const std::atomic<uint64_t>* pulse;
        uint64_t count;
        Clock::time_point last_rise;
    };

    std::vector<Watch> watches_;
    Clock::time_point started_ = Clock::now();
    pid_t id_ = 0;  // Zero once it has ended.
    bool killed_ = false;
};

}  // namespace hfi1::stress

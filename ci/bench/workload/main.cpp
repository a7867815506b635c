// SPDX-License-Identifier: GPL-2.0
// Times one workload, and prints what ci/bench/run and `rdma-pager bench` read.
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "bench/workload/workload.hpp"
#include "verbs/support/host.hpp"

namespace bench {
namespace {

// A timed guest has one CPU. The driver's workers must get it at once, as they would get another one, and
// no page of this program may be read from the host while the clock runs.
void make_way_for_the_driver() {
    const sched_param no_priority{};
    verbs::check_call(sched_setscheduler(0, SCHED_IDLE, &no_priority), "sched_setscheduler");
    verbs::check_call(mlockall(MCL_CURRENT), "mlockall");
}

Meter time_steps(const verbs::Device& device, const Options& options) {
    Workload workload(device, options);
    Meter meter(device);
    if (options.headroom) {
        limit_memory(workload.touched_bytes() + *options.headroom);
    }
    workload.take(options.setup);
    for (size_t round = 0; round < options.rounds; ++round) {
        workload.take(options.steps, &meter);
    }
    return meter;
}

// Returns a stopped child that has done the setup, and still holds all that it made.
pid_t start_victim(const Options& options) {
    const pid_t child = verbs::check_call(fork(), "fork");
    if (child == 0) {
        const verbs::Device device;
        Workload workload(device, options);
        workload.take(options.setup);
        verbs::check_call(raise(SIGSTOP), "raise");
        _exit(1);
    }
    int status = 0;
    verbs::check_call(waitpid(child, &status, WUNTRACED), "waitpid");
    if (!WIFSTOPPED(status)) {
        throw std::runtime_error("the setup failed");
    }
    return child;
}

Meter time_exit(const verbs::Device& device, const Options& options) {
    Meter meter(device);
    for (size_t round = 0; round < options.rounds; ++round) {
        const pid_t victim = start_victim(options);
        meter.time(name_of(Step::kExit), [victim](Latencies& latencies) {
            const Clock::time_point start = Clock::now();
            verbs::check_call(kill(victim, SIGKILL), "kill");
            verbs::check_call(waitpid(victim, nullptr, 0), "waitpid");
            latencies.push_back(Clock::now() - start);
        });
    }
    return meter;
}

void run(const Options& options) {
    const bool in_guest = verbs::in_test_guest();
    if (in_guest) {
        set_numa_balancing(options.numa_balancing);
    } else {
        verbs::confine_to_a_host();
    }
    const verbs::Device device;
    if (in_guest) {
        make_way_for_the_driver();
    }
    const bool exits = options.steps.front() == Step::kExit;
    (exits ? time_exit : time_steps)(device, options).print(std::cout, name_of(Step::kTransfer));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
    try {
        bench::run(bench::parse_options(argc, argv));
    } catch (const bench::Refusal& refusal) {
        std::cout << "refused " << refusal.what() << '\n';
    } catch (const std::exception& error) {
        std::cerr << "workload: " << error.what() << '\n';
        return 1;
    }
    return 0;
}

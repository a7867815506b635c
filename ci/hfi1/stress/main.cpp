// SPDX-License-Identifier: GPL-2.0
// hfi1-stress: sends from many threads and processes while their memory changes, and checks every byte.
// It fails on a wrong byte, a wrong error, a hang or a leaked pin, and if it did nothing.
#include <gflags/gflags.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <thread>

#include "hfi1/stress/machine.hpp"
#include "hfi1/stress/process.hpp"
#include "hfi1/stress/worker.hpp"
#include "hfi1/support/pins.hpp"

DEFINE_uint32(seconds, 10, "how long to run, once every thread has started");
DEFINE_uint64(seed, 0, "for every choice; 0 picks one");
DEFINE_bool(common_area, true, "also send from memory that another thread is remapping at that moment");

namespace hfi1::stress {
namespace {

using namespace std::chrono_literals;

// What shows that the advice given to the kernel had an effect.
constexpr std::array kKernelEvents{"thp_split_pmd", "pswpout", "pswpin", "pgmigrate_success"};

void wait_until(const std::function<bool()>& holds) {
    while (!holds()) {
        std::this_thread::sleep_for(20ms);
    }
}

class Run {
public:
    Run(uint64_t seed, const Options& options) : dice_(seed), options_(options) {
        for (size_t index = 0; index < kWorkers; ++index) {
            start_worker(index);
        }
    }

    void last_for(Clock::duration length) {
        wait_until([&] {
            count_running();
            return std::ranges::all_of(workers_, [](const auto& each) { return each->has_worked_since({}); });
        });
        const Clock::time_point end = Clock::now() + length;
        while (Clock::now() < end) {
            kill_one_after(std::min(end, Clock::now() + std::chrono::milliseconds(dice_.between(500, 6000))));
        }
        ledger().stopping = true;
        wait_until([&] { return count_running() == 0; });
    }

private:
    void start_worker(size_t index) {
        Pulses& pulses = ledger().pulses[index];
        workers_[index] = std::make_unique<Process>(
            pulses, [&, dice = dice_.offspring()] { work(dice, options_, pulses); });
    }

    size_t count_running() {
        return std::ranges::count_if(workers_, &Process::is_running) + (machine_.is_running() ? 1 : 0);
    }

    // The victim must first show that none of its threads hangs, which its death would hide.
    void kill_one_after(Clock::time_point time) {
        const size_t victim = dice_.below(kWorkers);
        wait_until([&] {
            count_running();
            return workers_[victim]->has_worked_since(time);
        });
        workers_[victim]->kill();
        wait_until([&] { return count_running() == kWorkers; });
        ++ledger()[Deed::kKill];
        start_worker(victim);
    }

    Dice dice_;
    Options options_;
    Process machine_{{&ledger()[Deed::kRingHold], 1}, [dice = dice_.offspring()] { disturb_machine(dice); }};
    std::array<std::unique_ptr<Process>, kWorkers> workers_;
};

// The kernel lets go of a dead process's dma-bufs in the background.
void expect_system_pins(uint64_t expected) {
    const Clock::time_point deadline = Clock::now() + kPatience;
    wait_until([&] { return system_pins() == expected || Clock::now() > deadline; });
    if (const auto leaked = static_cast<int64_t>(system_pins() - expected); leaked != 0) {
        throw std::runtime_error(std::to_string(leaked) + " pins have leaked");
    }
}

void stress(uint64_t seed) {
    const uint64_t pins = system_pins();
    std::map<std::string, uint64_t> events;
    for (const char* name : kKernelEvents) {
        events[name] = vm_statistic(name);
    }
    const Options options{.dma_buf = std::filesystem::exists("/sys/module/rdma_pager/holders/hfi1"),
                          .common_area = FLAGS_common_area};
    Run(seed, options).last_for(std::chrono::seconds(FLAGS_seconds));

    ledger().print();
    for (const auto& [name, before] : events) {
        std::cout << name << ": " << vm_statistic(name) - before << '\n';
    }
    std::cout.flush();
    expect_system_pins(pins);
    if (ledger()[Deed::kSend] == 0 || ledger()[Deed::kKill] == 0) {
        throw std::runtime_error("nothing was done");
    }
}

}  // namespace
}  // namespace hfi1::stress

int main(int argc, char** argv) {
    gflags::SetUsageMessage("sends through hfi1_0 while memory changes; run it under ci/vm --nic hfi1");
    gflags::ParseCommandLineFlags(&argc, &argv, true);
    const uint64_t seed = FLAGS_seed != 0 ? FLAGS_seed : std::random_device()();
    std::cout << "seed: " << seed << '\n' << std::flush;
    try {
        hfi1::stress::stress(seed);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "hfi1-stress: " << error.what() << ", with --seed=" << seed << '\n';
        return 1;
    }
}

// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/machine.hpp"

#include <fstream>
#include <thread>

#include "devices/omnipath/probe.hpp"
#include "hfi1/stress/ledger.hpp"
#include "hfi1/support/pins.hpp"
#include "verbs/support/file.hpp"

namespace hfi1::stress {
namespace {

using devices::omnipath::Probe;
using devices::omnipath::Setting;

constexpr std::array<uint64_t, 4> kCacheMib{1, 1, 4, 256};
constexpr int kHoldsForEachSize = 12;

void pause_up_to(size_t milliseconds, Dice& dice) {
    std::this_thread::sleep_for(std::chrono::milliseconds(dice.up_to(milliseconds)));
}

}  // namespace

void disturb_machine(Dice dice) {
    Probe probe("hfi1_0");
    while (!ledger().stopping) {
        const DriverParameter size("cache_size", dice.one_of(kCacheMib));
        ++ledger()[Deed::kCacheResize];
        // The model is so quick that a send is otherwise over before its memory can change.
        for (int hold = 0; hold < kHoldsForEachSize; ++hold) {
            pause_up_to(200, dice);
            const Probe::Override held(probe, Setting::kHoldSdma, 1);
            pause_up_to(100, dice);
            ++ledger()[Deed::kRingHold];
        }
        verbs::write_text("/proc/sys/vm/compact_memory", "1");
        ++ledger()[Deed::kCompaction];
        // What was paged out stays in the swap cache until it is reclaimed. It is no matter if less can be.
        std::ofstream("/sys/fs/cgroup/memory.reclaim") << "2M swappiness=200";
    }
}

}  // namespace hfi1::stress

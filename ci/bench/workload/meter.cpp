// SPDX-License-Identifier: GPL-2.0
#include "bench/workload/meter.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "verbs/support/file.hpp"
#include "verbs/support/host.hpp"
#include "verbs/support/system.hpp"

namespace bench {
namespace {

using devices::connectx::Counter;

// rdma_pager keeps spare keys for up to 24 s. No workload may gain from those of the one before.
constexpr std::chrono::seconds kSparesExpire{30};
// mlx5_ib fills its key cache in bursts, and waits up to a second between them.
constexpr std::chrono::milliseconds kQuiet{1500};
constexpr size_t kExpectedLatencies = size_t{1} << 16;

int64_t nanoseconds(Clock::duration duration) {
    return std::chrono::nanoseconds(duration).count();
}

int64_t kernel_bytes() {
    verbs::write_text("/proc/sys/vm/stat_refresh", "1");
    const std::string meminfo = verbs::read_text("/proc/meminfo");
    const auto kib = [&](std::string_view field) {
        return std::stol(meminfo.substr(meminfo.find(field) + field.size()));
    };
    return (kib("Slab:") + kib("VmallocUsed:")) * static_cast<int64_t>(verbs::kKiB);
}

}  // namespace

Meter::Meter(const verbs::Device& device) {
    if (!verbs::in_test_guest()) {
        return;
    }
    if (verbs::guest_option("NIC") == "connectx") {
        probe_.emplace(device.name());
        std::this_thread::sleep_for(kSparesExpire);
    }
    Counts before;
    do {
        before = read_counters();
        std::this_thread::sleep_for(kQuiet);
    } while (read_counters() != before);
    kernel_bytes_at_start_ = kernel_bytes();
}

Meter::Counts Meter::read_counters() const {
    if (!probe_) {
        const bool paged = verbs::guest_option("DRIVER") == "pager";
        return {{"faults", paged ? static_cast<int64_t>(verbs::pager_counter("faults")) : 0}};
    }
    const auto read = [this](Counter counter) { return static_cast<int64_t>(probe_->read(counter)); };
    return {
        {"faults", read(Counter::kFaults)},
        {"updates", read(Counter::kTableUpdates)},
        {"update_bytes", read(Counter::kTableBytes)},
        {"commands", read(Counter::kCommands)},
    };
}

void Meter::time(std::string_view part, const std::function<void(Latencies&)>& work) {
    Part& totals = parts_[part];
    totals.latencies.reserve(kExpectedLatencies);
    const Counts before = read_counters();
    const Clock::time_point start = Clock::now();
    work(totals.latencies);
    const Clock::duration elapsed = Clock::now() - start;

    Counts spent = read_counters();
    for (auto& [key, value] : spent) {
        value -= before.at(key);
    }
    spent["time_ns"] = nanoseconds(elapsed);
    for (const auto& [key, value] : spent) {
        totals.counts[key] += value;
        whole_[key] += value;
    }
    if (verbs::in_test_guest()) {
        note_peak("kernel_bytes", kernel_bytes() - kernel_bytes_at_start_);
    }
}

void Meter::note_peak(const std::string& key, int64_t value) {
    whole_[key] = std::max(whole_[key], value);
}

void Meter::print(std::ostream& out, std::string_view typical_part) const {
    Part whole{whole_, {}};
    for (const auto& [name, part] : parts_) {
        print_part(out, name, part);
        if (name == typical_part || !parts_.contains(typical_part)) {
            whole.latencies.insert(whole.latencies.end(), part.latencies.begin(), part.latencies.end());
        }
    }
    print_part(out, "whole", std::move(whole));
}

void Meter::print_part(std::ostream& out, std::string_view name, Part part) {
    Latencies& latencies = part.latencies;
    std::ranges::sort(latencies);
    const size_t rank_99 = (latencies.size() * 99 + 99) / 100;
    const auto operations = static_cast<int64_t>(latencies.size());
    part.counts["operations"] = operations;
    part.counts["mean_ns"] = nanoseconds(std::reduce(latencies.begin(), latencies.end())) / operations;
    part.counts["p99_ns"] = nanoseconds(latencies.at(rank_99 - 1));
    part.counts["worst_ns"] = nanoseconds(latencies.back());

    out << "measured " << name;
    for (const auto& [key, value] : part.counts) {
        out << ' ' << key << '=' << value;
    }
    out << '\n';
}

}  // namespace bench

// SPDX-License-Identifier: GPL-2.0
// Times the parts of a workload, counts what the card did meanwhile, and prints both for ci/bench/run.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "devices/connectx/probe.hpp"
#include "verbs/support/device.hpp"

namespace bench {

using Clock = std::chrono::steady_clock;

// How long each message or call took.
using Latencies = std::vector<Clock::duration>;

class Meter {
public:
    // In a test guest, waits until the driver has no more background work for the card, and counts kernel
    // memory from then. A host may never be quiet, and its memory is not ours alone.
    explicit Meter(const verbs::Device& device);

    // Adds to `part` and to the whole. Counters are read outside the time.
    void time(std::string_view part, const std::function<void(Latencies&)>& work);
    // Keeps the highest value of a figure of the whole.
    void note_peak(const std::string& key, int64_t value);

    // The whole has the latencies of `typical_part` if that ran, and otherwise those of every part.
    void print(std::ostream& out, std::string_view typical_part) const;

private:
    using Counts = std::map<std::string, int64_t>;

    struct Part {
        Counts counts;
        Latencies latencies;
    };

    [[nodiscard]] Counts read_counters() const;
    static void print_part(std::ostream& out, std::string_view name, Part part);

    std::optional<devices::connectx::Probe> probe_;  // Only a model of a card can be asked.
    int64_t kernel_bytes_at_start_ = 0;
    std::map<std::string_view, Part> parts_;
    Counts whole_;
};

}  // namespace bench

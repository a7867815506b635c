// SPDX-License-Identifier: GPL-2.0
// A model's counters and settings: the model's side of the probe.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "probe_layout.hpp"

namespace devices {

class Panel {
public:
    // `settings` reads "NAME:VALUE+NAME:VALUE". Throws std::invalid_argument if it is wrong.
    Panel(std::size_t counter_count, std::span<const SettingSpec> specs, std::string_view settings);

    [[nodiscard]] std::uint64_t read_register(std::uint64_t offset) const;
    // True if a setting took the value.
    bool write_register(std::uint64_t offset, std::uint64_t value);

protected:
    std::span<const SettingSpec> specs_;
    std::vector<std::uint64_t> counters_;
    std::vector<std::uint64_t> settings_;
};

// A panel indexed by a model's own enumerations.
template <typename Counter, typename Setting>
class PanelOf : public Panel {
public:
    PanelOf(std::span<const SettingSpec> specs, std::string_view settings)
        : Panel(static_cast<std::size_t>(Counter::kCount), specs, settings) {}

    std::uint64_t& operator[](Counter counter) { return counters_[std::to_underlying(counter)]; }
    std::uint64_t operator[](Setting setting) const { return settings_[std::to_underlying(setting)]; }

    // For a setting that the card changes too, such as a failure that a reset ends.
    template <typename Choice>
    void set(Setting setting, Choice choice) {
        settings_[std::to_underlying(setting)] = static_cast<std::uint64_t>(choice);
    }

    template <typename Choice>
    [[nodiscard]] bool is(Setting setting, Choice choice) const {
        return (*this)[setting] == static_cast<std::uint64_t>(choice);
    }

    void raise_to(Counter high_water, std::uint64_t level) {
        (*this)[high_water] = std::max((*this)[high_water], level);
    }
};

}  // namespace devices

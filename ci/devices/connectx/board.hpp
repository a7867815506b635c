// SPDX-License-Identifier: GPL-2.0
// What every part of the model shares, and a reset leaves alone: the host, the probe, the clock, the costs.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "../agenda.hpp"
#include "../bus.hpp"
#include "../host.hpp"
#include "../panel.hpp"
#include "probe.hpp"

namespace devices::connectx {

struct Board {
    Board(Host& machine, std::string_view settings)
        : host(machine), panel(kSettingSpecs, settings), bus(host, panel[Counter::kBreaches]), agenda(host) {}

    [[nodiscard]] bool is_connect_ib() const {
        return panel.is(Setting::kGeneration, Generation::kConnectIb);
    }

    [[nodiscard]] bool is_deaf() const {
        return panel.is(Setting::kHealth, Health::kDeaf) || panel.is(Setting::kHealth, Health::kFatal);
    }

    Host& host;
    PanelOf<Counter, Setting> panel;
    Bus bus;
    std::optional<Bus> direct_bus;  // That of the data-direct function.
    Agenda agenda;
};

// Keeps work back for as long as the card is deaf, or a hold-* setting is on.
class Gate {
public:
    explicit Gate(Board& board, std::optional<Setting> hold = {}) : board_(board), hold_(hold) {}

    void pass(Agenda::Task task) {
        waiting_.push_back(std::move(task));
        settings_changed();
    }

    void settings_changed() {
        if (!board_.is_deaf() && (!hold_ || board_.panel[*hold_] == 0)) {
            for (const Agenda::Task& task : std::exchange(waiting_, {})) {
                task();
            }
        }
    }

private:
    Board& board_;
    std::optional<Setting> hold_;
    std::vector<Agenda::Task> waiting_;
};

}  // namespace devices::connectx

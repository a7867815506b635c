// SPDX-License-Identifier: GPL-2.0
// A ConnectX-5 with one InfiniBand port, as its registers show it. See docs/connectx-model.md.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "../card.hpp"
#include "adapter.hpp"
#include "command_queue.hpp"

namespace devices::connectx {

class ConnectX final : public Card {
public:
    ConnectX(Host& host, std::string_view settings, Fabric& fabric, std::uint16_t lid);

    std::uint64_t read(std::uint64_t offset, unsigned size) override;
    void write(std::uint64_t offset, std::uint64_t value, unsigned size) override;
    void wake() override { run(); }
    void reset() override;
    Panel& panel() override { return board_.panel; }
    void settings_changed() override;
    [[nodiscard]] bool plugged_in() const override { return board_.panel[Setting::kPlugged] != 0; }

private:
    // All that a reset wipes.
    struct State {
        State(Board& board, Fabric& fabric, std::uint16_t lid) : adapter(board, fabric, lid) {}

        Adapter adapter;
        CommandQueue commands{adapter};
    };

    void run(const Agenda::Task& first = {});
    std::uint32_t read_register(std::uint64_t offset);
    void write_register(std::uint64_t offset, std::uint32_t value);
    void choose_interface(std::uint32_t value);
    void ring_doorbell(std::uint64_t offset, std::uint64_t value);

    Board board_;
    Fabric& fabric_;
    std::uint16_t lid_;
    std::uint32_t heartbeat_ = 0;
    std::unique_ptr<State> state_;
};

}  // namespace devices::connectx

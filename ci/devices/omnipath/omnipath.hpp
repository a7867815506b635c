// SPDX-License-Identifier: GPL-2.0
// A model of an Omni-Path host fabric interface, as the hfi1 driver and libpsm2 use it.
//
// A write lands in the Chip's registers, and then each block acts on those that are its own. Packets leave
// through Pio or an Engine, and come back in through the Receiver. Board and Link get the driver that far.
#pragma once

#include <vector>

#include "card.hpp"
#include "omnipath/board.hpp"
#include "omnipath/chip.hpp"
#include "omnipath/engine.hpp"
#include "omnipath/link.hpp"
#include "omnipath/pio.hpp"
#include "omnipath/receiver.hpp"

namespace devices::omnipath {

class OmniPath final : public Card {
public:
    OmniPath(Host& host, std::string_view settings, unsigned index);

    std::uint64_t read(std::uint64_t offset, unsigned size) override;
    void write(std::uint64_t offset, std::uint64_t value, unsigned size) override;
    void wake() override { chip_.agenda.run(); }
    void reset() override;
    Panel& panel() override { return chip_.panel; }
    void settings_changed() override;
    [[nodiscard]] bool plugged_in() const override { return chip_.panel[Setting::kPlugged] != 0; }

private:
    void written(const Write& write);
    void suffer(Failure failure);

    Chip chip_;
    Board board_;
    Link link_{chip_};
    Receiver receiver_{chip_};
    Pio pio_{chip_, receiver_};
    std::vector<Engine> engines_;
    Failure last_failure_ = Failure::kNone;
};

}  // namespace devices::omnipath

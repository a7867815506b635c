// SPDX-License-Identifier: GPL-2.0
// What the driver needs to find while it probes: the chip's identity, an EPROM and a signature checker.
// Also the switch that freezes the whole chip.
#pragma once

#include <cstdint>

#include "omnipath/chip.hpp"

namespace devices::omnipath {

inline constexpr std::uint8_t kRevisionB0 = 0x10;

class Board {
public:
    Board(Chip& chip, unsigned index) : chip_(chip), index_(index) {}

    void reset();
    void written(const Write& write);
    // As an uncorrectable error does.
    void freeze();
    // Each read of ASIC_EEP_DATA gives the next word.
    std::uint32_t read_eprom();

private:
    Chip& chip_;
    unsigned index_;
    std::uint64_t eprom_address_ = 0;
};

}  // namespace devices::omnipath

// SPDX-License-Identifier: GPL-2.0
#include "bus.hpp"

#include <algorithm>
#include <format>

namespace devices {
namespace {

std::string place(std::string_view what, std::uint64_t address) {
    return std::format("{} at {:#x}", what, address);
}

}  // namespace

bool Bus::read(std::uint64_t address, std::span<std::uint8_t> into, std::string_view what) {
    if (memory_.dma_read(address, into)) {
        return true;
    }
    std::ranges::fill(into, 0);
    if (memory_.masters_bus()) {
        breach("DMA read of " + place(what, address) + ", which is unmapped");
    }
    return false;
}

bool Bus::write(std::uint64_t address, std::span<const std::uint8_t> from, std::string_view what) {
    if (memory_.dma_write(address, from)) {
        return true;
    }
    if (!memory_.masters_bus()) {
        return false;
    }
    const bool read_only =
        memory_.dma_allowed(address, Direction::kRead) && !memory_.dma_allowed(address, Direction::kWrite);
    breach("DMA write to " + place(what, address) + ", which is " + (read_only ? "read-only" : "unmapped"));
    return false;
}

void Bus::expect_mapped(std::uint64_t address, std::string_view what) {
    if (!memory_.dma_allowed(address, Direction::kRead) && memory_.masters_bus()) {
        breach(place(what, address) + " was unmapped while the card could still use it");
    }
}

void Bus::breach(const std::string& what) {
    ++breaches_;
    host_.report_breach(what);
}

}  // namespace devices

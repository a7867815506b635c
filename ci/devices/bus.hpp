// SPDX-License-Identifier: GPL-2.0
// A card's checked way to guest memory, and to report a breach.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "host.hpp"

namespace devices {

// A card goes only where its driver has sent it, so a DMA that the machine refuses is the driver's breach.
// `what` names the memory in the report. A function that does not master the bus starts no DMA, so there each
// one fails with no breach.
class Bus {
public:
    Bus(Host& host, std::uint64_t& breach_counter) : Bus(host, host, breach_counter) {}
    Bus(Host& host, Memory& memory, std::uint64_t& breach_counter)
        : host_(host), memory_(memory), breaches_(breach_counter) {}

    // A refused read gives zeros.
    bool read(std::uint64_t address, std::span<std::uint8_t> into, std::string_view what);
    bool write(std::uint64_t address, std::span<const std::uint8_t> from, std::string_view what);
    // For an address that the card is about to forget, and could have used until now.
    void expect_mapped(std::uint64_t address, std::string_view what);

    void breach(const std::string& what);

private:
    Host& host_;
    Memory& memory_;
    std::uint64_t& breaches_;
};

}  // namespace devices

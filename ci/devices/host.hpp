// SPDX-License-Identifier: GPL-2.0
// All that a card model can ask of the machine around it: QEMU, or a fake in a unit test.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

namespace devices {

// On the guest's virtual clock.
using Time = std::chrono::nanoseconds;

enum class Direction : std::uint8_t { kRead, kWrite };

// Guest memory as one PCI function sees it.
class Memory {
public:
    virtual ~Memory() = default;

    // Bus addresses, which pass through the IOMMU if there is one. False if any byte was refused.
    [[nodiscard]] virtual bool dma_read(std::uint64_t address, std::span<std::uint8_t> into) = 0;
    [[nodiscard]] virtual bool dma_write(std::uint64_t address, std::span<const std::uint8_t> from) = 0;
    // Whether a DMA to this address would reach memory. Moves nothing.
    [[nodiscard]] virtual bool dma_allowed(std::uint64_t address, Direction direction) = 0;
    // Whether the function may start a DMA at all: it is plugged in, and Bus Master Enable is set.
    [[nodiscard]] virtual bool masters_bus() = 0;
};

class Host : public Memory {
public:
    // Gives the card's slot a function 2 that has no registers, only vital product data and DMA of its own.
    // Call it at most once, while the card is being made.
    virtual Memory& add_dma_function(std::uint16_t device_id, std::span<const std::uint8_t> product_data) = 0;

    virtual void interrupt(unsigned msix_vector) = 0;

    [[nodiscard]] virtual Time now() = 0;
    // Asks for one call of Card::wake, in place of any earlier request.
    virtual void wake_at(Time when) = 0;

    // The driver did something that a real card would not forgive. Fails the run.
    virtual void report_breach(const std::string& what) = 0;
};

}  // namespace devices

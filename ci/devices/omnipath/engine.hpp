// SPDX-License-Identifier: GPL-2.0
// A send DMA engine: it gathers packets from a ring of descriptors and puts them on the wire.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "omnipath/chip.hpp"
#include "omnipath/descriptor.hpp"
#include "omnipath/receiver.hpp"

namespace devices::omnipath {

class Engine {
public:
    Engine(Chip& chip, Receiver& receiver, unsigned index)
        : chip_(chip), receiver_(receiver), index_(index) {}

    void reset() { state_ = {}; }
    // `write.offset` is that of the same register in engine 0.
    void written(const Write& write);
    // Starts on the ring if there is work in it.
    void kick();
    // The chip has thawed: the ring starts again from its first entry.
    void rewind() { own(SEND_DMA_HEAD) = 0; }
    // Halts with an error, if it is running.
    void fail();
    void wedge() { state_.wedged = true; }

private:
    using Header = std::array<std::uint32_t, 16>;

    void control(const Write& write);
    void halt(std::uint64_t cause);
    void expect_ring_mapped();
    [[nodiscard]] bool is_running(std::uint64_t control);
    [[nodiscard]] bool has_work();
    void step();
    void report_progress(const Descriptor& last, unsigned descriptors);
    void write_head();

    // Each returns the number of ring entries that the packet has taken so far.
    unsigned gather(std::vector<std::uint8_t>& frame, Descriptor& last);
    unsigned generate_header(const Descriptor& first, std::vector<std::uint8_t>& frame);

    Descriptor read_entry(std::uint64_t position);
    Descriptor take_entry();
    Descriptor take_descriptor();
    void require(bool condition, const char* otherwise);

    [[nodiscard]] std::uint64_t ring_entries();
    std::uint64_t& own(std::uint64_t in_engine_zero) {
        return chip_[in_engine_zero + index_ * kKernelStride];
    }

    Chip& chip_;
    Receiver& receiver_;
    unsigned index_;
    struct State {
        std::array<Header, 32> headers{};
        std::uint64_t laps = 0;
        bool busy = false;  // A step is on the agenda.
        bool wedged = false;
    } state_;
};

}  // namespace devices::omnipath

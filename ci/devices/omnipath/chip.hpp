// SPDX-License-Identifier: GPL-2.0
// What every block of the chip shares: its registers, its interrupts and the machine around it.
// Register names and offsets are the driver's own, from its chip_registers.h.
#pragma once

#include <chip_registers.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "agenda.hpp"
#include "bus.hpp"
#include "omnipath/formats.hpp"
#include "omnipath/probe.hpp"
#include "panel.hpp"

// The field that the driver's header describes as NAME_SHIFT and NAME_MASK.
#define CHIP_FIELD(name) \
    (BitField{name##_SHIFT, static_cast<unsigned>(std::popcount<std::uint64_t>(name##_MASK))})

namespace devices::omnipath {

inline constexpr unsigned kContexts = 160;
inline constexpr unsigned kEngines = 16;
inline constexpr unsigned kReceiveArrayEntries = 65536;
inline constexpr std::uint64_t kRegisterSize = 8;
inline constexpr std::uint64_t kKernelStride = 0x100;  // Between the registers of two contexts or engines,
inline constexpr std::uint64_t kUserStride = 0x1000;   // and between those that a program may map.

// Numbers of interrupt sources. A context or an engine adds its index.
namespace source {
inline constexpr unsigned kSdmaError = 5;
inline constexpr unsigned kEngineError = 16;
inline constexpr unsigned kEngineRequested = 192;
inline constexpr unsigned kEngineProgress = 208;
inline constexpr unsigned kEngineIdle = 224;
inline constexpr unsigned kLinkFirmware = 250;
inline constexpr unsigned kReceiveAvailable = 256;
inline constexpr unsigned kReceiveUrgent = 416;
inline constexpr unsigned kCount = 768;
}  // namespace source

// One write to a 64-bit register, which already holds `value`.
struct Write {
    std::uint64_t offset;
    std::uint64_t value;
    std::uint64_t before;

    [[nodiscard]] bool sets(std::uint64_t bits) const { return (value & ~before & bits) != 0; }

    // Which of `count` registers, `stride` apart from `first` on, this write is to.
    [[nodiscard]] std::optional<unsigned> index(std::uint64_t first, unsigned count,
                                                std::uint64_t stride = kKernelStride) const {
        const std::uint64_t distance = offset - first;
        if (distance % stride != 0 || distance / stride >= count) {
            return std::nullopt;
        }
        return distance / stride;
    }
};

template <typename Object>
std::span<std::uint8_t> bytes_of(Object& object) {
    return {reinterpret_cast<std::uint8_t*>(&object), sizeof(object)};
}

class Chip {
public:
    Chip(Host& host, std::string_view settings)
        : panel(kSettingSpecs, settings), bus(host, panel[Counter::kBreaches]), agenda(host), host_(host) {}

    // A register that no block acts on reads back what was written, and zero at first.
    std::uint64_t& operator[](std::uint64_t offset) { return registers_[offset]; }
    void clear_registers() { registers_.clear(); }

    [[nodiscard]] bool is_frozen() { return registers_[CCE_STATUS] != 0; }

    void raise(unsigned source);
    // Acts on the registers that mask, clear and force interrupts.
    void written(const Write& write);

    PanelOf<Counter, Setting> panel;
    Bus bus;
    Agenda agenda;

private:
    void signal(unsigned source);

    Host& host_;
    std::unordered_map<std::uint64_t, std::uint64_t> registers_;
};

}  // namespace devices::omnipath

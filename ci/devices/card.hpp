// SPDX-License-Identifier: GPL-2.0
// What a card model gives the machine. Calls never overlap, so a model needs no lock.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "host.hpp"
#include "panel.hpp"
#include "qemu/bridge.h"

namespace devices {

class Card {
public:
    virtual ~Card() = default;

    // Accesses of 1 to 8 bytes to BAR 0, with values as a little-endian CPU sees them.
    virtual std::uint64_t read(std::uint64_t offset, unsigned size) = 0;
    virtual void write(std::uint64_t offset, std::uint64_t value, unsigned size) = 0;

    // The time given to Host::wake_at has come.
    virtual void wake() = 0;
    // A function-level, bus or machine reset. Counters and settings outlive it.
    virtual void reset() = 0;

    // The counters and settings that the probe shows.
    virtual Panel& panel() = 0;
    // A guest program has changed a setting.
    virtual void settings_changed() = 0;
    // Asked after each change of a setting; see kPluggedSetting. A card is reset as it is pulled out, and
    // gets no access while it is out. Its configuration space and BAR then read as all ones, and its probe
    // stays.
    [[nodiscard]] virtual bool plugged_in() const { return true; }
};

// Makes a card from the text of its `settings` property. `index` counts the machine's cards of this type
// from zero. An exception stops QEMU with its message.
using CardFactory = std::unique_ptr<Card> (*)(Host& host, std::string_view settings, unsigned index);

// A static one of these makes `-device NAME` known to QEMU.
class CardRegistration {
public:
    CardRegistration(const PciIdentity& identity, CardFactory factory) noexcept;
};

}  // namespace devices

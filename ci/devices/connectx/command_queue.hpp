// SPDX-License-Identifier: GPL-2.0
// The ring of command slots and their mailboxes. Slots run side by side; each takes effect as it completes.
#pragma once

#include <array>
#include <cstdint>

#include "adapter.hpp"
#include "firmware.hpp"

namespace devices::connectx {

class CommandQueue {
public:
    static constexpr unsigned kLogSlots = 5;
    static constexpr unsigned kLogSlotSize = 6;

    explicit CommandQueue(Adapter& card) : card_(card), firmware_(card) {}

    void doorbell(std::uint32_t slots);
    void settings_changed() {
        held_commands_.settings_changed();
        held_resumes_.settings_changed();
    }

    std::uint64_t address = 0;

private:
    struct Call {
        unsigned slot;
        bool wants_event;
        std::array<std::uint8_t, 1U << kLogSlotSize> layout = {};
        Bytes input = {};
    };

    void start(unsigned slot);
    void finish_after(Time cost, Gate& gate, Counter held, Call call);
    void finish(const Call& call);
    template <typename Visit>
    void for_each_mailbox(std::uint64_t first, MutableView message, Visit visit);

    Adapter& card_;
    Firmware firmware_;
    Gate held_commands_{card_.board};
    Gate held_resumes_{card_.board, Setting::kHoldResumes};
};

}  // namespace devices::connectx

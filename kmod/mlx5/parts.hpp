// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>

#include "base/lock.hpp"
#include "mlx5/event.hpp"

namespace pager::mlx5 {

// Under the memory scheme a fault may come as several events with one token, which are served side by side.
// Whichever ends last answers for all. A resume that came sooner would have the card raise them again, and a
// part that waits for a disk would then look like a fault that nothing can cure.
//
// A fault whose slot is taken goes without: its last event answers when it ends itself.
class Parts {
public:
    // In the order of the event queue.
    void begin(const Event& event) {
        if (event.last) {
            return;
        }
        const auto slots = slots_.lock();
        Slot& slot = slot_for(*slots, event);
        if (slot.pending == 0) {
            slot = {.token = event.token};
        }
        slot.pending += slot.token == event.token ? 1 : 0;
    }

    // If the card is to be answered now: whether with success.
    std::optional<bool> end(const Event& event, bool success) {
        const std::optional alone = event.last ? std::optional(success) : std::nullopt;
        if (event.kind != Event::Kind::kMemory) {
            return alone;
        }
        const auto slots = slots_.lock();
        Slot& slot = slot_for(*slots, event);
        if (slot.pending == 0 || slot.token != event.token || (event.last && slot.last_has_ended)) {
            return alone;
        }
        slot.success &= success;
        slot.last_has_ended |= event.last;
        slot.pending -= event.last ? 0 : 1;
        return slot.pending == 0 && slot.last_has_ended ? std::optional(slot.success) : std::nullopt;
    }

private:
    struct Slot {
        u64 token = 0;
        u32 pending = 0;  // events before the last that have not ended. With none, the slot is free
        bool last_has_ended = false;
        bool success = true;
    };
    // A prime number of them, whichever bits of a token vary.
    using Slots = std::array<Slot, 251>;

    static Slot& slot_for(Slots& slots, const Event& event) { return slots[event.token % slots.size()]; }

    Locked<Slots, SpinLock> slots_{"pager_parts"};
};

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
#include "command_queue.hpp"

#include "costs.hpp"
#include "ifc.hpp"

namespace devices::connectx {
namespace {

// A slot holds the first 16 bytes of the input and of the output. The rest is in chains of mailboxes.
constexpr Field kInputLength = bytes_at(4, 4);
constexpr Field kInputMailbox = bytes_at(8, 8);
constexpr Field kInput = bytes_at(16, 16);
constexpr Field kOutput = bytes_at(32, 16);
constexpr Field kOutputMailbox = bytes_at(48, 8);
constexpr Field kOutputLength = bytes_at(56, 4);
constexpr std::size_t kBytesInSlot = 16;

constexpr std::size_t kMailboxData = 512;
constexpr std::size_t kNextMailbox = 560;

constexpr std::string_view kSlotName = "the command queue";
constexpr std::string_view kMailboxName = "a command's mailbox";

}  // namespace

template <typename Visit>
void CommandQueue::for_each_mailbox(std::uint64_t first, MutableView message, Visit visit) {
    std::uint64_t mailbox = first;
    for (MutableView rest = from(message, kBytesInSlot); !rest.empty(); rest = from(rest, kMailboxData)) {
        std::array<std::uint8_t, kWord> next{};
        if (!visit(mailbox, rest.first(std::min(rest.size(), kMailboxData))) ||
            !card_.board.bus.read(mailbox + kNextMailbox, next, kMailboxName)) {
            return;
        }
        mailbox = get64(next, bytes_at(0, kWord));
    }
}

void CommandQueue::doorbell(std::uint32_t slots) {
    for (unsigned slot = 0; slot < 1U << kLogSlots; ++slot) {
        if ((slots >> slot & 1) != 0) {
            start(slot);
        }
    }
}

void CommandQueue::start(unsigned slot) {
    Board& board = card_.board;
    // The driver polls for the command that makes the queue for command events.
    Call call{.slot = slot, .wants_event = card_.events.anyone_takes(EventType::kCommand)};
    board.bus.read(address + (slot << kLogSlotSize), call.layout, kSlotName);
    call.input = extract(call.layout, kInput);
    call.input.resize(get(call.layout, kInputLength));
    for_each_mailbox(
        get64(call.layout, kInputMailbox), call.input,
        [&](std::uint64_t mailbox, MutableView part) { return board.bus.read(mailbox, part, kMailboxName); });

    if (Command{call.input, {}}.opcode() != MLX5_CMD_OP_PAGE_FAULT_RESUME) {
        ++board.panel[Counter::kCommands];
        finish_after(costs::command(board), held_commands_, Counter::kCommandsHeld, std::move(call));
    } else {
        finish_after(costs::resume(board), held_resumes_, Counter::kResumesHeld, std::move(call));
    }
}

void CommandQueue::finish_after(Time cost, Gate& gate, Counter held, Call call) {
    card_.board.agenda.after(cost, [this, &gate, held, call = std::move(call)] mutable {
        ++card_.board.panel[held];
        gate.pass([this, held, call = std::move(call)] {
            --card_.board.panel[held];
            finish(call);
        });
    });
}

void CommandQueue::finish(const Call& call) {
    Bus& bus = card_.board.bus;
    Bytes output(get(call.layout, kOutputLength));
    firmware_.execute({call.input, output});
    for_each_mailbox(get64(call.layout, kOutputMailbox), output, [&](std::uint64_t mailbox, View part) {
        return bus.write(mailbox, part, kMailboxName);
    });

    // Clearing the last byte hands the slot back, with a delivery status of success.
    const std::uint64_t slot_address = address + (call.slot << kLogSlotSize);
    output.resize(kBytesInSlot);
    bus.write(slot_address + kOutput.first_byte(), output, kSlotName);
    bus.write(slot_address + call.layout.size() - 1, std::array<std::uint8_t, 1>{}, kSlotName);
    if (call.wants_event) {
        Event event(EventType::kCommand);
        set(event.data(), bytes_at(0, 4), 1U << call.slot);
        card_.events.post(event);
    }
}

}  // namespace devices::connectx

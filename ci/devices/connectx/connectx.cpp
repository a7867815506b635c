// SPDX-License-Identifier: GPL-2.0
#include "connectx.hpp"

#include <bit>
#include <stdexcept>

#include "data_direct.hpp"
#include "ifc.hpp"
#include "registers.hpp"
#include "requester.hpp"

namespace devices::connectx {
namespace {

constexpr std::uint32_t kFirmwareMajor = 16;
constexpr std::uint32_t kFirmwareMinor = 35;
constexpr std::uint32_t kCommandInterface = 5;
constexpr std::uint32_t kDriverMayReset = 1U << 30;
constexpr std::uint32_t kResetWanted = 1U << 31;
constexpr std::uint32_t kInternalError = MLX5_INITIAL_SEG_HEALTH_SYNDROME_FW_INTERNAL_ERR << 16;

// Between the CPU's view of an access and the card's.
std::uint64_t swap_bytes(std::uint64_t value, unsigned size) {
    return std::byteswap(value) >> (64 - size * 8);
}

}  // namespace

ConnectX::ConnectX(Host& host, std::string_view settings, Fabric& fabric, std::uint16_t lid)
    : board_(host, settings),
      fabric_(fabric),
      lid_(lid),
      state_(std::make_unique<State>(board_, fabric, lid)) {
    const bool data_direct = board_.panel[Setting::kDataDirect] != 0;
    if (board_.is_connect_ib() && (data_direct || board_.panel.is(Setting::kScheme, Scheme::kMemory))) {
        throw std::invalid_argument("Connect-IB has neither the memory scheme nor data direct");
    }
    if (data_direct) {
        add_data_direct_function(board_, lid);
    }
}

void ConnectX::reset() {
    board_.agenda.clear();
    state_.reset();
    state_ = std::make_unique<State>(board_, fabric_, lid_);
    for (const Counter level :
         {Counter::kFaultsPending, Counter::kResumesHeld, Counter::kUpdatesHeld, Counter::kCommandsHeld,
          Counter::kKeysLive, Counter::kKeysEnabled, Counter::kPagesMapped, Counter::kQueuePairsLive}) {
        board_.panel[level] = 0;
    }
    ++board_.panel[Counter::kResets];
    board_.panel.set(Setting::kHealth, Health::kReset);
}

// All that a card does begins or ends with a DMA, so it stands still while it may start none.
void ConnectX::run(const Agenda::Task& first) {
    if (board_.host.masters_bus()) {
        board_.agenda.run(first);
    }
}

void ConnectX::settings_changed() {
    if (board_.panel.is(Setting::kHealth, Health::kReset) && state_->commands.address != 0) {
        reset();
    }
    run([this] {
        state_->adapter.events.settings_changed();
        state_->adapter.faults.settings_changed();
        state_->adapter.held_updates.settings_changed();
        state_->commands.settings_changed();
    });
}

std::uint64_t ConnectX::read(std::uint64_t offset, unsigned size) {
    const std::uint64_t byte = offset % sizeof(std::uint32_t);
    const std::uint32_t word = std::byteswap(read_register(offset - byte));
    return size <= sizeof(word) ? word >> byte * 8 & ((std::uint64_t{1} << size * 8) - 1) : 0;
}

// Zero elsewhere says that the firmware is ready and healthy.
std::uint32_t ConnectX::read_register(std::uint64_t offset) {
    const bool fatal = board_.panel.is(Setting::kHealth, Health::kFatal);
    const std::uint32_t interface = board_.panel.is(Setting::kHealth, Health::kReset)
                                        ? MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED
                                        : MLX5_INITIAL_SEG_NIC_INTERFACE_FULL_DRIVER;
    switch (offset) {
    case registers::kFirmwareRevision:
        return kFirmwareMinor << 16 | kFirmwareMajor;
    case registers::kInterfaceRevision:
        return kCommandInterface << 16;
    case registers::kCommandQueueLow:
        return interface << registers::kInterfaceShift | CommandQueue::kLogSlots << 4 |
               CommandQueue::kLogSlotSize;
    case registers::kInitializing:
        return kDriverMayReset;
    case registers::kHealthSeverity:
        return fatal ? kResetWanted : 0;
    case registers::kHealthSyndrome:
        return fatal ? kInternalError : 0;
    case registers::kTimerHigh:
        return board_.host.now().count() >> 32;
    case registers::kTimerLow:
        return board_.host.now().count();
    case registers::kHealthCounter:
        return board_.is_deaf() ? heartbeat_ : ++heartbeat_;
    default:
        return 0;
    }
}

void ConnectX::write(std::uint64_t offset, std::uint64_t value, unsigned size) {
    if (offset / kPageSize < registers::kFirstDoorbellPage) {
        write_register(offset, swap_bytes(value, size));
    } else {
        run([&] { ring_doorbell(offset % kPageSize, swap_bytes(value, size)); });
    }
}

void ConnectX::write_register(std::uint64_t offset, std::uint32_t value) {
    CommandQueue& commands = state_->commands;
    if (offset == registers::kCommandQueueHigh) {
        commands.address = std::uint64_t{value} << 32;
    } else if (offset == registers::kCommandQueueLow) {
        choose_interface(value);
    } else if (offset == registers::kCommandDoorbell && commands.address != 0) {
        run([&] { commands.doorbell(value); });
    }
}

void ConnectX::choose_interface(std::uint32_t value) {
    if ((value >> registers::kInterfaceShift & registers::kInterfaceMask) ==
        MLX5_INITIAL_SEG_NIC_INTERFACE_SW_RESET) {
        return reset();
    }
    std::uint64_t& address = state_->commands.address;
    address = address >> 32 << 32 | value / kPageSize * kPageSize;
    if (board_.panel.is(Setting::kHealth, Health::kReset)) {
        board_.panel.set(Setting::kHealth, Health::kWell);
    }
}

// A BlueFlame write is a copy of an entry that is in the send queue too, so its first eight bytes are enough.
void ConnectX::ring_doorbell(std::uint64_t offset, std::uint64_t value) {
    Adapter& card = state_->adapter;
    if (offset == registers::kArmCompletionQueue) {
        card.completions.arm(value);
    } else if (offset == registers::kArmEventQueue || offset == registers::kUpdateEventQueue) {
        card.events.doorbell(value, offset == registers::kArmEventQueue);
    } else if (offset >= registers::kBlueFlame && offset % registers::kBlueFlameBufferSize == 0) {
        if (QueuePair* pair = card.queue_pairs.find(value >> 8 & kIndexMask)) {
            pair->read_send_record();
            wake_requester({card, *pair});
        }
    }
}

}  // namespace devices::connectx

// SPDX-License-Identifier: GPL-2.0
#include "faults.hpp"

#include <format>

#include "costs.hpp"
#include "ifc.hpp"

namespace devices::connectx {
namespace {

enum class Subtype : std::uint8_t { kWorkRequest, kRemoteKey, kMemory };

constexpr std::chrono::milliseconds kWatchInterval{100};

unsigned type_of(const Fault& fault) {
    constexpr unsigned kRequester = 1;
    constexpr unsigned kWrite = 2;
    constexpr unsigned kRemoteKey = 4;
    if (fault.place == Fault::Place::kSharedQueue) {
        return 0;
    }
    return (fault.place == Fault::Place::kSendQueue ? kRequester : 0) | (fault.write ? kWrite : 0) |
           (fault.place == Fault::Place::kRemoteKey ? kRemoteKey : 0);
}

// The number that the event ends with, and that its resume must repeat.
std::uint64_t queue_of(const Fault& fault, std::uint64_t token) {
    if (fault.place == Fault::Place::kRemoteKey) {
        return token;
    }
    return fault.place == Fault::Place::kSharedQueue ? fault.shared_queue : fault.queue_pair;
}

Event transport_event(const Fault& fault, std::uint64_t token) {
    Event event(EventType::kPageFault);
    const MutableView data = event.data();
    set(data, bytes_at(0, 4), fault.bytes_committed);
    set(data, bytes_at(10, 2), fault.packet_length);
    set(data, bytes_at(24, 1), type_of(fault));
    set(data, bytes_at(25, 3), queue_of(fault, token));
    if (fault.place == Fault::Place::kRemoteKey) {
        set(event.bytes, Event::kSubtype, Subtype::kRemoteKey);
        set(data, bytes_at(4, 4), fault.remote.key);
        set(data, bytes_at(12, 4), fault.remote.length);
        set(data, bytes_at(16, 8), fault.remote.address);
    } else {
        set(event.bytes, Event::kSubtype, Subtype::kWorkRequest);
        set(data, bytes_at(6, 2), fault.work_index);
        set(data, bytes_at(12, 4), token);
    }
    return event;
}

// The hints fill out the aligned windows that the demand touches, whatever the key's bounds.
Event memory_event(const Segment& miss, std::uint64_t token, std::uint64_t window_pages) {
    constexpr Field kLastOfFault{0, 1};
    const std::uint64_t first = miss.address / kPageSize;
    const std::uint64_t end = (miss.address + miss.length - 1) / kPageSize + 1;
    Event event(EventType::kPageFault);
    const MutableView data = event.data();
    set(event.bytes, Event::kSubtype, Subtype::kMemory);
    set(data, kLastOfFault, 1);
    set(data, bytes_at(2, 2), (window_pages - end % window_pages) % window_pages);
    set(data, bytes_at(4, 2), first % window_pages);
    set(data, bytes_at(6, 6), token);
    set(data, bytes_at(12, 4), (end - first) * kPageSize);
    set(data, bytes_at(16, 4), miss.key);
    set(data, bytes_at(20, 8), first * kPageSize);
    return event;
}

}  // namespace

Faults::Slot Faults::slot_of(const Fault& fault) {
    return {fault.queue_pair, fault.place == Fault::Place::kSendQueue, fault.write};
}

// The memory scheme's tokens use their top bits from the start, so that a driver must return all 48.
std::uint64_t Faults::next_token() {
    constexpr std::uint64_t kTopBits = 0xa5a5'0000'0000;
    std::uint64_t token = 0;
    do {
        token = (++raised_ & kIndexMask) | (memory_scheme_ ? kTopBits : 0);
    } while (unanswered_.contains(token));
    return token;
}

void Faults::count(const Fault& fault) {
    auto& panel = board_.panel;
    ++panel[Counter::kFaults];
    ++panel[fault.place == Fault::Place::kSendQueue ? Counter::kRequesterFaults : Counter::kResponderFaults];
    panel[Counter::kMidMessageFaults] += fault.bytes_committed != 0 ? 1 : 0;
    panel.raise_to(Counter::kFaultsHighWater, ++panel[Counter::kFaultsPending]);
}

bool Faults::raise(const Fault& fault, Listener listener) {
    if (stalls_.contains(slot_of(fault))) {
        return false;
    }
    const std::uint64_t token = next_token();
    stalls_.emplace(slot_of(fault), Stall{token, std::move(listener)});
    unanswered_.emplace(token, Unanswered{fault});
    count(fault);
    board_.agenda.after(costs::miss(board_),
                        [this, token] { held_events_.pass([this, token] { report(token); }); });
    return true;
}

void Faults::report(std::uint64_t token) {
    Unanswered& pending = unanswered_.at(token);
    const std::uint64_t window_pages = std::max(board_.panel[Setting::kPrefetchKib] * 1024 / kPageSize, 1UL);
    pending.reported_at = board_.agenda.now();
    events_.post(memory_scheme_ ? memory_event(pending.fault.miss, token, window_pages)
                                : transport_event(pending.fault, token));
    watch();
}

void Faults::resume(const Command& command) {
    const View info = from(command.in, IFC(page_fault_resume_in, page_fault_info));
    const std::uint64_t token = memory_scheme_
                                    ? get64(info, IFC(mem_page_fault_info, fault_token_47_32)) << 32 |
                                          get(info, IFC(mem_page_fault_info, fault_token_31_0))
                                    : get(info, IFC(trans_page_fault_info, fault_token));
    const auto found = unanswered_.find(token);
    if (found == unanswered_.end() || !found->second.reported_at) {
        board_.bus.breach(std::format("fault {:#x} was answered twice, or never reported", token));
        throw Refusal(Status::kBadResource);
    }
    const Unanswered pending = found->second;
    if (!memory_scheme_ &&
        (get(info, IFC(trans_page_fault_info, page_fault_type)) != type_of(pending.fault) ||
         get(info, IFC(trans_page_fault_info, wq_number)) != queue_of(pending.fault, token))) {
        board_.bus.breach(std::format("the answer to fault {:#x} names the wrong type or queue", token));
        throw Refusal(Status::kBadParameter);
    }
    unanswered_.erase(found);

    const bool error = get<bool>(info, IFC(trans_page_fault_info, error));
    ++board_.panel[error ? Counter::kResumesError : Counter::kResumesOk];
    board_.panel[Counter::kFaultsPending] -= pending.dropped ? 0 : 1;
    board_.agenda.after(std::chrono::microseconds(board_.panel[Setting::kStallUs]),
                        [this, slot = slot_of(pending.fault), token, error] {
                            release(slot, token, error ? Answer::kError : Answer::kRetry);
                        });
}

void Faults::release(const Slot& slot, std::uint64_t token, Answer answer) {
    const auto stall = stalls_.find(slot);
    if (stall != stalls_.end() && stall->second.token == token) {
        stalls_.extract(stall).mapped().listener(answer);
    }
}

void Faults::drop(std::uint32_t queue_pair) {
    for (;;) {
        const auto stall = stalls_.lower_bound({queue_pair, false, false});
        if (stall == stalls_.end() || std::get<0>(stall->first) != queue_pair) {
            return;
        }
        if (const auto pending = unanswered_.find(stall->second.token); pending != unanswered_.end()) {
            pending->second.dropped = true;
            --board_.panel[Counter::kFaultsPending];
            ++board_.panel[Counter::kFaultsDropped];
        }
        stalls_.extract(stall).mapped().listener(Answer::kDropped);
    }
}

void Faults::watch() {
    if (!watching_ && !stalls_.empty()) {
        watching_ = true;
        board_.agenda.after(kWatchInterval, [this] {
            watching_ = false;
            check_for_neglect();
            watch();
        });
    }
}

// Time during which a test holds the driver up does not count, and each period of neglect is told once.
void Faults::check_for_neglect() {
    const auto& panel = board_.panel;
    const bool held_up =
        board_.is_deaf() || panel[Setting::kHoldResumes] != 0 || panel[Setting::kHoldUpdates] != 0;
    const std::chrono::milliseconds timeout(panel[Setting::kFaultTimeoutMs]);
    for (auto& [token, pending] : unanswered_) {
        if (pending.dropped || !pending.reported_at) {
            continue;
        }
        const bool late = !held_up && board_.agenda.now() - *pending.reported_at >= timeout;
        if (late) {
            board_.bus.breach(std::format("fault {:#x} of queue pair {:#x} was never answered", token,
                                          pending.fault.queue_pair));
        }
        if (late || held_up) {
            pending.reported_at = board_.agenda.now();
        }
    }
}

}  // namespace devices::connectx

// SPDX-License-Identifier: GPL-2.0
#include "pinning/queue.hpp"

#include <pager/caller.h>

#include "base/counters.hpp"

namespace pager::pinning {
namespace {

constexpr u32 kBuffersAtOnce = 32;
// The PBC counts a packet's dwords in 12 bits.
constexpr u32 kLargestPayload = 0xfff * 4 - PAGER_HFI1_HEADER_SIZE;

}  // namespace

Result<Owned<Queue>> Queue::open(Registry& registry, const rdma_pager_queue& info, u32 slots,
                                 const pager_hfi1_driver& driver) {
    Owned<Queue> queue = TRY(make<Queue>(info, driver));
    TRY(queue->slots_.open(slots));
    TRY(queue->types_.open(registry, queue->info_));
    return queue;
}

Result<size_t> Queue::write(void* file, std::span<const pager_iovec> iovecs) {
    // To a process that has inherited the descriptor, the same addresses mean other memory.
    if (!pager_caller_has_mm(space_.mm())) {
        return Error::kNotPermitted;
    }
    __attribute__((uninitialized)) Request request;
    TRY(request.read(iovecs, pager_copy_from_caller));
    if (!std::ranges::all_of(request.segments(),
                             [&](const Segment& each) { return types_.has(each.type); })) {
        return Error::kInvalid;
    }
    const u16 slot = request.for_driver().slot;
    TRY(slots_.claim(slot, [&] { return check(driver_.check_slot(file, slot)); }));
    senders_.arrive();
    const Finally leave([&] {
        senders_.leave();
        slots_.release(slot);
    });
    Send send(*this, request);
    TRY(check(driver_.submit(file, &request.for_driver(), reinterpret_cast<pager_hfi1_send*>(&send))));
    return request.iovecs_used();
}

Send::Send(Queue& queue, const Request& request)
    : queue_(queue), walk_(request.segments(), queue.types_), packets_left_(request.for_driver().packets) {}

Send::~Send() {
    while (buffers_ != nullptr) {
        queue_.give(*std::exchange(buffers_, buffers_->next));
    }
    count(Counter::kSdmaRequests);
    count(Counter::kSdmaBytes, bytes_filled_);
}

PacketBuffer* Send::take_buffer() {
    if (buffers_ == nullptr) {
        buffers_ = queue_.pool_.take(std::min(packets_left_, kBuffersAtOnce));
        if (buffers_ == nullptr) {
            return nullptr;
        }
    }
    --packets_left_;
    return std::exchange(buffers_, buffers_->next);
}

Result<> Send::fill(void* packet, u32 bytes) {
    if (bytes > kLargestPayload) {
        return Error::kMessageSize;
    }
    bytes_filled_ += bytes;
    const Result<> result = walk_.fill(queue_.driver_, packet, bytes);
    return result.is(kNoRoom) ? fill_when_there_is_room(packet, bytes) : result;
}

[[gnu::cold, gnu::noinline]] Result<> Send::fill_when_there_is_room(void* packet, u32 bytes) {
    count(Counter::kPinWaits);
    const auto flush = [&]() -> Result<Backlog> {
        const int outcome = queue_.driver_.flush(packet);
        TRY(check(std::min(outcome, 0)));
        return static_cast<Backlog>(outcome);
    };
    return queue_.senders_.wait_for_room(flush, [&] { return walk_.fill(queue_.driver_, packet, bytes); });
}

}  // namespace pager::pinning

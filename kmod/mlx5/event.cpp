// SPDX-License-Identifier: GPL-2.0
#include "mlx5/event.hpp"

namespace pager::mlx5 {
namespace {

using paging::Intent;

constexpr unsigned kNumberBits = 24;
constexpr u32 kNumberMask = (1U << kNumberBits) - 1;
constexpr u32 kRequestTypeMask = 7;
constexpr u8 kLastEvent = 0x80;
// The memory scheme counts in these, whatever the CPU's page size.
constexpr u64 kCardPage = 4 * kKiB;

std::optional<Ring> ring_of(u32 type) {
    switch (type) {
    case PAGER_MLX5_WQE_PF_TYPE_REQ_SEND_OR_WRITE:
    case PAGER_MLX5_WQE_PF_TYPE_REQ_READ_OR_ATOMIC:
        return Ring::kSend;
    case PAGER_MLX5_WQE_PF_TYPE_RESP:
        return Ring::kReceive;
    case PAGER_MLX5_WQE_PF_TYPE_RMP:
        return Ring::kShared;
    default:
        return std::nullopt;
    }
}

Event decode_body(const WorkRequestFault& body) {
    Event event;
    event.kind = Event::Kind::kWorkRequest;
    event.type = (body.type_and_queue.get() >> kNumberBits) & kRequestTypeMask;
    event.token = body.token.get();
    event.queue = body.type_and_queue.get() & kNumberMask;
    event.fault.intent =
        event.type == PAGER_MLX5_WQE_PF_TYPE_REQ_SEND_OR_WRITE ? Intent::kRead : Intent::kWrite;
    event.ring = ring_of(event.type);
    event.index = body.index.get();
    event.bytes_committed = body.bytes_committed.get();
    return event;
}

Event decode_body(const RdmaFault& body) {
    const u32 committed = body.bytes_committed.get();
    const u32 left = body.length.get() - std::min(committed, body.length.get());
    Event event;
    event.kind = Event::Kind::kRdma;
    event.type = body.type_and_token.get() >> kNumberBits;
    event.token = body.type_and_token.get() & kNumberMask;
    event.queue = event.token;
    event.key = body.key.get();
    event.fault.start = Iova{body.address.get()} + committed;
    // A card that does not know the length of the message says zero. Read-ahead sees to the rest of it.
    event.fault.length = left != 0 ? left : std::max<u32>(body.packet_length.get(), 1);
    event.fault.intent = (event.type & PAGER_MLX5_PFAULT_WRITE) != 0 ? Intent::kWrite : Intent::kRead;
    return event;
}

Event decode_body(const MemoryFault& body) {
    Event event;
    event.kind = Event::Kind::kMemory;
    event.token = (u64{body.token_high.get()} << 32) | body.token_low.get();
    event.last = (body.flags & kLastEvent) != 0;
    event.key = body.key.get();
    event.fault = {
        .start = {body.address.get()},
        .length = std::max<u64>(body.length.get() / kCardPage * kCardPage, 1),
        .intent = Intent::kUnknown,
        .hint_before = body.pages_before.get() * kCardPage,
        .hint_after = body.pages_after.get() * kCardPage,
    };
    return event;
}

}  // namespace

Event Event::decode(const EventEntry& entry) {
    switch (entry.subtype) {
    case PAGER_MLX5_PFAULT_SUBTYPE_WQE:
        return decode_body(std::bit_cast<WorkRequestFault>(entry.body));
    case PAGER_MLX5_PFAULT_SUBTYPE_RDMA:
        return decode_body(std::bit_cast<RdmaFault>(entry.body));
    case PAGER_MLX5_PFAULT_SUBTYPE_MEMORY:
        return decode_body(std::bit_cast<MemoryFault>(entry.body));
    default:
        return {};
    }
}

u64 Event::signature() const {
    constexpr u64 kGoldenRatio = 0x9e3779b97f4a7c15;
    u64 hash = 0;
    for (const u64 part :
         {u64{type}, u64{queue}, u64{key}, fault.start.value, u64{index}, u64{bytes_committed}}) {
        hash = (std::rotl(hash, 32) ^ part) * kGoldenRatio;
    }
    return hash;
}

u64 Event::place() const {
    Event anonymous = *this;
    anonymous.queue = kind == Kind::kRdma ? 0 : queue;
    return anonymous.signature();
}

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
// A fault on a work request, in a ring that the program fills as it likes and goes on writing to. The ring
// is read once, and the regions are asked for just the bytes that this copy names.
#include <bit>

#include "support/faulting_card.hpp"
#include "support/fuzzer.hpp"

namespace pager::fuzz {
namespace {

using mlx5::DataSegment;
using mlx5::kOctoword;
using mlx5::Ring;
using paging::Intent;

constexpr u32 kTopBit = 1U << 31;
constexpr u32 kSendStride = 64;

// Of a send, its control segment included.
size_t octowords_in(std::span<const u8> request) {
    return request[7] % 64;
}

DataSegment choose_control(Choices& choices) {
    const u32 opcode = choices.one_of<u32>(
        {PAGER_MLX5_OPCODE_SEND, PAGER_MLX5_OPCODE_RDMA_WRITE, PAGER_MLX5_OPCODE_RDMA_WRITE_IMM,
         PAGER_MLX5_OPCODE_RDMA_READ, PAGER_MLX5_OPCODE_ATOMIC_CS, PAGER_MLX5_OPCODE_ATOMIC_FA,
         PAGER_MLX5_OPCODE_ATOMIC_MASKED_CS, PAGER_MLX5_OPCODE_ATOMIC_MASKED_FA});
    return {Be32(choices.number<u32>() << 8 | (choices.rarely() ? choices.bits<u8>() : opcode)),
            Be32(choices.number<u32>()), Be64(choices.number<u64>())};
}

// Also serves as an address vector, a remote address or an operand.
DataSegment choose_segment(Choices& choices) {
    const u32 length = choices.one_of<u32>({0, 0, 0, kTopBit}) | (choices.flag() ? choices.number<u32>() : 0);
    return {Be32(length), Be32(choices.flag() ? FaultingCard::kTerminatorKey : choices.number<u32>()),
            Be64(choices.flag() ? choices.number<u64>() : 0)};
}

// A ring in the program's memory, and the way that mlx5_ib copies from it.
class ProgramRing {
public:
    ProgramRing(Choices& choices, bool sends, u32 stride, u32 index)
        : choices_(choices), sends_(sends), stride_(stride), unreadable_(choices.rarely()) {
        const size_t entries = size_t{1} << choices.up_to(sends ? 5 : 1);
        bytes_.resize(entries * stride);
        request_at_ = index % entries * stride;
        write(request_at_, sends ? choose_control(choices) : choose_segment(choices));
        const size_t more = choices.bits<u8>() % (sends ? 64 : 128);
        for (size_t i = 1; i <= more && choices.any_left(); ++i) {
            write(request_at_ + i * kOctoword, choose_segment(choices));
        }
    }

    Result<size_t> read(std::span<u8> buffer) {
        if (unreadable_ || buffer.size() < (sends_ ? kOctoword : stride_)) {
            return Error::kInvalid;
        }
        size_t copied = copy(request_at_, buffer);
        if (const size_t whole = sends_ ? octowords_in(buffer) * kOctoword : 0; copied < whole) {
            copied += copy(0, buffer.first(std::min(whole, buffer.size())).subspan(copied));
        }
        seen.assign(buffer.begin(), buffer.begin() + copied);
        return copied;
    }

    // Whether every byte of the request could have been copied, given room.
    [[nodiscard]] bool can_give(size_t bytes) const { return bytes <= 2 * bytes_.size() - request_at_; }
    [[nodiscard]] bool unreadable() const { return unreadable_; }

    std::vector<u8> seen;

private:
    void write(size_t offset, const DataSegment& segment) {
        for (const u8 byte : std::bit_cast<std::array<u8, kOctoword>>(segment)) {
            bytes_[offset++ % bytes_.size()] = byte;
        }
    }

    // Stops at the end of the ring. Then the program writes to it again.
    size_t copy(size_t offset, std::span<u8> to) {
        const size_t count = std::min(to.size(), bytes_.size() - offset);
        std::copy_n(&bytes_[offset], count, to.begin());
        write(choices_.up_to(63) * kOctoword, choose_segment(choices_));
        return count;
    }

    Choices& choices_;
    const bool sends_;
    const u32 stride_;
    const bool unreadable_;
    std::vector<u8> bytes_;
    size_t request_at_ = 0;
};

// In octowords from the start of a request.
struct Extent {
    size_t first = 0;
    size_t end = 0;
};

Extent data_of_send(std::span<const u8> request, const pager_mlx5_held_queue& queue) {
    Extent data{queue.xrc ? 2U : 1U, octowords_in(request)};
    if (data.end * kOctoword > request.size()) {
        return {};
    }
    if (queue.addressed) {
        data.first += request[kOctoword + PAGER_MLX5_DESTINATION_AT] >= 0x80 ? 3 : 1;
    }
    switch (request[3]) {
    case PAGER_MLX5_OPCODE_RDMA_WRITE:
    case PAGER_MLX5_OPCODE_RDMA_WRITE_IMM:
    case PAGER_MLX5_OPCODE_RDMA_READ:
        return {data.first + 1, data.end};
    case PAGER_MLX5_OPCODE_ATOMIC_CS:
    case PAGER_MLX5_OPCODE_ATOMIC_FA:
        return {data.first + 2, data.end};
    case PAGER_MLX5_OPCODE_ATOMIC_MASKED_CS:
    case PAGER_MLX5_OPCODE_ATOMIC_MASKED_FA:
        return data.end > data.first + 2 ? Extent{data.end - 1, data.end} : Extent{};
    default:
        return data;
    }
}

// Empty if the request must be refused.
Extent data_of(std::span<const u8> request, const FaultingCard::Queue& queue) {
    if (request.empty()) {
        return {};
    }
    if (queue.ring == Ring::kSend) {
        return data_of_send(request, queue.traits);
    }
    return {queue.ring == Ring::kShared ? 1U : 0U,
            queue.traits.signed_receive ? 0 : queue.traits.receive_bytes / kOctoword};
}

// Lays the segments end to end as one message, and keeps what comes after its first `committed` bytes.
std::vector<Touch> reference(std::span<const u8> request, Extent data, Ring ring, u64 committed,
                             Intent intent) {
    std::vector<Touch> touches;
    u64 message = 0;
    for (size_t at = data.first * kOctoword; at < data.end * kOctoword; at += kOctoword) {
        const u32 count = big_endian(request, at, 4);
        const u32 key = big_endian(request, at + 4, 4);
        const u64 address = big_endian(request, at + 8, 8);
        if (count >= kTopBit) {
            const u32 inline_bytes = count % 1024;
            message += inline_bytes;
            at += (inline_bytes + 3) / kOctoword * kOctoword;
            continue;
        }
        if (ring != Ring::kSend && count == 0 && key == FaultingCard::kTerminatorKey && address == 0) {
            break;
        }
        const u64 start = message;
        message += count != 0 ? count : kTopBit;
        if (const u64 first = std::max(start, committed); first < message) {
            touches.push_back({key, address + (first - start), message - first, intent});
        }
    }
    return touches;
}

pager_mlx5_held_queue choose_traits(Choices& choices, Ring ring) {
    pager_mlx5_held_queue traits{};
    traits.receive_bytes = 1U << choices.up_to(12);
    if (ring != Ring::kShared) {
        traits.xrc = choices.flag();
        traits.addressed = !traits.xrc && choices.flag();
        traits.signed_receive = choices.rarely();
    }
    return traits;
}

mlx5::EventEntry event_for(const FaultingCard::Queue& queue, const FaultingCard::Resume& answer,
                           u32 committed) {
    mlx5::WorkRequestFault body;
    body.bytes_committed = Be32(committed);
    body.index = Be16(queue.index);
    body.token = Be32(answer.token);
    body.type_and_queue = Be32(answer.type << 24 | queue.number);
    mlx5::EventEntry event{};
    event.subtype = PAGER_MLX5_PFAULT_SUBTYPE_WQE;
    event.body = std::bit_cast<decltype(event.body)>(body);
    return event;
}

struct Kind {
    u32 type;
    Ring ring;
    Intent intent;
};

}  // namespace

void try_input(Choices& choices) {
    constexpr u32 kQueueNumber = 0x4321;
    constexpr u32 kLongestStride = 2048;
    const auto kind =
        choices.one_of<Kind>({{PAGER_MLX5_WQE_PF_TYPE_REQ_SEND_OR_WRITE, Ring::kSend, Intent::kRead},
                              {PAGER_MLX5_WQE_PF_TYPE_REQ_READ_OR_ATOMIC, Ring::kSend, Intent::kWrite},
                              {PAGER_MLX5_WQE_PF_TYPE_RESP, Ring::kReceive, Intent::kWrite},
                              {PAGER_MLX5_WQE_PF_TYPE_RMP, Ring::kShared, Intent::kWrite}});
    const bool sends = kind.ring == Ring::kSend;
    const pager_mlx5_held_queue traits = choose_traits(choices, kind.ring);
    const u32 stride = sends ? kSendStride : traits.receive_bytes;
    const u16 index = choices.number<u16>();
    const u32 committed = choices.number<u32>();
    ProgramRing ring(choices, sends, stride, index);
    const FaultingCard::Queue queue{kind.ring, kQueueNumber, index, traits,
                                    [&](std::span<u8> buffer) { return ring.read(buffer); }};

    FaultingCard card;
    card.queue = queue;
    FaultingCard::Resume answer{.type = kind.type, .token = 7, .queue = kQueueNumber};
    card.raise(event_for(queue, answer, committed));

    // No request may be lost for want of room to copy it to.
    CHECK(!ring.seen.empty() || ring.unreadable() || stride > kLongestStride);
    if (sends && !ring.seen.empty()) {
        const size_t whole = octowords_in(ring.seen) * kOctoword;
        CHECK(ring.seen.size() >= whole || !ring.can_give(whole));
    }
    const Extent data = data_of(ring.seen, queue);
    answer.error = data.first >= data.end;
    CHECK(card.resume == answer);
    CHECK(agree(card.touches, reference(ring.seen, data, kind.ring, committed, kind.intent)));
}

}  // namespace pager::fuzz

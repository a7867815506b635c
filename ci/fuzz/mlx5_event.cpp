// SPDX-License-Identifier: GPL-2.0
// Any 64 bytes as a page-fault event: what they decode to, which bits tell one fault from another, and how
// the card is answered.
#include <bit>
#include <tuple>

#include "mlx5/event.hpp"
#include "support/faulting_card.hpp"
#include "support/fuzzer.hpp"

namespace pager::fuzz {
namespace {

using mlx5::Event;
using mlx5::EventEntry;
using mlx5::Ring;
using paging::Intent;
using Bytes = std::array<u8, PAGER_MLX5_EVENT_BYTES>;

constexpr size_t kSubtypeAt = 3;
constexpr u64 kCardPage = 4096;

Bytes choose_bytes(Choices& choices) {
    std::array<Be32, sizeof(Bytes) / sizeof(Be32)> words;
    const u8 subtype =
        choices.rarely() ? choices.bits<u8>() : choices.up_to(PAGER_MLX5_PFAULT_SUBTYPE_MEMORY);
    // The body first, so that a short input spends its bytes there.
    for (size_t i = 0; i < words.size(); ++i) {
        words[(i + PAGER_MLX5_EVENT_BODY_AT / sizeof(Be32)) % words.size()] = Be32(choices.number<u32>());
    }
    auto bytes = std::bit_cast<Bytes>(words);
    bytes[kSubtypeAt] = subtype;
    return bytes;
}

Event reference_for_work_request(std::span<const u8> body) {
    constexpr std::array<std::optional<Ring>, 8> kRings{Ring::kShared, Ring::kSend, Ring::kReceive,
                                                        Ring::kSend};
    Event event;
    event.kind = Event::Kind::kWorkRequest;
    event.bytes_committed = big_endian(body, 0, 4);
    event.index = big_endian(body, 6, 2);
    event.token = big_endian(body, 12, 4);
    event.type = body[24] % kRings.size();
    event.queue = big_endian(body, 25, 3);
    event.ring = kRings[event.type];
    // Only a send or a write takes its bytes from local memory.
    event.fault.intent = event.type == 1 ? Intent::kRead : Intent::kWrite;
    return event;
}

Event reference_for_rdma(std::span<const u8> body) {
    const u64 committed = big_endian(body, 0, 4);
    const u64 packet = big_endian(body, 10, 2);
    const u64 message = big_endian(body, 12, 4);
    Event event;
    event.kind = Event::Kind::kRdma;
    event.key = big_endian(body, 4, 4);
    event.type = body[24];
    event.token = event.queue = big_endian(body, 25, 3);
    event.fault.start.value = big_endian(body, 16, 8) + committed;
    event.fault.length = message > committed ? message - committed : std::max<u64>(packet, 1);
    event.fault.intent = (event.type & 2) != 0 ? Intent::kWrite : Intent::kRead;
    return event;
}

Event reference_for_memory(std::span<const u8> body) {
    const u64 pages = big_endian(body, 12, 3) >> 4;
    Event event;
    event.kind = Event::Kind::kMemory;
    event.last = body[0] >= 0x80;
    event.fault.hint_after = big_endian(body, 2, 2) * kCardPage;
    event.fault.hint_before = big_endian(body, 4, 2) * kCardPage;
    event.token = big_endian(body, 6, 6);
    event.fault.length = pages != 0 ? pages * kCardPage : 1;
    event.key = big_endian(body, 16, 4);
    event.fault.start.value = big_endian(body, 20, 8);
    event.fault.intent = Intent::kUnknown;
    return event;
}

Event reference(const Bytes& bytes) {
    const auto body = std::span(bytes).subspan(PAGER_MLX5_EVENT_BODY_AT);
    switch (bytes[kSubtypeAt]) {
    case PAGER_MLX5_PFAULT_SUBTYPE_WQE:
        return reference_for_work_request(body);
    case PAGER_MLX5_PFAULT_SUBTYPE_RDMA:
        return reference_for_rdma(body);
    case PAGER_MLX5_PFAULT_SUBTYPE_MEMORY:
        return reference_for_memory(body);
    default:
        return {};
    }
}

Event decode(const Bytes& bytes) {
    return Event::decode(std::bit_cast<EventEntry>(bytes));
}

// Where the card has stopped.
auto place_of(const Event& event) {
    return std::tuple(event.type, event.queue, event.key, event.fault.start, event.index,
                      event.bytes_committed);
}

void check_fields(const Event& got, const Event& want) {
    CHECK(got.kind == want.kind && got.ring == want.ring && place_of(got) == place_of(want));
    CHECK(got.token == want.token && got.last == want.last);
    CHECK(got.fault.length == want.fault.length && got.fault.intent == want.fault.intent);
    CHECK(got.fault.hint_before == want.fault.hint_before && got.fault.hint_after == want.fault.hint_after);
}

// A fault that comes again with a new token must be known, and its neighbour must not be taken for it.
void check_signature(const Bytes& bytes, size_t bit_of_body) {
    Bytes other = bytes;
    other[PAGER_MLX5_EVENT_BODY_AT + bit_of_body / 8] ^= 1U << bit_of_body % 8;
    const Event before = reference(bytes);
    const Event after = reference(other);
    const bool same_place = place_of(before) == place_of(after);
    CHECK((decode(bytes).signature() == decode(other).signature()) == same_place);

    const bool new_rdma_token = before.kind == Event::Kind::kRdma && before.token != after.token;
    CHECK((decode(bytes).place() == decode(other).place()) == (same_place || new_rdma_token));
}

// The card has no queues, so a work request's fault finds its own gone.
void check_answer(const Bytes& bytes, const Event& event) {
    using Resume = FaultingCard::Resume;
    FaultingCard card;
    card.raise(std::bit_cast<EventEntry>(bytes));
    Resume answer{.type = event.type, .token = event.token, .queue = event.queue, .error = true};
    switch (event.kind) {
    case Event::Kind::kRdma:
        answer.error = false;
        CHECK(card.resume == answer && agree(card.touches, std::array{Touch::of(event.key, event.fault)}));
        break;
    case Event::Kind::kMemory:
        CHECK(event.last ? card.resume == Resume{.memory_scheme = true, .token = event.token} : !card.resume);
        CHECK(card.touches.size() == 1 && card.touches.front().key == event.key);
        break;
    default:
        CHECK(card.touches.empty() && (event.ring ? !card.resume : card.resume == answer));
    }
}

}  // namespace

void try_input(Choices& choices) {
    const size_t bit_of_body = choices.bits<u8>();
    const Bytes bytes = choose_bytes(choices);
    const Event expected = reference(bytes);
    check_fields(decode(bytes), expected);
    check_signature(bytes, bit_of_body);
    check_answer(bytes, expected);
}

}  // namespace pager::fuzz

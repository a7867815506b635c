// SPDX-License-Identifier: GPL-2.0
#include <array>

#include "kunit/test.hpp"
#include "pinning/walk.hpp"

namespace pager::test::pin_walk {
namespace {

using pinning::kNoRoom;
using pinning::MemoryType;
using pinning::OpenTypes;
using pinning::Registry;
using pinning::Run;
using pinning::Segment;
using pinning::Walk;

// Small, so that short segments cross many.
constexpr u64 kRunBytes = 16;
constexpr u64 kTypes = 2;

// The reference: where one byte is on the bus. Neighbouring runs are far apart.
constexpr u64 bus_address(u64 type, u64 context, u64 address) {
    return type << 40 | context << 32 | (address / kRunBytes * 37 % 1024) << 8 | address % kRunBytes;
}

// What the fake types and the fake driver share.
struct Bench {
    Random random{0};
    u64 bus_offset = 0;
    bool refuses_at_random = false;
    int error = 0;  // For every pin.
    u64 live_pins = 0;
};

constinit Bench* the_bench = nullptr;

struct FakePin {
    std::array<Run, 4> runs;
    u64 references = 1;
};

void get(void* handle) {
    ++static_cast<FakePin*>(handle)->references;
}

void put(void* handle) {
    if (--static_cast<FakePin*>(handle)->references == 0) {
        const Owned<FakePin> gone(static_cast<FakePin*>(handle));
        --the_bench->live_pins;
    }
}

// Pins a few runs around the address, which may start before it and end short of the length or past it.
template <u64 Type>
int pin(void* /*state*/, u64 context, u64 address, u64 /*length*/, rdma_pager_pin* view) {
    Random& random = the_bench->random;
    if (the_bench->error != 0) {
        return the_bench->error;
    }
    if (the_bench->refuses_at_random && random.one_in(4)) {
        return Result<>(kNoRoom).code();
    }
    Result<Owned<FakePin>> made = make<FakePin>();
    if (!made.ok()) {
        return made.code();
    }
    FakePin* pin = made->release();
    const u64 count = 1 + random.below(pin->runs.size());
    u64 start = (address / kRunBytes - random.below(count)) * kRunBytes;
    for (Run& run : pin->runs) {
        run = {start, bus_address(Type, context, start) + the_bench->bus_offset, kRunBytes};
        start += kRunBytes;
    }
    ++the_bench->live_pins;
    *view = {pin->runs.data(), count, pin};
    return 0;
}

template <u64 Type>
constexpr MemoryType kFakeType{
    .owner = nullptr,
    .init = [](const rdma_pager_queue* /*queue*/, void** /*state*/) { return 0; },
    .free = [](void* /*state*/) {},
    .pin = pin<Type>,
    .get = get,
    .put = put,
};

// Checks each byte that it is given against the reference's own walk, a byte at a time.
class Packet : Immovable {
public:
    struct Cursor {
        std::span<const Segment> segments;
        u64 offset = 0;
    };

    explicit Packet(Cursor& cursor) : cursor_(cursor) {}
    ~Packet() { std::ranges::for_each(std::span(held_).first(held_count_), put); }

    int add(u64 dma_address, u32 length, void* handle) {
        if (handle != nullptr) {
            held_[held_count_++] = handle;
        }
        bytes += length;
        right &= length != 0 && holds(dma_address);
        for (u32 i = 0; i < length && right; ++i) {
            right = !cursor_.segments.empty() && dma_address + i == next_byte();
        }
        return 0;
    }

    static constexpr u32 kLargest = 48;
    u32 bytes = 0;
    bool right = true;

private:
    [[nodiscard]] bool holds(u64 dma_address) const {
        return held_count_ != 0 &&
               std::ranges::any_of(static_cast<FakePin*>(held_[held_count_ - 1])->runs, [&](const Run& run) {
                   return dma_address - run.dma_address < run.length;
               });
    }

    u64 next_byte() {
        const Segment& segment = cursor_.segments.front();
        const u64 address = bus_address(segment.type, segment.context, segment.address + cursor_.offset);
        if (++cursor_.offset == segment.length) {
            cursor_ = {cursor_.segments.subspan(1)};
        }
        return address;
    }

    Cursor& cursor_;
    std::array<void*, kLargest> held_{};
    size_t held_count_ = 0;
};

constexpr pager_hfi1_driver kDriver{
    .packet_buffer_bytes = 0,
    .check_slot = nullptr,
    .submit = nullptr,
    .add =
        [](void* packet, u64 dma_address, u32 length, void* handle, void (* /*put*/)(void*)) {
            return static_cast<Packet*>(packet)->add(dma_address, length, handle);
        },
    .flush = nullptr,
};

struct World : Bench {
    World() {
        the_bench = this;
        EXPECT(registry.add(0, kFakeType<0>).ok() && registry.add(1, kFakeType<1>).ok());
        EXPECT(types.open(registry, queue).ok());
    }
    ~World() { EXPECT_EQ(live_pins, 0); }

    std::span<const Segment> random_segments() {
        const auto chosen = std::span(segments).first(1 + random.below(segments.size()));
        for (Segment& segment : chosen) {
            segment = {.address = 100 + random.below(1000),
                       .length = 1 + random.below(random.one_in(2) ? 4 : 120),
                       .context = random.below(3),
                       .type = static_cast<unsigned>(random.below(kTypes))};
        }
        return chosen;
    }

    rdma_pager_queue queue{};
    Registry registry;
    OpenTypes types;
    std::array<Segment, pinning::Request::kMostSegments> segments{};
};

Result<> fill_until_there_is_room(Walk& walk, Packet& packet, u32 bytes) {
    Result<> result = kNoRoom;
    while (result.is(kNoRoom)) {
        result = walk.fill(kDriver, &packet, bytes);
    }
    return result;
}

void packets_agree_with_a_walk_by_bytes_and_stop_at_the_end() {
    const auto made = make<World>();
    REQUIRE(made.ok());
    World& world = **made;
    for (u64 seed = 0; seed < 150; ++seed) {
        world.random = Random(seed);
        world.refuses_at_random = seed % 2 == 1;
        Packet::Cursor cursor{world.random_segments()};
        Walk walk(cursor.segments, world.types);
        for (bool more = true; more;) {
            Packet packet(cursor);
            const u32 bytes = 1 + world.random.below(Packet::kLargest);
            const Result<> result = fill_until_there_is_room(walk, packet, bytes);
            more = result.ok();
            REQUIRE(packet.right);
            REQUIRE(more ? packet.bytes == bytes
                         : result.is(Error::kFault) && packet.bytes < bytes && cursor.segments.empty());
        }
    }
}

void a_walk_that_is_given_up_keeps_no_pin() {
    const auto made = make<World>();
    REQUIRE(made.ok());
    World& world = **made;
    const std::array segments{Segment{100, 1000, 0, 1}};
    Packet::Cursor cursor{segments};
    {
        Walk walk(segments, world.types);
        {
            Packet packet(cursor);
            EXPECT(fill_until_there_is_room(walk, packet, 1).ok());
        }
        EXPECT_EQ(world.live_pins, 1);
    }
    EXPECT_EQ(world.live_pins, 0);
}

void an_address_that_a_descriptor_would_cut_is_refused() {
    const auto made = make<World>();
    REQUIRE(made.ok());
    (*made)->bus_offset = pinning::kBusLimit;
    Packet::Cursor cursor{(*made)->random_segments()};
    Walk walk(cursor.segments, (*made)->types);
    Packet packet(cursor);
    EXPECT(fill_until_there_is_room(walk, packet, 1).is(Error::kIo));
    EXPECT_EQ(packet.bytes, 0);
}

void no_error_of_a_type_makes_the_request_start_again() {
    const auto made = make<World>();
    REQUIRE(made.ok());
    Packet::Cursor cursor{(*made)->random_segments()};
    Walk walk(cursor.segments, (*made)->types);
    Packet packet(cursor);
    (*made)->error = -PAGER_EBUSY;
    EXPECT(fill_until_there_is_room(walk, packet, 1).is(Error::kIo));
    (*made)->error = -PAGER_ERESTARTSYS;
    EXPECT(fill_until_there_is_room(walk, packet, 1).is(Error::kInterrupted));
}

}  // namespace

SUITE(pin_walk, CASE(packets_agree_with_a_walk_by_bytes_and_stop_at_the_end),
      CASE(a_walk_that_is_given_up_keeps_no_pin), CASE(an_address_that_a_descriptor_would_cut_is_refused),
      CASE(no_error_of_a_type_makes_the_request_start_again));

}  // namespace pager::test::pin_walk

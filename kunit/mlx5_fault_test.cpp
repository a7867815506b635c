// SPDX-License-Identifier: GPL-2.0
// From the event queue to the resume, with events that no model of a working card would send.
#include "kunit/fake_mlx5.hpp"

namespace pager::test::mlx5_fault {
namespace {

constexpr PageRange kPages = PageRange::of(kArena, 64);
constexpr u64 kStart = kArena.value * kPageSize;
constexpr u32 kRead = 4;
constexpr u32 kWrite = 6;

class Bench {
public:
    static Owned<Bench> open(pager_test_memory memory = PAGER_TEST_ANONYMOUS, u64 iova = kStart) {
        Result<Owned<Bench>> bench = make<Bench>();
        const bool opened = bench.ok() && (*bench)->start(iova).ok();
        map(kPages, memory);
        return EXPECT(opened) ? std::move(*bench) : Owned<Bench>();
    }
    ~Bench() {
        region_ = {};
        card_ = {};
        EXPECT(fake.holds == 0 && fake.keys_live == 0);
    }

    [[nodiscard]] u32 key() const { return region_->number(); }
    [[nodiscard]] u64 permission(u64 page) const { return fake.table[page].get() % 4; }

    // Each event's token is its place in the queue.
    template <typename Body>
    void raise(u8 subtype, const Body& body) {
        fake.events[fake.raised].subtype = subtype;
        fake.events[fake.raised].body = std::bit_cast<decltype(mlx5::EventEntry::body)>(body);
        ++fake.raised;
    }
    void raise_rdma(u32 type, u32 key, u64 address, u32 length, u32 committed = 0) {
        raise(PAGER_MLX5_PFAULT_SUBTYPE_RDMA, mlx5::RdmaFault{Be32(committed),
                                                              Be32(key),
                                                              {},
                                                              Be16(1024),
                                                              Be32(length),
                                                              Be64(address),
                                                              Be32((type << 24) | fake.raised)});
    }
    void raise_memory(u64 address, bool last) { raise_memory(key(), address, last, fake.raised); }
    void raise_memory(u32 key, u64 address, bool last, u32 token) {
        raise(PAGER_MLX5_PFAULT_SUBTYPE_MEMORY,
              mlx5::MemoryFault{
                  u8(last ? 0x80 : 0), 0, {}, {}, {}, Be32(token), Be32(4096), Be32(key), Be64(address)});
    }

    // Takes the interrupt, and waits until there have been this many answers.
    bool serve(u32 answers) {
        card_->faults().drain();
        for (int wait = 0; wait < 100000 && fake.answered < answers; ++wait) {
            sleep_for(kMillisecond);
        }
        return fake.answered == answers;
    }
    bool serve() { return serve(fake.raised); }
    // Waits for every fault in flight.
    void close() {
        fake.region = nullptr;
        region_ = {};
        card_ = {};
    }

    FakeMlx5 fake;

private:
    Result<> start(u64 iova) {
        card_ = TRY(mlx5::Card::create(fake.driver()));
        const mlx5::Registration request{kStart, std::min(kPages.size() * kPageSize, ~iova), iova,
                                         PAGER_IB_ACCESS_LOCAL_WRITE, FakeMlx5::kDomain};
        region_ = TRY(card_->add_region(nullptr, request));
        fake.region = region_.get();
        return {};
    }

    Owned<mlx5::Card> card_;
    Owned<mlx5::MemoryRegion> region_;
};

void an_unknown_subtype_is_answered_with_an_error() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    bench->raise(9, mlx5::RdmaFault{});
    EXPECT(bench->serve() && bench->fake.errors == 1);
}

void a_fault_whose_queue_has_gone_is_dropped() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    bench->raise(PAGER_MLX5_PFAULT_SUBTYPE_WQE, mlx5::WorkRequestFault{});
    EXPECT(bench->serve(0));
    bench->close();
    EXPECT(bench->fake.consumed == 1 && bench->fake.answered == 0);
}

void a_length_of_zero_maps_the_packet() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    bench->raise_rdma(kWrite, bench->key(), kStart, 0, 3 * kPageSize - 512);
    REQUIRE(bench->serve() && bench->fake.errors == 0);
    EXPECT(bench->permission(1) == 0 && bench->permission(2) == 3 && bench->permission(3) == 3);
}

// There are more than may be in flight at once, and the first cannot even be allocated.
void each_fault_of_a_storm_is_answered_once() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    for (u32 event = 0; event < FakeMlx5::kEvents; ++event) {
        const u64 page = event % 100 == 0 ? kPages.size() : event % kPages.size();
        bench->raise_rdma(kWrite, event % 10 == 0 ? bench->key() : 0x990000, kStart + page * kPageSize, 8);
    }
    pager_test_fail_allocation(1);
    REQUIRE(bench->serve());
    bench->close();
    EXPECT(std::all_of(bench->fake.answers.begin(), bench->fake.answers.end(),
                       [](const auto& n) { return n == 1; }));
    EXPECT_EQ(bench->fake.errors.load(), FakeMlx5::kEvents / 100);
}

void only_the_last_event_of_a_memory_fault_is_answered() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    bench->raise_memory(kStart, false);
    bench->raise_memory(kStart + 32 * kPageSize, true);
    REQUIRE(bench->serve(1));
    for (int wait = 0; wait < 100000 && (bench->permission(0) == 0 || bench->fake.holds > 0); ++wait) {
        sleep_for(kMillisecond);
    }
    EXPECT(bench->permission(0) == 3 && bench->permission(32) == 3);
    bench->close();
    EXPECT(bench->fake.answers[0] == 0 && bench->fake.answers[1] == 1);
}

// The first event's query stands in for a slow disk. `Fails`: and then it finds a key that holds itself.
template <bool Fails>
void a_memory_fault_is_answered_when_its_slowest_event_ends() {
    static constinit std::atomic<bool> stalled;
    static constinit decltype(pager_mlx5_driver::query_key) plain_query;
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    stalled = true;
    plain_query = std::exchange(bench->fake.calls.query_key, [](auto... arguments) {
        while (stalled) {
            sleep_for(kMillisecond);
        }
        return plain_query(arguments...);
    });
    bench->fake.indirect_entries[0] = {Be32(100), Be32(Fails ? FakeMlx5::kIndirectKey : bench->key()),
                                       Be64(Fails ? 0 : kStart)};
    bench->raise_memory(FakeMlx5::kIndirectKey, 0, false, 7);
    bench->raise_memory(bench->key(), kStart + 32 * kPageSize, true, 7);
    bench->serve(0);
    for (int wait = 0; wait < 100000 && (bench->permission(32) == 0 || bench->fake.holds > 1); ++wait) {
        sleep_for(kMillisecond);
    }
    sleep_for(100 * kMillisecond);
    EXPECT_EQ(bench->fake.answered.load(), 0);
    stalled = false;
    EXPECT(bench->serve(1) && bench->permission(0) == (Fails ? 0 : 3));
    bench->close();
    EXPECT(bench->fake.answers[7] == 1 && bench->fake.errors == (Fails ? 1 : 0));
}

void a_memory_fault_reaches_the_last_page_of_all_iovas() {
    constexpr u64 kLastPage = 0 - kPageSize;
    const Owned<Bench> bench = Bench::open(PAGER_TEST_ANONYMOUS, kLastPage);
    REQUIRE(!!bench);
    bench->raise_memory(kLastPage, true);
    EXPECT(bench->serve() && bench->fake.errors == 0 && bench->permission(0) == 3);
}

// Raises the same fault again, as a card does when a resume has not helped.
bool repeat(Bench& bench) {
    sleep_for(2 * mlx5::Repeats::kStrikeInterval);
    bench.fake.events[bench.fake.raised] = bench.fake.events[0];
    ++bench.fake.raised;
    return bench.serve();
}

void a_misjudged_direction_costs_one_fault() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    bench->raise_rdma(kRead, bench->key(), kStart, 8);
    REQUIRE(bench->serve() && bench->permission(0) == 1);
    EXPECT(repeat(*bench) && bench->permission(0) == 3 && bench->fake.errors == 0);
}

void a_fault_that_can_never_be_met_ends_in_an_error() {
    const Owned<Bench> bench = Bench::open(PAGER_TEST_READ_ONLY);
    REQUIRE(!!bench);
    bench->raise_memory(kStart, true);
    REQUIRE(bench->serve());
    while (bench->fake.errors == 0 && bench->fake.raised < 100) {
        REQUIRE(repeat(*bench));
    }
    EXPECT(bench->fake.errors == 1 && bench->fake.raised > 4 && bench->permission(0) == 1);
}

void a_new_token_does_not_hide_a_fault_that_keeps_coming_back() {
    mlx5::Event first;
    first.kind = mlx5::Event::Kind::kRdma;
    mlx5::Event second = first;
    ++second.queue;
    EXPECT(first.place() == second.place() && first.signature() != second.signature());
    second.fault.start = {kPageSize};
    EXPECT(first.place() != second.place());
}

void an_indirect_key_leads_to_its_parts() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    const Be32 key(bench->key());
    bench->fake.indirect_entries = {{{Be32(100), key, Be64(kStart)},
                                     {Be32(100), key, Be64(kStart + 20 * kPageSize - 50)},
                                     {Be32(100), key, Be64(kStart + 40 * kPageSize)},
                                     {Be32(100), key, Be64(kStart + 60 * kPageSize)}}};
    bench->fake.indirect_domain = FakeMlx5::kDomain + 1;
    bench->raise_rdma(kWrite, FakeMlx5::kIndirectKey, 150, 51);
    REQUIRE(bench->serve());
    EXPECT_EQ(cpu_frame(kArena + 20).value, 0);

    bench->fake.indirect_domain = FakeMlx5::kDomain;
    REQUIRE(repeat(*bench) && bench->fake.errors == 0);
    for (u64 page = 0; page < kPages.size(); ++page) {
        REQUIRE(bench->permission(page) == (page == 20 || page == 40 ? 3 : 0));
    }
}

void an_interleaved_key_leads_to_the_rounds_that_are_wanted() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    constexpr u64 kFirstStride = 36 * kKiB;
    constexpr u64 kSecondStride = 20 * kKiB;
    const auto entry = [&](u16 stride, u16 length, u64 page) {
        return std::bit_cast<mlx5::DataSegment>(mlx5::RepeatEntry{
            Be16(stride), Be16(length), Be32(bench->key()), Be64(kStart + page * kPageSize)});
    };
    const mlx5::RepeatHeader header{Be32(512 + 8), Be32(PAGER_MLX5_STRIDE_BLOCK_OP), Be32(4), {}, Be16(2)};
    bench->fake.indirect_entries = {
        {std::bit_cast<mlx5::DataSegment>(header), entry(kFirstStride, 512, 0), entry(kSecondStride, 8, 40)}};
    // From the second entry of round 1 to the first byte of round 3.
    bench->raise_rdma(kWrite, FakeMlx5::kIndirectKey, 520 + 512, 8 + 520 + 1);
    REQUIRE(bench->serve() && bench->fake.errors == 0);
    for (u64 page = 0; page < kPages.size(); ++page) {
        const bool wanted = page == 40 + kSecondStride / kPageSize || page == 2 * kFirstStride / kPageSize ||
                            page == 40 + 2 * kSecondStride / kPageSize ||
                            page == 3 * kFirstStride / kPageSize;
        REQUIRE(bench->permission(page) == (wanted ? 3 : 0));
    }
}

void a_cycle_of_keys_is_an_error() {
    const Owned<Bench> bench = Bench::open();
    REQUIRE(!!bench);
    bench->fake.indirect_entries[0] = {Be32(100), Be32(FakeMlx5::kIndirectKey), {}};
    bench->raise_rdma(kWrite, FakeMlx5::kIndirectKey, 0, 8);
    EXPECT(bench->serve() && bench->fake.errors == 1 && bench->fake.queries == 4);
}

}  // namespace

SUITE(mlx5_fault, CASE(an_unknown_subtype_is_answered_with_an_error),
      CASE(a_fault_whose_queue_has_gone_is_dropped), CASE(a_length_of_zero_maps_the_packet),
      CASE(each_fault_of_a_storm_is_answered_once), CASE(only_the_last_event_of_a_memory_fault_is_answered),
      CASE(a_memory_fault_reaches_the_last_page_of_all_iovas), CASE(a_misjudged_direction_costs_one_fault),
      CASE(a_fault_that_can_never_be_met_ends_in_an_error),
      CASE(a_new_token_does_not_hide_a_fault_that_keeps_coming_back),
      CASE(an_indirect_key_leads_to_its_parts), CASE(an_interleaved_key_leads_to_the_rounds_that_are_wanted),
      CASE(a_memory_fault_is_answered_when_its_slowest_event_ends<false>),
      CASE(a_memory_fault_is_answered_when_its_slowest_event_ends<true>), CASE(a_cycle_of_keys_is_an_error));

}  // namespace pager::test::mlx5_fault

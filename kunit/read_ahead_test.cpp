// SPDX-License-Identifier: GPL-2.0
// The policy's promises: first of the pure function, then of the engine under whole patterns of access.
#include "kunit/fake_device.hpp"

namespace pager::test::read_ahead {
namespace {

using paging::Evidence;
using paging::kBlockPages;
using paging::Miss;
using paging::Plan;

constexpr PageRange kPages = PageRange::of(kArena, FakeDevice::kWindowPages);

Evidence random_evidence(Random& random) {
    const auto trail = [&] {
        return random.one_in(3)
                   ? paging::Trail{1 + random.below(u64{2} << random.below(13)), unsigned(random.below(9))}
                   : paging::Trail{};
    };
    return {
        .below = trail(),
        .above = trail(),
        .block = {random.below(20), random.below(20), random.below(64)},
        .nearby_faults = random.below(80),
        .nearby_blocks = random.below(16),
        .nearby_busy_blocks = random.below(8),
        .leaf_faults = random.below(160),
        .momentum = random.below(513),
        .churning = random.one_in(8),
        .barren = random.one_in(8),
    };
}

Miss random_miss(Random& random) {
    const PageRange bounds = random.part_of(PageRange::of({random.below(2) * kArena.value}, 1U << 16));
    const PageRange needed = random.part_of(bounds);
    return {needed,
            random.part_of(needed),
            {needed.first.back(random.below(32)), needed.end + random.below(32)},
            bounds,
            random.one_in(4)};
}

// The rule for bringing pages in, as plainly as it can be put.
bool has_grounds_to_bring_in(const Evidence& evidence, const Miss& miss) {
    const auto is_stream = [&](const paging::Trail& trail) {
        return trail.streak >= 1 && trail.pages >= 2 * miss.needed.size();
    };
    const bool crowded = evidence.nearby_busy_blocks >= 4 && evidence.block.demanded >= 12;
    const bool filling = evidence.block.disorder >= (crowded ? 3 : evidence.block.demanded >= 32 ? 6 : 12);
    return !evidence.churning && (is_stream(evidence.below) || is_stream(evidence.above) || filling);
}

void every_plan_keeps_to_the_limits() {
    Random random(1);
    u64 brought = 0;
    for (int round = 0; round < 20000; ++round) {
        const Evidence evidence = random_evidence(random);
        const Miss miss = random_miss(random);
        const Plan plan = paging::plan_read_ahead(evidence, miss);
        const PageRange reach{miss.needed.first.back(paging::kWidestLook),
                              miss.needed.end + paging::kWidestLook};
        REQUIRE(plan.needed == miss.needed && plan.first_look.contains(plan.needed));
        REQUIRE(plan.map_if_present.contains(plan.first_look) && plan.map_if_present.contains(plan.bring_in));
        REQUIRE(plan.map_if_present.contains(miss.hint & miss.bounds));
        REQUIRE((miss.bounds & reach).contains(plan.map_if_present));
        REQUIRE(plan.bring_in.size() <= paging::kMostBroughtIn);
        REQUIRE(plan.bring_in.empty() || has_grounds_to_bring_in(evidence, miss));
        brought += plan.bring_in.empty() ? 0 : 1;
    }
    EXPECT(brought > 1000);
}

void lower_limits_cut_a_plan_short_and_say_so() {
    Random random(5);
    u64 cut = 0;
    for (int round = 0; round < 20000; ++round) {
        const Evidence evidence = random_evidence(random);
        const Miss miss = random_miss(random);
        const paging::Limits limits{random.below(paging::kWidestLook) >> random.below(16),
                                    random.below(paging::kMostBroughtIn) >> random.below(12)};
        const auto within = [&](u64 pages) {
            return PageRange{miss.needed.first.back(pages), miss.needed.end + pages};
        };
        const Plan whole = paging::plan_read_ahead(evidence, miss);
        const Plan plan = paging::plan_read_ahead(evidence, miss, limits);
        REQUIRE(!whole.limited && plan.first_look.contains(miss.needed));
        REQUIRE(plan.map_if_present.contains(plan.first_look) && plan.map_if_present.contains(plan.bring_in));
        REQUIRE((whole.map_if_present & within(limits.look)).contains(plan.map_if_present));
        REQUIRE((whole.bring_in & within(limits.bring_in)).contains(plan.bring_in));
        REQUIRE(plan.limited || plan.map_if_present == whole.map_if_present);
        cut += plan.limited ? 1 : 0;
    }
    EXPECT(cut > 1000);
}

void a_lone_fault_looks_no_further_than_64_kib() {
    const PageRange page = PageRange::of(kArena + 1000, 1);
    Evidence evidence;
    evidence.block = {1, 1, 1};
    evidence.nearby_faults = evidence.nearby_blocks = 1;
    const Plan plan = paging::plan_read_ahead(evidence, {page, page, {}, kPages});
    EXPECT_EQ(plan.map_if_present, page.align_out(paging::kFirstLook));
    EXPECT(plan.bring_in.empty());
}

// Small pages, none of them written. The reference for what was brought in is a count of written pages.
Owned<FakeRegion> untouched() {
    Owned<FakeRegion> fake = FakeRegion::open(kPages);
    map_small(kPages);
    return fake;
}

u64 written_pages() {
    u64 count = 0;
    for (Page page = kPages.first; page < kPages.end; ++page) {
        count += cpu_frame(page, true).value != 0 ? 1 : 0;
    }
    return count;
}

void interleaved_streams_in_both_directions_take_few_faults() {
    constexpr u64 kStreams = 4;
    constexpr u64 kLength = kPages.size() / kStreams;
    const Owned<FakeRegion> fake = untouched();
    REQUIRE(!!fake);
    u64 faults = 0;
    for (u64 step = 0; step < kLength; ++step) {
        for (u64 stream = 0; stream < kStreams; ++stream) {
            const u64 offset = stream % 2 == 0 ? step : kLength - 1 - step;
            faults += fake->transfer(PageRange::of(kPages.first + stream * kLength + offset, 1), true);
        }
    }
    EXPECT(faults <= kStreams * 10);
}

void a_stream_is_never_more_than_4_mib_ahead() {
    const Owned<FakeRegion> fake = untouched();
    REQUIRE(!!fake);
    for (u64 done = 1; done <= kPages.size() / 2; ++done) {
        if (fake->transfer(PageRange::of(kPages.first + (done - 1), 1), true) > 0) {
            REQUIRE(written_pages() <= done + std::min(paging::kMostBroughtIn, 8 * done));
        }
    }
}

void a_block_filled_out_of_order_is_brought_in() {
    const Owned<FakeRegion> fake = untouched();
    REQUIRE(!!fake);
    Random random(2);
    u64 faults = 0;
    for (u64 touch = 0; touch < kBlockPages; ++touch) {
        faults +=
            fake->transfer(PageRange::of(kPages.first + kBlockPages + random.below(kBlockPages), 1), true);
    }
    EXPECT(faults <= 14);
    EXPECT_EQ(written_pages(), kBlockPages);
}

void scattered_touches_bring_in_nothing() {
    const Owned<FakeRegion> fake = untouched();
    REQUIRE(!!fake);
    Random random(3);
    u64 faults = 0;
    for (u64 touch = 0; touch < 3 * kPages.size() / kBlockPages; ++touch) {
        faults += fake->transfer(PageRange::of(kPages.first + random.below(kPages.size()), 1), true);
    }
    EXPECT_EQ(written_pages(), faults);
}

template <u64 Bytes>
void a_wide_stride_brings_in_nothing() {
    const Owned<FakeRegion> fake = untouched();
    REQUIRE(!!fake);
    u64 faults = 0;
    for (u64 offset = 0; offset < 4 * kBlockPages * kPageSize; offset += Bytes) {
        faults += fake->transfer(PageRange::of(kPages.first + offset / kPageSize, 1), true);
    }
    EXPECT_EQ(written_pages(), faults);
}

u64 faults_of_random_reads(FakeRegion& fake) {
    Random random(4);
    u64 faults = 0;
    for (int read = 0; read < 500; ++read) {
        faults += fake.transfer(PageRange::of(kPages.first + random.below(kPages.size()), 1), false);
    }
    return faults;
}

void random_reads_of_resident_memory_take_few_faults() {
    const Owned<FakeRegion> fake = untouched();
    REQUIRE(!!fake);
    fill(kPages);
    EXPECT(faults_of_random_reads(*fake) <= 5);
}

void a_leaf_that_has_stopped_looking_soon_looks_again() {
    const Owned<FakeRegion> fake = untouched();
    REQUIRE(!!fake);
    for (u64 touch = 0; touch < 17; ++touch) {
        fake->transfer(PageRange::of(kPages.first + touch * 32, 1), true);
    }
    fill(kPages);
    EXPECT(faults_of_random_reads(*fake) <= 5 + 8);
}

}  // namespace

SUITE(read_ahead, CASE(every_plan_keeps_to_the_limits), CASE(lower_limits_cut_a_plan_short_and_say_so),
      CASE(a_lone_fault_looks_no_further_than_64_kib),
      CASE(interleaved_streams_in_both_directions_take_few_faults),
      CASE(a_stream_is_never_more_than_4_mib_ahead), CASE(a_block_filled_out_of_order_is_brought_in),
      CASE(scattered_touches_bring_in_nothing), CASE(a_wide_stride_brings_in_nothing<64 * kKiB>),
      CASE(a_wide_stride_brings_in_nothing<21000>), CASE(random_reads_of_resident_memory_take_few_faults),
      CASE(a_leaf_that_has_stopped_looking_soon_looks_again));

}  // namespace pager::test::read_ahead

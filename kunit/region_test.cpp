// SPDX-License-Identifier: GPL-2.0
// The engine as a whole, on real memory and a fake device.
#include "kunit/fake_device.hpp"

namespace pager::test::region {
namespace {

using paging::Advice;
using paging::Intent;
using Kind = FakeRegion::Kind;

// Across a leaf boundary.
constexpr PageRange kPages{kArena - 700, kArena + 900};
constexpr PageRange kFirstPage = PageRange::of(kPages.first, 1);

void random_step(Random& random, FakeRegion& fake) {
    const PageRange pages = random.part_of(kPages);
    const bool write = random.one_in(2);
    switch (random.below(5)) {
    case 0:
        map(pages);
        EXPECT_EQ(fake.device.count(pages), 0);
        break;
    case 1:
        pager_test_touch(pages.first.value, write);
        break;
    case 2:
        EXPECT(fake.prefetch(pages, write ? Advice::kWrite : Advice::kNoFault).ok());
        EXPECT(!write || fake.device.reaches(pages, true));
        break;
    default:
        fake.transfer(pages, write);
    }
}

template <Kind RegionKind>
void device_never_has_more_than_the_cpu() {
    map(kPages);
    const Owned<FakeRegion> fake = FakeRegion::open(kPages, RegionKind);
    REQUIRE(!!fake);
    Random random(static_cast<u64>(RegionKind));
    for (int step = 0; step < 200; ++step) {
        random_step(random, *fake);
        REQUIRE(fake->device.is_within_cpu(kPages));
    }
}

// Where pages are 64 KiB, it is many blocks long.
void a_huge_page_is_mapped_in_part_and_can_be_split() {
    constexpr PageRange kHuge = PageRange::of(kArena, pages_in(u64{1} << PAGER_PMD_SHIFT));
    constexpr PageRange kInner{kHuge.first + 3, kHuge.end - 5};
    map(kHuge);
    pager_test_touch(kHuge.first.value, true);
    REQUIRE(folio_end(cpu_frame(kHuge.first)) - cpu_frame(kHuge.first) == kHuge.size());
    const Owned<FakeRegion> fake = FakeRegion::open(kInner);
    REQUIRE(!!fake);
    EXPECT(fake->device.reaches(kInner, true) && fake->device.is_within_cpu(kInner));
    map(PageRange::of(kHuge.first + kHuge.size() / 2, 1));
    EXPECT(fake->device.is_within_cpu(kInner));
    fake->transfer(kInner, true);
    EXPECT(fake->device.is_within_cpu(kInner));
}

void a_read_only_region_gives_no_write_permission() {
    map(kPages);
    fill(kPages);
    const Owned<FakeRegion> fake = FakeRegion::open(kPages, Kind::kReadOnly);
    REQUIRE(!!fake && fake->fault(kPages, Intent::kWrite).ok() && fake->device.reaches(kPages));
    for (Page page = kPages.first; page < kPages.end; ++page) {
        REQUIRE(!fake->device.at(page).writable);
    }
}

void read_ahead_stays_within_the_region() {
    constexpr PageRange kInner{kPages.first + 3, kPages.first + 40};
    map(kPages);
    const Owned<FakeRegion> fake = FakeRegion::open(kInner);
    REQUIRE(!!fake);
    for (Page page = kInner.first; page < kInner.end; ++page) {
        fake->transfer(PageRange::of(page, 1), true);
    }
    EXPECT_EQ(cpu_frame(kInner.end).value, 0);
    EXPECT(fake->fault({kInner.last(), kInner.end + 1}, Intent::kRead).is(Error::kFault));
    EXPECT(fake->fault({kInner.first - 1, kInner.first + 1}, Intent::kRead).is(Error::kFault));
    EXPECT(fake->region.fault({FakeRegion::iova_of(kInner.last()), ~u64{0}}).is(Error::kFault));
}

void read_only_memory_can_be_read_and_not_written() {
    map(kPages, PAGER_TEST_READ_ONLY);
    const Owned<FakeRegion> fake = FakeRegion::open(kPages);
    REQUIRE(!!fake);
    EXPECT(fake->fault(kFirstPage, Intent::kRead).ok() && fake->fault(kFirstPage, Intent::kUnknown).ok());
    EXPECT(fake->fault(kFirstPage, Intent::kWrite).is(Error::kNotPermitted));
    EXPECT(fake->device.reaches(kFirstPage) && !fake->device.reaches(kFirstPage, true));
}

// A read fault on a tmpfs page leaves the CPU's entry writable and clean, so only we can dirty the page.
template <Kind RegionKind>
void a_page_is_dirtied_if_the_device_could_write_it() {
    map(kFirstPage, PAGER_TEST_SHARED_FILE);
    pager_test_touch(kFirstPage.first.value, false);
    const Frame frame = cpu_frame(kFirstPage.first, true);
    REQUIRE(frame.value != 0);
    pager_test_frame_clean(frame.value);
    EXPECT(!!FakeRegion::open(kFirstPage, RegionKind));
    EXPECT_EQ(pager_test_frame_is_dirty(frame.value), RegionKind != Kind::kReadOnly);
}

void a_table_that_cannot_be_cleared_is_disabled() {
    map(kPages);
    const Owned<FakeRegion> fake = FakeRegion::open(kPages);
    REQUIRE(!!fake && fake->fault(kPages, Intent::kWrite).ok());
    fake->device.fail_writes = true;
    map(kFirstPage);
    EXPECT_EQ(fake->device.count(kPages), 0);
    fake->device.fail_writes = false;
    EXPECT(fake->fault(kFirstPage, Intent::kWrite).is(Error::kIo));
}

void a_sparse_invalidation_costs_by_the_pages_mapped() {
    constexpr PageRange kWide = PageRange::of(kArena, FakeDevice::kWindowPages);
    map_small(kWide);
    const Owned<FakeRegion> fake = FakeRegion::open(kWide);
    REQUIRE(!!fake);
    const u64 mapped = fake->device.count(kWide);
    EXPECT_EQ(mapped, kWide.size() / 256);
    pager_test_unmap(kWide.first.value, kWide.size());
    EXPECT_EQ(fake->device.invalidated, mapped);
}

void an_idle_leaf_is_kept_for_a_while_and_then_given_back() {
    const Owned<FakeRegion> fake = FakeRegion::open(kPages, Kind::kImplicit);
    REQUIRE(!!fake);
    EXPECT(fake->fault(kFirstPage, Intent::kRead).is(Error::kFault));
    EXPECT_EQ(fake->device.tables_made, 0);
    for (int round = 0; round < 10; ++round) {
        map(kFirstPage);
        fake->transfer(kFirstPage, true);
        pager_test_unmap(kFirstPage.first.value, 1);
    }
    EXPECT_EQ(fake->device.tables_made, 1);
    for (int wait = 0; wait < 600 && fake->device.tables > 0; ++wait) {
        sleep_for(100 * kMillisecond);
    }
    EXPECT_EQ(fake->device.tables.load(), 0);
    map(kFirstPage);
    EXPECT_EQ(fake->transfer(kFirstPage, true), 1);
}

void closing_cuts_a_prefetch_short() {
    map(kPages);
    const Owned<FakeRegion> fake = FakeRegion::open(kPages);
    REQUIRE(!!fake);
    fake->region.begin_closing();
    EXPECT(fake->prefetch(kPages, Advice::kWrite).is(Error::kCancelled));
    EXPECT_EQ(cpu_frame(kPages.first).value, 0);
}

// The device and kmemleak see to it that nothing is left behind.
template <Kind RegionKind>
void each_allocation_may_fail() {
    constexpr PageRange kFew{kArena - 2, kArena + 2};
    map(kFew);
    fill(kFew);
    u32 nth = 0;
    for (bool failed = true; failed;) {
        Result<Owned<FakeRegion>> made = make<FakeRegion>(kFew, RegionKind);
        REQUIRE(made.ok());
        FakeRegion& fake = **made;
        pager_test_fail_allocation(++nth);
        const Result<> opened = fake.region.open();
        const Result<Instant> served = opened.ok() ? fake.fault(kFew, Intent::kWrite) : opened.error();
        failed = pager_test_fail_allocation(0) == 0;
        REQUIRE(served.ok() || (failed && served.is(Error::kNoMemory)));
        REQUIRE(!opened.ok() || (fake.fault(kFew, Intent::kWrite).ok() && fake.device.reaches(kFew, true)));
    }
    EXPECT(nth > 4);
}

}  // namespace

SUITE(region, CASE(device_never_has_more_than_the_cpu<Kind::kExplicit>),
      CASE(device_never_has_more_than_the_cpu<Kind::kImplicit>),
      CASE(a_huge_page_is_mapped_in_part_and_can_be_split),
      CASE(a_read_only_region_gives_no_write_permission), CASE(read_ahead_stays_within_the_region),
      CASE(read_only_memory_can_be_read_and_not_written),
      CASE(a_page_is_dirtied_if_the_device_could_write_it<Kind::kExplicit>),
      CASE(a_page_is_dirtied_if_the_device_could_write_it<Kind::kReadOnly>),
      CASE(a_table_that_cannot_be_cleared_is_disabled), CASE(a_sparse_invalidation_costs_by_the_pages_mapped),
      CASE(an_idle_leaf_is_kept_for_a_while_and_then_given_back), CASE(closing_cuts_a_prefetch_short),
      CASE(each_allocation_may_fail<Kind::kExplicit>), CASE(each_allocation_may_fail<Kind::kImplicit>));

}  // namespace pager::test::region

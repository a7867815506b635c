// SPDX-License-Identifier: GPL-2.0
// What a registration comes to, and the keys that regions hand on to each other.
#include "kunit/fake_mlx5.hpp"

namespace pager::test::mlx5_region {
namespace {

using mlx5::MemoryRegion;
using mlx5::Registration;

constexpr u64 kStart = kArena.value * kPageSize;
constexpr u64 kTiB = 1024 * kGiB;
// 1 TiB where pages are 4 KiB.
constexpr u64 kVast = kPageSize << 28;
constexpr u64 kFourLevels = u64{1} << 47;
constexpr u64 kFiveLevels = u64{1} << 56;
constexpr Registration kImplicit{0, ~u64{0}, 0, 0, 0};

Result<paging::RegionSpec> plan(const Registration& request,
                                const mlx5::Features& features = FakeMlx5::connectx(),
                                u64 address_space = kFourLevels) {
    return mlx5::plan_region(features, request, address_space);
}

void bad_registrations_are_refused() {
    EXPECT(plan({kStart, 0, kStart, 0, 0}).is(Error::kInvalid));
    EXPECT(plan({kStart, ~u64{0} - 4096, kStart, 0, 0}).is(Error::kOverflow));
    EXPECT(plan({kStart, 2 * kPageSize, -kPageSize, 0, 0}).is(Error::kOverflow));
    EXPECT(plan({kStart, 2 * kFourLevels, kStart, 0, 0}).is(Error::kNoMemory));
    EXPECT(plan({0, ~u64{0}, kPageSize, 0, 0}).is(Error::kInvalid));
    EXPECT(plan({0, ~u64{0}, 0, PAGER_IB_ACCESS_HUGETLB, 0}).is(Error::kInvalid));
}

void an_older_card_has_small_explicit_regions_only() {
    mlx5::Features old = FakeMlx5::connectx();
    old.umr_extended_offset = false;
    EXPECT_EQ(mlx5::advertise(old).general, PAGER_IB_ODP_SUPPORT);
    EXPECT(plan({kStart, old.short_offset_limit - 1, kStart, 0, 0}, old).ok());
    EXPECT(plan({kStart, old.short_offset_limit, kStart, 0, 0}, old).is(Error::kInvalid));
    EXPECT(plan(kImplicit, old).is(Error::kInvalid));
}

void leaves_grow_only_for_five_levels_of_paging() {
    EXPECT_EQ(plan({kStart, kVast - kPageSize, kStart, 0, 0})->leaf_shift, 0);
    EXPECT_EQ(plan({kStart, kVast, kStart, 0, 0})->leaf_shift, 30);
    EXPECT_EQ(plan(kImplicit)->leaf_shift, 30);
    EXPECT_EQ(plan(kImplicit, FakeMlx5::connectx(), kFiveLevels)->leaf_shift, 34);
}

void leaves_tile_a_region_whatever_its_iova() {
    Random random(1);
    for (int round = 0; round < 300; ++round) {
        const u64 address = random.below(kTiB);
        const u64 iova = random.below(kFiveLevels) / kPageSize * kPageSize + address % kPageSize;
        const paging::RegionSpec spec = *plan({address, kVast + random.below(16 * kTiB), iova, 0, 0});
        const u64 last = spec.leaf_index(spec.pages().last());
        REQUIRE(spec.leaf(0).bytes.first.value == iova && spec.leaf(0).pages.first == spec.pages().first);
        REQUIRE(spec.leaf(last).bytes.end == spec.bytes().end &&
                spec.leaf(last).pages.end == spec.pages().end);
        const paging::LeafSpec leaf = spec.leaf(1 + random.below(last));
        REQUIRE(leaf.pages.first == spec.leaf(leaf.index - 1).pages.end &&
                leaf.bytes.first.value % kGiB == 0);
        REQUIRE(spec.leaf_index(leaf.pages.first) == leaf.index &&
                spec.leaf_index(leaf.pages.last()) == leaf.index);
    }
}

struct Bench {
    ~Bench() {
        pool.close();
        EXPECT_EQ(fake.keys_live, 0);
    }

    Result<Owned<MemoryRegion>> add(PageRange pages) {
        const u64 start = pages.first.value * kPageSize;
        return MemoryRegion::create(driver, pool, nullptr,
                                    {start, pages.size() * kPageSize, start, PAGER_IB_ACCESS_LOCAL_WRITE, 0});
    }

    FakeMlx5 fake;
    const mlx5::Driver driver = fake.driver();
    mlx5::KeyPool pool{driver};
};

// Whatever earlier regions left in the table, each entry is the CPU's page or is blank.
void a_reused_key_shows_nothing_of_its_earlier_lives() {
    constexpr PageRange kPages = PageRange::of(kArena, 480);
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    Bench& bench = **made;
    Random random(2);
    u32 earlier_number = 0;
    for (int life = 0; life < 60; ++life) {
        map(kPages);
        fill(random.part_of(kPages));
        const PageRange pages = PageRange::of(kArena + random.below(200), 129 + random.below(128));
        const Result<Owned<MemoryRegion>> region = bench.add(pages);
        REQUIRE(region.ok() && std::exchange(earlier_number, (*region)->number()) != (*region)->number());
        for (u64 i = 0; i < pages.size(); ++i) {
            REQUIRE(bench.fake.table[i].get() / kPageSize == cpu_frame(pages.first + i).value);
        }
    }
    EXPECT_EQ(bench.fake.keys_created, 1);
}

void a_blank_key_is_not_blanked_again() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    Bench& bench = **made;
    EXPECT(bench.add(PageRange::of(kArena, 256)).ok() && bench.fake.entries_written == 256);
    EXPECT(bench.add(PageRange::of(kArena, 256)).ok() && bench.fake.entries_written == 256 + 8);
}

void a_longer_key_from_the_cache_goes_back() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    auto& fake = (*made)->fake;
    fake.calls.borrow_key = [](mlx5_ib_dev* dev, pager_mlx5_key* key) {
        key->capacity *= 2;
        return reinterpret_cast<mlx5_ib_mr*>(dev);
    };
    fake.calls.cached_like = [](mlx5_ib_mr*) { return 0U; };
    fake.calls.return_key = [](mlx5_ib_mr*, u32, bool keep) { return EXPECT(keep) ? 0 : -PAGER_EINVAL; };
    EXPECT((*made)->add(PageRange::of(kArena, 256)).ok());
    EXPECT_EQ(fake.keys_created, 1);
}

void a_full_cache_gets_no_key_back() {
    static constinit u32 destroyed;
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    auto& fake = (*made)->fake;
    fake.calls.cached_like = [](mlx5_ib_mr*) { return 8U; };
    fake.calls.return_key = [](mlx5_ib_mr*, u32, bool keep) {
        destroyed += keep ? 0 : 1;
        return 0;
    };
    const mlx5::Driver driver = fake.driver();
    fake.calls.borrow_key = [](mlx5_ib_dev* dev, pager_mlx5_key*) {
        return reinterpret_cast<mlx5_ib_mr*>(dev);
    };
    mlx5::Fence fence(driver);
    destroyed = 0;
    // Eight tables of 1 MiB, and then of 2.
    EXPECT(mlx5::Key(driver, fence, {false, kPageShift, 0, 1 << 17}).open().ok());
    EXPECT_EQ(destroyed, 0);
    EXPECT(mlx5::Key(driver, fence, {false, kPageShift, 0, 1 << 18}).open().ok());
    EXPECT_EQ(destroyed, 1);
}

void a_key_that_failed_is_not_kept() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    (*made)->fake.update_error = -PAGER_EIO;
    EXPECT((*made)->add(PageRange::of(kArena, 256)).is(Error::kIo));
    EXPECT_EQ((*made)->fake.keys_live, 0);
}

}  // namespace

SUITE(mlx5_region, CASE(bad_registrations_are_refused), CASE(an_older_card_has_small_explicit_regions_only),
      CASE(leaves_grow_only_for_five_levels_of_paging), CASE(leaves_tile_a_region_whatever_its_iova),
      CASE(a_reused_key_shows_nothing_of_its_earlier_lives), CASE(a_blank_key_is_not_blanked_again),
      CASE(a_longer_key_from_the_cache_goes_back), CASE(a_full_cache_gets_no_key_back),
      CASE(a_key_that_failed_is_not_kept));

}  // namespace pager::test::mlx5_region

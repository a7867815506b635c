// SPDX-License-Identifier: GPL-2.0
// Failures that the model cannot have: a subfunction's, and those of single calls.
#include "kunit/fake_mlx5.hpp"

namespace pager::test::mlx5_failure {
namespace {

struct Bench : FakeMlx5 {
    static Bench& of(mlx5_ib_dev* dev) { return static_cast<Bench&>(FakeMlx5::of(dev)); }

    Bench() {
        calls.forbid_dma = [](mlx5_ib_dev* dev) {
            of(dev).on_the_bus = of(dev).subfunction;
            return of(dev).subfunction ? -PAGER_EOPNOTSUPP : 0;
        };
        calls.allow_dma = [](mlx5_ib_dev* dev) { of(dev).on_the_bus = true; };
    }

    const mlx5::Driver fake = driver();
    bool subfunction = false;
    bool on_the_bus = true;
    int count = 0;
};

void a_failed_card_is_off_the_bus_until_it_has_been_reset() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    Bench& bench = **made;
    for (const pager_mlx5_health at_detach : {PAGER_MLX5_FAILED, PAGER_MLX5_DISABLED}) {
        bench.health = PAGER_MLX5_FAILED;
        {
            mlx5::Fence fence(bench.fake);
            EXPECT(fence.needed() && fence.raise().ok() && !bench.on_the_bus);
            bench.health = at_detach;
        }
        EXPECT_EQ(bench.on_the_bus, at_detach == PAGER_MLX5_DISABLED);
    }
    mlx5::Fence fence(bench.fake);
    EXPECT(fence.raise().ok() && bench.on_the_bus);
}

void a_subfunction_is_stopped_only_by_its_reset() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    Bench& bench = **made;
    bench.subfunction = true;
    bench.calls.health = [](mlx5_ib_dev* dev) {
        return --Bench::of(dev).count > 0 ? PAGER_MLX5_RESETTING : PAGER_MLX5_DISABLED;
    };
    bench.count = 3;
    EXPECT(mlx5::Fence(bench.fake).raise().ok() && bench.count <= 0);
    bench.count = 1 << 30;
    EXPECT(mlx5::Fence(bench.fake).raise().is(Error::kIo));
}

void a_resume_that_finds_no_memory_is_sent_again() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    Bench& bench = **made;
    bench.calls.resume_queue = [](mlx5_ib_dev* dev, u32, u32, u32, bool) {
        return ++Bench::of(dev).count <= 3 ? -PAGER_ENOMEM : 0;
    };
    bench.events[0].subtype = PAGER_MLX5_PFAULT_SUBTYPE_RDMA;
    bench.raised = 1;
    {
        const Result<Owned<mlx5::Card>> card = mlx5::Card::create(bench.fake);
        REQUIRE(card.ok() && (*card)->faults().listen().ok());
        (*card)->faults().drain();
    }
    EXPECT_EQ(bench.count, 4);
}

void a_top_key_that_still_names_a_dropped_leaf_is_disabled() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok());
    Bench& bench = **made;
    bench.calls.revoke_key = [](mlx5_ib_dev* dev, const pager_mlx5_key* key) {
        Bench::of(dev).count += key->indirect ? 1 : 0;
        return 0;
    };
    const Result<Owned<mlx5::KeyPool>> pool = make<mlx5::KeyPool>(bench.fake);
    REQUIRE(pool.ok());
    mlx5::TableQuota quota((*pool)->ledger());
    REQUIRE(quota.open({}).ok());
    const mlx5::KeySource keys(**pool, quota);
    mlx5::Directory directory(bench.fake, keys);
    const Result<Owned<mlx5::Key>> leaf = keys.take({false, kPageShift, 0, 8});
    REQUIRE(leaf.ok() && directory.open({true, mlx5::kLeafShift, 0, 8}, {0, 0, {}, 0, 8}).ok());
    struct Untouched final : mlx5::Filler {
        void fill(void* /*table*/, mlx5::EntryRange /*entries*/) const override {}
    };
    EXPECT(directory.link({1}, **leaf).is(Error::kIo));
    REQUIRE((*leaf)->enable({0, 0, {}, 0, 8}, {}, Untouched()).ok() && directory.link({1}, **leaf).ok());

    bench.update_error = -PAGER_EIO;
    directory.unlink({1});
    EXPECT_EQ(bench.count, 1);
    bench.update_error = 0;
    EXPECT(directory.link({1}, **leaf).is(Error::kIo));
    directory.unlink({1});
}

}  // namespace

SUITE(mlx5_failure, CASE(a_failed_card_is_off_the_bus_until_it_has_been_reset),
      CASE(a_subfunction_is_stopped_only_by_its_reset), CASE(a_resume_that_finds_no_memory_is_sent_again),
      CASE(a_top_key_that_still_names_a_dropped_leaf_is_disabled));

}  // namespace pager::test::mlx5_failure

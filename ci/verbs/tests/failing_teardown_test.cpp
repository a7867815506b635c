// SPDX-License-Identifier: GPL-2.0
// Every failure in turn, in what may not fail: invalidation, the release of a leaf, and deregistration.
#include "verbs/fixtures/failing.hpp"

namespace verbs {
namespace {

constexpr size_t kSize = 4 * kPage;

// Pages that the card has written, and can still reach.
struct Written {
    explicit Written(VerbsTest& test)
        : buffer(test.on_demand(pages.map())), pattern(test.peer.write(buffer.region, buffer.memory)) {}

    void replace_pages() const { map_small_pages(buffer.memory); }

    WatchedPages pages{kSize};
    Buffer buffer;
    Pattern pattern;
};

void expect_freed_untouched(const Written& old) {
    EXPECT_TRUE(old.pages.hold(old.pattern));
    EXPECT_FALSE(old.pages.are_referenced());
}

VERBS_SUITE(CardPagerDebugInjectedTeardown, CardTest);

TEST_P(CardPagerDebugInjectedTeardown, AnInvalidationOutlastsAShortage) {
    sweep(kShortage, {"pager_update_key"}, [&](Injection& injection) {
        const Written old(*this);
        injection.during([&] { old.replace_pages(); });
        EXPECT_TRUE(peer.shares(old.buffer.region, old.buffer.memory));
        expect_freed_untouched(old);
    });
}

// That costs the leaf its key, and so the program its region.
TEST_P(CardPagerDebugInjectedTeardown, AnInvalidationOutlastsARefusal) {
    sweep(kRefusal, {"pager_update_key"}, [&](Injection& injection) {
        const Written old(*this);
        injection.during([&] { old.replace_pages(); });
        const Pattern pattern = fresh_pattern();
        const bool written =
            peer.attempt(Request::write({peer.stage(kSize, pattern)}, old.buffer.remote())) == IBV_WC_SUCCESS;
        EXPECT_TRUE(written ? holds(old.buffer.memory, pattern) : is_zero(old.buffer.memory));
        expect_freed_untouched(old);
        EXPECT_TRUE(peer.shares(Region(domain, kind(), old.buffer.memory), old.buffer.memory));
    });
}

void sweep_deregistration(CardTest& test, const Failures& failures) {
    sweep(failures, {"pager_revoke_key"}, [&](Injection& injection) {
        Written old(test);
        const Remote stale = old.buffer.remote();
        injection.during([&] { old.buffer.region.deregister(); });
        EXPECT_TRUE(test.peer.cannot_write(stale, kSize));
        old.replace_pages();
        expect_freed_untouched(old);
    });
}

TEST_P(CardPagerDebugInjectedTeardown, DeregistrationOutlastsAShortage) {
    sweep_deregistration(*this, kShortage);
}

TEST_P(CardPagerDebugInjectedTeardown, DeregistrationOutlastsARefusal) {
    sweep_deregistration(*this, kRefusal);
}

IMPLICIT_SUITE(CardPagerDebugInjectedRelease, CardTest);

TEST_P(CardPagerDebugInjectedRelease, OfAnIdleLeaf) {
    sweep(kShortage, {"pager_update_key", "pager_revoke_key"}, [&](Injection& injection) {
        const Written old(*this);
        const uint64_t enabled = probe.read(Counter::kKeysEnabled);
        injection.during([&] {
            old.replace_pages();
            EXPECT_TRUE(eventually([&] { return probe.read(Counter::kKeysEnabled) < enabled; }));
        });
        EXPECT_TRUE(peer.shares(old.buffer.region, old.buffer.memory));
        expect_freed_untouched(old);
    });
}

// Spare keys go with the device, and unplug_device() finds any that stays.
TEST(CardPagerDebugInjectedRemoval, LeavesNoKey) {
    const FreshCard fresh;
    sweep(kShortage, {"pager_return_key", "pager_destroy_key"}, [](Injection& injection) {
        use_a_region(RegionKind::kImplicit);
        injection.during(unplug_device);
        plug_device();
    });
}

EXPLICIT_SUITE(CardPagerDebugInjectedForGood, VerbsTest);

// The mappings stay too, and DMA debugging would report them when the card goes. So this silences it, and
// needs a guest of its own.
TEST_P(CardPagerDebugInjectedForGood, PagesThatTheCardCanReachAreNeverFreed) {
    Written old(*this);
    Injection injection({.kinds = PAGER_CALL_UPDATE, .error = EIO, .times = Failures::kForEver});
    injection.during([&] { old.replace_pages(); });
    ASSERT_EQ(Injection::function(), "pager_revoke_key");
    EXPECT_TRUE(old.pages.are_referenced());

    const Pattern late = peer.write(old.buffer.region, old.buffer.memory);
    EXPECT_TRUE(old.pages.hold(late));
    EXPECT_TRUE(is_zero(old.buffer.memory));

    old.buffer.region.deregister();
    EXPECT_TRUE(old.pages.are_referenced());
    const Buffer next = untouched(kSize);
    EXPECT_TRUE(peer.shares(next.region, next.memory));
    EXPECT_TRUE(old.pages.hold(late));
    write_text("/sys/kernel/debug/dma-api/num_errors", "0");
}

}  // namespace
}  // namespace verbs

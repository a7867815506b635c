// SPDX-License-Identifier: GPL-2.0
// Every failure in turn, in making devices, queue pairs and regions.
#include "verbs/fixtures/failing.hpp"

#include "verbs/support/udmabuf.hpp"

namespace verbs {
namespace {

constexpr size_t kSize = 4 * kPage;

// Every region stays until the end, or its keys would spare the next one the calls that make them.
void sweep_registration(VerbsTest& test, const Failures& failures, const std::vector<std::string>& functions,
                        Bytes used, const std::function<Region()>& make) {
    std::vector<Region> regions;
    sweep(failures, functions, [&](Injection& injection) {
        const int error = error_during(injection, [&] { regions.push_back(make()); });
        ASSERT_TRUE(is_clean(error, injection));
        if (error != 0) {
            regions.push_back(make());
        }
        EXPECT_TRUE(test.peer.shares(regions.back(), used));
    });
}

TEST(PagerDebugInjectedProbe, LeavesNothingBehind) {
    unplug_device();
    sweep(kShortage, {"pager_alloc", "pager_workqueue_create"}, [](Injection& injection) {
        const auto try_to_plug = [] {
            try {
                plug_device();
                return true;
            } catch (const std::runtime_error&) {
                return false;
            }
        };
        if (!injection.during(try_to_plug)) {
            EXPECT_TRUE(injection.struck());
            return;
        }
        use_a_region(RegionKind::kExplicit);
        // A device can do without some things, such as Soft-RoCE's queue pair for management.
        if (injection.struck()) {
            unplug_device();
        }
    });
}

class FirstRegionTest : FreshCard, public CardTest {};
EXPLICIT_SUITE(CardPagerDebugInjectedFirstRegion, FirstRegionTest);

// No round tries again, as one that succeeded would leave the later ones no event queue to make.
TEST_P(CardPagerDebugInjectedFirstRegion, MakesTheEventQueueOrNothing) {
    const Mapping memory = Mapping::small_pages(kSize);
    std::optional<Region> region;
    sweep(kShortage,
          {"alloc_for_reserve", "pager_workqueue_create_urgent", "pager_open_events", "pager_enable_events"},
          [&](Injection& injection) {
              EXPECT_TRUE(is_clean(error_during(injection, [&] { region.emplace(domain, kind(), memory); }),
                                   injection));
          });
    EXPECT_TRUE(peer.shares(region.value(), memory));
}

VERBS_SUITE(PagerDebugInjectedRegistration, WithNoSpareKeys<VerbsTest>);

TEST_P(PagerDebugInjectedRegistration, OfResidentMemory) {
    const Mapping memory = Mapping::small_pages(kSize);
    scribble(memory);
    const auto make = [&] { return Region(domain, kind(), memory); };
    const auto expected = kind() == RegionKind::kExplicit
                              ? functions({"pager_notifier_insert", "pager_xarray_reserve"},
                                          {"pager_borrow_key", "pager_dma_map", "pager_list_key"})
                              : functions({"pager_alloc_charged"}, {"pager_create_key"});
    sweep_registration(*this, kShortage, expected, memory, make);
}

VERBS_SUITE(CardPagerDebugInjectedRegistration, WithNoSpareKeys<CardTest>);

TEST_P(CardPagerDebugInjectedRegistration, WhenTheCardRefuses) {
    const Mapping memory = Mapping::small_pages(kSize);
    scribble(memory);
    sweep_registration(*this, kRefusal, {"pager_update_key"}, memory,
                       [&] { return Region(domain, kind(), memory); });
}

// Either the region is as it was, or it has changed. Both allow reads.
TEST_P(CardPagerDebugInjectedRegistration, ToLessAccess) {
    std::deque<Buffer> buffers;
    const auto round = [&](Injection& injection) {
        Buffer& buffer = buffers.emplace_back(warm(Mapping::small_pages(kSize)));
        const auto change = [&] { buffer.region.change_access(kReadOnlyAccess | IBV_ACCESS_ON_DEMAND); };
        const int error = error_during(injection, change);
        ASSERT_TRUE(is_clean(error, injection));
        if (error != 0) {
            EXPECT_TRUE(peer.shares(buffer.region, buffer.memory));
            change();
        }
        EXPECT_TRUE(peer.cannot_write(buffer.remote(), kPage));
        EXPECT_TRUE(peer.reads(buffer.region, buffer.memory));
    };
    sweep(kShortage, {kind() == RegionKind::kExplicit ? "pager_rebind_key" : "pager_create_key"}, round);
}

EXPLICIT_SUITE(PagerDebugInjectedVastRegistration, WithNoSpareKeys<VerbsTest>);

TEST_P(PagerDebugInjectedVastRegistration, OfTwoTiB) {
    const Mapping memory = Mapping::small_pages(2 * kTiB);
    sweep_registration(*this, kShortage,
                       functions({"pager_alloc_charged"}, {"pager_create_key", "pager_list_key"}),
                       memory.slice(kTiB, kSize), [&] { return Region(domain, kind(), memory); });
}

EXPLICIT_SUITE(CardPagerDebugInjectedOtherMemory, WithNoSpareKeys<CardTest>);

TEST_P(CardPagerDebugInjectedOtherMemory, IsADmaBuf) {
    const File pages = File::in_memory(kSize, MFD_ALLOW_SEALING);
    const File exported = export_as_dma_buf(pages, kSize);
    const Mapping view = Mapping::of_file(pages, kSize);
    const auto make = [&] { return Region::of_dma_buf(domain, exported, 0, view, 0); };
    sweep_registration(*this, kShortage, {"load_dmabuf"}, view, make);

    const Region region = make();
    sweep(kShortage, {"load_dmabuf"}, [&](Injection& injection) {
        const auto ask = [&] {
            return advise(domain, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, {region.local(view)});
        };
        EXPECT_TRUE(is_clean(injection.during(ask), injection));
        EXPECT_TRUE(peer.shares(region, view));
    });
}

TEST_P(CardPagerDebugInjectedOtherMemory, TakesTheOldMemorysPlace) {
    const Mapping other = Mapping::small_pages(2 * kHugePage);
    const Bytes used = other.slice(0, kSize);
    scribble(used);
    std::deque<Buffer> buffers;
    sweep(kShortage, {"pager_borrow_key", "pager_list_key", "pager_revoke_key"}, [&](Injection& injection) {
        Buffer& buffer = buffers.emplace_back(warm(Mapping::small_pages(kSize)));
        const auto change = [&] { buffer.region.change_memory(other, kFullAccess | IBV_ACCESS_ON_DEMAND); };
        const ibv_sge old = buffer.local();
        const int error = error_during(injection, change);
        ASSERT_TRUE(is_clean(error, injection));
        if (error != 0) {
            EXPECT_TRUE(peer.shares(buffer.region, buffer.memory));
            change();
        }
        EXPECT_TRUE(peer.shares(buffer.region, used));
        EXPECT_TRUE(peer.cannot_write({old.addr, old.lkey}, kPage));
    });
}

EXPLICIT_SUITE(RxePagerDebugInjectedQueues, VerbsTest);

TEST_P(RxePagerDebugInjectedQueues, AreMadeOrLeaveNothing) {
    sweep(kShortage, {"pager_alloc_charged", "create_qp"}, [&](Injection& injection) {
        std::optional<Peer> other;
        ASSERT_TRUE(is_clean(error_during(injection, [&] { other.emplace(domain); }), injection));
        if (!other) {
            other.emplace(domain);
        }
        const Buffer buffer = untouched(kSize);
        EXPECT_TRUE(other->shares(buffer.region, buffer.memory));
    });
}

}  // namespace
}  // namespace verbs

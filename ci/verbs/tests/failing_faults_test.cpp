// SPDX-License-Identifier: GPL-2.0
// Every failure in turn, in faults and in advice.
#include "verbs/fixtures/failing.hpp"

namespace verbs {
namespace {

constexpr size_t kSize = 3 * kPage;
constexpr auto kForWrite = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;

// A shortage only delays a request. A refusal may fail it, but not the next.
void expect_write(Peer& peer, Injection& injection, Remote to, ConstBytes view) {
    const Pattern pattern = fresh_pattern();
    const Request write = Request::write({peer.stage(view.size(), pattern)}, to);
    if (injection.during([&] { return peer.attempt(write); }) == IBV_WC_SUCCESS) {
        EXPECT_TRUE(holds(view, pattern));
    } else {
        EXPECT_TRUE(injection.struck() && injection.error() != ENOMEM) << "the write failed";
    }
    EXPECT_TRUE(peer.writes(to, view));
}

// Each round's memory is as cold as the last one's. An implicit region keeps its leaf.
void sweep_faults(VerbsTest& test, const Failures& failures, const std::vector<std::string>& functions,
                  const std::function<void(Injection&, const Region&, Bytes)>& round) {
    constexpr size_t kMostRounds = 128;
    const Buffer buffer = test.on_demand(Mapping::small_pages(kGiB, kGiB));
    test.peer.write(buffer.region, buffer.memory.bytes().last(kPage));
    const Pieces places = strided(buffer.memory, kHugePage, kGiB / kMostRounds);
    size_t next = 0;
    sweep(failures, functions,
          [&](Injection& injection) { round(injection, buffer.region, places.at(next++)); });
}

// Every leaf stays until the end, or its key would spare the next one the calls that make it.
void sweep_leaves(VerbsTest& test, const Failures& failures, const std::vector<std::string>& functions) {
    const Buffer buffer = test.on_demand(Mapping::small_pages(2 * kTiB, kGiB));
    test.peer.write(buffer.region, buffer.memory.pages(0));
    size_t offset = 0;
    sweep(failures, functions, [&](Injection& injection) {
        const Bytes cold = buffer.memory.slice(offset += kGiB, kPage);
        expect_write(test.peer, injection, buffer.region.remote(cold), cold);
    });
}

// The fault's neighbours are resident on one side, so that read-ahead has work to do.
void write_beside_resident_pages(Peer& peer, Injection& injection, const Region& region, Bytes block) {
    const Bytes resident = block.subspan(kSize, kSize);
    const Pattern pattern = scribble(resident);
    expect_write(peer, injection, region.remote(block), block.first(kSize));
    EXPECT_TRUE(holds(peer.read(region, resident), pattern));
}

VERBS_SUITE(PagerDebugInjectedFaults, VerbsTest);

TEST_P(PagerDebugInjectedFaults, BesideResidentPages) {
    sweep_faults(*this, kShortage,
                 functions({"pager_mm_fault", "pager_alloc_charged_nowait", "pager_xarray_store_nowait"},
                           {"pager_dma_map", "pager_update_key", "resume"}),
                 std::bind_front(write_beside_resident_pages, std::ref(peer)));
}

TEST_P(PagerDebugInjectedFaults, OnARequestsOwnBuffer) {
    const Buffer source = pinned(kSize);
    sweep_faults(
        *this, kShortage, {"pager_mm_fault"}, [&](Injection& injection, const Region& region, Bytes block) {
            const Bytes cold = block.first(kSize);
            const Pattern pattern = scribble(source.memory);
            injection.during([&] { peer.link().run(Request::read({region.local(cold)}, source.remote())); });
            EXPECT_TRUE(holds(cold, pattern));
        });
}

// A stream brings in too many pages for a round each, so this takes the first few calls of each kind.
TEST_P(PagerDebugInjectedFaults, InAStream) {
    constexpr size_t kMessage = 16 * kPage;
    for (const pager_call_kind calls : {PAGER_CALL_ALLOCATE, PAGER_CALL_PAGE}) {
        for (const unsigned nth : {1, 2, 3, 24}) {
            const Buffer buffer = untouched(8 * kMessage);
            const Pieces messages = forwards(buffer.memory, kMessage);
            peer.write(buffer.region, messages.front());
            Injection injection({.kinds = calls}, nth);
            EXPECT_TRUE(injection.during([&] { return writes_each(peer, buffer.region, messages); }));
            EXPECT_TRUE(injection.struck() || (calls == PAGER_CALL_ALLOCATE && nth > 1))
                << calls << " " << nth;
        }
    }
}

// The second failure meets whatever was meant to make up for the first.
TEST_P(PagerDebugInjectedFaults, TwoInARow) {
    sweep_faults(*this, {.kinds = PAGER_CALL_ALLOCATE, .times = 2}, {"pager_alloc_charged"},
                 std::bind_front(write_beside_resident_pages, std::ref(peer)));
}

TEST_P(PagerDebugInjectedFaults, ThroughAWindow) {
    constexpr unsigned kAccess = kFullAccess | IBV_ACCESS_MW_BIND;
    sweep(kShortage, functions({"pager_mm_fault"}, {"pager_query_key"}), [&](Injection& injection) {
        const Buffer buffer = on_demand(Mapping::small_pages(2 * kHugePage), kAccess);
        peer.write(buffer.region, buffer.memory.bytes().last(kPage));
        const Bytes cold = buffer.memory.pages(0);
        const Handle<ibv_mw, ibv_dealloc_mw> window(
            check_created(ibv_alloc_mw(domain.get(), IBV_MW_TYPE_2), "ibv_alloc_mw"));
        const uint32_t key = ibv_inc_rkey(window->rkey);
        peer.link().responder().post(Request::bind(
            window.get(), key, {buffer.region.get(), address_of(cold), cold.size(), kRemoteAccess}));
        peer.link().received().wait_for_successes();
        expect_write(peer, injection, {address_of(cold), key}, cold);
    });
}

TEST_P(PagerDebugInjectedFaults, AdviceThatWaits) {
    sweep_faults(*this, kShortage, functions({"pager_mm_fault"}, {"pager_dma_map", "pager_update_key"}),
                 [&](Injection& injection, const Region& region, Bytes block) {
                     const Bytes cold = block.first(kSize);
                     const auto ask = [&] { return advise(domain, kForWrite, {region.local(cold)}); };
                     const int error = injection.during(ask);
                     ASSERT_TRUE(is_clean(error, injection));
                     if (error != 0) {
                         EXPECT_EQ(ask(), 0);
                     }
                     EXPECT_EQ(census_of(cold).private_copy, kSize / kPage);
                     EXPECT_TRUE(peer.shares(region, cold));
                 });
}

// Segments are served in turn, so the advice on the first is over when the second's page has come.
TEST_P(PagerDebugInjectedFaults, AdviceInTheBackground) {
    sweep_faults(
        *this, kShortage, functions({"pager_alloc_charged", "pager_mm_fault"}, {"pager_update_key"}),
        [&](Injection& injection, const Region& region, Bytes block) {
            const Bytes cold = block.first(kSize);
            const Bytes last = block.subspan(2 * kSize, kPage);
            const int error = injection.during([&] {
                const int error =
                    advise(domain, kForWrite, {region.local(cold), region.local(last)}, kAdviseInBackground);
                EXPECT_TRUE(eventually([&] { return injection.struck() || resident_pages(last) == 1; }));
                return error;
            });
            EXPECT_TRUE(is_clean(error, injection));
            EXPECT_TRUE(peer.shares(region, cold));
            EXPECT_TRUE(peer.shares(region, last));
        });
}

VERBS_SUITE(CardPagerDebugInjectedFaults, CardTest);

TEST_P(CardPagerDebugInjectedFaults, WhenTheCardRefuses) {
    sweep_faults(*this, kRefusal, {"pager_update_key"},
                 std::bind_front(write_beside_resident_pages, std::ref(peer)));
}

// An explicit region of 2 TiB has leaves too.
VERBS_SUITE(CardPagerDebugInjectedLeaves, WithNoSpareKeys<CardTest>);

TEST_P(CardPagerDebugInjectedLeaves, AtTheFirstFault) {
    sweep_leaves(*this, kShortage, {"pager_notifier_insert", "pager_xarray_reserve", "pager_borrow_key"});
}

TEST_P(CardPagerDebugInjectedLeaves, WhenTheCardRefuses) {
    sweep_leaves(*this, kRefusal, {"pager_borrow_key", "pager_update_key"});
}

IMPLICIT_SUITE(PagerDebugInjectedLongShortage, VerbsTest);

// The peer must hear of it in the end, and the region must come through.
TEST_P(PagerDebugInjectedLongShortage, EndsInAnError) {
    const Buffer buffer = untouched(kPage);
    Injection injection({.kinds = PAGER_CALL_ALLOCATE, .times = Failures::kForEver});
    EXPECT_TRUE(injection.during([&] { return peer.cannot_write(buffer.remote(), kPage); }));
    EXPECT_TRUE(peer.shares(buffer.region, buffer.memory));
}

}  // namespace
}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
// What Soft-RoCE's queue pairs do while a page is on a disk that does not answer.
#include "verbs/fixtures/stalling_disk.hpp"
#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

using namespace std::chrono_literals;

constexpr size_t kSize = 64 * kPage;
constexpr size_t kMostParked = 512;

// `slow` is a mapping of a disk, of which only the first page is in memory.
class WaitTest : public VerbsTest {
public:
    WaitTest() {
        advise_kernel(slow.memory, MADV_RANDOM);
        file_.evict();
        EXPECT_TRUE(holds(peer.read(slow.region, slow.memory.pages(0)), stored));
        EXPECT_EQ(resident_pages(slow.memory), 1);
    }

    // Stops the disk, runs `start`, waits until a fault has begun, runs `meanwhile`, and starts the disk
    // again.
    void while_stalled(const std::function<void()>& start, const std::function<void()>& meanwhile) {
        StallingDisk::suspend();
        const Cleanup resume(StallingDisk::resume);
        const uint64_t faults = pager_counter("faults");
        start();
        ASSERT_TRUE(eventually([&] { return pager_counter("faults") > faults; }));
        meanwhile();
    }

    [[nodiscard]] static bool rises(const std::string& counter) {
        const uint64_t before = pager_counter(counter);
        return eventually([&] { return pager_counter(counter) > before; });
    }

    [[nodiscard]] Bytes on_disk() const { return slow.memory.pages(1); }

private:
    StallingDisk disk_{kSize};
    File file_ = StallingDisk::open();

public:
    Pattern stored = scribble(file_, kSize);
    Buffer slow = on_demand(Mapping::of_file(file_, kSize));
    Buffer fast = pinned(kSize);
    Pattern sent = scribble(fast.memory);
};

VERBS_SUITE(RxePagerDiskWaits, WaitTest);

TEST_P(RxePagerDiskWaits, AWriteDrawsRnrNaksInMidMessage) {
    const Link link(domain);
    peer.write(slow.region, slow.memory.pages(0));
    while_stalled([&] { link.post(Request::write({fast.local()}, slow.remote())); },
                  [&] { EXPECT_TRUE(rises("rnr_naks")); });
    link.sent().wait_for_successes();
    EXPECT_TRUE(holds(slow.memory, sent));
}

TEST_P(RxePagerDiskWaits, AnAtomicHappensOnce) {
    const Link link(domain);
    const Bytes word = on_disk().first(sizeof(uint64_t));
    const Bytes result = fast.memory.slice(0, word.size());
    while_stalled(
        [&] { link.post(Request::fetch_and_add(fast.region.local(result), slow.region.remote(word), 5)); },
        [&] { EXPECT_TRUE(rises("rnr_naks")); });
    link.sent().wait_for_successes();
    EXPECT_TRUE(holds(result, stored.from(kPage)));
    EXPECT_EQ(*std::start_lifetime_as<uint64_t>(word.data()),
              *std::start_lifetime_as<uint64_t>(result.data()) + 5);
}

TEST_P(RxePagerDiskWaits, AReadThatHasBegunIsParked) {
    const Link link(domain, Transport::kRc, {.rnr_retries = 0});
    while_stalled([&] { link.post(Request::read({fast.local()}, slow.remote())); },
                  [&] { EXPECT_FALSE(link.sent().wait_for(100ms)); });
    link.sent().wait_for_successes();
    EXPECT_TRUE(holds(fast.memory, stored));
}

TEST_P(RxePagerDiskWaits, AResetInMidReadLeavesNothingBehind) {
    Link link(domain);
    while_stalled(
        [&] { link.post(Request::read({fast.local()}, slow.remote())); },
        [&] {
            link.reconnect();
            const Bytes to = fast.memory.pages(8);
            link.run(Request::write({slow.region.local(slow.memory.pages(0))}, fast.region.remote(to)));
            EXPECT_TRUE(holds(to, stored));
        });
}

// The first page goes out, so the retransmit timer runs. It has half a second.
TEST_P(RxePagerDiskWaits, ARequesterKeepsItsRetries) {
    const Link link(domain, Transport::kRc, {.retries = 0, .timeout_exponent = 17});
    while_stalled([&] { link.post(Request::write({slow.local()}, fast.remote())); },
                  [&] { EXPECT_FALSE(link.sent().wait_for(1500ms)); });
    link.sent().wait_for_successes();
    EXPECT_TRUE(holds(fast.memory, stored));
}

TEST_P(RxePagerDiskWaits, ResponsesThatDoNotFitAreAskedForAgainWithNoTimer) {
    const Link link(domain, Transport::kRc, {.mtu = IBV_MTU_256, .retries = 0, .timeout_exponent = 0});
    const uint64_t dropped = pager_counter("packets_dropped");
    while_stalled(
        [&] { link.post(Request::read({slow.local()}, fast.remote())); },
        [&] { EXPECT_TRUE(eventually([&] { return pager_counter("packets_dropped") > dropped; })); });
    link.sent().wait_for_successes();
    EXPECT_TRUE(holds(slow.memory, sent));
}

TEST_P(RxePagerDiskWaits, ResponsesLostBeforeAResetAreNotAskedForAfterIt) {
    Link link(domain, Transport::kRc, {.mtu = IBV_MTU_256, .timeout_exponent = 0});
    const uint64_t dropped = pager_counter("packets_dropped");
    while_stalled([&] { link.post(Request::read({slow.local()}, fast.remote())); },
                  [&] {
                      EXPECT_TRUE(eventually([&] { return pager_counter("packets_dropped") > dropped; }));
                      link.requester().move_to(IBV_QPS_RESET);
                  });
    // This waits for the fault.
    slow.region.deregister();
    link.reconnect();
    const auto duplicates = [] {
        return read_text("/sys/class/infiniband/rxe0/ports/1/hw_counters/duplicate_request");
    };
    const Cleanup uncached =
        override_kernel_setting("/sys/class/infiniband/rxe0/ports/1/hw_counters/lifespan", "0");
    const std::string before = duplicates();
    link.run(Request::write({}, fast.remote()));
    link.run(Request::write({}, fast.remote()));
    EXPECT_EQ(duplicates(), before);
}

TEST_P(RxePagerDiskWaits, AFaultFromBeforeAResetExcusesNoTimeout) {
    Link link(domain, Transport::kRc, {.retries = 0, .timeout_exponent = 12});
    while_stalled([&] { link.post(Request::write({slow.region.local(on_disk())}, fast.remote())); },
                  [&] {
                      link.reconnect();
                      link.responder().move_to(IBV_QPS_RESET);
                      EXPECT_EQ(link.status_of(Request::write({}, fast.remote())), IBV_WC_RETRY_EXC_ERR);
                  });
}

TEST_P(RxePagerDiskWaits, ASharedEntryIsKeptAndOtherLinksTakeTheNext) {
    const SharedReceiveQueue shared(domain);
    const Link waiting(domain, Transport::kRc, {}, &shared);
    const Link other(domain, Transport::kRc, {}, &shared);
    shared.post_receive({slow.region.local(on_disk())}, 1);
    shared.post_receive({fast.region.local(fast.memory.pages(1))}, 2);
    shared.post_receive({fast.region.local(fast.memory.pages(2))}, 3);
    const Request send = Request::send({fast.region.local(fast.memory.pages(0))});
    while_stalled([&] { waiting.post(send); },
                  [&] {
                      EXPECT_TRUE(rises("rnr_naks"));
                      other.run(send);
                      EXPECT_EQ(shared.completions().wait().wr_id, 2);
                  });
    waiting.sent().wait_for_successes();
    EXPECT_EQ(shared.completions().wait().wr_id, 1);
    EXPECT_TRUE(holds(on_disk(), sent));
    EXPECT_FALSE(shared.completions().poll());
}

TEST_P(RxePagerDiskWaits, AKeptSharedEntryIsFlushedOnAnError) {
    const SharedReceiveQueue shared(domain);
    const Link link(domain, Transport::kRc, {}, &shared);
    shared.post_receive({slow.region.local(on_disk())}, 1);
    while_stalled([&] { link.post(Request::send({fast.region.local(fast.memory.pages(0))})); },
                  [&] {
                      link.responder().move_to(IBV_QPS_ERR);
                      const ibv_wc flushed = shared.completions().wait();
                      EXPECT_EQ(flushed.status, IBV_WC_WR_FLUSH_ERR);
                      EXPECT_EQ(flushed.wr_id, 1);
                  });
}

TEST_P(RxePagerDiskWaits, AHalfFilledSharedEntryIsFlushedOnce) {
    const SharedReceiveQueue shared(domain);
    Link link(domain, Transport::kRc, {}, &shared);
    peer.write(slow.region, slow.memory.pages(0));
    shared.post_receive({slow.local()}, 1);
    while_stalled([&] { link.post(Request::send({fast.local()})); },
                  [&] {
                      link.responder().move_to(IBV_QPS_ERR);
                      EXPECT_EQ(shared.completions().wait().status, IBV_WC_WR_FLUSH_ERR);
                      link.reconnect();
                  });
    const Remote bad_key{address_of(fast.memory), fast.remote().key + 1};
    EXPECT_EQ(link.status_of(Request::write({fast.local()}, bad_key)), IBV_WC_REM_ACCESS_ERR);
    EXPECT_FALSE(shared.completions().poll());
}

TEST_P(RxePagerDiskWaits, ABindBehindAWaitIsMadeOnce) {
    const Link link(domain);
    const Buffer target = untouched(kPage, kFullAccess | IBV_ACCESS_MW_BIND);
    const Handle<ibv_mw, ibv_dealloc_mw> window(ibv_alloc_mw(domain.get(), IBV_MW_TYPE_2));
    ASSERT_TRUE(window);
    const ibv_mw_bind_info bounds{target.region.get(), address_of(target.memory), kPage, kRemoteAccess};
    while_stalled(
        [&] {
            link.post(Request::write({fast.local()}, slow.remote()));
            link.post(Request::bind(window.get(), ibv_inc_rkey(window->rkey), bounds));
        },
        [&] { EXPECT_TRUE(rises("rnr_naks") && rises("rnr_naks")); });
    link.sent().wait_for_successes(2);
    EXPECT_TRUE(holds(slow.memory, sent));
}

// The first read has begun, so it is parked, and all three requests are sent again behind it.
TEST_P(RxePagerDiskWaits, ReadsThatComeAgainBehindAnEmptyWriteAreAnswered) {
    const Link link(domain, Transport::kRc, {.timeout_exponent = 17});
    const Buffer copy = pinned(kSize);
    while_stalled(
        [&] {
            link.post(Request::read({copy.local()}, slow.remote()));
            link.post(Request::read({copy.local()}, fast.remote()));
            link.post(Request::write({}, fast.remote()));
        },
        [&] { EXPECT_FALSE(link.sent().wait_for(800ms)); });
    link.sent().wait_for_successes(3);
    link.run(Request::write({}, fast.remote()));
    EXPECT_TRUE(holds(copy.memory, sent));
}

TEST_P(RxePagerDiskWaits, UnreliableMessagesArriveAfterOneWasCutShort) {
    const Link link(domain, Transport::kUc, {.mtu = IBV_MTU_256});
    const uint64_t dropped = pager_counter("packets_dropped");
    while_stalled(
        [&] { link.run(Request::write({fast.local()}, slow.remote())); },
        [&] { EXPECT_TRUE(eventually([&] { return pager_counter("packets_dropped") > dropped; })); });
    ASSERT_TRUE(eventually([&] { return bool{holds(slow.memory.slice(0, kMostParked * 256), sent)}; }));
    const Buffer inbox = pinned(kPage);
    link.post_receive({inbox.local()});
    link.run(Request::send({fast.region.local(fast.memory.pages(0))}));
    link.received().wait_for_successes();
    EXPECT_TRUE(holds(inbox.memory, sent));
}

TEST_P(RxePagerDiskWaits, DatagramsAreParkedUpToALimit) {
    constexpr uint32_t kDatagrams = kMostParked + 100;
    const Link link(domain, Transport::kUd, {.depth = kDatagrams});
    for (uint32_t index = 0; index < kDatagrams; ++index) {
        link.post_receive({slow.region.local(on_disk())});
    }
    const Request send = Request::send({fast.region.local(fast.memory.slice(0, 100))});
    const uint64_t dropped = pager_counter("packets_dropped");
    while_stalled([&] { link.run(send); },
                  [&] {
                      for (uint32_t index = 1; index < kDatagrams; ++index) {
                          link.run(send);
                      }
                      EXPECT_TRUE(eventually([&] {
                          return pager_counter("packets_dropped") == dropped + kDatagrams - kMostParked;
                      }));
                  });
    link.received().wait_for_successes(kMostParked);
    EXPECT_FALSE(link.received().wait_for(50ms));
    EXPECT_TRUE(holds(on_disk().subspan(kDatagramHeader, 100), sent));
}

TEST_P(RxePagerDiskWaits, DestroyWaitsForNoPage) {
    const ibv_sge page = fast.region.local(fast.memory.pages(0));
    const ibv_sge slow_page = slow.region.local(on_disk());
    const std::vector<std::pair<ibv_qp_type, Request>> cases{
        {IBV_QPT_RC, Request::write({slow_page}, fast.remote())},
        {IBV_QPT_RC, Request::read({slow_page}, fast.remote())},
        {IBV_QPT_RC, Request::read({fast.local()}, slow.remote())},
        {IBV_QPT_UC, Request::write({page}, slow.region.remote(on_disk()))},
    };
    StallingDisk::suspend();
    const Cleanup resume(StallingDisk::resume);
    for (const auto& [type, request] : cases) {
        for (const size_t first_to_go : {0, 1}) {
            const CompletionQueue completions(device);
            std::array<std::optional<QueuePair>, 2> pairs;
            pairs[0].emplace(domain, type, completions);
            pairs[1].emplace(domain, type, completions).connect_to(pairs[0].value());
            pairs[0].value().connect_to(pairs[1].value());
            const uint64_t faults = pager_counter("faults");
            pairs[0].value().post(request);
            ASSERT_TRUE(eventually([&] { return pager_counter("faults") > faults; }));
            // The driver gives up on a queue pair that stays held, with a warning, after 50 s.
            const auto start = std::chrono::steady_clock::now();
            pairs[first_to_go].reset();
            pairs[1 - first_to_go].reset();
            ASSERT_LT(std::chrono::steady_clock::now() - start, 40s);
        }
    }
}

}  // namespace
}  // namespace verbs

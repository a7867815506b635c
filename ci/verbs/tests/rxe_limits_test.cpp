// SPDX-License-Identifier: GPL-2.0
// What one program on Soft-RoCE can take from the kernel, and from other programs.
#include "verbs/fixtures/stalled_file.hpp"
#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

// A child's own way to the device.
struct Program {
    Device device;
    ProtectionDomain domain{device};
};

// How far a counter has moved since this was made.
class Rise {
public:
    explicit Rise(std::string counter) : counter_(std::move(counter)), start_(pager_counter(counter_)) {}

    [[nodiscard]] uint64_t value() const { return pager_counter(counter_) - start_; }
    [[nodiscard]] bool reaches(uint64_t least) const {
        return eventually([&] { return value() >= least; });
    }

private:
    std::string counter_;
    uint64_t start_;
};

constexpr uint32_t kWorkers = 512;
// A process's share lies between these, and depends on the guest's NUMA nodes.
constexpr uint32_t kLeastShare = 96;
constexpr uint32_t kAboveShare = 224;

EXPLICIT_SUITE(RxePagerDiskWorkerLimits, VerbsTest);

TEST_P(RxePagerDiskWorkerLimits, FaultsThatWaitLeaveWorkersForAnotherProcess) {
    constexpr uint32_t kPairs = kWorkers + 8;
    StalledFile file(kPage);
    Child greedy([&] {
        const Program own;
        const Buffer slow(own.domain, kind(), file.map());
        const Buffer copies(own.domain, RegionKind::kPinned, Mapping::small_pages(kPairs * kPage));
        const Crowd crowd(own.domain, kPairs);
        const Rise faults("faults");
        for (size_t index = 0; index < kPairs; ++index) {
            crowd[index].post(
                Request::write({slow.local()}, copies.region.remote(copies.memory.pages(index))));
        }
        EXPECT_TRUE(faults.reaches(kLeastShare));
        // This request goes behind them all, on their way to the packet workers.
        Peer(own.domain).read(copies.region, copies.memory.pages(0));
        EXPECT_LT(faults.value(), kAboveShare);
        Child::pause();
        crowd.completions().wait_for_successes(kPairs);
        for (size_t index = 0; index < kPairs; ++index) {
            ASSERT_TRUE(holds(copies.memory.pages(index), file.stored()));
        }
    });
    greedy.wait_for_pause();
    const Buffer buffer = untouched(kPage);
    EXPECT_TRUE(peer.writes(buffer.region, buffer.memory));
    file.resume();
    EXPECT_TRUE(greedy.succeeds());
}

TEST_P(RxePagerDiskWorkerLimits, AFaultThatAwaitsItsTurnHoldsNeitherRegionNorQueuePair) {
    StalledFile file(kPage);
    const Buffer slow = on_demand(file.map());
    const Buffer fast = pinned(kPage);
    const Crowd crowd(domain, kAboveShare);
    const Cleanup resume([&] { file.resume(); });
    const Rise faults("faults");
    for (size_t index = 0; index < kAboveShare; ++index) {
        crowd[index].post(Request::write({slow.local()}, fast.remote()));
    }
    ASSERT_TRUE(faults.reaches(kLeastShare));
    peer.read(fast.region, fast.memory);

    Buffer cold = untouched(kPage);
    const Link survivor(domain);
    std::optional<Link> doomed(domain);
    const Rise naks("rnr_naks");
    survivor.post(Request::write({fast.local()}, cold.remote()));
    doomed->post(Request::write({cold.local()}, fast.remote()));
    ASSERT_TRUE(naks.reaches(1));
    const Task teardown([&] {
        doomed.reset();
        cold.region.deregister();
    });
    EXPECT_TRUE(teardown.finishes());
    EXPECT_EQ(survivor.sent().wait().status, IBV_WC_REM_ACCESS_ERR);
    file.resume();
    crowd.completions().wait_for_successes(kAboveShare);
    EXPECT_EQ(resident_pages(cold.memory), 0);
}

TEST_P(RxePagerDiskWorkerLimits, AProgramWhoseDeregistrationWaitsForADiskCanBeKilled) {
    StalledFile file(kPage);
    const Mapping message = Mapping::of_file(File::in_memory(kPage), kPage);
    auto& waiting = *new (message.data()) std::atomic<bool>(false);
    Child victim([&] {
        const Program own;
        Buffer slow(own.domain, kind(), file.map());
        const Buffer fast(own.domain, RegionKind::kPinned, Mapping::small_pages(kPage));
        const Link link(own.domain);
        const Remote target = slow.remote();
        const Rise faults("faults");
        link.post(Request::write({slow.local()}, fast.remote()));
        ASSERT_TRUE(faults.reaches(1));
        const Task deregistration([&] { slow.region.deregister(); });
        // The read draws RNR NAKs until the key has gone.
        waiting = Peer(own.domain).cannot_read(target, kPage) && !deregistration.is_done();
    });
    EXPECT_TRUE(eventually([&] { return waiting.load(); }));
    const Task killer([&] { victim.kill(); });
    EXPECT_TRUE(killer.finishes());
    file.resume();
}

// A packet of a page takes the kernel two, so these are upper bounds.
constexpr size_t kMostPacketsOfAProcess = 16 * kMiB / (2 * kPage);
constexpr size_t kMostPacketsOfADevice = 4 * kMostPacketsOfAProcess;
constexpr size_t kPacketsInMessage = 512;
constexpr size_t kMessage = kPacketsInMessage * kPage;

// Unreliable writes to the file, each as long as one queue pair may park.
class Flood {
public:
    Flood(const ProtectionDomain& domain, const StalledFile& file, size_t messages)
        : target(domain, RegionKind::kExplicit, file.map()),
          source(domain, RegionKind::kPinned, Mapping::small_pages(kMessage)) {
        for (size_t index = 0; index < messages; ++index) {
            links_.emplace_back(domain, Transport::kUc)
                .run(Request::write({source.local()}, target.remote()));
        }
    }

    Buffer target;
    Buffer source;
    Pattern sent = scribble(source.memory);

private:
    std::deque<Link> links_;
};

EXPLICIT_SUITE(RxePagerDiskPacketLimits, VerbsTest);

TEST_P(RxePagerDiskPacketLimits, AProcessParksItsShareAndGetsItBack) {
    constexpr size_t kMessages = 6;
    std::optional<StalledFile> file(kMessage);
    const Buffer keeps_the_account = untouched(kPage);
    const Rise dropped("packets_dropped");
    {
        const Flood flood(domain, file.value(), kMessages);
        const Cleanup resume([&] { file.value().resume(); });
        // Each queue pair may keep the packet in hand.
        ASSERT_TRUE(dropped.reaches(kMessages * (kPacketsInMessage - 1) - kMostPacketsOfAProcess));

        Child other([&] {
            const Program own;
            const Buffer target(own.domain, kind(), file.value().map());
            const Buffer source(own.domain, RegionKind::kPinned, Mapping::small_pages(kMessage));
            flood.sent.fill(source.memory);
            const Link link(own.domain, Transport::kUc);
            link.post_receive({});
            link.run(Request::write({source.local()}, target.remote()).with_immediate(0));
            Child::pause();
            link.received().wait_for_successes();
        });
        other.wait_for_pause();

        // A reliable peer loses nothing by the limit.
        const Link link(domain, Transport::kRc, {.rnr_timer = 24, .timeout_exponent = 0});
        const Rise naks("rnr_naks");
        link.post(Request::write({flood.source.local()}, flood.target.remote()));
        EXPECT_TRUE(naks.reaches(1));
        file.value().resume();
        link.sent().wait_for_successes();
        EXPECT_TRUE(other.succeeds());
        EXPECT_TRUE(holds(flood.target.memory, flood.sent));
    }

    file.emplace(kMessage);
    const Flood flood(domain, file.value(), 1);
    file.value().resume();
    EXPECT_TRUE(eventually([&] { return bool{holds(flood.target.memory, flood.sent)}; }));
}

EXPLICIT_SUITE(RxePagerDiskLongPacketLimits, VerbsTest);

TEST_P(RxePagerDiskLongPacketLimits, ManyProcessesParkNoMoreThanTheDeviceAllows) {
    constexpr size_t kProcesses = 7;
    constexpr size_t kMessages = 3;
    StalledFile file(kMessage);
    const Rise dropped("packets_dropped");
    std::deque<Child> children;
    for (size_t index = 0; index < kProcesses; ++index) {
        children
            .emplace_back([&] {
                const Program own;
                const Flood flood(own.domain, file, kMessages);
                Child::pause();
            })
            .wait_for_pause();
    }
    EXPECT_TRUE(dropped.reaches(kProcesses * kMessages * (kPacketsInMessage - 1) - kMostPacketsOfADevice));
    file.resume();
    for (Child& child : children) {
        EXPECT_TRUE(child.succeeds());
    }
}

VERBS_SUITE(RxePagerOwnerLimits, VerbsTest);

// Reads of untouched memory take no page from the owner, only a block of the mirror each.
TEST_P(RxePagerOwnerLimits, WhatAPeerMakesUsRecordIsChargedToTheOwner) {
    constexpr size_t kBlocks = 256;
    const Cgroup cgroup(kGiB);
    Child owner([&] {
        cgroup.enter();
        const Program own;
        Peer own_peer(own.domain);
        const Buffer buffer(own.domain, kind(), Mapping::small_pages(kBlocks * kHugePage));
        const auto charged = [&] { return cgroup.statistic("memory.stat", "slab_unreclaimable"); };
        const uint64_t before = charged();
        for (const Bytes piece : strided(buffer.memory, 1, kHugePage)) {
            own_peer.read(buffer.region, piece);
        }
        EXPECT_TRUE(eventually([&] { return charged() >= before + kBlocks * kKiB; }));
    });
    EXPECT_TRUE(owner.succeeds());
}

// The child registers through this process's descriptor, so its key outlives it, and this process then has
// other bytes at the same address.
TEST_P(RxePagerOwnerLimits, ADeadOwnersKeyReachesNobodysPages) {
    const Mapping memory = Mapping::small_pages(16 * kPage);
    const Mapping message = Mapping::of_file(File::in_memory(kPage), kPage);
    uint32_t& key = *std::start_lifetime_as<uint32_t>(message.data());
    Child owner([&] {
        scribble(memory);
        const Region region(domain, kind(), memory);
        key = region.get()->rkey;
        Child::pause();
    });
    owner.wait_for_pause();
    const Remote target{address_of(memory), key};
    const Pattern theirs = peer.write(target, memory.size());
    EXPECT_TRUE(is_zero(memory));
    peer.link().run(Request::read({peer.stage(memory.size(), {})}, target));
    EXPECT_TRUE(holds(peer.staged(memory.size()), theirs));

    owner.kill();
    const Pattern ours = scribble(memory);
    EXPECT_TRUE(peer.cannot_use({target.address, static_cast<uint32_t>(memory.size()), key}));
    EXPECT_TRUE(holds(memory, ours));
}

}  // namespace
}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
// What one user of a ConnectX can take from the host and from the others.
#include <sys/resource.h>

#include "verbs/fixtures/stalling_disk.hpp"
#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

// On a host of 2 GiB a user has 512 MiB of tables, which map this much.
constexpr size_t kMappable = 256 * kGiB;
constexpr uid_t kFirstUser = 1000;

// A process with no privilege, and a device of its own.
Child as_user(uid_t user, rlim_t lockable, const std::function<void(const ProtectionDomain&)>& body) {
    return Child([&] {
        const rlimit limit{lockable, lockable};
        check_call(setrlimit(RLIMIT_MEMLOCK, &limit), "setrlimit");
        check_call(setresuid(user, user, user), "setresuid");
        const Device device;
        body(ProtectionDomain(device));
    });
}

Child as_user(uid_t user, const std::function<void(const ProtectionDomain&)>& body) {
    return as_user(user, 8 * kMiB, body);
}

int error_of_registering(const ProtectionDomain& domain, size_t size) {
    return error_of([&] { const Buffer buffer(domain, RegionKind::kExplicit, Mapping::reserve(size)); });
}

IMPLICIT_SUITE(PagerCardLeafLimit, CardTest);

TEST_P(PagerCardLeafLimit, StopsOneUserWhoTouchesEveryGiB) {
    Child greedy = as_user(kFirstUser, [](const ProtectionDomain& own) {
        Peer own_peer(own);
        std::optional<Buffer> buffer(std::in_place, own, kind(), Mapping::reserve(2 * kMappable, kGiB));
        size_t reached = 0;
        for (; reached < buffer->memory.size(); reached += kGiB) {
            const Bytes page = buffer->memory.slice(reached, kPage);
            map_small_pages(page);
            const Request write = Request::write({own_peer.stage(kPage, {})}, buffer->region.remote(page));
            if (own_peer.attempt(write) != IBV_WC_SUCCESS) {
                EXPECT_EQ(advise(own, IBV_ADVISE_MR_ADVICE_PREFETCH, {buffer->region.local(page)}), ENOSPC);
                break;
            }
        }
        EXPECT_GE(reached, kMappable - 2 * kGiB);
        EXPECT_LT(reached, kMappable);
        EXPECT_TRUE(own_peer.shares(buffer->region, buffer->memory.pages(0)));
        Child::pause();
        buffer.reset();
        EXPECT_EQ(error_of_registering(own, kGiB), 0);
    });
    greedy.wait_for_pause();
    EXPECT_TRUE(as_user(kFirstUser, [](const ProtectionDomain& own) {
                    EXPECT_EQ(error_of_registering(own, kGiB), ENOSPC);
                }).succeeds());
    EXPECT_TRUE(as_user(kFirstUser + 1, [](const ProtectionDomain& own) {
                    EXPECT_EQ(error_of_registering(own, kGiB), 0);
                }).succeeds());
    EXPECT_TRUE(greedy.succeeds());
}

EXPLICIT_SUITE(PagerCardTableLimit, CardTest);

TEST_P(PagerCardTableLimit, RisesWithTheLimitOnLockedMemory) {
    EXPECT_TRUE(as_user(kFirstUser, [](const ProtectionDomain& own) {
                    EXPECT_EQ(error_of_registering(own, kMappable), ENOSPC);
                }).succeeds());
    EXPECT_TRUE(as_user(kFirstUser, kGiB, [](const ProtectionDomain& own) {
                    EXPECT_EQ(error_of_registering(own, kMappable), 0);
                }).succeeds());
}

VERBS_SUITE(PagerCardTransportSchemeSpareKeys, CardTest);

// The counter shows that the key was reused: a new one has its whole table written. A spare may expire first.
TEST_P(PagerCardTransportSchemeSpareKeys, ShowNothingOfAnotherUsersPages) {
    constexpr size_t kSize = 64 * kMiB;
    const Mapping memory = Mapping::small_pages(kSize, kSize);
    const Bytes secret = memory.slice(kMiB, kMiB);
    bool reused = false;
    for (int round = 0; round < 5 && !reused; ++round) {
        Child owner = as_user(kFirstUser, [&](const ProtectionDomain& own) {
            scribble(secret);
            EXPECT_TRUE(Peer(own).reads(Region(own, kind(), memory), secret));
            Child::pause();
        });
        owner.wait_for_pause();
        const Probe::Snapshot before = probe.snapshot();
        const Region region(domain, kind(), memory);
        EXPECT_TRUE(is_zero(peer.read(region, memory.bytes().last(kPage))));
        reused = (probe.snapshot() - before)[Counter::kTableEntries] < kSize / kPage;
        EXPECT_TRUE(is_zero(peer.read(region, secret)));
        EXPECT_TRUE(owner.succeeds());
    }
    EXPECT_TRUE(reused);
}

EXPLICIT_SUITE(PagerCardDiskStorm, CardTest);

TEST_P(PagerCardDiskStorm, OfMoreFaultsThanWorkersHoldsUpNoOtherProcess) {
    constexpr uint32_t kFaults = 520;
    constexpr size_t kSize = kFaults * kPage;
    const StallingDisk disk(kSize);
    const File file = StallingDisk::open();
    const Pattern stored = scribble(file, kSize);
    file.evict();
    Child stormer([&] {
        const Device own_device;
        const ProtectionDomain own(own_device);
        const Buffer slow(own, kind(), Mapping::of_file(file, kSize), kReadOnlyAccess);
        advise_kernel(slow.memory, MADV_RANDOM);
        const Buffer results(own, RegionKind::kPinned, Mapping::small_pages(kSize));
        const Crowd crowd(own, kFaults);
        StallingDisk::suspend();
        for (size_t index = 0; index < kFaults; ++index) {
            crowd[index].post(Request::read({results.region.local(results.memory.pages(index))},
                                            slow.region.remote(slow.memory.pages(index))));
        }
        Child::pause();
        crowd.completions().wait_for_successes(kFaults);
        EXPECT_TRUE(holds(results.memory, stored));
    });
    stormer.wait_for_pause();
    {
        const Cleanup resume(StallingDisk::resume);
        EXPECT_TRUE(reaches(Counter::kFaultsPending, kFaults));
        const Buffer buffer = untouched(kPage);
        EXPECT_TRUE(peer.shares(buffer.region, buffer.memory));
        EXPECT_EQ(probe.read(Counter::kFaultsPending), kFaults);
    }
    EXPECT_TRUE(stormer.succeeds());
}

}  // namespace
}  // namespace verbs

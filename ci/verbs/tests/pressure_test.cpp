// SPDX-License-Identifier: GPL-2.0
// A program whose cgroup has less memory than it uses.
#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

constexpr size_t kMessage = 16 * kPage;

// What a child needs for traffic on a buffer of its own.
struct Tenant {
    Tenant(RegionKind kind, size_t size) : buffer(domain, kind, Mapping::small_pages(size)) {
        EXPECT_TRUE(peer.writes(buffer.region, buffer.memory.slice(0, kMessage)));
    }

    Device device;
    ProtectionDomain domain{device};
    Peer peer{domain};
    Buffer buffer;
};

VERBS_SUITE(DiskPressure, VerbsTest);

TEST_P(DiskPressure, AWorkingSetOfFourTimesTheLimit) {
    constexpr size_t kLimit = 4 * kMiB;
    const Cleanup swap = enable_swap();
    const Cgroup cgroup(kLimit);
    cgroup.allow_swap();
    Child child([&] {
        Tenant tenant(kind(), 4 * kLimit);
        const Buffer& buffer = tenant.buffer;
        cgroup.enter();
        std::vector<std::pair<Bytes, Pattern>> written;
        for (const Bytes piece : forwards(buffer.memory, kMessage)) {
            written.emplace_back(piece, tenant.peer.write(buffer.region, piece));
        }
        EXPECT_GE(census_of(buffer.memory).swapped, 3 * kLimit / kPage - kMessage / kPage);
        // Each piece is read back, and then written again over pages that have a clean copy in swap.
        std::ranges::shuffle(written, seeded_random());
        for (auto& [piece, pattern] : written) {
            ASSERT_TRUE(holds(tenant.peer.read(buffer.region, piece), pattern));
            pattern = tenant.peer.write(buffer.region, piece);
        }
        for (const auto& [piece, pattern] : written) {
            ASSERT_TRUE(holds(piece, pattern));
        }
    });
    EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(cgroup.statistic("memory.events", "oom_kill"), 0);
}

VERBS_SUITE(PagerPressure, VerbsTest);

TEST_P(PagerPressure, ReadAheadStopsWellBeforeTheLimit) {
    constexpr size_t kMargin = 64 * kMiB;
    constexpr size_t kStream = 67 * kMessage / 4;
    const Cgroup cgroup(kMargin + 8 * kMiB);
    Child child([&] {
        Tenant tenant(kind(), 6 * kHugePage);
        const Buffer& buffer = tenant.buffer;
        const auto pages_guessed_in = [&](Bytes half) {
            EXPECT_TRUE(writes_each(tenant.peer, buffer.region, forwards(half.first(kStream), kMessage / 4)));
            return resident_pages(half) - kStream / kPage;
        };
        cgroup.enter();
        EXPECT_GT(pages_guessed_in(buffer.memory.bytes().first(3 * kHugePage)), 0);
        const Mapping ballast = Mapping::small_pages(8 * kMiB);
        scribble(ballast);
        EXPECT_EQ(pages_guessed_in(buffer.memory.bytes().last(3 * kHugePage)), 0);
        EXPECT_LT(cgroup.usage(), kMargin / 2);
    });
    EXPECT_TRUE(child.succeeds());
}

}  // namespace
}  // namespace verbs

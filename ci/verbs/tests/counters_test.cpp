// SPDX-License-Identifier: GPL-2.0
// What /sys/module/rdma_pager shows of known traffic, and what its parameters do to read-ahead.
#include "verbs/fixtures/verbs_test.hpp"

#include <filesystem>
#include <map>

namespace verbs {
namespace {

using Counts = std::map<std::string, uint64_t>;

constexpr size_t kStreamPages = 48;

Counts read_folder(const std::string& name) {
    Counts counts;
    for (const auto& file : std::filesystem::directory_iterator("/sys/module/rdma_pager/" + name)) {
        counts[file.path().filename()] = std::stoull(read_text(file.path()));
    }
    return counts;
}

Cleanup set_parameter(const std::string& name, size_t bytes) {
    return override_kernel_setting("/sys/module/rdma_pager/parameters/" + name, std::to_string(bytes / kKiB));
}

class CountingTest : public VerbsTest {
public:
    [[nodiscard]] uint64_t rise(const std::string& name) const {
        return pager_counter(name) - counters_.at(name);
    }

    // A card may complete a request before its fault has been timed.
    [[nodiscard]] Counts settled_latencies() const {
        Counts counts;
        EXPECT_TRUE(eventually([&] {
            uint64_t total = 0;
            for (const auto& [bound, count] : read_folder("fault_latency")) {
                total += counts[bound] = count - latencies_.at(bound);
            }
            return total == rise("faults");
        }));
        return counts;
    }

    void stream_into(const Buffer& buffer) {
        EXPECT_TRUE(writes_each(peer, buffer.region, forwards(buffer.memory.pages(0, kStreamPages), kPage)));
    }

    // One that the device has not seen, though the CPU has all of it.
    [[nodiscard]] Buffer resident(size_t size) const {
        Buffer buffer = untouched(size);
        scribble(buffer.memory);
        return buffer;
    }

private:
    Counts counters_ = read_folder("counters");
    Counts latencies_ = read_folder("fault_latency");
};

VERBS_SUITE(PagerCounters, CountingTest);

TEST_P(PagerCounters, ALoneFaultMapsItsResidentNeighbours) {
    const Buffer buffer = resident(4 * kPage);
    peer.write(buffer.region, buffer.memory.pages(2));
    EXPECT_EQ(rise("faults"), 1);
    EXPECT_EQ(rise("read_ahead_stray"), 1);
    EXPECT_EQ(rise("pages_mapped"), 4);
    EXPECT_EQ(rise("pages_read_ahead"), 3);
    EXPECT_EQ(rise("pages_brought_in"), 0);
    EXPECT_EQ(rise("read_ahead_limited"), 0);
}

TEST_P(PagerCounters, AStreamBringsPagesIn) {
    const Buffer buffer = untouched(kHugePage);
    stream_into(buffer);
    EXPECT_GT(rise("read_ahead_stream"), 0);
    EXPECT_GT(rise("bring_in_stream"), 0);
    const uint64_t needed = rise("faults") - rise("faults_joined");
    EXPECT_EQ(rise("pages_brought_in"), resident_pages(buffer.memory) - needed);
    EXPECT_EQ(rise("faults_failed"), 0);
}

TEST_P(PagerCounters, SayWhyAStreamBringsNothingIn) {
    const Buffer buffer = untouched(kHugePage);
    advise_kernel(buffer.memory, MADV_RANDOM);
    stream_into(buffer);
    EXPECT_EQ(rise("bring_in_unsuitable"), kStreamPages - 2);
    EXPECT_EQ(rise("bring_in_stream"), 0);
    EXPECT_EQ(rise("pages_brought_in"), 0);
}

TEST_P(PagerCounters, TheLatenciesBoundTheTotalTime) {
    stream_into(untouched(kHugePage));
    Counts latencies = settled_latencies();
    const bool unbounded = latencies.extract("more").mapped() > 0;
    uint64_t least = 0;
    uint64_t most = 0;
    for (const auto& [bound, count] : latencies) {
        least += std::stoull(bound) / 2 * count * 1000;
        most += std::stoull(bound) * count * 1000;
    }
    EXPECT_GT(rise("fault_ns"), least);
    EXPECT_TRUE(unbounded || rise("fault_ns") < most);
}

TEST_P(PagerCounters, AFaultOnInaccessibleMemoryFails) {
    const Buffer buffer = untouched(kPage);
    make_inaccessible(buffer.memory);
    EXPECT_TRUE(peer.cannot_write(buffer.remote(), kPage));
    EXPECT_TRUE(eventually([&] { return rise("faults_failed") > 0; }));
    EXPECT_EQ(rise("pages_mapped"), 0);
}

TEST_P(PagerCounters, PrefetchesAndInvalidations) {
    const Buffer buffer = untouched(16 * kPage);
    const Segments five{buffer.region.local(buffer.memory.pages(2, 5))};
    ASSERT_EQ(advise(domain, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, five), 0);
    EXPECT_EQ(rise("prefetches"), 1);
    EXPECT_EQ(rise("pages_prefetched"), 5);
    advise_kernel(buffer.memory, MADV_DONTNEED);
    advise_kernel(buffer.memory, MADV_DONTNEED);
    EXPECT_EQ(rise("invalidations"), 1);
    EXPECT_EQ(rise("pages_invalidated"), 5);
    EXPECT_EQ(rise("faults"), 0);
}

VERBS_SUITE(PagerParameters, CountingTest);

TEST_P(PagerParameters, ReadAheadGoesOffAndComesBackInALiveRegion) {
    const Buffer buffer = resident(kHugePage);
    {
        const Cleanup off = set_parameter("read_ahead_kib", 0);
        stream_into(buffer);
    }
    EXPECT_EQ(rise("faults"), kStreamPages);
    EXPECT_EQ(rise("pages_mapped"), kStreamPages);
    EXPECT_GT(rise("read_ahead_limited"), 0);
    peer.write(buffer.region, buffer.memory.pages(kStreamPages));
    EXPECT_GT(rise("pages_read_ahead"), 0);
}

TEST_P(PagerParameters, NoReadAheadBringsNothingIn) {
    const Cleanup off = set_parameter("read_ahead_kib", 0);
    const Buffer buffer = untouched(kHugePage);
    stream_into(buffer);
    EXPECT_EQ(resident_pages(buffer.memory), kStreamPages);
}

TEST_P(PagerParameters, ReadAheadKeepsToItsLimit) {
    const Cleanup limit = set_parameter("read_ahead_kib", 3 * kPage);
    stream_into(resident(kHugePage));
    EXPECT_EQ(rise("faults"), kStreamPages / 4);
    EXPECT_EQ(rise("pages_mapped"), kStreamPages);
}

TEST_P(PagerParameters, BringingInKeepsToItsLimit) {
    const Cleanup limit = set_parameter("bring_in_kib", 2 * kPage);
    const Buffer buffer = untouched(kHugePage);
    stream_into(buffer);
    EXPECT_EQ(rise("pages_brought_in"), 2 * rise("bring_in_stream"));
    EXPECT_GT(rise("pages_brought_in"), 0);
    EXPECT_LE(resident_pages(buffer.memory), kStreamPages + 2);
}

TEST_P(PagerParameters, WithNoBringingInResidentPagesAreStillMapped) {
    const Cleanup off = set_parameter("bring_in_kib", 0);
    const Buffer cold = untouched(kHugePage);
    stream_into(cold);
    EXPECT_EQ(resident_pages(cold.memory), kStreamPages);
    EXPECT_EQ(rise("pages_read_ahead"), 0);
    stream_into(resident(kHugePage));
    EXPECT_GE(rise("pages_read_ahead"), kStreamPages - 4);
}

}  // namespace
}  // namespace verbs

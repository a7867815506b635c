// SPDX-License-Identifier: GPL-2.0
// The counters and details that the rdma tool shows for a region.
#include "verbs/fixtures/verbs_test.hpp"

#include <unistd.h>

#include <format>

namespace verbs {
namespace {

// A window of firmware's hints, so that both schemes map the same pages.
constexpr size_t kPages = 16;

// Only on-demand regions have counters, and each test has one.
uint64_t statistic(const std::string& name) {
    return number_after(name, run_program({"rdma", "stat", "show", "mr"}));
}

// Without the numbers that the kernel gives to regions and domains in turn.
std::string listing(std::vector<std::string> command) {
    std::string text = run_program(std::move(command));
    for (const std::string_view label : {" mrn ", " pdn "}) {
        for (size_t at = text.find(label); at != std::string::npos; at = text.find(label, at)) {
            text.erase(at, text.find(' ', at + label.size()) - at);
        }
    }
    return text;
}

std::string details(const Region& region, uint64_t length, const std::string& kind) {
    return std::format("dev mlx5_0 rkey {0:#x} lkey {0:#x} mrlen {1} pid {2} comm verbs-tests {3}\n",
                       region.get()->lkey, length, getpid(), kind);
}

VERBS_SUITE(CardStatistics, CardTest);

TEST_P(CardStatistics, CountFaultsInPages) {
    const Buffer buffer = untouched(kPages * kPage);
    EXPECT_EQ(statistic("page_faults"), 0);
    peer.write(buffer.region, buffer.memory);
    peer.write(buffer.region, buffer.memory);
    EXPECT_EQ(statistic("page_faults"), kPages);
    EXPECT_EQ(statistic("page_prefetch"), 0);
}

TEST_P(CardStatistics, CountPrefetchesInPages) {
    const Buffer buffer = untouched(kPages * kPage);
    ASSERT_EQ(
        advise(domain, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, {buffer.region.local(buffer.memory.pages(2, 5))}),
        0);
    EXPECT_EQ(statistic("page_prefetch"), 5);
    EXPECT_EQ(statistic("page_faults"), 0);
}

// The stock driver passes these two as well, so the listings are its own to the letter.
TEST_P(CardStatistics, ListRegionsWhileTheyLast) {
    const Buffer other = pinned(kPage);
    Buffer buffer = untouched(kPage);
    EXPECT_EQ(listing({"rdma", "stat", "show", "mr"}),
              "dev mlx5_0 \ndev mlx5_0 page_faults 0 page_invalidations 0 page_prefetch 0 \n");
    buffer.region.deregister();
    EXPECT_EQ(listing({"rdma", "stat", "show", "mr"}), "dev mlx5_0 \n");
}

TEST_P(CardStatistics, DescribeEachRegion) {
    const Buffer other = pinned(kPage);
    const Buffer buffer = untouched(kPages * kPage);
    const uint64_t length = kind() == RegionKind::kExplicit ? buffer.memory.size() : SIZE_MAX;
    EXPECT_EQ(listing({"rdma", "-dd", "resource", "show", "mr"}),
              details(other.region, kPage, "") +
                  details(buffer.region, length, std::format("drv_odp {} ", name_of(kind()))));
}

// Stock counts an implicit region's invalidations on its leaves, where the tool does not look.
EXPLICIT_SUITE(CardExplicitStatistics, CardTest);

TEST_P(CardExplicitStatistics, CountInvalidationsInPages) {
    const Buffer buffer = warm(Mapping::small_pages(kPages * kPage));
    EXPECT_EQ(statistic("page_invalidations"), 0);
    advise_kernel(buffer.memory, MADV_DONTNEED);
    advise_kernel(buffer.memory, MADV_DONTNEED);
    EXPECT_EQ(statistic("page_invalidations"), kPages);
}

}  // namespace
}  // namespace verbs

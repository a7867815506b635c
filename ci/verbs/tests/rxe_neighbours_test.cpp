// SPDX-License-Identifier: GPL-2.0
// Those who share a device with a storm of faults: pinned regions, other processes, and the host's storage.
#include <sys/swap.h>

#include "verbs/fixtures/nvme_disks.hpp"
#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

constexpr uint32_t kStormPairs = 24;
// Far enough apart that no fault maps another queue pair's page.
constexpr size_t kStride = 256 * kKiB;
constexpr size_t kStormSize = kStormPairs * kStride;
constexpr size_t kRounds = 6;
constexpr size_t kNeighbourSize = 64 * kKiB;

// Many queue pairs at once write a page each, and read it back. Every request finds its page gone.
class Storm {
public:
    static constexpr size_t kFaultsInRound = size_t{2} * kStormPairs;

    // `take_away` unmaps the memory's pages, and keeps their bytes.
    Storm(const ProtectionDomain& domain, RegionKind kind, Mapping memory,
          std::function<void(Bytes)> take_away)
        : take_away_(std::move(take_away)),
          target_(domain, kind, std::move(memory)),
          staging_(domain, RegionKind::kPinned, Mapping::small_pages(kStormPairs * kPage)),
          crowd_(domain, kStormPairs) {
        advise_kernel(target_.memory, MADV_RANDOM);
    }
    Storm(const ProtectionDomain& domain, RegionKind kind)
        : Storm(domain, kind, Mapping::of_file(File::in_memory(kStormSize), kStormSize),
                [](Bytes bytes) { advise_kernel(bytes, MADV_DONTNEED); }) {}

    void run_round() const {
        const Pattern pattern = scribble(staging_.memory);
        post_all(Request::write);
        scribble(staging_.memory);
        post_all(Request::read);
        EXPECT_TRUE(holds(staging_.memory, pattern));
    }

    // Repeats `neighbour` from before kRounds whole rounds of the storm until after them.
    void blow_past(const std::function<void()>& neighbour) const {
        const Repeater repeater(neighbour);
        repeater.wait_for_rounds(1);
        const uint64_t faults = pager_counter("faults");
        for (size_t round = 0; round < kRounds; ++round) {
            const Task task([this] { run_round(); });
            repeater.wait_for_rounds(1);
        }
        EXPECT_GE(pager_counter("faults") - faults, kRounds * kFaultsInRound);
    }

private:
    void post_all(Request (*request)(Segments, Remote)) const {
        take_away_(target_.memory);
        for (size_t index = 0; index < kStormPairs; ++index) {
            crowd_[index].post(request({staging_.region.local(staging_.memory.pages(index))},
                                       target_.region.remote(target_.memory.slice(index * kStride, kPage))));
        }
        crowd_.completions().wait_for_successes(kStormPairs);
    }

    std::function<void(Bytes)> take_away_;
    Buffer target_;
    Buffer staging_;
    Crowd crowd_;
};

VERBS_SUITE(PagerNeighbours, VerbsTest);

// The link has no retry to spend, so it must not lose a packet or draw an RNR NAK.
TEST_P(PagerNeighbours, PinnedRegionsWorkThroughAStorm) {
    const Buffer buffer = pinned(kNeighbourSize);
    Peer strict(domain, {.retries = 0, .rnr_retries = 0, .timeout_exponent = 0});
    Storm(domain, kind()).blow_past([&] {
        EXPECT_TRUE(strict.shares(buffer.region, buffer.memory));
        EXPECT_TRUE(strict.sends(buffer.region, buffer.memory));
    });
}

EXPLICIT_SUITE(RxePagerNeighbours, VerbsTest);

TEST_P(RxePagerNeighbours, AnotherProcessFaultsThroughAStorm) {
    const uint64_t before = pager_counter("faults");
    const Child stormer([] {
        const Device own_device;
        const ProtectionDomain own_domain(own_device);
        const Storm storm(own_domain, kind());
        while (!HasFailure()) {
            storm.run_round();
        }
    });
    const Buffer buffer = untouched(kPage);
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    // Each turn is one fault of our own.
    for (size_t own = 0; pager_counter("faults") - before < own + kRounds * Storm::kFaultsInRound; ++own) {
        ASSERT_LT(std::chrono::steady_clock::now(), deadline);
        advise_kernel(buffer.memory, MADV_DONTNEED);
        ASSERT_TRUE(peer.writes(buffer.region, buffer.memory));
    }
}

// One disk is the neighbour's, and the other may hold the storm's pages.
class NvmeTest : public VerbsTest {
public:
    static constexpr size_t kPagingDisk = 1;

    void expect_storage_to_work_through(const Storm& storm) const {
        const std::string connections = NvmeDisks::connections();
        ASSERT_TRUE(connections.contains("nvme_rdma")) << connections;
        const File disk = File::open(disks.path_of(0), O_RDWR | O_DIRECT);
        const Mapping bytes = Mapping::small_pages(kNeighbourSize);
        size_t turn = 0;
        storm.blow_past([&] {
            const size_t offset = ++turn % 64 * kNeighbourSize;
            const Pattern pattern = scribble(bytes);
            disk.write(offset, bytes);
            scribble(bytes);
            disk.read(offset, bytes);
            EXPECT_TRUE(holds(bytes, pattern));
        });
        EXPECT_EQ(NvmeDisks::connections(), connections);
    }

    void expect_paging_over_the_device(Mapping memory, std::function<void(Bytes)> take_away) const {
        const Storm storm(domain, kind(), std::move(memory), std::move(take_away));
        const uint64_t reads = disks.reads_of(kPagingDisk);
        expect_storage_to_work_through(storm);
        EXPECT_GE(disks.reads_of(kPagingDisk) - reads, kRounds * kStormPairs);
    }

    NvmeDisks disks{{guest_option("DISK"), guest_option("SWAP")}};
};

VERBS_SUITE(RxePagerDiskNvme, NvmeTest);

TEST_P(RxePagerDiskNvme, WorksThroughAStorm) {
    expect_storage_to_work_through(Storm(domain, kind()));
}

TEST_P(RxePagerDiskNvme, HoldsTheFileOfAStorm) {
    const ScratchFileSystem files(disks.path_of(kPagingDisk));
    const File file = File::create(files.path_of("data"), kStormSize);
    expect_paging_over_the_device(Mapping::of_file(file, kStormSize), [&](Bytes bytes) {
        advise_kernel(bytes, MADV_DONTNEED);
        EXPECT_TRUE(eventually([&] {
            file.evict();
            return resident_pages(bytes) == 0;
        }));
    });
}

TEST_P(RxePagerDiskNvme, HoldsTheSwapOfAStorm) {
    const std::string swap = disks.path_of(kPagingDisk);
    run_program({"mkswap", "--quiet", swap});
    check_call(swapon(swap.c_str(), 0), "swapon");
    const Cleanup no_swap([&] { check_call(swapoff(swap.c_str()), "swapoff"); });
    expect_paging_over_the_device(Mapping::small_pages(kStormSize), [](Bytes bytes) {
        // A page stays in the swap cache, and comes back with no I/O, until reclaim gets to it.
        EXPECT_TRUE(eventually([&] {
            page_out(bytes);
            error_of([] { write_text("/sys/fs/cgroup/memory.reclaim", "128K swappiness=200"); });
            return resident_pages(bytes) == 0;
        }));
    });
}

}  // namespace
}  // namespace verbs

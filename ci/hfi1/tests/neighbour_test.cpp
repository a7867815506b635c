// SPDX-License-Identifier: GPL-2.0
// What one process can cost the host, and do to another.
#include <csignal>
#include <filesystem>

#include "hfi1/support/missing_page.hpp"
#include "hfi1/tests/fixture.hpp"

namespace hfi1 {
namespace {

class Neighbour : public Hfi1Test {
protected:
    // The kernel memory that `action` leaves charged to a cgroup that this process is in meanwhile.
    static int64_t charge_for(const std::function<void()>& action) {
        const std::string root = "/sys/fs/cgroup/";
        const std::string group = root + "hfi1/";
        const auto charged = [&] {
            return static_cast<int64_t>(number_after("\nkernel ", verbs::read_text(group + "memory.stat")));
        };
        verbs::write_text(root + "cgroup.subtree_control", "+memory");
        std::filesystem::create_directory(group);
        verbs::write_text(group + "cgroup.procs", "0");
        action();
        const int64_t bytes = charged();
        verbs::write_text(root + "cgroup.procs", "0");
        std::filesystem::remove(group);
        return bytes;
    }

    void expect_sends_beside(pid_t child) {
        const Mapping memory = filled(16 * kPage);
        for (uint32_t generation = 1; generation <= 10; ++generation) {
            map_anew(memory, {.generation = generation});
            EXPECT_TRUE(delivers(memory));
        }
        kill(child, SIGKILL);
        EXPECT_EQ(wait_for_child(child), -SIGKILL);
    }
};

// A cgroup's statistics lag by up to 64 pages for each CPU.
constexpr int64_t kLag = 2 * 64 * kPage;

TEST_F(Neighbour, CachedRangesAreChargedToTheCgroup) {
    constexpr size_t kRanges = 4096;
    const Mapping memory = Mapping::small_pages(kRanges * kPage);
    verbs::advise_kernel(memory, MADV_POPULATE_WRITE);
    const int64_t bytes = charge_for([&] {
        for (size_t page = 0; page < kRanges;) {
            Request request{.destination = kDistantLid};
            while (request.data.size() < 8) {
                request.data.push_back(Segment::of(memory.pages(page++).first(4)));
            }
            ASSERT_EQ(context().try_send(request), 0);
        }
    });
    EXPECT_EQ(charged_pages(), kRanges);
    EXPECT_GT(bytes, int64_t{kRanges} * 192 - kLag);
}

TEST_F(Neighbour, ThePacketPoolIsChargedToTheCgroupAndBoundedByTheRing) {
    constexpr int64_t kRingEntries = 2048;
    const Mapping memory = filled(256 * kPage);
    const Request request{.data = {Segment::of(memory)}, .packet_bytes = 64, .destination = kDistantLid};
    ASSERT_EQ(DriverParameter::read("sdma_descq_cnt"), kRingEntries);
    const int64_t bytes = charge_for([&] {
        std::jthread writer;
        const auto held = hold_ring();
        std::atomic<pid_t> task = 0;
        writer = std::jthread([&] {
            task = gettid();
            task.notify_one();
            EXPECT_EQ(context().try_send(request), 0);
        });
        task.wait(0);
        EXPECT_TRUE(waits_for_ring(task));
    });
    EXPECT_GT(bytes, kRingEntries * 64);
    EXPECT_LT(bytes, kRingEntries * 1024);
}

TEST_F(Neighbour, OneThatIsStuckInAPageFaultHoldsNobodyUp) {
    const Mapping memory = filled(2 * kPage);
    const uint64_t packets = probe().read(Counter::kForeignPackets);
    const pid_t child = start_child([&] {
        Context own;
        const MissingPage missing(memory.pages(1));
        const std::jthread stuck([&] { std::ignore = own.try_send(Request::of(memory)); });
        missing.wait_for_fault();
        return own.try_send({.data = {Segment::of(memory.pages(0))}, .destination = kDistantLid});
    });
    EXPECT_TRUE(eventually([&] { return probe().read(Counter::kForeignPackets) > packets; }));
    expect_sends_beside(child);
}

// Of two neighbouring LIDs, each has one of the lane's two engines.
TEST_F(Neighbour, OneThatFloodsEveryRingHoldsNobodyUp) {
    const Mapping memory = filled(256 * kPage);
    pid_t child = 0;
    {
        const auto held = hold_ring();
        child = start_child([&] {
            Context own;
            const auto flood = [&](uint16_t lid) {
                const Request request{.data = {Segment::of(memory)}, .packet_bytes = 256, .destination = lid};
                for (;;) {
                    const EncodedRequest encoded = own.encode(request, lid);
                    verbs::check_status(own.submit(encoded), "writev");
                    verbs::check_status(own.wait(encoded), "the request's completion");
                }
            };
            const std::jthread other(flood, kDistantLid + 1);
            flood(kDistantLid);
            return 0;
        });
        EXPECT_TRUE(waits_for_ring(child));
    }
    expect_sends_beside(child);
}

TEST_F(Neighbour, AContextThatChangesHandsKeepsNoneOfTheLastOwnersPages) {
    const Mapping memory = filled(8 * kPage);
    close_context();
    for (uint32_t owner = 1; owner <= 2; ++owner) {
        const pid_t child = start_child([&] {
            Pattern{.seed = owner + 1}.fill(memory);
            return is_on_wire(Context().send(Request::of(memory)), memory) ? 0 : 1;
        });
        EXPECT_EQ(wait_for_child(child), 0);
    }
}

}  // namespace
}  // namespace hfi1

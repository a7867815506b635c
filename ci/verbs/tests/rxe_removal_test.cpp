// SPDX-License-Identifier: GPL-2.0
// Soft-RoCE's device goes away under a program that has faults, parked packets and advice in flight.
#include <filesystem>

#include "verbs/fixtures/stalled_file.hpp"
#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

constexpr size_t kSize = 16 * kPage;

bool programs_can_open_the_device() {
    return std::filesystem::exists("/sys/class/infiniband_verbs/uverbs0");
}

// Each part of a queue pair waits for the file, and so does advice.
class BusyProgram {
public:
    BusyProgram(const StalledFile& file, RegionKind kind)
        : slow_(domain_, kind, file.map()), cold_(domain_, kind, Mapping::small_pages(kSize)) {
        const uint64_t faults = pager_counter("faults");
        wait_on(Transport::kRc, Request::write({slow_.local()}, fast_.remote()));
        wait_on(Transport::kRc, Request::read({slow_.local()}, fast_.remote()));
        wait_on(Transport::kRc, Request::write({fast_.local()}, slow_.remote()));
        wait_on(Transport::kUc, Request::write({fast_.local()}, slow_.remote()).unsignalled());
        EXPECT_TRUE(eventually([&] { return pager_counter("faults") >= faults + waiting_.size(); }));
        EXPECT_EQ(advise(domain_, IBV_ADVISE_MR_ADVICE_PREFETCH, {slow_.local(), cold_.local()},
                         kAdviseInBackground),
                  0);
    }

    // A write that faults. Its bytes are checked if it succeeds.
    [[nodiscard]] ibv_wc_status write_cold_memory() const {
        advise_kernel(cold_.memory, MADV_DONTNEED);
        const Pattern pattern = scribble(fast_.memory);
        const ibv_wc_status status = running_.status_of(Request::write({fast_.local()}, cold_.remote()));
        EXPECT_TRUE(status != IBV_WC_SUCCESS || holds(cold_.memory, pattern));
        return status;
    }

    void expect_waiting_requests_to_fail() const {
        for (const Link& link : waiting_) {
            if (link.requester().get()->qp_type == IBV_QPT_RC) {
                EXPECT_NE(link.sent().wait().status, IBV_WC_SUCCESS);
            }
        }
    }

    void unmap_and_destroy_some() {
        make_inaccessible(slow_.memory);
        make_inaccessible(cold_.memory);
        waiting_.pop_front();
        waiting_.pop_back();
    }

private:
    void wait_on(Transport transport, const Request& request) {
        waiting_.emplace_back(domain_, transport, QueueOptions{.rnr_timer = 24}).post(request);
    }

    Device device_;
    ProtectionDomain domain_{device_};
    Buffer slow_;
    Buffer cold_;
    Buffer fast_{domain_, RegionKind::kPinned, Mapping::small_pages(kSize)};
    Link running_{domain_};
    std::deque<Link> waiting_;
};

// Unlike other fixtures it has no device open, which would hold up the removal.
class RemovalTest : public testing::TestWithParam<RegionKind> {
public:
    // Runs `command` beside the program's traffic. Once that has taken the device out of reach, the program
    // runs `afterwards` and exits, all before the disk answers.
    static void remove_with(const std::vector<std::string>& command,
                            const std::function<void(const BusyProgram&)>& afterwards) {
        std::optional<Task> removal;
        StalledFile file(kSize);
        std::optional<BusyProgram> program;  // The child never destroys it.
        Child child([&] {
            EXPECT_EQ(program.emplace(file, GetParam()).write_cold_memory(), IBV_WC_SUCCESS);
            Child::pause();
            ASSERT_TRUE(eventually([&] {
                std::ignore = program->write_cold_memory();
                return !programs_can_open_the_device();
            }));
            afterwards(*program);
            program->unmap_and_destroy_some();
        });
        child.wait_for_pause();
        removal.emplace([&] { run_program(command); });
        EXPECT_TRUE(child.succeeds());
        file.resume();
        EXPECT_TRUE(removal->finishes());
        EXPECT_TRUE(eventually([] { return !std::filesystem::exists("/sys/class/infiniband/rxe0"); }));
    }

    static void expect_a_working_device() {
        std::optional<Device> device;
        // The kernel adds the address to the port in the background.
        ASSERT_TRUE(eventually([&] { return error_of([&] { device.emplace(); }) == 0; }));
        const ProtectionDomain domain(device.value());
        const Buffer buffer(domain, GetParam(), Mapping::small_pages(kSize));
        const uint64_t faults = pager_counter("faults");
        EXPECT_TRUE(Peer(domain).writes(buffer.region, buffer.memory));
        EXPECT_GT(pager_counter("faults"), faults);
    }
};

EXPLICIT_SUITE(RxePagerDiskLinkRemoval, RemovalTest);

// As on the stock driver, a program that has the device open keeps it.
TEST_P(RxePagerDiskLinkRemoval, WaitsForTheProgramAndCanBeUndone) {
    remove_with({"rdma", "link", "delete", "rxe0"},
                [](const BusyProgram& program) { EXPECT_EQ(program.write_cold_memory(), IBV_WC_SUCCESS); });
    run_program({"rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "dummy0"});
    expect_a_working_device();
}

IMPLICIT_SUITE(RxePagerDiskInterfaceRemoval, RemovalTest);

TEST_P(RxePagerDiskInterfaceRemoval, FailsEveryRequestAndTheModulesUnload) {
    // The kernel complains of an interface that a program holds up for ten seconds, as a slow guest may.
    const Cleanup patience =
        override_kernel_setting("/proc/sys/net/core/netdev_unregister_timeout_secs", "3600");
    remove_with({"ip", "link", "delete", "dummy0"}, [](const BusyProgram& program) {
        program.expect_waiting_requests_to_fail();
        EXPECT_EQ(program.write_cold_memory(), IBV_WC_WR_FLUSH_ERR);
    });
    run_program({"sh", "-ec", ". /run/vm/nic.sh; tear_down; test ! -e /sys/module/rdma_rxe; bring_up"});
    expect_a_working_device();
}

}  // namespace
}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
// A card that fails, or loses its driver, under programs that are using it.
#include <poll.h>

#include <filesystem>

#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

using devices::connectx::Health;
using namespace std::chrono_literals;

constexpr size_t kSize = 64 * kPage;

// The card as its administrator sees it.
class Slot {
public:
    // The driver would otherwise leave a card down if it fails twice in a minute.
    Slot() { set_recovery("true"); }

    void set_recovery(const char* automatic) const {
        run_program({"devlink", "health", "set", "pci/" + address, "reporter", "fw_fatal", "grace_period",
                     "0", "auto_recover", automatic});
    }
    void become(Health health) { probe.set(Setting::kHealth, std::to_underlying(health)); }
    [[nodiscard]] bool is_started_again() const {
        return eventually(
            [this] { return probe.get(Setting::kHealth) == std::to_underlying(Health::kWell); });
    }
    [[nodiscard]] bool holds_an_update() const {
        return eventually([this] { return probe.read(Counter::kUpdatesHeld) > 0; });
    }
    void become_fatal_after(std::chrono::milliseconds delay) {
        std::this_thread::sleep_for(delay);
        become(Health::kFatal);
    }

    std::string address = std::filesystem::canonical("/sys/class/infiniband/mlx5_0/device").filename();
    Probe probe{address};
};

// A program's own hold on the card.
struct Program {
    explicit Program(RegionKind region_kind) : kind(region_kind) {}

    [[nodiscard]] Buffer warm(Mapping mapping = Mapping::small_pages(kSize)) {
        Buffer buffer(domain, kind, std::move(mapping));
        peer.write(buffer.region, buffer.memory);
        return buffer;
    }
    [[nodiscard]] bool hears_of_a_failure() const {
        pollfd events{.fd = device.get()->async_fd, .events = POLLIN, .revents = 0};
        return eventually([&] { return poll(&events, 1, 0) > 0; });
    }

    RegionKind kind;
    Device device;
    ProtectionDomain domain{device};
    Peer peer{domain};
};

// Keeps faults, advice and invalidations in flight, and takes no offence when the card goes.
class Traffic {
public:
    explicit Traffic(Program& program) : domain_(program.domain), buffer_(program.warm()) {
        writer_.wait_for_rounds(2);
        dropper_.wait_for_rounds(2);
    }

private:
    void write() {
        if (std::exchange(idle_, false)) {
            link_.post(Request::write({source_.local()}, buffer_.remote()));
        }
        const std::optional<ibv_wc> completion = link_.sent().poll();
        idle_ = completion && completion->status == IBV_WC_SUCCESS;
        std::this_thread::sleep_for(1ms);
    }
    void drop() const {
        advise_kernel(buffer_.memory, MADV_DONTNEED);
        std::ignore = advise(domain_, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
                             {buffer_.region.local(buffer_.memory.slice(0, kSize / 2))}, kAdviseInBackground);
        std::this_thread::sleep_for(5ms);
    }

    const ProtectionDomain& domain_;
    Buffer buffer_;
    Buffer source_{domain_, RegionKind::kPinned, Mapping::small_pages(kSize)};
    Link link_{domain_};
    bool idle_ = true;
    Repeater writer_{[this] { write(); }};
    Repeater dropper_{[this] { drop(); }};
};

class FailingCardTest : public testing::TestWithParam<RegionKind>, public Slot {
public:
    // `fail` comes in mid-traffic. Then munmap, deregistration and exit all start, and `go_on` runs beside
    // them.
    static void expect_all_to_return(const std::function<void()>& fail, const std::function<void()>& go_on) {
        Child other([] {
            Program program(GetParam());
            const Traffic traffic(program);
            Child::pause();
        });
        other.wait_for_pause();
        Program program(GetParam());
        const Buffer unmapped = program.warm();
        std::optional<Buffer> deregistered = program.warm();
        const Traffic traffic(program);

        fail();
        const Task unmapping([&] { make_inaccessible(unmapped.memory); });
        const Task deregistering([&] { deregistered.reset(); });
        const Task exiting([&] { other.kill(); });
        go_on();
        EXPECT_TRUE(unmapping.finishes());
        EXPECT_TRUE(deregistering.finishes());
        EXPECT_TRUE(exiting.finishes());
        EXPECT_TRUE(program.hears_of_a_failure());
    }

    // The driver is unbound while a fault's resume is still in the card.
    void expect_to_survive_rebinding(const std::string& driver, const std::string& device) {
        std::optional<Task> unbinding;
        expect_all_to_return(
            [&] {
                const Probe::Override hold(probe, Setting::kHoldResumes, 1);
                EXPECT_TRUE(eventually([&] { return probe.read(Counter::kResumesHeld) > 0; }));
                unbinding.emplace([&] { write_text(driver + "/unbind", device); });
                EXPECT_TRUE(eventually([] { return access("/dev/infiniband/uverbs0", F_OK) != 0; }));
            },
            [&] { unbinding.reset(); });
        EXPECT_EQ(probe.read(Counter::kPagesMapped), 0);
        write_text(driver + "/bind", device);
    }

    void TearDown() override {
        ASSERT_TRUE(is_started_again());
        set_recovery("true");  // This waits for a recovery in progress.
        Program program(GetParam());
        const Buffer buffer(program.domain, GetParam(), Mapping::small_pages(kSize));
        EXPECT_TRUE(program.peer.shares(buffer.region, buffer.memory));
        EXPECT_EQ(probe.read(Counter::kBreaches), 0);
    }
};

VERBS_SUITE(FailingCard, FailingCardTest);

TEST_P(FailingCard, GoesDeafAndThenFailsItsHealthCheck) {
    // Another process, since a munmap that waits holds mmap_lock.
    Child worsening([&] {
        EXPECT_TRUE(
            eventually([&] { return probe.get(Setting::kHealth) == std::to_underlying(Health::kDeaf); }));
        EXPECT_TRUE(holds_an_update());
        become_fatal_after(500ms);
    });
    expect_all_to_return([&] { become(Health::kDeaf); }, [] {});
    EXPECT_TRUE(worsening.succeeds());
}

TEST_P(FailingCard, ResetsItself) {
    expect_all_to_return([&] { become(Health::kReset); }, [] {});
}

TEST_P(FailingCard, IsUnplugged) {
    expect_all_to_return([&] { probe.set(Setting::kPlugged, 0); },
                         [&] { write_text("/sys/bus/pci/devices/" + address + "/remove", "1"); });
    probe.set(Setting::kPlugged, 1);
    write_text("/sys/bus/pci/rescan", "1");
}

TEST_P(FailingCard, LosesItsRdmaDriver) {
    expect_to_survive_rebinding("/sys/bus/auxiliary/drivers/mlx5_ib.rdma", "mlx5_core.rdma.0");
}

TEST_P(FailingCard, LosesItsPciDriver) {
    expect_to_survive_rebinding("/sys/bus/pci/drivers/mlx5_core", address);
}

// The card is left as it failed, and so goes on using its tables. A second view keeps watch on pages that
// have left the region.
class UnresetCardTest : public FailingCardTest {
public:
    UnresetCardTest() { set_recovery("false"); }

    void expect_the_card_to_write() {
        const Pattern pattern = program.value().peer.write(remote, kSize);
        EXPECT_TRUE(holds(witness, pattern));
    }
    void expect_the_card_to_be_stopped() {
        const Pattern before = scribble(witness);
        const Link& link = program.value().peer.link();
        link.post(Request::write({program.value().peer.stage(kSize, fresh_pattern())}, remote));
        EXPECT_FALSE(link.sent().wait_for(200ms));
        EXPECT_TRUE(holds(witness, before));
    }

    // Unlike the driver's recovery, a reload takes the card to be on the bus.
    void TearDown() override {
        watchdog.kill();
        become(Health::kReset);
        buffer.reset();
        program.reset();
        run_program({"devlink", "dev", "reload", "pci/" + address});
        FailingCardTest::TearDown();
        // Until then devlink takes the error to stand, and recovers from no other.
        run_program({"devlink", "health", "recover", "pci/" + address, "reporter", "fw_fatal"});
    }

    // A leaf of its own, or the test's other memory would wait for the card too.
    [[nodiscard]] Mapping map_far_from_the_rest() const {
        Mapping mapping = Mapping::reserve_at(16 * kTiB, kSize);
        map_file(mapping, file);
        return mapping;
    }

    // Forked before the device is open: ib_uverbs takes two locks in one order for that, and in the other
    // when a device goes.
    Child watchdog{[this] { become_fatal_after(kPatience); }};
    File file = File::in_memory(kSize);
    Mapping witness = Mapping::of_file(file, kSize);
    std::optional<Program> program{GetParam()};
    std::optional<Buffer> buffer = program.value().warm(map_far_from_the_rest());
    Remote remote = buffer->remote();
};

VERBS_SUITE(PagerFailingCard, UnresetCardTest);

TEST_P(PagerFailingCard, KeepsItsPagesUntilItIsStopped) {
    become(Health::kDeaf);
    const Task unmapping([&] { advise_kernel(buffer->memory, MADV_DONTNEED); });
    EXPECT_TRUE(holds_an_update());
    expect_the_card_to_write();
    EXPECT_FALSE(unmapping.is_done());
    become(Health::kFatal);
    EXPECT_TRUE(unmapping.finishes());
    expect_the_card_to_be_stopped();
}

TEST_P(PagerFailingCard, IsStoppedByADeregistration) {
    become(Health::kFatal);
    ASSERT_TRUE(program.value().hears_of_a_failure());
    expect_the_card_to_write();
    buffer.value().region.deregister();
    expect_the_card_to_be_stopped();
}

EXPLICIT_SUITE(PagerFailingCardAtUnload, FailingCardTest);

TEST_P(PagerFailingCardAtUnload, DoesNotHoldUpTheReturnOfSpareKeys) {
    std::ignore = Program(GetParam()).warm().remote();
    {
        const Probe::Override hold(probe, Setting::kHoldUpdates, 1);
        const Task unloading([] { run_program({"rmmod", "mlx5_ib"}); });
        EXPECT_TRUE(holds_an_update());
        become(Health::kReset);
        EXPECT_TRUE(unloading.finishes());
    }
    ASSERT_TRUE(is_started_again());
    run_program({"modprobe", "mlx5_ib"});
}

}  // namespace
}  // namespace verbs

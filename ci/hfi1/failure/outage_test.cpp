// SPDX-License-Identifier: GPL-2.0
// The failures after which stock hfi1 hangs, crashes, or says that lost packets were sent.
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "hfi1/failure/fixture.hpp"
#include "hfi1/support/missing_page.hpp"

namespace hfi1 {
namespace {

class Outage : public FailureTest {
protected:
    // A process that fills a ring, and waits in writev() for room.
    pid_t start_blocked_writer() {
        const pid_t child = start_child([&] {
            Request request = to_afar(long_);
            request.packet_bytes = 1024;
            return Context().try_send(request);
        });
        EXPECT_TRUE(waits_for_ring(child));
        return child;
    }

    // The card has lost a send of this process's, and another process is killed while it waits to send.
    void expect_all_to_return_after(const std::function<void()>& loss) {
        const Mapping memory = filled(kPages * kPage);
        const EncodedRequest request = context().encode(to_afar(memory));
        const auto held = hold_ring();
        ASSERT_EQ(context().submit(request), 0);
        const pid_t writer = start_blocked_writer();
        loss();
        verbs::make_inaccessible(memory);
        kill(writer, SIGKILL);
        EXPECT_EQ(wait_for_child(writer), -SIGKILL);
        EXPECT_EQ(context().wait(request), ECANCELED);
        EXPECT_FALSE(slot_.masters_bus());
        EXPECT_EQ(context().try_send(to_afar(long_)), ECOMM);
    }

    void replace_card() {
        close_context();
        slot_.remove();
        probe().set(Setting::kPlugged, 1);
        bring_back(PciSlot::rescan);
    }

    const Mapping long_ = filled(300 * kPage);
};

TEST_F(Outage, AnExitRestartsAStalledEngine) {
    const uint64_t pins = system_pins();
    const uint64_t packets = probe().read(Counter::kSdmaPackets);
    {
        const auto held = hold_ring();
        EXPECT_EQ(wait_for_child(start_child([&] {
                      Context own;
                      return own.submit(own.encode(to_afar(long_)));
                  })),
                  0);
        EXPECT_EQ(system_pins(), pins);
    }
    EXPECT_EQ(probe().read(Counter::kSdmaPackets), packets);
    expect_sends_to_work();
}

// The writer tries again each second, and so sends to the engine while that is being asked to halt.
TEST_F(Outage, PagesStayPinnedUntilAnEngineThatWillNotHaltIsCutOff) {
    const uint64_t pins = system_pins();
    strike(Failure::kWedge);
    const pid_t leaver = start_child([&] {
        Context own;
        return own.submit(own.encode(to_afar(long_.pages(0)))) == 0 ? raise(SIGSTOP) : 1;
    });
    ASSERT_EQ(waitpid(leaver, nullptr, WUNTRACED), leaver);
    const pid_t writer = start_blocked_writer();
    kill(leaver, SIGKILL);
    const uint64_t held = long_.size() / kPage;
    EXPECT_TRUE(eventually([&] {
        const bool let_go = system_pins() < pins + held;
        const bool cut_off = !slot_.masters_bus();
        EXPECT_TRUE(cut_off || !let_go);
        return cut_off || let_go;
    }));
    EXPECT_EQ(wait_for_child(leaver), -SIGKILL);
    EXPECT_EQ(wait_for_child(writer), ECOMM);
    EXPECT_TRUE(eventually([&] { return system_pins() == pins; }));
    rebind();
}

TEST_F(Outage, AResetInMidTraffic) {
    expect_all_to_return_after([&] { slot_.reset(); });
    rebind();
}

TEST_F(Outage, AnUnpluggingInMidTraffic) {
    expect_all_to_return_after([&] { probe().set(Setting::kPlugged, 0); });
    replace_card();
}

TEST_F(Outage, AnUnpluggingOfAnIdleCard) {
    expect_sends_to_work();
    probe().set(Setting::kPlugged, 0);
    replace_card();
}

TEST_F(Outage, ARequestThatLostPacketsSendsNoMore) {
    const Bytes last = long_.pages(kPages);
    const MissingPage missing(last);
    // The driver queues eight packets at a time, and so these before it pins the ninth's page.
    Request request = to_afar(long_.slice(0, 8 * kPacketBytes));
    request.data.push_back(Segment::of(last));
    std::future<int> sent;
    {
        const auto held = hold_ring();
        sent = std::async(std::launch::async, [&] { return context().try_send(request); });
        missing.wait_for_fault();
        strike(Failure::kHalt);
    }
    expect_sends_to_work();
    const uint64_t packets = probe().read(Counter::kSdmaPackets);
    missing.supply(long_.pages(0));
    EXPECT_EQ(sent.get(), ECOMM);
    EXPECT_EQ(probe().read(Counter::kSdmaPackets), packets);
}

TEST_F(Outage, UnderRepeatedHaltsASendIsWholeOrFails) {
    std::atomic<unsigned> whole = 0;
    std::atomic<unsigned> failed = 0;
    std::jthread sender([&](const std::stop_token& stop) {
        for (uint32_t generation = 0; !stop.stop_requested(); ++generation) {
            const Bytes memory = long_.pages(0, 40);
            map_anew(memory, {.generation = generation});
            const EncodedRequest request = context().encode(Request::of(memory));
            const bool sent = context().submit(request) == 0 && context().wait(request) == 0;
            while (context().is_queued(request)) {
                std::this_thread::yield();
            }
            const Message wire = context().arrived(request);
            EXPECT_TRUE(is_on_wire(wire, memory.first(sent ? memory.size() : wire.size())));
            ++(sent ? whole : failed);
        }
    });
    for (int halt = 0; halt < 5; ++halt) {
        ASSERT_TRUE(eventually([&, before = whole.load()] { return whole > before + 1; }));
        const auto held = hold_ring();
        ASSERT_TRUE(eventually([&, before = failed.load()] {
            strike(Failure::kHalt);
            return failed > before;
        }));
    }
}

}  // namespace
}  // namespace hfi1

// SPDX-License-Identifier: GPL-2.0
// Writers that wait for a full ring, and writers that share a completion slot.
#include <csignal>
#include <future>

#include "hfi1/tests/fixture.hpp"

namespace hfi1 {
namespace {

class Ring : public Hfi1Test {
protected:
    // The first iovec alone has more packets than a ring holds.
    [[nodiscard]] Request too_long() const {
        return {.data = {Segment::of(memory_.pages(0, 275)), Segment::of(memory_.pages(280, 4))},
                .packet_bytes = 1024};
    }

    // Starts a send in a thread of its own, and returns that thread's id.
    pid_t start(const EncodedRequest& request) {
        std::promise<pid_t> task;
        std::future<pid_t> started = task.get_future();
        submitted_ = std::async(std::launch::async, [&, task = std::move(task)]() mutable {
            task.set_value(gettid());
            return context().submit(request);
        });
        return started.get();
    }

    void expect_arrival(const EncodedRequest& request) {
        ASSERT_EQ(submitted_.get(), 0);
        ASSERT_EQ(context().wait(request), 0);
        EXPECT_TRUE(is_on_wire(context().arrived(request), concatenation(too_long())));
    }

    const Mapping memory_ = filled(284 * kPage);

private:
    std::future<int> submitted_;
};

TEST_F(Ring, ASignalDoesNotMakeAWriterBuildMorePackets) {
    const Tally misses("pin_misses");
    const EncodedRequest request = context().encode(too_long());
    const auto before = std::signal(SIGUSR1, [](int /*number*/) {});
    {
        const auto held = hold_ring();
        const pid_t writer = start(request);
        EXPECT_TRUE(waits_for_ring(writer));
        EXPECT_EQ(tgkill(getpid(), writer, SIGUSR1), 0);
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        EXPECT_EQ(misses(), 1U) << "it went on to the second iovec";
    }
    expect_arrival(request);
    EXPECT_NE(std::signal(SIGUSR1, before), SIG_ERR);
}

TEST_F(Ring, AWriterThatIsKilledSendsNoMore) {
    const uint64_t packets = probe().read(Counter::kForeignPackets);
    const Request request{.data = {Segment::of(memory_)}, .packet_bytes = 1024, .destination = kDistantLid};
    pid_t child = 0;
    {
        const auto held = hold_ring();
        child = start_child([&] { return Context().try_send(request); });
        EXPECT_TRUE(waits_for_ring(child));
        kill(child, SIGKILL);
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    EXPECT_EQ(wait_for_child(child), -SIGKILL);
    EXPECT_LT(probe().read(Counter::kForeignPackets) - packets, request.length() / request.packet_bytes);
}

TEST_F(Ring, ASlotWhoseWriterWaitsIsRefusedAtOnce) {
    const EncodedRequest request = context().encode(too_long());
    {
        const auto held = hold_ring();
        EXPECT_TRUE(waits_for_ring(start(request)));
        EXPECT_EQ(context().submit({Request::of(memory_.pages(0)), own_port(), request.envelope()}), EBADSLT);
    }
    expect_arrival(request);
}

// Each thread takes the slot as soon as the other's request completes, which is often before its writev()
// ends.
TEST_F(Ring, TwoThreadsHandOneSlotBackAndForth) {
    constexpr uint32_t kMessages = 400;
    const Envelope first = context().encode({}).envelope();
    const auto payload = [&](uint32_t message) { return memory_.slice(size_t{4} * message, 3 * kPage); };
    const auto encoded = [&](uint32_t message) {
        Envelope envelope = first;
        envelope.message = message;
        return EncodedRequest(Request::of(payload(message)), own_port(), envelope);
    };
    const auto receive = [&](uint32_t message) {
        const EncodedRequest request = encoded(message);
        while (context().unclaimed_packets() < 2 && !HasFailure()) {
            std::this_thread::yield();
        }
        EXPECT_EQ(context().wait(request), 0);
        EXPECT_TRUE(is_on_wire(context().arrived(request), payload(message))) << message;
    };
    std::atomic<uint32_t> turn = 0;
    const auto take_turns = [&](uint32_t start) {
        for (uint32_t message = start; message < kMessages && !HasFailure(); message += 2) {
            const EncodedRequest request = encoded(message);
            while (turn != message && !HasFailure()) {
                std::this_thread::yield();
            }
            if (message != 0) {
                receive(message - 1);
            }
            ++turn;
            EXPECT_EQ(context().submit(request), 0) << message;
        }
    };
    auto other = std::async(std::launch::async, take_turns, 1);
    take_turns(0);
    other.get();
    receive(kMessages - 1);
}

}  // namespace
}  // namespace hfi1

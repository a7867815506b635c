// SPDX-License-Identifier: GPL-2.0
// Threads that send and remap at once.
#include <barrier>
#include <future>
#include <random>

#include "hfi1/support/missing_page.hpp"
#include "hfi1/tests/fixture.hpp"

namespace hfi1 {
namespace {

class Race : public Hfi1Test {
protected:
    static void in_threads(unsigned count, const std::function<void(unsigned)>& body) {
        std::vector<std::future<void>> threads;
        threads.reserve(count);
        for (unsigned index = 0; index < count; ++index) {
            threads.push_back(std::async(std::launch::async, body, index));
        }
        for (auto& thread : threads) {
            thread.get();
        }
    }

    // Up to eight iovecs from anywhere in `memory`, which overlap and end mid-page.
    static Request random_request(Bytes memory, std::mt19937& dice) {
        Request request;
        for (unsigned count = 1 + dice() % 8; count > 0; --count) {
            const size_t length = 4 + dice() % (5 * kPage);
            request.data.push_back(Segment::of(memory.subspan(dice() % (memory.size() - length), length)));
        }
        request.first_packet_bytes = std::min(verbs::round_down(request.length(), 4), kPacketBytes);
        request.packets =
            1 + (request.length() - *request.first_packet_bytes + kPacketBytes - 1) / kPacketBytes;
        return request;
    }

    // Stops a send between the pins of its first two pages and the cache, runs `meanwhile`, and lets it go
    // on.
    void interrupt_pinning(Bytes memory, const std::function<void()>& meanwhile) {
        const Message before = copy_of(memory);
        const MissingPage last(memory.subspan(2 * kPage));
        auto sent = std::async(std::launch::async, [&] { return context().send(Request::of(memory)); });
        last.wait_for_fault();
        meanwhile();
        last.supply(std::span(before).subspan(2 * kPage));
        EXPECT_TRUE(is_on_wire(sent.get(), before));
    }
};

TEST_F(Race, ABufferMappedAnewBetweenThePinAndTheCache) {
    const Mapping memory = filled(3 * kPage);
    interrupt_pinning(memory, [&] { map_anew(memory.pages(0), {.generation = 1}); });
    EXPECT_TRUE(delivers(memory));
}

TEST_F(Race, AChangeElsewhereDoesNotKeepARangeOutOfTheCache) {
    const Mapping memory = filled(4 * kPage);
    interrupt_pinning(memory.pages(0, 3), [&] { map_anew(memory.pages(3), {.generation = 1}); });
    const Tally misses("pin_misses");
    EXPECT_TRUE(delivers(memory.pages(0, 3)));
    EXPECT_EQ(misses(), 0U);
}

TEST_F(Race, AnotherThreadCachesTheSamePagesFirst) {
    const Mapping memory = filled(3 * kPage);
    interrupt_pinning(memory, [&] { EXPECT_TRUE(delivers(memory.pages(0, 2))); });
    EXPECT_TRUE(eventually([] { return charged_pages() == 2; }));
    EXPECT_TRUE(delivers(memory));
}

TEST_F(Race, OverlappingIovecsFromTwoThreads) {
    const Mapping memory = filled(24 * kPage);
    uint32_t generation = 0;
    std::barrier round(2, [&]() noexcept { map_anew(memory, {.generation = ++generation}); });
    in_threads(2, [&](unsigned index) {
        std::mt19937 dice(index);
        for (int i = 0; i < 150; ++i) {
            EXPECT_TRUE(delivers(random_request(memory, dice))) << "thread " << index << ", request " << i;
            if (i % 3 == 2) {
                round.arrive_and_wait();
            }
        }
    });
    EXPECT_TRUE(eventually([] { return charged_pages() == 0; }));
}

// The threads' buffers adjoin, and the limit is tight, so each evicts and waits for the others' ranges.
TEST_F(Race, ThreadsThatSendAndRemapUnderOneLimit) {
    constexpr unsigned kThreads = 3;
    constexpr size_t kPagesEach = 40;
    const Mapping memory = filled(kThreads * kPagesEach * kPage);
    const LockLimit limit(128);
    in_threads(kThreads, [&](unsigned index) {
        std::mt19937 dice(index);
        const Bytes own = memory.pages(index * kPagesEach, kPagesEach);
        for (uint32_t i = 0; i < 100; ++i) {
            const Request request = random_request(own, dice);
            const Message sent = concatenation(request);
            const EncodedRequest encoded = context().encode(request);
            ASSERT_EQ(context().submit(encoded), 0);
            map_anew(own.subspan(dice() % (kPagesEach - 4) * kPage, 4 * kPage),
                     {.seed = index, .generation = i + 1});
            ASSERT_EQ(context().wait(encoded), 0);
            EXPECT_TRUE(is_on_wire(context().arrived(encoded), sent))
                << "thread " << index << ", request " << i;
            EXPECT_LE(charged_pages(), 128U);
        }
    });
}

}  // namespace
}  // namespace hfi1

// SPDX-License-Identifier: GPL-2.0
// Every failure in turn, from opening a context to closing it. Needs the debug kernel.
#include <deque>

#include "hfi1/tests/fixture.hpp"
#include "verbs/fixtures/sweep.hpp"

namespace hfi1 {
namespace {

using verbs::Injection;
using verbs::kShortage;
using verbs::sweep;

class Shortage : public Hfi1Test {
protected:
    // All of the request arrives, or it fails and no wrong byte does. Either way the next one works.
    void expect_send(Injection& injection, const Request& request, ConstBytes expected) {
        const EncodedRequest encoded = context().encode(request);
        const int error = injection.during([&] { return context().submit(encoded); });
        ASSERT_TRUE(is_clean(error, injection));
        if (error == 0) {
            ASSERT_EQ(context().wait(encoded), 0);
        }
        const Message arrived = context().arrived(encoded);
        EXPECT_TRUE(is_on_wire(arrived, expected.first(error == 0 ? expected.size() : arrived.size())));
        EXPECT_TRUE(delivers(request, expected));
    }
};

TEST_F(Shortage, InOpeningAContext) {
    const Mapping memory = filled(kPage);
    sweep(kShortage, {"pager_alloc_charged", "pager_notifier_insert"}, [&](Injection& injection) {
        const int error = error_during(injection, [&] { reopen_context(); });
        ASSERT_TRUE(is_clean(error, injection));
        if (error != 0) {
            reopen_context();
        }
        EXPECT_TRUE(delivers(memory));
    });
}

TEST_F(Shortage, InASendFromEveryKindOfMemory) {
    const Mapping memory = filled(64 * kPage);
    const DmaBuf buffer(4 * kPage);
    // The last packet has more descriptors than a txreq holds.
    Request request{.data = {Segment::of(memory.pages(0, 40)), buffer.segment(0, 2 * kPage)}};
    Message expected = copy_of(memory.pages(0, 40));
    std::ranges::copy(memory.pages(0, 2), std::back_inserter(expected));
    for (size_t i = 0; i < 6; ++i) {
        const Bytes piece = memory.slice((42 + 3 * i) * kPage - 50, 100);
        request.data.push_back(Segment::of(piece));
        std::ranges::copy(piece, std::back_inserter(expected));
    }
    sweep(kShortage,
          {"submit", "pager_alloc_charged", "pager_buffer_map", "pager_pin_pages", "pager_sg_map",
           "pager_dma_buf_map", "pin_and_map", "extend_and_add"},
          [&](Injection& injection) {
              reopen_context();
              expect_send(injection, request, expected);
          });
}

// Each round's buffers have to push the last round's out.
TEST_F(Shortage, InASendThatEvicts) {
    constexpr size_t kPages = 160;
    const DriverParameter cache("cache_size", 1);
    const Message expected = bytes_of({}, kPages * kPage);
    std::deque<Mapping> mappings;
    std::deque<DmaBuf> buffers;
    const auto from_system = [&] { return Request::of(mappings.emplace_back(filled(expected.size()))); };
    const auto from_dma_buf = [&] {
        return Request{.data = {buffers.emplace_back(expected.size()).segment(0, expected.size())}};
    };
    const auto sweep_with = [&](auto fresh_request, const std::string& function) {
        ASSERT_TRUE(delivers(fresh_request(), expected));
        sweep(kShortage, {function}, [&](Injection& injection) {
            const Tally evictions("pin_evictions");
            expect_send(injection, fresh_request(), expected);
            EXPECT_GT(evictions(), 0U);
            EXPECT_LE(charged_pages(), kMiB / kPage);
        });
    };
    sweep_with(from_system, "pager_sg_map");
    sweep_with(from_dma_buf, "pager_dma_buf_map");
}

TEST_F(Shortage, NothingInInvalidatingOrClosingCanFail) {
    const Mapping memory = filled(8 * kPage);
    const DmaBuf buffer(kPage);
    ASSERT_TRUE(delivers(memory.pages(0, 2)));
    ASSERT_TRUE(delivers(memory.pages(4, 2)));
    ASSERT_TRUE(delivers({.data = {buffer.segment(0, kPage)}}, bytes_of({}, kPage)));
    Injection injection({.times = verbs::Failures::kForEver});
    injection.during([&] {
        map_anew(memory.pages(0, 2), {});
        close_context();
        EXPECT_FALSE(injection.struck()) << Injection::function();
        EXPECT_EQ(verbs::error_of([&] { reopen_context(); }), ENOMEM);
    });
}

}  // namespace
}  // namespace hfi1

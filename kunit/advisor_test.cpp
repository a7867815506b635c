// SPDX-License-Identifier: GPL-2.0
// Advice that is not waited for.
#include "paging/advisor.hpp"
#include "kunit/fake_device.hpp"

namespace pager::test::advisor {
namespace {

using paging::Advice;
using paging::AdviceSegment;
using paging::Advisor;

constexpr PageRange kPages = PageRange::of(kArena, 4);

// Does nothing until it is opened. Key 0 then names `region`, and the others nothing.
class Gate final : public paging::AdviceTarget {
public:
    Result<> check(u64 /*domain*/, u32 /*key*/, Advice /*advice*/) override { return {}; }
    Result<> prefetch(u64 /*domain*/, const AdviceSegment& segment, Advice advice, Instant given) override {
        while (!open) {
            sleep_for(10 * kMillisecond);
        }
        ++served;
        if (segment.key == 0) {
            TRY(region->prefetch(segment.start, segment.length, advice, given));
        }
        return {};
    }

    std::atomic<bool> open = false;
    std::atomic<u64> served = 0;
    paging::Region* region = nullptr;
};

Result<> queue(Advisor& advisor, std::span<const AdviceSegment> segments) {
    return advisor.advise(0, PAGER_IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, segments);
}

void past_its_limit_a_process_is_refused_and_nothing_is_lost() {
    constexpr u32 kBatch = 4096;
    const Result<Array<AdviceSegment>> batch = Array<AdviceSegment>::of(kBatch);
    Gate gate;
    Advisor advisor(gate);
    REQUIRE(batch.ok() && advisor.open().ok());
    for (AdviceSegment& segment : (*batch).items()) {
        segment.key = 1;
    }
    constexpr u64 kTooMany = Advisor::kMostQueuedSegments + Advisor::kWorkers * kBatch;
    u64 accepted = 0;
    while (accepted < kTooMany && queue(advisor, (*batch).items()).ok()) {
        accepted += kBatch;
    }
    EXPECT(accepted > Advisor::kMostQueuedSegments && accepted < kTooMany);
    EXPECT(queue(advisor, (*batch).items()).is(Error::kNoMemory));
    gate.open = true;
    advisor.close();
    EXPECT_EQ(gate.served.load(), accepted);
}

void advice_does_not_follow_its_key_to_a_later_region() {
    const auto for_page = [](Page page) {
        return std::array{AdviceSegment{{page.value * kPageSize}, static_cast<u32>(kPageSize), 0}};
    };
    map(kPages);
    Gate gate;
    Advisor advisor(gate);
    REQUIRE(advisor.open().ok());
    EXPECT(queue(advisor, for_page(kPages.first)).ok());
    sleep_for(kMillisecond);
    const Owned<FakeRegion> later = FakeRegion::open(kPages, FakeRegion::Kind::kImplicit);
    gate.region = &later->region;
    EXPECT(queue(advisor, for_page(kPages.last())).ok());
    gate.open = true;
    advisor.close();
    EXPECT_EQ(cpu_frame(kPages.first), Frame{});
    EXPECT(later->device.reaches(PageRange::of(kPages.last(), 1), true));
}

}  // namespace

SUITE(advisor, CASE(past_its_limit_a_process_is_refused_and_nothing_is_lost),
      CASE(advice_does_not_follow_its_key_to_a_later_region));

}  // namespace pager::test::advisor

// SPDX-License-Identifier: GPL-2.0
#include "paging/advisor.hpp"

namespace pager::paging {
namespace {

Result<Advice> advice_from_verb(u32 advice) {
    switch (advice) {
    case PAGER_IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH:
        return Advice::kRead;
    case PAGER_IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE:
        return Advice::kWrite;
    case PAGER_IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT:
        return Advice::kNoFault;
    default:
        return Error::kNotSupported;
    }
}

}  // namespace

class Advisor::Job : public Turns::Waiter {
public:
    Job(Advisor& advisor, Turns::ShareRef share, u64 domain, Advice advice, Array<AdviceSegment> segments)
        : advisor_(advisor),
          share_(std::move(share)),
          domain_(domain),
          advice_(advice),
          segments_(std::move(segments)) {
        weight = std::max<u32>(segments_.items().size(), 1);
    }

    // Once it has or awaits a turn, the job frees itself.
    static Result<> submit(Owned<Job> job) {
        const Turns::Outcome outcome = job->advisor_.turns_.take_or_wait(*job->share_, *job);
        if (outcome == Turns::Outcome::kRefused) {
            return Error::kNoMemory;
        }
        if (Job* accepted = job.release(); outcome == Turns::Outcome::kTaken) {
            accepted->start();
        }
        return {};
    }

private:
    void start() { advisor_.workers_.run(work_); }

    void run() {
        const Owned<Job> self(this);
        for (const AdviceSegment& segment : segments_.items()) {
            ignore(advisor_.target_.prefetch(domain_, segment, advice_, given_));
            yield();
        }
        advisor_.turns_.give(*share_, [](auto& next) { static_cast<Job&>(next).start(); });
    }

    Advisor& advisor_;
    const Turns::ShareRef share_;
    const u64 domain_;
    const Advice advice_;
    const Instant given_ = now();
    const Array<AdviceSegment> segments_;
    Work<&Job::run> work_{*this};
};

Result<> Advisor::open() {
    return workers_.open("rdma_pager_advice", kWorkers);
}

Result<> Advisor::advise(u64 domain, u32 advice, u32 flags, std::span<const AdviceSegment> segments) {
    const Advice kind = TRY(advice_from_verb(advice));
    if ((flags & PAGER_IB_UVERBS_ADVISE_MR_FLAG_FLUSH) == 0) {
        return queue(domain, kind, segments);
    }
    for (const AdviceSegment& segment : segments) {
        const Result<> result = target_.prefetch(domain, segment, kind, now());
        // Cancelled by deregistration, so the key is as good as gone.
        TRY(result.is(Error::kCancelled) ? Error::kNoEntry : result);
    }
    return {};
}

Result<> Advisor::queue(u64 domain, Advice advice, std::span<const AdviceSegment> segments) {
    for (const AdviceSegment& segment : segments) {
        TRY(target_.check(domain, segment.key, advice));
    }
    Array<AdviceSegment> copy = TRY(Array<AdviceSegment>::of(segments.size()));
    std::copy(segments.begin(), segments.end(), copy.items().begin());
    Turns::ShareRef share = TRY(turns_.share_of(reinterpret_cast<unsigned long>(AddressSpace().mm())));
    return Job::submit(TRY(make<Job>(*this, std::move(share), domain, advice, std::move(copy))));
}

}  // namespace pager::paging

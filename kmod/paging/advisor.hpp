// SPDX-License-Identifier: GPL-2.0
// ibv_advise_mr, for any driver.
#pragma once

#include "paging/region.hpp"
#include "paging/turns.hpp"

namespace pager::paging {

// Laid out as struct ib_sge.
struct AdviceSegment {
    Iova start;
    u32 length;
    u32 key;
};

// The driver's table of keys. `domain` is whatever number it likes for a protection domain.
class AdviceTarget {
public:
    // kNoEntry for an unknown key; kNotPermitted for another domain's, or for a write to a read-only region.
    virtual Result<> check(u64 domain, u32 key, Advice advice) = 0;
    // Checks again, and holds the region while it calls Region::prefetch().
    virtual Result<> prefetch(u64 domain, const AdviceSegment& segment, Advice advice, Instant given) = 0;

protected:
    ~AdviceTarget() = default;
};

// Advice that is not waited for holds no key while it is queued, so deregistration never waits behind it.
class Advisor : Immovable {
public:
    static constexpr u32 kWorkers = 64;
    // For one process.
    static constexpr u32 kMostQueuedSegments = 1U << 20;

    explicit Advisor(AdviceTarget& target) : target_(target) {}

    Result<> open();
    // Waits for all queued advice.
    void close() { workers_.close(); }

    // `advice` and `flags` are as the verb gives them.
    Result<> advise(u64 domain, u32 advice, u32 flags, std::span<const AdviceSegment> segments);

private:
    class Job;

    Result<> queue(u64 domain, Advice advice, std::span<const AdviceSegment> segments);

    AdviceTarget& target_;
    Turns turns_{Turns::sure_workers(kWorkers), kMostQueuedSegments};
    WorkQueue workers_;
};

}  // namespace pager::paging

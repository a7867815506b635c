// SPDX-License-Identifier: GPL-2.0
// Gets pages from the process into one leaf, for a fault, a prefetch or a registration.
//
// It goes a block at a time: look at the CPU's entries, bring in what is absent, look again, commit to the
// mirror. An invalidation in between costs that block a retry, and no more. The device's table is written
// once, at the end.
#pragma once

#include "paging/leaf.hpp"

namespace pager::paging {

// What a device means to do with the pages that it has faulted on.
enum class Intent { kRead, kWrite, kUnknown };

class Loader : Immovable {
public:
    Loader(Leaf& leaf, const Visit& visit) : leaf_(leaf), visit_(visit) {}

    // Maps the needed pages, and what the policy expects next. Returns when the device last gained an entry
    // near them. kAgain: invalidations kept winning.
    Result<Instant> serve_fault(PageRange needed, PageRange hint, Intent intent);
    // These two fill the mirror only.
    Result<> prefetch(PageRange pages, Access access);
    Result<> take_resident(PageRange pages);

private:
    // Of the pages that the mirror lacks.
    enum class Found { kNoneLacking, kSome, kNothing };

    Access choose_access(PageRange needed, Intent intent);
    Result<u64> demand(PageRange pages, Access access);
    Result<u64> demand_in_block(PageRange pages, Access access);
    void before_writing(PageRange pages);

    Verdict choose_guesses(const Plan& plan, Access access);
    void read_ahead(const Plan& plan, Access access);
    Found guess_in_block(PageRange pages, Access access);

    Result<> look(PageRange pages);
    Result<u64> commit(Access access);
    [[nodiscard]] PageRange first_to_try(const PageSet& absent, PageRange pages) const;
    [[nodiscard]] PageRange in_whole_entries(PageRange pages) const;
    Result<> carry_on();

    Leaf& leaf_;
    const Visit& visit_;
    Snapshot snapshot_;
    PageRange guesses_;  // what may still be brought in without being needed
    PageRange filled_;   // where this fault has added to the mirror
    Harvest harvest_;
    unsigned steps_ = 0;
    bool for_fault_ = false;
};

}  // namespace pager::paging

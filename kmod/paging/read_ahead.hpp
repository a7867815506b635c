// SPDX-License-Identifier: GPL-2.0
// The read-ahead policy: a pure function from history and a fault to what should be mapped.
//
// A fault costs as much as mapping a thousand resident pages, or bringing in sixty new ones. So
// each guess is kept small beside the faults that led to it, and a pattern that stops wastes little.
#pragma once

#include <pager/parameters.h>

#include "paging/page_set.hpp"

namespace pager::paging {

inline constexpr u64 kFirstLook = pages_in(64 * kKiB);
inline constexpr u64 kWidestLook = pages_in(PAGER_MOST_READ_AHEAD_KIB * kKiB);
inline constexpr u64 kNeighbourhood = 2 * kWidestLook;
inline constexpr u64 kMostBroughtIn = pages_in(PAGER_MOST_BRING_IN_KIB * kKiB);

// Pages that earlier faults mapped, unbroken and right beside this one. A fault at their edge is the only
// sign there is that they were used.
struct Trail {
    u64 pages = 0;
    unsigned streak = 0;  // how many faults in a row have come at the edge, before this one
};

// What faults have done in one block.
struct BlockTally {
    u64 faults = 0;    // those that did not continue a stream
    u64 disorder = 0;  // those that did not repeat a wide stride
    u64 demanded = 0;  // pages

    // Whether it would count towards filling, if many blocks around it were the same.
    [[nodiscard]] bool busy() const { return disorder >= 3 && demanded >= 12; }
};

// The counts include the fault in hand.
struct Evidence {
    Trail below;
    Trail above;
    BlockTally block;
    // Within kNeighbourhood of the fault:
    u64 nearby_faults = 0;
    u64 nearby_blocks = 0;  // with a fault in them
    u64 nearby_busy_blocks = 0;
    u64 leaf_faults = 0;    // like nearby_faults, but anywhere in the leaf
    u64 momentum = 0;       // how far the leaf's streams have lately run
    bool churning = false;  // these pages keep being invalidated
    bool barren = false;    // looks around faults have lately found nothing, and it is not time for another
};

struct Miss {
    PageRange needed;
    PageRange gap;            // the part of `needed` that the mirror lacked
    PageRange hint;           // what the firmware would like
    PageRange bounds;         // the leaf
    bool translated = false;  // an IOMMU makes each mapping some twenty times dearer
};

// How far from the needed pages an administrator lets read-ahead go, on each side.
struct Limits {
    u64 look = kWidestLook;
    u64 bring_in = kMostBroughtIn;

    static Limits current() {
        return {pager_read_ahead_kib() * kKiB / kPageSize, pager_bring_in_kib() * kKiB / kPageSize};
    }
};

enum class Pattern : u8 { kStray, kStream, kBarren };

// Why pages are brought in, or why not.
enum class Verdict : u8 { kNone, kStream, kFilling, kChurning, kNoRoom, kUnsuitable };

struct Plan {
    PageRange needed;
    PageRange first_look;      // if nothing new is resident here, nothing beyond is looked at
    PageRange map_if_present;  // holds the other three
    PageRange bring_in;
    unsigned streak = 0;  // zero unless the fault continues a stream
    Pattern pattern = Pattern::kStray;
    Verdict verdict = Verdict::kNone;
    bool limited = false;  // the limits cut it short
};

// What came of a plan, in pages.
struct Harvest {
    u64 mapped = 0;
    u64 brought_in = 0;
};

Plan plan_read_ahead(const Evidence& evidence, const Miss& miss, const Limits& limits = {});

}  // namespace pager::paging

// SPDX-License-Identifier: GPL-2.0
#include "paging/read_ahead.hpp"

namespace pager::paging {
namespace {

// A stream's window, by how many faults in a row have come at its edge.
constexpr std::array kLookByStreak{pages_in(512 * kKiB), pages_in(4 * kMiB), kWidestLook};
constexpr std::array kBringByStreak{u64{0}, pages_in(32 * kKiB), pages_in(256 * kKiB), pages_in(2 * kMiB),
                                    kMostBroughtIn};
constexpr u64 kGrowth = 8;
// Beside a message this large, a fault is cheap and a wasted window is not.
constexpr u64 kLargeMessage = pages_in(256 * kKiB);

// Each fault that lands in a stretch pays for mapping this many of its resident pages.
constexpr u64 kPagesPerFault = pages_in(8 * kMiB);
constexpr u64 kMostStraysByChance = 4;
constexpr u64 kTranslatedDiscount = 4;

// A block is filling up after this many faults out of order, or after half as many that asked for much of it.
constexpr u64 kFillingFaults = 12;
constexpr u64 kFillingPages = kBlockPages / 16;
// Or when it is busy, and so are this many, and most, of the blocks around it.
constexpr u64 kBusyBlocks = 4;

template <size_t Count>
u64 by_streak(const std::array<u64, Count>& steps, unsigned streak) {
    return steps[std::min<size_t>(streak, Count) - 1];
}

u64 affordable(u64 pages, const Miss& miss) {
    return miss.translated ? pages / kTranslatedDiscount : pages;
}

PageRange beyond(PageRange range, u64 pages, bool upwards) {
    return upwards ? PageRange::of(range.end, pages) : PageRange{range.first.back(pages), range.first};
}

// One page of a block can bring in a huge page, so a wide window stops at a block's edge.
PageRange stop_at_block(PageRange window, bool upwards) {
    if (window.size() <= kBlockPages) {
        return window;
    }
    return upwards ? PageRange{window.first, window.end.align_down(kBlockPages)}
                   : PageRange{window.first.align_up(kBlockPages), window.end};
}

u64 stream_bring_in(const Trail& trail, unsigned streak, u64 message) {
    if (trail.pages < 2 * message) {
        return 0;
    }
    const u64 earned = message <= kLargeMessage ? trail.pages * kGrowth : trail.pages / kGrowth;
    return std::min(earned, by_streak(kBringByStreak, streak));
}

Plan plan_stream(const Evidence& evidence, const Miss& miss) {
    const bool upwards = evidence.below.pages >= evidence.above.pages;
    const Trail& trail = upwards ? evidence.below : evidence.above;
    const unsigned streak = trail.streak + 1;
    const u64 message = miss.needed.size();
    const u64 earned =
        std::min((trail.pages + message) * kGrowth, affordable(by_streak(kLookByStreak, streak), miss));
    const u64 look = std::min(std::max(earned, message), kWidestLook);
    const PageRange bring_in = beyond(miss.needed, stream_bring_in(trail, streak, message), upwards);
    return {
        .needed = miss.needed,
        .first_look = beyond(miss.needed, std::min(look, kFirstLook), upwards),
        .map_if_present = beyond(miss.needed, look, upwards),
        .bring_in = stop_at_block(bring_in, upwards),
        .streak = streak,
        .pattern = Pattern::kStream,
    };
}

Plan plan_stray(const Evidence& evidence, const Miss& miss) {
    if (evidence.barren) {
        return {.needed = miss.needed,
                .first_look = {},
                .map_if_present = {},
                .bring_in = {},
                .streak = 0,
                .pattern = Pattern::kBarren};
    }
    const u64 per_fault = affordable(affordable(kPagesPerFault, miss), miss);
    const u64 momentum = affordable(std::min(evidence.momentum * 4, kBlockPages), miss);
    PageRange look{miss.gap.first.back(momentum), miss.gap.end + momentum};
    // Strays far away tell of a large store, where a few may fall together by chance.
    const u64 far_away = evidence.leaf_faults - std::min(evidence.leaf_faults, evidence.nearby_faults);
    const u64 by_chance = std::min((far_away + 1) / 2, kMostStraysByChance);
    if (evidence.nearby_faults * per_fault >= kWidestLook + by_chance * per_fault) {
        look = hull(look, miss.gap.align_out(kWidestLook));
    } else if (evidence.block.faults >= 2 && evidence.block.faults * per_fault >= kBlockPages) {
        look = hull(look, miss.gap.align_out(kBlockPages));
    }
    return {
        .needed = miss.needed,
        .first_look = miss.gap.align_out(std::max<u64>(affordable(kFirstLook, miss), 1)),
        .map_if_present = look,
        .bring_in = {},
        .streak = 0,
    };
}

bool is_filling(const Evidence& evidence) {
    const BlockTally& block = evidence.block;
    const bool area_is_busy = evidence.nearby_busy_blocks >= kBusyBlocks &&
                              2 * evidence.nearby_busy_blocks >= evidence.nearby_blocks;
    return block.disorder >= kFillingFaults ||
           (block.disorder >= kFillingFaults / 2 && block.demanded >= kFillingPages) ||
           (area_is_busy && block.busy());
}

// Cuts a range down to what lies within `distance` of the needed pages.
void keep_within(Plan& plan, PageRange& range, u64 distance) {
    const PageRange reach{plan.needed.first.back(distance), plan.needed.end + distance};
    plan.limited |= !reach.contains(range);
    range = range & reach;
}

void settle_bring_in(Plan& plan, const Evidence& evidence, const Miss& miss, u64 limit) {
    const bool filling = is_filling(evidence) && plan.bring_in.size() < kBlockPages;
    plan.bring_in = (filling ? block_around(miss.gap.first) : plan.bring_in) & miss.bounds;
    if (plan.bring_in.empty()) {
        return;
    }
    keep_within(plan, plan.bring_in, limit);
    if (limit == 0) {
        plan.bring_in = {};
    } else if (evidence.churning) {
        plan.bring_in = {};
        plan.verdict = Verdict::kChurning;
    } else {
        plan.verdict = filling ? Verdict::kFilling : Verdict::kStream;
    }
}

}  // namespace

Plan plan_read_ahead(const Evidence& evidence, const Miss& miss, const Limits& limits) {
    const bool streaming = evidence.below.pages > 0 || evidence.above.pages > 0;
    Plan plan = streaming ? plan_stream(evidence, miss) : plan_stray(evidence, miss);
    settle_bring_in(plan, evidence, miss, std::min(limits.bring_in, limits.look));
    plan.first_look = hull(plan.needed, hull(plan.first_look, miss.hint) & miss.bounds);
    plan.map_if_present = hull(hull(plan.first_look, plan.bring_in), plan.map_if_present & miss.bounds);
    keep_within(plan, plan.map_if_present, limits.look);
    plan.first_look = plan.first_look & plan.map_if_present;
    return plan;
}

}  // namespace pager::paging

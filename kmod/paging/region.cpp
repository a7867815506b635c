// SPDX-License-Identifier: GPL-2.0
#include "paging/region.hpp"

#include "base/counters.hpp"

namespace pager::paging {
namespace {

// An empty leaf is kept this long, so that a loop of malloc and free does not rebuild it each round.
constexpr u64 kIdleLeafLife = 2 * kSecond;
// A long prefetch hands the device this much at a time.
constexpr u64 kPrefetchBatch = pages_in(64 * kMiB);
constexpr u64 kAnyIndex = ~u64{0} >> 1;

}  // namespace

Region::Region(Device& device, const RegionSpec& spec)
    : device_(device), spec_(spec), translated_(spec.dma.is_translated()) {}

Region::~Region() {
    if (spec_.leaf_shift != 0) {
        sweep_.disable();
    }
    unsigned long index = 0;
    while (Leaf* leaf = leaves_.find(index, kAnyIndex)) {
        const Owned<Leaf> dropped(leaf);
        ++index;
        yield();
    }
}

Result<> Region::open() {
    if (spec_.leaf_shift != 0) {
        return {};
    }
    const Visit visit(space_);
    TRY(visit.alive() ? make_leaf(visit, 0) : Error::kFault);
    only_leaf_ = leaves_.at(0);
    return {};
}

Result<Instant> Region::fault(const Fault& fault) {
    const PageRange needed = spec_.pages_of(fault.start, fault.length);
    const Visit visit(space_);
    if (needed.empty() || !visit.alive()) {
        return Error::kFault;
    }
    const PageRange hint{needed.first.back(std::min(pages_in(fault.hint_before), kWidestLook)),
                         needed.end + std::min(pages_in(fault.hint_after), kWidestLook)};
    Instant newest;
    TRY(for_each_leaf(visit, needed, false, [&](Leaf& leaf, PageRange part) -> Result<> {
        newest = std::max(newest, TRY(Loader(leaf, visit).serve_fault(part, hint, fault.intent)));
        return {};
    }));
    return newest;
}

Result<u64> Region::prefetch(Iova start, u64 length, Advice advice, Instant given) {
    if (given < made_) {
        return Error::kNoEntry;
    }
    const PageRange pages = spec_.pages_of(start, std::max<u64>(length, 1));
    const Visit visit(space_);
    if (pages.empty() || start < spec_.iova || !visit.alive()) {
        return Error::kFault;
    }
    if (length == 0) {
        return 0;
    }
    TRY(for_each_leaf(visit, pages, advice == Advice::kNoFault, [&](Leaf& leaf, PageRange part) -> Result<> {
        Loader loader(leaf, visit);
        for (const PageRange batch : Pieces(part, kPrefetchBatch)) {
            TRY(advice == Advice::kNoFault
                    ? loader.take_resident(batch)
                    : loader.prefetch(batch, advice == Advice::kWrite ? Access::kWrite : Access::kRead));
            TRY(leaf.publish(spec_.huge_pages ? batch.align_out(kBlockPages) : batch));
        }
        return {};
    }));
    count(Counter::kPrefetches);
    count(Counter::kPagesPrefetched, pages.size());
    return pages.size();
}

// Calls `function(Leaf&, PageRange)` with each leaf held, and its share of the pages.
template <typename Function>
Result<> Region::for_each_leaf(const Visit& visit, PageRange pages, bool only_resident, Function function) {
    while (!(pages = only_resident ? visit.skip_empty(pages) : pages).empty()) {
        const PageRange part = pages & spec_.leaf(spec_.leaf_index(pages.first)).pages;
        // A leaf's table is large, and a peer can name any address that it likes.
        const bool must_be_mapped = !only_resident;
        Leaf& held = *TRY(hold(visit, part.first, must_be_mapped));
        const Finally release([&] { let_go(held); });
        TRY(function(held, part));
        pages.first = part.end;
    }
    return {};
}

Leaf* Region::hold_existing(u64 index) {
    const Guard guard(holders_lock_);
    Leaf* leaf = leaves_.at(index);
    if (leaf != nullptr) {
        ++leaf->holders;
    }
    return leaf;
}

Result<Leaf*> Region::hold(const Visit& visit, Page page, bool must_be_mapped) {
    const u64 index = spec_.leaf_index(page);
    if (Leaf* leaf = hold_existing(index)) {
        return leaf;
    }
    if (must_be_mapped && !MapLock(visit).find(page).readable) {
        return Error::kFault;
    }
    const Guard guard(leaves_lock_);
    if (leaves_.at(index) == nullptr) {
        TRY(make_leaf(visit, index));
    }
    return hold_existing(index);
}

void Region::let_go(Leaf& leaf) {
    const Guard guard(holders_lock_);
    leaf.note_use();
    --leaf.holders;
}

Result<> Region::make_leaf(const Visit& visit, u64 index) {
    Owned<Leaf> leaf = TRY(make<Leaf>(*this, spec_.leaf(index)));
    TRY(leaves_.reserve(index));
    TRY(leaf->open(visit));
    if (spec_.leaf_shift == 0 && !spec_.vast) {
        TRY(Loader(*leaf, visit).take_resident(leaf->spec().pages));
    }
    TRY(leaf->enable());
    TRY(leaves_.store(index, *leaf));
    leaf.release();
    return {};
}

void Region::note_idle_leaf() {
    if (spec_.leaf_shift != 0) {
        sweep_.run_after(kIdleLeafLife);
    }
}

void Region::drop_idle_leaves() {
    for (unsigned long index = 0;; ++index) {
        const Guard guard(leaves_lock_);
        Leaf* leaf = leaves_.find(index, kAnyIndex);
        if (leaf == nullptr) {
            return;
        }
        Owned<Leaf> dropped;
        const Guard holders_guard(holders_lock_);
        const std::optional<Instant> since = leaf->holders == 0 ? leaf->idle_since() : std::nullopt;
        if (since && now() - *since >= kIdleLeafLife / 2) {
            leaves_.erase(index);
            dropped = Owned<Leaf>(leaf);
        } else if (since) {
            note_idle_leaf();
        }
    }
}

}  // namespace pager::paging

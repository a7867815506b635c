// SPDX-License-Identifier: GPL-2.0
#include "mlx5/memory_region.hpp"

namespace pager::mlx5 {

Result<Owned<MemoryRegion>> MemoryRegion::create(const Driver& driver, KeyPool& pool, mlx5_ib_mr* mr,
                                                 const Registration& request, const Caller& caller) {
    const paging::RegionSpec spec =
        TRY(plan_region(driver.features, request, paging::RegionSpec::everything()));
    Owned<MemoryRegion> region = TRY(make<MemoryRegion>(driver, pool, mr, request, spec));
    TRY(region->quota_.open(caller));
    if (!region->one_leaf()) {
        TRY(region->open_directory());
    }
    TRY(region->region_.open());
    return region;
}

MemoryRegion::MemoryRegion(const Driver& driver, KeyPool& pool, mlx5_ib_mr* mr, const Registration& request,
                           const paging::RegionSpec& spec)
    : driver_(driver),
      mr_(mr),
      registration_(request),
      domain_(request.domain),
      quota_(pool.ledger()),
      keys_(pool, quota_),
      directory_(driver, keys_),
      region_(*this, spec) {}

// The top key starts on a leaf boundary. The first leaf's key keeps the card from the bytes below the region.
Result<> MemoryRegion::open_directory() {
    const paging::RegionSpec& spec = region_.spec();
    KeyShape top_shape = shape(true, spec.leaf_shift);
    Binding top = binding({spec.iova.align_down(u64{1} << spec.leaf_shift), spec.bytes().end});
    top_shape.entries = top.entries = spec.leaf_index(spec.pages().last()) + 1;
    return directory_.open(top_shape, top);
}

void MemoryRegion::prepare_first_leaf(WorkQueue& workers) {
    if (!is_implicit(registration_) || region_.spec().leaf_shift != kLeafShift) {
        return;
    }
    const paging::LeafSpec leaf = region_.spec().leaf(0);
    KeyShape leaf_shape = shape(false, kPageShift);
    Binding blank = binding(leaf.bytes);
    leaf_shape.entries = blank.entries = leaf.pages.size();
    early_key_.emplace(keys_, workers, leaf_shape, blank);
}

Result<paging::Table*> MemoryRegion::make_table(const paging::LeafSpec& leaf) {
    if (early_key_) {
        early_key_->hand_over();
    }
    Owned<LeafTable> table =
        TRY(make<LeafTable>(driver_, keys_, one_leaf() ? nullptr : &directory_, leaf, binding(leaf.bytes)));
    TRY(table->open(shape(false, region_.spec().huge_pages ? PAGER_PMD_SHIFT : kPageShift)));
    if (one_leaf()) {
        only_leaf_ = table.get();
    }
    return table.release();
}

void MemoryRegion::count_invalidated(u64 pages) {
    driver_.calls.count(mr_, PAGER_MLX5_INVALIDATIONS, pages);
}

Result<pager_mlx5_rereg> MemoryRegion::reregister(u32 flags, u32 old_access, Registration& request) {
    const Current current{registration_, region_.spec().writable, one_leaf(), driver_.features.fixed_access};
    const pager_mlx5_rereg plan = TRY(plan_rereg(&current, flags, old_access, request));
    if (plan == PAGER_MLX5_REREG_DONE) {
        TRY(only_leaf_->key().rebind(request.domain, request.access));
        domain_.store(request.domain);
    }
    return plan;
}

KeyShape MemoryRegion::shape(bool indirect, unsigned entry_shift) const {
    return {indirect, entry_shift, registration_.access & driver_.features.fixed_access, 0};
}

Binding MemoryRegion::binding(Range<Iova> bytes) const {
    return {registration_.domain, registration_.access, bytes.first,
            is_implicit(registration_) ? 0 : bytes.size(), 0};
}

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
#include "mlx5/card.hpp"

namespace pager::mlx5 {
namespace {

Result<> check_advice(const HeldKey& key, u32 number, u64 owner, paging::Advice advice) {
    if (!key.found() || key->number != number) {
        return Error::kNoEntry;
    }
    if (key->kind != PAGER_MLX5_REGION && key->kind != PAGER_MLX5_DMABUF) {
        return Error::kInvalid;
    }
    const bool writable = key->kind == PAGER_MLX5_REGION
                              ? MemoryRegion::from(key->region).pages().spec().writable
                              : key->writable;
    return key->owner != owner || (advice == paging::Advice::kWrite && !writable) ? Error::kNotPermitted
                                                                                  : Result<>{};
}

}  // namespace

Result<Owned<Card>> Card::create(const Driver& driver) {
    Owned<Card> card = TRY(make<Card, kForHost>(driver));
    TRY(card->advisor_.open());
    return card;
}

Result<Owned<MemoryRegion>> Card::add_region(mlx5_ib_mr* mr, const Registration& request,
                                             const Caller& caller) {
    TRY(faults_.listen());
    Owned<MemoryRegion> region = TRY(MemoryRegion::create(driver_, keys_, mr, request, caller));
    region->share = TRY(faults_.turns().share_of(caller.process));
    region->prepare_first_leaf(faults_.workers());
    return region;
}

Result<> Card::check(u64 domain, u32 key, paging::Advice advice) {
    return check_advice(HeldKey(driver_, key), key, domain, advice);
}

Result<> Card::prefetch(u64 domain, const paging::AdviceSegment& segment, paging::Advice advice,
                        Instant given) {
    const HeldKey key(driver_, segment.key);
    TRY(check_advice(key, segment.key, domain, advice));
    if (key->kind == PAGER_MLX5_REGION) {
        paging::Region& region = MemoryRegion::from(key->region).pages();
        key.count(PAGER_MLX5_PREFETCHES, TRY(region.prefetch(segment.start, segment.length, advice, given)));
        return {};
    }
    if (segment.start.value < key->iova) {
        return Error::kFault;
    }
    TRY(pager::check(driver_.calls.map_dmabuf(key->mr)));
    key.count(PAGER_MLX5_PREFETCHES, key->pages);
    return {};
}

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
// The calls that mlx5_ib's glue makes. A card that cannot page is null here.
#include "mlx5/card.hpp"

using pager::Error;
using pager::Owned;
using pager::Result;
using pager::mlx5::Card;
using pager::mlx5::MemoryRegion;

int pager_mlx5_attach(const pager_mlx5_driver* driver, mlx5_ib_dev* dev, const pager_mlx5_features* features,
                      pager_mlx5_caps* caps, pager_mlx5_card** card) {
    *card = nullptr;
    *caps = pager::mlx5::advertise(*features);
    if (caps->general == 0) {
        return 0;
    }
    Result<Owned<Card>> made = Card::create({*driver, dev, *features});
    *card = made->release();
    return made.code();
}

void pager_mlx5_return_keys(pager_mlx5_card* card) {
    if (card != nullptr) {
        Card::from(card).keys().close();
    }
}

void pager_mlx5_detach(pager_mlx5_card* card) {
    const Owned<Card> detached(static_cast<Card*>(card));
}

int pager_mlx5_listen(pager_mlx5_card* card) {
    return (card != nullptr ? Card::from(card).faults().listen() : Error::kNotSupported).code();
}

void pager_mlx5_interrupt(pager_mlx5_card* card) {
    Card::from(card).faults().drain();
}

int pager_mlx5_register(pager_mlx5_card* card, mlx5_ib_mr* mr, const pager_mlx5_registration* request,
                        const pager_mlx5_caller* caller, pager_mlx5_registered* result) {
    Result<Owned<MemoryRegion>> region = Card::from(card).add_region(mr, *request, *caller);
    if (region.ok()) {
        result->number = (*region)->number();
        result->implicit = pager::mlx5::is_implicit(*request);
        result->region = region->release();
    }
    return region.code();
}

int pager_mlx5_reregister(pager_mlx5_region* region, u32 flags, u32 old_access,
                          pager_mlx5_registration* request) {
    const Result<pager_mlx5_rereg> outcome =
        region != nullptr ? MemoryRegion::from(region).reregister(flags, old_access, *request)
                          : pager::mlx5::plan_rereg(nullptr, flags, old_access, *request);
    return outcome.ok() ? *outcome : outcome.code();
}

void pager_mlx5_begin_deregister(pager_mlx5_region* region) {
    MemoryRegion::from(region).pages().begin_closing();
}

void pager_mlx5_deregister(pager_mlx5_region* region) {
    const Owned<MemoryRegion> dropped(&MemoryRegion::from(region));
}

int pager_mlx5_advise(pager_mlx5_card* card, u64 owner, u32 advice, u32 flags, const void* segments,
                      u32 count) {
    const std::span list(static_cast<const pager::paging::AdviceSegment*>(segments), count);
    return Card::from(card).advisor().advise(owner, advice, flags, list).code();
}

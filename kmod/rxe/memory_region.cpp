// SPDX-License-Identifier: GPL-2.0
#include "rxe/memory_region.hpp"

namespace pager::rxe {
namespace {

constexpr u64 kBetweenLooksForAKill = 100 * kMillisecond;

}  // namespace

Result<Owned<MemoryRegion>> MemoryRegion::create(Adapter& adapter, const paging::RegionRequest& request) {
    const paging::RegionSpec spec =
        TRY(paging::RegionSpec::plan(request, Dma(), paging::RegionSpec::everything()));
    Owned<MemoryRegion> region = TRY(make<MemoryRegion>(adapter, spec));
    region->tenant_ = TRY(adapter.tenants().hold_current());
    TRY(region->region_.open());
    return region;
}

MemoryRegion::~MemoryRegion() {
    if (tenant_ != nullptr) {
        adapter_.tenants().put(*tenant_);
    }
}

// A holder may be waiting for a disk that never answers. No packet can reach the region by now, so the wait
// only keeps a late fault away from what the program maps next, and a dying program can do without it.
void MemoryRegion::deregister() {
    region_.begin_closing();
    const auto may_go = [this] { return holders_.load() == 1 || region_.orphaned() || task_is_dying(); };
    while (!adapter_.region_released().wait_for(kBetweenLooksForAKill, may_go)) {
    }
    let_go();
}

void MemoryRegion::let_go() {
    WaitQueue<Adapter>& released = adapter_.region_released();
    if (const unsigned left = --holders_; left == 1) {
        released.wake_all();
    } else if (left == 0) {
        const Owned<MemoryRegion> last(this);
    }
}

}  // namespace pager::rxe

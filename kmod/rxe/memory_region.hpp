// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "rxe/adapter.hpp"

// The name by which C knows it.
struct pager_rxe_region {};  // NOLINT(readability-identifier-naming)

namespace pager::rxe {

// An on-demand region of Soft-RoCE. Packets are copied straight to and from the pages in the engine's
// mirror, so there is no device table to keep, and even an implicit region is one leaf.
//
// A packet worker uses it under the driver's reference to the key. Whoever may wait for I/O holds it instead,
// since the driver frees a key whose references have not gone within a minute.
class MemoryRegion final : public pager_rxe_region, paging::Device, paging::Table {
public:
    static Result<Owned<MemoryRegion>> create(Adapter& adapter, const paging::RegionRequest& request);
    static MemoryRegion& from(pager_rxe_region* handle) { return *static_cast<MemoryRegion*>(handle); }

    MemoryRegion(Adapter& adapter, const paging::RegionSpec& spec)
        : adapter_(adapter), region_(*this, spec) {}
    ~MemoryRegion();

    void hold() { ++holders_; }
    // The last holder frees it.
    void let_go();
    // Cuts the other holders' work short, waits for them while the program lives, and lets go for the key.
    void deregister();

    paging::Region& pages() { return region_; }
    Tenant& tenant() { return *tenant_; }

private:
    Result<paging::Table*> make_table(const paging::LeafSpec& /*leaf*/) override { return this; }
    void count_invalidated(u64 /*pages*/) override {}

    Result<PageRange> enable(const paging::Mirror& /*mirror*/, PageRange pages) override { return pages; }
    Result<> attach() override { return {}; }
    Result<> write(const paging::Mirror& /*mirror*/, PageRange /*pages*/) override { return {}; }
    void detach() override {}
    Result<> disable() override { return {}; }
    void release(PageRange /*stale*/) override {}

    Adapter& adapter_;
    std::atomic<unsigned> holders_ = 1;
    Tenant* tenant_ = nullptr;
    paging::Region region_;
};

}  // namespace pager::rxe

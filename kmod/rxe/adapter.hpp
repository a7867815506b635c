// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <pager/rxe.h>

#include "paging/advisor.hpp"
#include "rxe/tenant.hpp"

// The name by which C knows it.
struct pager_rxe_adapter {};  // NOLINT(readability-identifier-naming)

namespace pager::rxe {

// All that rdma_pager keeps for one Soft-RoCE device. It outlives the device's regions and queue pairs, since
// its destructor waits for the workers that still hold any.
class Adapter final : public pager_rxe_adapter, paging::AdviceTarget {
public:
    static Result<Owned<Adapter>> create(const pager_rxe_driver& driver, rxe_dev* dev);
    static Adapter& from(pager_rxe_adapter* handle) { return *static_cast<Adapter*>(handle); }
    static pager_rxe_caps caps();

    Adapter(const pager_rxe_driver& driver, rxe_dev* dev) : driver_(driver), dev_(dev) {}

    [[nodiscard]] const pager_rxe_driver& driver() const { return driver_; }
    // Woken when a region is down to one holder, after which the region may be gone.
    WaitQueue<Adapter>& region_released() { return region_released_; }
    WorkQueue& fault_workers() { return fault_workers_; }
    paging::Turns& turns() { return turns_; }
    Tenants& tenants() { return tenants_; }
    paging::Advisor& advisor() { return advisor_; }

    // kCancelled if the key is no longer one of the tenant's.
    Result<Instant> fault(const Tenant& tenant, u32 number, const paging::Fault& fault);

private:
    Result<> check(u64 domain, u32 key, paging::Advice advice) override;
    Result<> prefetch(u64 domain, const paging::AdviceSegment& segment, paging::Advice advice,
                      Instant given) override;

    template <typename Action>
    auto with_key(u32 number, Error unknown, Action action);
    template <typename Action>
    Result<> with_region(u64 domain, u32 number, paging::Advice advice, Action action);

    const pager_rxe_driver& driver_;
    rxe_dev* const dev_;
    WaitQueue<Adapter> region_released_{"pager_rxe_released"};
    paging::Turns turns_;
    Tenants tenants_;
    WorkQueue fault_workers_;
    paging::Advisor advisor_{*this};
};

}  // namespace pager::rxe

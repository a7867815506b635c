// SPDX-License-Identifier: GPL-2.0
#include "rxe/adapter.hpp"

#include "rxe/memory_region.hpp"

namespace pager::rxe {
namespace {

// Linux 6.12 has no names for these two. rdma-core and later kernels do.
constexpr u32 kSupportFlush = 1 << 6;
constexpr u32 kSupportAtomicWrite = 1 << 7;

}  // namespace

Result<Owned<Adapter>> Adapter::create(const pager_rxe_driver& driver, rxe_dev* dev) {
    Owned<Adapter> adapter = TRY(make<Adapter, kForHost>(driver, dev));
    TRY(adapter->fault_workers_.open_urgent("rdma_pager_fault", paging::kFaultWorkers));
    TRY(adapter->advisor_.open());
    return adapter;
}

pager_rxe_caps Adapter::caps() {
    constexpr u32 kMessages =
        PAGER_IB_ODP_SUPPORT_SEND | PAGER_IB_ODP_SUPPORT_RECV | PAGER_IB_ODP_SUPPORT_SRQ_RECV;
    return {
        .general = PAGER_IB_ODP_SUPPORT | PAGER_IB_ODP_SUPPORT_IMPLICIT,
        .rc = kMessages | PAGER_IB_ODP_SUPPORT_WRITE | PAGER_IB_ODP_SUPPORT_READ |
              PAGER_IB_ODP_SUPPORT_ATOMIC | kSupportFlush | kSupportAtomicWrite,
        .uc = kMessages | PAGER_IB_ODP_SUPPORT_WRITE,
        .ud = kMessages,
    };
}

// Returns `action(MemoryRegion&, const pager_rxe_key&)`, during which the region is held.
template <typename Action>
auto Adapter::with_key(u32 number, Error unknown, Action action) {
    pager_rxe_key key{};
    pager_rxe_region* const held = driver_.hold_key(dev_, number, &key);
    if (held == nullptr) {
        return std::invoke_result_t<Action, MemoryRegion&, pager_rxe_key&>(unknown);
    }
    MemoryRegion& region = MemoryRegion::from(held);
    const Finally let_go([&] { region.let_go(); });
    return action(region, key);
}

Result<Instant> Adapter::fault(const Tenant& tenant, u32 number, const paging::Fault& fault) {
    return with_key(number, Error::kCancelled, [&](MemoryRegion& region, const pager_rxe_key& /*key*/) {
        return &region.tenant() == &tenant ? region.pages().fault(fault) : Error::kCancelled;
    });
}

template <typename Action>
Result<> Adapter::with_region(u64 domain, u32 number, paging::Advice advice, Action action) {
    return with_key(number, Error::kNoEntry, [&](MemoryRegion& region, const pager_rxe_key& key) -> Result<> {
        if (key.domain != domain || (advice == paging::Advice::kWrite && !key.writable)) {
            return Error::kNotPermitted;
        }
        return action(region.pages());
    });
}

Result<> Adapter::check(u64 domain, u32 key, paging::Advice advice) {
    return with_region(domain, key, advice, [](paging::Region& /*region*/) { return Result<>{}; });
}

Result<> Adapter::prefetch(u64 domain, const paging::AdviceSegment& segment, paging::Advice advice,
                           Instant given) {
    return with_region(domain, segment.key, advice, [&](paging::Region& region) -> Result<> {
        TRY(region.prefetch(segment.start, segment.length, advice, given));
        return {};
    });
}

}  // namespace pager::rxe

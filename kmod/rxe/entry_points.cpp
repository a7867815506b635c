// SPDX-License-Identifier: GPL-2.0
// The calls that rdma_rxe's glue makes.
#include "rxe/gate.hpp"
#include "rxe/segments.hpp"

namespace pager::rxe {

extern "C" {

int pager_rxe_attach(const pager_rxe_driver* driver, rxe_dev* dev, pager_rxe_caps* caps,
                     pager_rxe_adapter** adapter) {
    Result<Owned<Adapter>> made = Adapter::create(*driver, dev);
    *caps = Adapter::caps();
    *adapter = made->release();
    return made.code();
}

void pager_rxe_detach(pager_rxe_adapter* adapter) {
    const Owned<Adapter> detached(&Adapter::from(adapter));
}

int pager_rxe_advise(pager_rxe_adapter* adapter, u64 domain, u32 advice, u32 flags, const void* segments,
                     u32 count) {
    const std::span list(static_cast<const paging::AdviceSegment*>(segments), count);
    return Adapter::from(adapter).advisor().advise(domain, advice, flags, list).code();
}

int pager_rxe_register(pager_rxe_adapter* adapter, u64 address, u64 length, u64 iova, u32 access,
                       pager_rxe_region** region) {
    Result<Owned<MemoryRegion>> made =
        MemoryRegion::create(Adapter::from(adapter), {{address}, {iova}, length, access});
    *region = made->release();
    return made.code();
}

// rxe cannot give a region new memory, which going between pinned and on-demand would need.
int pager_rxe_check_new_access(bool on_demand, u32 access) {
    return (on_demand == ((access & PAGER_IB_ACCESS_ON_DEMAND) != 0) ? Result<>{} : Error::kNotSupported)
        .code();
}

void pager_rxe_hold(pager_rxe_region* region) {
    MemoryRegion::from(region).hold();
}

void pager_rxe_deregister(pager_rxe_region* region) {
    MemoryRegion::from(region).deregister();
}

[[gnu::flatten]] int pager_rxe_copy(pager_rxe_region* region, u64 iova, void* buffer, u32 bytes,
                                    bool to_memory) {
    u8* next = static_cast<u8*>(buffer);
    const auto copy = [&](const FrameBytes& part) {
        to_memory ? part.write(next) : part.read(next);
        next += part.count;
        return Result<>{};
    };
    const paging::Access access = to_memory ? paging::Access::kWrite : paging::Access::kRead;
    return MemoryRegion::from(region).pages().reach({iova}, bytes, access, copy).code();
}

int pager_rxe_modify(pager_rxe_region* region, u64 iova, void (*modify)(void* context, u8* byte),
                     void* context) {
    const auto call_back = [&](const FrameBytes& part) {
        modify(context, part.data());
        return Result<>{};
    };
    return MemoryRegion::from(region).pages().reach({iova}, 1, paging::Access::kWrite, call_back).code();
}

[[gnu::flatten]] int pager_rxe_walk(rxe_dma_info* list, u32 room, void* buffer, u32 bytes,
                                    int (*copy)(void* context, u32 key, u64 iova, void* buffer, u32 bytes,
                                                u32 left),
                                    void* context) {
    const auto call_back = [&](u32 key, Iova iova, u32 done, u32 share, u32 left) {
        return check(copy(context, key, iova.value, static_cast<u8*>(buffer) + done, share, left));
    };
    return reinterpret_cast<SegmentList*>(list)->take(room, bytes, call_back).code();
}

pager_rxe_gate* pager_rxe_open_gate(pager_rxe_adapter* adapter, rxe_qp* qp) {
    return make<Gate>(Adapter::from(adapter), qp)->release();
}

void pager_rxe_close_gate(pager_rxe_gate* gate) {
    Gate::from(gate).close();
}

void pager_rxe_put_gate(pager_rxe_gate* gate) {
    Gate::from(gate).put();
}

void pager_rxe_reset_gate(pager_rxe_gate* gate) {
    Gate::from(gate).reset();
}

int pager_rxe_missed(pager_rxe_gate* gate, pager_rxe_lane lane, const pager_rxe_miss* miss) {
    return Result<>(Gate::from(gate).miss(lane, *miss)).code();
}

int pager_rxe_persist(pager_rxe_gate* gate, const pager_rxe_miss* bytes) {
    return Gate::from(gate).persist(*bytes).code();
}

bool pager_rxe_must_wait(pager_rxe_gate* gate, pager_rxe_lane lane) {
    return Gate::from(gate).must_wait(lane);
}

void pager_rxe_park(pager_rxe_gate* gate, pager_rxe_lane lane, const pager_rxe_backlog* backlog,
                    pager_rxe_parking* parking) {
    *parking = Gate::from(gate).park(lane, *backlog);
}

bool pager_rxe_is_waiting(pager_rxe_gate* gate, pager_rxe_lane lane) {
    return Gate::from(gate).is_waiting(lane);
}

bool pager_rxe_excuses_timeout(pager_rxe_gate* gate) {
    return Gate::from(gate).excuses_timeout();
}

}  // extern "C"

}  // namespace pager::rxe

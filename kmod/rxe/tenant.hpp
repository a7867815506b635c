// SPDX-License-Identifier: GPL-2.0
// What each process has of the things that all users of a Soft-RoCE device share: the fault workers, and the
// memory of parked packets, which the network allocates and no cgroup is charged for.
#pragma once

#include <atomic>

#include "paging/turns.hpp"

namespace pager::rxe {

// A process that has on-demand regions. They hold it, and so do the faults on them. The last hold may go
// under a spinlock.
class Tenant : public ListNode {
public:
    explicit Tenant(const void* address_space) : address_space_(address_space) {}

    // The caller has a hold already.
    void hold() { ++holders_; }
    paging::Turns::Share& faults() { return faults_; }

private:
    friend class Tenants;

    const void* const address_space_;  // only compared
    std::atomic<unsigned> holders_ = 1;
    paging::Turns::Share faults_;
    u64 parked_bytes_ = 0;  // guarded by the lock of its Tenants
};

class Tenants : Immovable {
public:
    // The calling process's, held.
    Result<Tenant*> hold_current();

    // These two never sleep.
    void put(Tenant& tenant);
    // Changes a claim to parked bytes from `held` to as much of `wanted` as there is room for, and returns
    // it.
    u64 claim(Tenant& tenant, u64 held, u64 wanted);

private:
    SpinLock<Tenants> lock_{"pager_rxe_tenants"};
    List<Tenant> tenants_;
    u64 parked_bytes_ = 0;
};

}  // namespace pager::rxe

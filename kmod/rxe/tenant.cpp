// SPDX-License-Identifier: GPL-2.0
#include "rxe/tenant.hpp"

#include "base/address_space.hpp"

namespace pager::rxe {
namespace {

constexpr u64 kParkedByProcess = 16 * kMiB;
constexpr u64 kParkedOnDevice = 64 * kMiB;
// The last of the device's room is kept for processes that have little: about one requester's window.
constexpr u64 kParkedWhenCrowded = kMiB;
constexpr u64 kCrowded = kParkedOnDevice - 16 * kParkedWhenCrowded;

constexpr u64 left_of(u64 limit, u64 used) {
    return limit - std::min(limit, used);
}

}  // namespace

Result<Tenant*> Tenants::hold_current() {
    const AddressSpace space;
    Owned<Tenant> fresh = TRY(make<Tenant>(space.mm()));
    const Guard guard(lock_);
    if (Tenant* known =
            tenants_.find([&](const Tenant& tenant) { return tenant.address_space_ == space.mm(); })) {
        known->hold();
        return known;
    }
    tenants_.push_front(*fresh);
    return fresh.release();
}

void Tenants::put(Tenant& tenant) {
    const Guard guard(lock_);
    if (--tenant.holders_ == 0) {
        tenant.unlink();
        const Owned<Tenant> last(&tenant);
    }
}

u64 Tenants::claim(Tenant& tenant, u64 held, u64 wanted) {
    if (held == wanted) {
        return held;
    }
    const Guard guard(lock_);
    const auto room_under = [&](u64 process_limit, u64 device_limit) {
        return std::min(left_of(process_limit, tenant.parked_bytes_), left_of(device_limit, parked_bytes_));
    };
    const u64 room =
        std::max(room_under(kParkedByProcess, kCrowded), room_under(kParkedWhenCrowded, kParkedOnDevice));
    const u64 granted = std::min(wanted, held + room);
    tenant.parked_bytes_ += granted - held;
    parked_bytes_ += granted - held;
    return granted;
}

}  // namespace pager::rxe

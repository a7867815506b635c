// SPDX-License-Identifier: GPL-2.0
#include "mlx5/table_quota.hpp"

#include <algorithm>

#include "base/range.hpp"

namespace pager::mlx5 {
namespace {

// The most that users bring is under 5-level paging, where an implicit region takes about 160 MiB. This is
// room for three in each process, on a host with 2 GiB for each.
constexpr u64 kUsersPartOfHost = 4;
constexpr u64 kLeastForUser = 512 * kMiB;
constexpr u64 kUsersAtTheirLimit = 2;
constexpr u64 kUnlimited = ~u64{0};

}  // namespace

TableLedger::TableLedger(u64 host_bytes)
    : for_one_user_(std::max(host_bytes / kUsersPartOfHost, kLeastForUser)),
      for_all_users_(kUsersAtTheirLimit * for_one_user_) {}

Result<> TableQuota::open(const Caller& caller) {
    lockable_ = caller.lockable_bytes;
    user_ = TRY(ledger_.users_.find_or_add(caller.user));
    return {};
}

// Memory that the user could pin anyway is not refused.
Result<> TableQuota::charge(u64 bytes) {
    const bool could_pin = (*user_).take(bytes, lockable_);
    if (!could_pin && !(*user_).take(bytes, ledger_.for_one_user_)) {
        return Error::kNoSpace;
    }
    if (!ledger_.all_.take(bytes, could_pin ? kUnlimited : ledger_.for_all_users_)) {
        (*user_).give(bytes);
        return Error::kNoSpace;
    }
    return {};
}

void TableQuota::uncharge(u64 bytes) {
    (*user_).give(bytes);
    ledger_.all_.give(bytes);
}

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
// A card keeps its keys' tables in host memory that mlx5_core gives it, and no cgroup can be charged for
// that. So each user has a limit.
#pragma once

#include "base/allowance.hpp"
#include "base/roster.hpp"
#include "mlx5/driver.hpp"

namespace pager::mlx5 {

// One card's accounts.
class TableLedger : Immovable {
public:
    explicit TableLedger(u64 host_bytes);

private:
    friend class TableQuota;

    const u64 for_one_user_;
    const u64 for_all_users_;
    Roster<Allowance> users_;
    Allowance all_;
};

// What one region's keys are charged to.
class TableQuota : Immovable {
public:
    explicit TableQuota(TableLedger& ledger) : ledger_(ledger) {}

    Result<> open(const Caller& caller);

    // Fails with kNoSpace, which is not worth a retry.
    Result<> charge(u64 bytes);
    void uncharge(u64 bytes);

private:
    TableLedger& ledger_;
    Roster<Allowance>::Ref user_;
    u64 lockable_ = 0;
};

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "base/work.hpp"
#include "mlx5/key.hpp"
#include "mlx5/table_quota.hpp"

namespace pager::mlx5 {

// Keys that regions have done with, kept for a while. Blanking a leaf's table takes a card milliseconds, and
// a spare one is blank already.
class KeyPool : Immovable {
public:
    explicit KeyPool(const Driver& driver)
        : driver_(driver), fence_(driver), ledger_(driver.features.host_bytes) {}
    ~KeyPool() { close(); }

    Result<Owned<Key>> take(const KeyShape& shape);
    // Takes a key in any state.
    void give(Owned<Key> key);
    // Gives every spare back. No key may be in use.
    void close();

    TableLedger& ledger() { return ledger_; }

private:
    struct Spares {
        // By the power of two of their entries; the newest first.
        std::array<List<Key>, 32> by_size;
        u64 keys = 0;
        u64 entries = 0;

        Owned<Key> remove(Key& key);
    };

    Owned<Key> take_older_than(Instant time);
    void trim();

    const Driver& driver_;
    Fence fence_;
    TableLedger ledger_;
    Locked<Spares, SpinLock> spares_{"pager_spare_keys"};
    Work<&KeyPool::trim> trim_{*this};
};

// The pool as one region sees it. Each key that the region has is charged to its user.
class KeySource {
public:
    KeySource(KeyPool& pool, TableQuota& quota) : pool_(pool), quota_(quota) {}

    [[nodiscard]] Result<Owned<Key>> take(const KeyShape& shape) const;
    // Takes a key in any state, and null.
    void give(Owned<Key> key) const;

private:
    KeyPool& pool_;
    TableQuota& quota_;
};

}  // namespace pager::mlx5

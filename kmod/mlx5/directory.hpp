// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <optional>

#include "base/sparse_array.hpp"
#include "mlx5/key_pool.hpp"

namespace pager::mlx5 {

// The top key of a region that has many leaves. Each entry names a leaf's key, or a null key, on which the
// card faults.
class Directory final : Filler {
public:
    Directory(const Driver& driver, KeySource keys) : driver_(driver), keys_(keys), null_alias_(driver) {}
    // No leaf may be linked.
    ~Directory();

    // The binding starts at a multiple of the leaf size.
    Result<> open(const KeyShape& shape, const Binding& binding);
    [[nodiscard]] u32 number() const { return key_->number(); }

    Result<> link(Entry entry, Key& leaf);
    // Does nothing if the entry is not linked. If the card cannot be told, the whole region is disabled.
    void unlink(Entry entry);
    // A card is never left with a live key over a revoked one, so a leaf that is linked takes the region with
    // it.
    Result<> disable_leaf(Entry entry, Key& leaf);

private:
    void fill(void* table, EntryRange entries) const override;

    const Driver& driver_;
    const KeySource keys_;
    // Over updates of the key, and changes to `leaves_`. An invalidation may take it.
    Mutex<Directory> lock_{"pager_directory"};
    Owned<Key> key_;
    Iova start_;
    SparseArray<Key> leaves_;
    // Under the memory scheme a fault names only the innermost key, so each region needs its own.
    std::optional<u32> own_null_key_;
    Alias null_alias_;
};

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <atomic>

#include "base/list.hpp"
#include "base/time.hpp"
#include "mlx5/fence.hpp"

namespace pager::mlx5 {

using Entry = Place<struct TableEntries>;
using EntryRange = Range<Entry>;

// What is settled when a key is made. A spare key serves only where all of it fits.
struct KeyShape {
    bool indirect = false;  // its entries are keys, not pages
    unsigned entry_shift = 0;
    u32 fixed_access = 0;
    u64 entries = 0;

    [[nodiscard]] bool serves(const KeyShape& need) const {
        return indirect == need.indirect && entry_shift == need.entry_shift &&
               fixed_access == need.fixed_access && entries >= need.entries;
    }
    // What the host gives up for such a key.
    [[nodiscard]] u64 host_bytes() const;
};

// What a key stands for, for one of its lives. A length of zero is unbounded.
struct Binding {
    u32 domain = 0;
    u32 access = 0;
    Iova start;
    u64 length = 0;
    u64 entries = 0;
};

// Writes entries from `first` on into `table`.
class Filler {
public:
    virtual void fill(void* table, EntryRange entries) const = 0;

protected:
    ~Filler() = default;
};

// A key of the card, which may live several lives. It remembers what its table holds, so that a later life
// need not write a blank table all over again.
class Key : public ListNode {
public:
    Key(const Driver& driver, Fence& fence, const KeyShape& shape);
    ~Key();

    Result<> open();

    // Starts a life, under a new number, so that those of earlier lives are stale. Writes `entries` and
    // whatever else may not be blank, and returns all that it wrote.
    Result<EntryRange> enable(const Binding& binding, EntryRange entries, const Filler& filler);
    Result<> write(EntryRange entries, const Filler& filler);
    // May run beside write().
    Result<> rebind(u32 domain, u32 access);
    // On success the card has stopped using the key, though it may have failed altogether.
    Result<> disable();
    // Lives a life with no entry present, unless an earlier life has written the whole table. For a key of
    // pages.
    Result<> blank(const Binding& binding);
    // After disable(): these entries were left present.
    void note_stale(EntryRange entries) { stale_ = entries; }

    [[nodiscard]] u32 number() const { return key_.number; }
    [[nodiscard]] const KeyShape& shape() const { return shape_; }
    // False once a call to the card has failed: then nobody knows what the key holds.
    [[nodiscard]] bool enabled() const { return enabled_; }
    [[nodiscard]] bool reusable() const { return !suspect_ && !enabled_; }

    Instant spare_since;
    u64 charged_bytes = 0;

private:
    Result<> update(EntryRange entries, bool enable, const Filler& filler);
    void give_back();
    Result<> watch(Result<> result);

    const Driver& driver_;
    Fence& fence_;
    const KeyShape shape_;
    pager_mlx5_key key_{};
    mlx5_ib_mr* loan_ = nullptr;  // if it is from the driver's cache
    bool created_ = false;
    std::atomic<bool> enabled_ = false;
    std::atomic<bool> suspect_ = false;
    Entry blank_end_;  // entries below this are blank, but for the stale ones
    EntryRange stale_;
};

}  // namespace pager::mlx5

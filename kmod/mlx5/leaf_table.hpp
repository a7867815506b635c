// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mlx5/directory.hpp"
#include "paging/device.hpp"

namespace pager::mlx5 {

// A leaf's key: one entry for each page, or for each huge page.
class LeafTable final : public paging::Table {
public:
    // `directory` is null if the leaf is the whole region.
    LeafTable(const Driver& driver, KeySource keys, Directory* directory, const paging::LeafSpec& leaf,
              const Binding& binding)
        : driver_(driver),
          keys_(keys),
          directory_(directory),
          leaf_(leaf),
          binding_(binding),
          alias_(driver) {}

    Result<> open(KeyShape shape);
    [[nodiscard]] Key& key() const { return *key_; }

    Result<PageRange> enable(const paging::Mirror& mirror, PageRange pages) override;
    Result<> attach() override;
    Result<> write(const paging::Mirror& mirror, PageRange pages) override;
    void detach() override;
    Result<> disable() override;
    void release(PageRange stale) override;

private:
    class FromMirror final : public Filler {
    public:
        FromMirror(const LeafTable& table, const paging::Mirror& mirror) : table_(table), mirror_(mirror) {}
        void fill(void* table, EntryRange entries) const override;

    private:
        const LeafTable& table_;
        const paging::Mirror& mirror_;
    };

    [[nodiscard]] unsigned pages_shift() const { return key_->shape().entry_shift - kPageShift; }
    [[nodiscard]] EntryRange entries_of(PageRange pages) const;
    [[nodiscard]] PageRange pages_of(EntryRange entries) const;

    const Driver& driver_;
    const KeySource keys_;
    Directory* const directory_;
    const paging::LeafSpec leaf_;
    Binding binding_;
    Owned<Key> key_;
    bool lived_ = false;
    Alias alias_;
};

}  // namespace pager::mlx5

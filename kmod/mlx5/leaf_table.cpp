// SPDX-License-Identifier: GPL-2.0
#include "mlx5/leaf_table.hpp"

#include "mlx5/formats.hpp"

namespace pager::mlx5 {

void LeafTable::FromMirror::fill(void* table, EntryRange entries) const {
    const std::span slots(static_cast<PageEntry*>(table), entries.size());
    __builtin_memset(table, 0, slots.size_bytes());
    const PageRange pages = table_.pages_of(entries);
    const unsigned shift = table_.pages_shift();
    mirror_.for_each_entry(pages, u64{1} << shift, [=](Page page, DmaAddress address, bool writable) {
        slots[(page - pages.first) >> shift] =
            PageEntry(address.value | kPageReadable | (writable ? kPageWritable : 0));
    });
}

Result<> LeafTable::open(KeyShape shape) {
    shape.entries = binding_.entries = leaf_.pages.size() >> (shape.entry_shift - kPageShift);
    key_ = TRY(keys_.take(shape));
    return {};
}

Result<PageRange> LeafTable::enable(const paging::Mirror& mirror, PageRange pages) {
    lived_ = true;
    return pages_of(TRY(key_->enable(binding_, entries_of(pages), FromMirror(*this, mirror))));
}

Result<> LeafTable::attach() {
    if (directory_ == nullptr) {
        return {};
    }
    if (driver_.features.memory_scheme) {
        TRY(alias_.add(key_->number(), directory_->number()));
    }
    return directory_->link({leaf_.index}, *key_);
}

Result<> LeafTable::write(const paging::Mirror& mirror, PageRange pages) {
    return key_->write(entries_of(pages), FromMirror(*this, mirror));
}

void LeafTable::detach() {
    if (directory_ != nullptr) {
        directory_->unlink({leaf_.index});
    }
    alias_.remove();
}

Result<> LeafTable::disable() {
    return directory_ != nullptr ? directory_->disable_leaf({leaf_.index}, *key_) : key_->disable();
}

void LeafTable::release(PageRange stale) {
    const Owned<LeafTable> self(this);
    if (lived_) {
        key_->note_stale(entries_of(stale));
    }
    keys_.give(std::move(key_));
}

EntryRange LeafTable::entries_of(PageRange pages) const {
    if (pages.empty()) {
        return {};
    }
    return {{(pages.first - leaf_.pages.first) >> pages_shift()},
            {((pages.last() - leaf_.pages.first) >> pages_shift()) + 1}};
}

PageRange LeafTable::pages_of(EntryRange entries) const {
    return PageRange::of(leaf_.pages.first + (entries.first.value << pages_shift()), entries.size()
                                                                                         << pages_shift());
}

}  // namespace pager::mlx5

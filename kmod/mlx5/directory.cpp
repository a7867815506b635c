// SPDX-License-Identifier: GPL-2.0
#include "mlx5/directory.hpp"

#include "base/log.hpp"
#include "mlx5/formats.hpp"

namespace pager::mlx5 {

Result<> Directory::open(const KeyShape& shape, const Binding& binding) {
    start_ = binding.start;
    key_ = TRY(keys_.take(shape));
    if (driver_.features.memory_scheme) {
        u32 number = 0;
        TRY(check(driver_.calls.create_null_key(driver_.dev, binding.domain, &number)));
        own_null_key_ = number;
    }
    TRY(key_->enable(binding, {}, *this));
    return own_null_key_ ? null_alias_.add(*own_null_key_, number()) : Result<>{};
}

Directory::~Directory() {
    if (key_) {
        log_if_failed(key_->disable(), "cannot disable a region's key");
    }
    if (own_null_key_) {
        key_->note_stale(EntryRange::of({0}, key_->shape().entries));
        null_alias_.remove();
        driver_.destroy_key(*own_null_key_);
    }
    keys_.give(std::move(key_));
}

Result<> Directory::link(Entry entry, Key& leaf) {
    TRY(leaves_.reserve(entry.value));
    const Guard guard(lock_);
    if (!leaf.enabled()) {
        return Error::kIo;
    }
    TRY(leaves_.store(entry.value, leaf));
    return key_->write(EntryRange::of(entry, 1), *this);
}

void Directory::unlink(Entry entry) {
    const Guard guard(lock_);
    if (leaves_.at(entry.value) != nullptr) {
        leaves_.erase(entry.value);
        // The leaf's key goes on to other regions, and in time has the same number again.
        if (!key_->write(EntryRange::of(entry, 1), *this).ok()) {
            log_if_failed(key_->disable(), "cannot disable a region's key");
        }
    }
}

Result<> Directory::disable_leaf(Entry entry, Key& leaf) {
    const Guard guard(lock_);
    if (leaves_.at(entry.value) == &leaf) {
        log_if_failed(key_->disable(), "cannot disable a region's key");
    }
    return leaf.disable();
}

void Directory::fill(void* table, EntryRange entries) const {
    const std::span slots(static_cast<DataSegment*>(table), entries.size());
    const u64 leaf_size = u64{1} << key_->shape().entry_shift;
    // The card takes the size from the key, so it is no loss that a large one does not fit here.
    const Be32 length(static_cast<u32>(leaf_size));
    const auto address_of = [&](u64 index) { return Be64(start_.value + index * leaf_size); };

    const Be32 null_key(own_null_key_.value_or(driver_.features.null_key));
    for (u64 i = 0; i < slots.size(); ++i) {
        slots[i] = {length, null_key, own_null_key_ ? address_of(entries.first.value + i) : Be64()};
    }
    unsigned long index = entries.first.value;
    for (const Key* leaf = nullptr; (leaf = leaves_.find(index, entries.last().value)) != nullptr; ++index) {
        slots[index - entries.first.value] = {length, Be32(leaf->number()), address_of(index)};
    }
}

}  // namespace pager::mlx5

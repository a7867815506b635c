// SPDX-License-Identifier: GPL-2.0
#include "mlx5/key_pool.hpp"

#include <bit>

namespace pager::mlx5 {
namespace {

constexpr u64 kSpareLife = 10 * kSecond;
// The card keeps its tables in host memory, at 8 or 16 bytes an entry.
constexpr u64 kMostSpareEntries = u64{1} << 25;
constexpr u64 kMostSpareKeys = 16384;
// A search looks no further than this among keys of the right size.
constexpr unsigned kLongestSearch = 32;

size_t size_class(u64 entries) {
    return std::bit_width(std::max<u64>(entries, 8) - 1);
}

}  // namespace

Owned<Key> KeyPool::Spares::remove(Key& key) {
    key.unlink();
    --keys;
    entries -= key.shape().entries;
    return Owned<Key>(&key);
}

Result<Owned<Key>> KeyPool::take(const KeyShape& shape) {
    {
        const auto spares = spares_.lock();
        unsigned seen = 0;
        Key* spare = spares->by_size[size_class(shape.entries)].find(
            [&](const Key& key) { return key.shape().serves(shape) || ++seen == kLongestSearch; });
        if (spare != nullptr && spare->shape().serves(shape)) {
            return spares->remove(*spare);
        }
    }
    Owned<Key> key = TRY(make<Key, kForHost>(driver_, fence_, shape));
    TRY(key->open());
    return key;
}

void KeyPool::give(Owned<Key> key) {
    if (!key->reusable()) {
        return;
    }
    key->spare_since = now();
    const u64 entries = key->shape().entries;
    const auto spares = spares_.lock();
    if (spares->keys < kMostSpareKeys && spares->entries + entries <= kMostSpareEntries) {
        spares->by_size[size_class(entries)].push_front(*key.release());
        ++spares->keys;
        spares->entries += entries;
        trim_.run_after(kSpareLife);
    }
}

Owned<Key> KeyPool::take_older_than(Instant time) {
    const auto spares = spares_.lock();
    for (const List<Key>& list : spares->by_size) {
        if (Key* oldest = list.back(); oldest != nullptr && oldest->spare_since <= time) {
            return spares->remove(*oldest);
        }
    }
    return {};
}

void KeyPool::trim() {
    while (take_older_than(now().back(kSpareLife / 2))) {
    }
    if (spares_.lock()->keys > 0) {
        trim_.run_after(kSpareLife);
    }
}

void KeyPool::close() {
    trim_.disable();
    while (take_older_than(now())) {
    }
}

Result<Owned<Key>> KeySource::take(const KeyShape& shape) const {
    const u64 bytes = shape.host_bytes();
    TRY(quota_.charge(bytes));
    Result<Owned<Key>> key = pool_.take(shape);
    if (key.ok()) {
        (*key)->charged_bytes = bytes;
    } else {
        quota_.uncharge(bytes);
    }
    return key;
}

void KeySource::give(Owned<Key> key) const {
    if (key) {
        const u64 bytes = key->charged_bytes;
        pool_.give(std::move(key));
        quota_.uncharge(bytes);
    }
}

}  // namespace pager::mlx5

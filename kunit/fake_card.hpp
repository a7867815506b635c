// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "kunit/fake_mlx5.hpp"
#include "kunit/race.h"

namespace pager::test {

// A FakeMlx5 that knows its keys apart, fails the test if one is misused, and makes whoever unlists a key
// wait for its holders. It keeps only the first entries of each leaf, and only two leaves. Each of its calls
// has steps.
class FakeCard : public FakeMlx5 {
public:
    static constexpr u64 kKeptPages = 8;
    static constexpr u64 kLeafPages = pages_in(kGiB);
    static constexpr mlx5::EntryRange kKeptLeaves = mlx5::EntryRange::of({kArena.value / kLeafPages}, 2);

    mlx5::Driver stepping_driver() {
        const mlx5::Driver plain = driver();
        calls.create_key = [](mlx5_ib_dev* dev, pager_mlx5_key* key) {
            return of(dev).create(key->indirect ? Kind::kDirectory : Kind::kPages, key->number);
        };
        calls.create_null_key = [](mlx5_ib_dev* dev, u32, u32* number) {
            return of(dev).create(Kind::kNull, *number);
        };
        calls.destroy_key = [](mlx5_ib_dev* dev, u32 number) { return of(dev).destroy(number); };
        calls.update_key = [](mlx5_ib_dev* dev, const pager_mlx5_key* key, const pager_mlx5_update* update) {
            return of(dev).update(*key, *update);
        };
        calls.revoke_key = [](mlx5_ib_dev* dev, const pager_mlx5_key* key) { return of(dev).revoke(*key); };
        calls.hold_key = [](mlx5_ib_dev* dev, u32 number, pager_mlx5_held_key* held) {
            return of(dev).hold(number, *held);
        };
        calls.put_key = [](mlx5_ib_dev* dev, mlx5_ib_mkey* handle) { of(dev).put(key_of(handle)); };
        calls.add_alias = [](mlx5_ib_dev* dev, u32 number, u32 region_number) {
            return of(dev).list({.kind = PAGER_MLX5_ALIAS, .number = number, .region_number = region_number});
        };
        calls.remove_alias = [](mlx5_ib_dev* dev, mlx5_ib_mkey* handle) { of(dev).unlist(handle); };
        return plain;
    }

    struct Listing {
        pager_mlx5_key_kind kind{};
        u32 number = 0;
        u32 region_number = 0;
        pager_mlx5_region* region = nullptr;
    };

    mlx5_ib_mkey* list(const Listing& listing) {
        pager_test_step();
        Key& key = at(listing.number);
        EXPECT(!key.listing);
        key.listing = listing;
        return reinterpret_cast<mlx5_ib_mkey*>(&key);
    }

    void unlist(mlx5_ib_mkey* handle) {
        pager_test_step();
        Key& key = key_of(handle);
        key.listing.reset();
        key_put_.wait([&] { return key.holders == 0; });
    }

    // The last key that the card comes to on its way from a region's key to the page.
    [[nodiscard]] u32 innermost_key(u32 number, Page page) {
        const Key& key = at(number);
        return key.kind == Kind::kDirectory ? key.leaves[page.value / kLeafPages - kKeptLeaves.first.value]
                                            : number;
    }

    [[nodiscard]] bool reaches(u32 number, Page page, bool write) {
        const Key& key = at(innermost_key(number, page));
        return key.maps_pages() &&
               (key.pages[page - key.first].get() & (write ? mlx5::kPageWritable : mlx5::kPageReadable)) != 0;
    }

    // No key has a page that the CPU lacks, or more permission.
    [[nodiscard]] bool is_within_cpu() const {
        return std::ranges::all_of(keys_, [](const Key& key) {
            for (u64 i = 0; key.maps_pages() && i < kKeptPages; ++i) {
                const u64 entry = key.pages[i].get();
                const bool write = (entry & mlx5::kPageWritable) != 0;
                if (entry != 0 && entry / kPageSize != cpu_frame(key.first + i, write).value) {
                    return false;
                }
            }
            return true;
        });
    }

    [[nodiscard]] u64 keys_enabled() const { return std::ranges::count_if(keys_, &Key::enabled); }

private:
    enum class Kind { kUnused, kPages, kDirectory, kNull };

    struct Key {
        [[nodiscard]] bool maps_pages() const { return kind == Kind::kPages && enabled; }

        Kind kind = Kind::kUnused;
        bool enabled = false;
        bool in_command = false;
        u32 number = 0;
        Page first;
        std::array<mlx5::PageEntry, kKeptPages> pages;
        std::array<u32, kKeptLeaves.size()> leaves{};
        std::optional<Listing> listing;
        u32 holders = 0;
    };

    static FakeCard& of(mlx5_ib_dev* dev) { return static_cast<FakeCard&>(FakeMlx5::of(dev)); }
    static Key& key_of(mlx5_ib_mkey* handle) { return *reinterpret_cast<Key*>(handle); }
    // The first is never made: it stands for the card's own null key.
    Key& at(u32 number) { return keys_[number >> 8]; }

    int create(Kind kind, u32& number) {
        pager_test_step();
        Key* key = std::ranges::find(keys_.begin() + 1, keys_.end(), Kind::kUnused, &Key::kind);
        if (!EXPECT(key != keys_.end())) {
            return -PAGER_ENOMEM;
        }
        *key = {};
        key->kind = kind;
        key->number = number = static_cast<u32>(key - keys_.begin()) << 8;
        key->pages.fill(mlx5::PageEntry(~u64{0}));
        key->leaves.fill(number);
        ++keys_live;
        return 0;
    }

    int destroy(u32 number) {
        return command(at(number), [this](Key& key) {
            EXPECT(!key.enabled && !key.listing && key.holders == 0);
            key.kind = Kind::kUnused;
            --keys_live;
        });
    }

    // As on a card, the entries are gathered first and take effect later.
    int update(const pager_mlx5_key& context, const pager_mlx5_update& update) {
        const Key& old = at(context.number);
        const mlx5::EntryRange kept = context.indirect ? kKeptLeaves : mlx5::EntryRange::of({0}, kKeptPages);
        const mlx5::EntryRange written = kept & mlx5::EntryRange::of({update.first}, update.count);
        const u64 skipped = written.empty() ? 0 : written.first - kept.first;
        auto pages = old.pages;
        std::array<mlx5::DataSegment, kKeptLeaves.size()> leaves;
        if (!written.empty()) {
            update.fill(update.context,
                        context.indirect ? &leaves[skipped] : static_cast<void*>(&pages[skipped]),
                        written.first.value, written.size());
        }
        return command(at(context.number), [&](Key& key) {
            EXPECT(update.enable ? !key.enabled : key.enabled && key.number == context.number);
            key.enabled = true;
            key.number = context.number;
            key.first = {context.start / kPageSize};
            key.pages = pages;
            for (u64 i = skipped; context.indirect && i < skipped + written.size(); ++i) {
                key.leaves[i] = leaves[i].key.get();
            }
        });
    }

    int revoke(const pager_mlx5_key& context) {
        return command(at(context.number), [](Key& key) { EXPECT(std::exchange(key.enabled, false)); });
    }

    template <typename Effect>
    int command(Key& key, Effect effect) {
        EXPECT(key.kind != Kind::kUnused && !std::exchange(key.in_command, true));
        pager_test_step();
        effect(key);
        EXPECT(directories_name_live_leaves());
        pager_test_step();
        key.in_command = false;
        return 0;
    }

    bool directories_name_live_leaves() {
        return std::ranges::all_of(keys_, [this](const Key& top) {
            for (u64 i = 0; top.kind == Kind::kDirectory && top.enabled && i < top.leaves.size(); ++i) {
                const Key& leaf = at(top.leaves[i]);
                const bool live = leaf.maps_pages() && leaf.number == top.leaves[i] &&
                                  leaf.first.value == (kKeptLeaves.first.value + i) * kLeafPages;
                if (!live && leaf.kind != Kind::kNull && top.leaves[i] != 0) {
                    return false;
                }
            }
            return true;
        });
    }

    bool hold(u32 number, pager_mlx5_held_key& held) {
        pager_test_step();
        Key& key = at(number);
        if (!key.listing) {
            return false;
        }
        ++key.holders;
        held = {};
        held.handle = reinterpret_cast<mlx5_ib_mkey*>(&key);
        held.kind = key.listing->kind;
        held.number = key.listing->number;
        held.region_number = key.listing->region_number;
        held.region = key.listing->region;
        pager_test_step();
        return true;
    }

    void put(Key& key) {
        pager_test_step();
        --key.holders;
        key_put_.wake_all();
    }

    // No lock: the parties of a race share a CPU, and change places only at steps.
    std::array<Key, 8> keys_;
    WaitQueue<FakeCard> key_put_{"fake_card"};
};

}  // namespace pager::test

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "kunit/test.hpp"
#include "mlx5/card.hpp"

namespace pager::test {

// Stands in for mlx5_ib and its card: an event queue, one region, one indirect key, and a table for small
// keys.
struct FakeMlx5 {
    static constexpr u32 kEvents = 5000;
    static constexpr u32 kTableEntries = 256;
    static constexpr u32 kIndirectKey = 0x7700;
    static constexpr u32 kDomain = 5;

    FakeMlx5() { table.fill(Be64(~u64{0})); }

    mlx5_ib_dev* dev() { return reinterpret_cast<mlx5_ib_dev*>(this); }
    static FakeMlx5& of(mlx5_ib_dev* dev) { return *reinterpret_cast<FakeMlx5*>(dev); }

    static mlx5::Features connectx() {
        mlx5::Features features{};
        features.paging = features.umr_sets_entry_size = features.umr_extended_offset = true;
        features.umr_indirect = features.umr_wide_entry_size = features.fixed_buffer_size = true;
        features.has_null_key = true;
        features.max_indirection = 4;
        features.short_offset_limit = 256 * kMiB;
        return features;
    }

    mlx5::Driver driver() {
        calls.health = [](mlx5_ib_dev* dev) { return of(dev).health.load(); };
        calls.open_events = [](mlx5_ib_dev*, u32) { return 0; };
        calls.enable_events = [](mlx5_ib_dev*) { return 0; };
        calls.disable_events = calls.close_events = [](mlx5_ib_dev*) {};
        calls.peek_event = peek_event;
        calls.consume_events = [](mlx5_ib_dev* dev, u32 count, bool) { of(dev).consumed += count; };
        calls.resume_queue = [](mlx5_ib_dev* dev, u32, u32 token, u32, bool error) {
            return resume(dev, token, error);
        };
        calls.resume_memory = resume;
        calls.borrow_key = [](mlx5_ib_dev*, pager_mlx5_key*) -> mlx5_ib_mr* { return nullptr; };
        calls.create_key = create_key;
        calls.destroy_key = [](mlx5_ib_dev* dev, u32) { return --of(dev).keys_live < 0 ? -PAGER_EINVAL : 0; };
        calls.update_key = update_key;
        calls.revoke_key = [](mlx5_ib_dev*, const pager_mlx5_key*) { return 0; };
        calls.query_key = query_key;
        calls.hold_key = hold_key;
        calls.put_key = [](mlx5_ib_dev* dev, mlx5_ib_mkey*) { --of(dev).holds; };
        calls.count = [](mlx5_ib_mr*, pager_mlx5_counter, u64) {};
        calls.hold_qp = calls.hold_srq = [](mlx5_ib_dev*, u32, pager_mlx5_held_queue*) { return false; };
        return {calls, dev(), connectx()};
    }

    pager_mlx5_driver calls{};
    std::atomic<pager_mlx5_health> health = PAGER_MLX5_WELL;
    std::array<mlx5::EventEntry, kEvents> events{};
    std::atomic<u32> raised = 0;
    std::atomic<u32> consumed = 0;
    std::array<std::atomic<u8>, kEvents> answers{};  // by token
    std::atomic<u32> answered = 0;
    std::atomic<u32> errors = 0;
    std::atomic<int> holds = 0;

    mlx5::MemoryRegion* region = nullptr;
    std::array<mlx5::DataSegment, 4> indirect_entries;
    u32 indirect_domain = kDomain;
    std::atomic<u32> queries = 0;

    std::array<Be64, kTableEntries> table;
    u64 entries_written = 0;
    int update_error = 0;
    u32 keys_created = 0;
    int keys_live = 0;

private:
    static const void* peek_event(mlx5_ib_dev* dev, u32 ahead) {
        const u32 index = of(dev).consumed + ahead;
        return index < of(dev).raised ? &of(dev).events[index] : nullptr;
    }

    static int resume(mlx5_ib_dev* dev, u64 token, bool error) {
        ++of(dev).answers[token];
        of(dev).errors += error ? 1 : 0;
        ++of(dev).answered;
        return 0;
    }

    static int create_key(mlx5_ib_dev* dev, pager_mlx5_key* key) {
        key->number = ++of(dev).keys_created << 8;
        ++of(dev).keys_live;
        return 0;
    }

    static int update_key(mlx5_ib_dev* dev, const pager_mlx5_key* key, const pager_mlx5_update* update) {
        if (update->first + update->count > std::min<u64>(key->capacity, kTableEntries) ||
            update->count == 0) {
            return -PAGER_EINVAL;
        }
        update->fill(update->context, &of(dev).table[update->first], update->first, update->count);
        of(dev).entries_written += update->count;
        return of(dev).update_error;
    }

    static int query_key(mlx5_ib_dev* dev, pager_mlx5_key* key, void* reply, u32 /*bytes*/) {
        ++of(dev).queries;
        key->domain = of(dev).indirect_domain;
        std::copy(of(dev).indirect_entries.begin(), of(dev).indirect_entries.end(),
                  static_cast<mlx5::DataSegment*>(reply) + PAGER_MLX5_QUERY_KEY_TABLE_AT / mlx5::kOctoword);
        return 0;
    }

    static bool hold_key(mlx5_ib_dev* dev, u32 number, pager_mlx5_held_key* key) {
        FakeMlx5& fake = of(dev);
        if (number >> 8 == kIndirectKey >> 8) {
            key->kind = PAGER_MLX5_INDIRECT;
            key->entries = fake.indirect_entries.size();
        } else if (fake.region != nullptr && number >> 8 == fake.region->number() >> 8) {
            key->kind = PAGER_MLX5_REGION;
            key->number = fake.region->number();
            key->region = fake.region;
        } else {
            return false;
        }
        ++fake.holds;
        return true;
    }
};

}  // namespace pager::test

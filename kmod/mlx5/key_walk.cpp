// SPDX-License-Identifier: GPL-2.0
#include "mlx5/key_walk.hpp"

#include "mlx5/memory_region.hpp"

namespace pager::mlx5 {
namespace {

// A program can nest keys so that one fault fans out without end. These are for a whole fault.
constexpr u64 kMostKeysVisited = u64{1} << 17;
constexpr u64 kMostQueries = 4096;
constexpr u64 kMostEntriesQueried = u64{1} << 20;
// A fault through a window or a few small keys is quick, and its replies are small. Past this it needs a
// turn, and its entries count towards what all of the card's faults may hold.
constexpr u64 kMostQuickQueries = 4;
constexpr u64 kMostQuickEntries = 1024;
constexpr u64 kMostEntriesOnCard = 4 * kMostEntriesQueried;
// Whatever the card allows: each level takes stack.
constexpr unsigned kDeepestNesting = 8;

constexpr u32 kReplyHeaderEntries = PAGER_MLX5_QUERY_KEY_TABLE_AT / kOctoword;
static_assert(PAGER_MLX5_QUERY_KEY_TABLE_AT % kOctoword == 0);

// Only the header sets an interleaved key apart from a list, whose first key it could pass for.
std::optional<RepeatHeader> repeat_header(std::span<const DataSegment> table) {
    if (table.empty()) {
        return std::nullopt;
    }
    const auto header = std::bit_cast<RepeatHeader>(table.front());
    if (header.operation.get() != PAGER_MLX5_STRIDE_BLOCK_OP || header.entries.get() >= table.size()) {
        return std::nullopt;
    }
    u64 bytes = 0;
    for (const DataSegment& entry : table.subspan(1, header.entries.get())) {
        bytes += std::bit_cast<RepeatEntry>(entry).length.get();
    }
    return bytes != 0 && bytes == header.bytes_in_round.get() ? std::optional(header) : std::nullopt;
}

}  // namespace

KeyWalk::~KeyWalk() {
    if (entries_taken_ > 0) {
        ticket_.queried_entries().give(entries_taken_);
    }
}

Result<> KeyWalk::map(u32 key, const paging::Fault& fault, std::optional<u32> domain, unsigned depth) {
    TRY(allow_visits(1));
    HeldKey held(driver_, key);
    if (!exact_ && held.found() && held->kind == PAGER_MLX5_ALIAS && held->number == key) {
        // Let go first: dropping a leaf waits for its alias, under a lock that serving this fault may need.
        key = held->region_number;
        held.hold(key);
    }
    if (!held.found()) {
        return {};
    }
    // Binding a window changes the low byte of its number, and the driver is not told.
    if (held->kind == PAGER_MLX5_INDIRECT) {
        return map_indirect(held, fault, domain, depth);
    }
    if (held->number != key || held->kind == PAGER_MLX5_ALIAS) {
        return {};
    }
    const bool region = held->kind == PAGER_MLX5_REGION;
    if (domain && *domain != (region ? MemoryRegion::from(held->region).domain() : held->domain)) {
        return {};
    }
    return region ? map_region(held, fault) : map_dmabuf(held, fault);
}

Result<> KeyWalk::map_region(const HeldKey& key, paging::Fault fault) {
    MemoryRegion& region = MemoryRegion::from(key->region);
    const paging::RegionSpec& spec = region.pages().spec();
    if (!exact_) {
        // The last page of the address space has no end that a range can hold.
        const u64 length = std::min(fault.length, ~fault.start.value);
        const Range<Iova> inside = Range<Iova>::of(fault.start, length) & spec.bytes();
        fault.start = inside.first;
        fault.length = inside.size();
    }
    TRY(ticket_.take_turn(region.share));
    mapped_at_ = std::max(mapped_at_, TRY(region.pages().fault(fault)));
    key.count(PAGER_MLX5_FAULTS, spec.pages_of(fault.start, fault.length).size());
    return {};
}

Result<> KeyWalk::map_dmabuf(const HeldKey& key, const paging::Fault& fault) {
    if (exact_ && (fault.start.value < key->iova || pages_in(fault.length) > key->pages)) {
        return Error::kFault;
    }
    TRY(ticket_.take_turn({}));
    TRY(check(driver_.calls.map_dmabuf(key->mr)));
    key.count(PAGER_MLX5_FAULTS, key->pages);
    mapped_at_ = now();
    return {};
}

Result<> KeyWalk::allow_visits(u64 count) {
    keys_visited_ += count;
    return keys_visited_ <= kMostKeysVisited ? Result<>{} : Error::kFault;
}

Result<> KeyWalk::allow_query(u32 entries) {
    entries_queried_ += entries;
    if (++queries_ > kMostQueries || entries_queried_ > kMostEntriesQueried) {
        return Error::kFault;
    }
    if (queries_ <= kMostQuickQueries && entries_queried_ <= kMostQuickEntries) {
        return {};
    }
    TRY(ticket_.take_turn({}));
    if (!ticket_.queried_entries().take(entries, kMostEntriesOnCard)) {
        return Error::kNoMemory;
    }
    entries_taken_ += entries;
    return {};
}

// Only the card knows what an indirect key points at.
Result<> KeyWalk::map_indirect(HeldKey& key, const paging::Fault& fault, std::optional<u32> domain,
                               unsigned depth) {
    if (depth >= std::min(driver_.features.max_indirection, kDeepestNesting)) {
        return Error::kFault;
    }
    TRY(allow_query(key->entries));
    const auto reply = TRY(Array<DataSegment>::of(kReplyHeaderEntries + key->entries));
    pager_mlx5_key context{};
    context.number = key->number;
    TRY(check(
        driver_.calls.query_key(driver_.dev, &context, reply.items().data(), reply.items().size_bytes())));
    key.let_go();
    if (domain && *domain != context.domain) {
        return {};
    }

    const std::span table = reply.items().subspan(kReplyHeaderEntries);
    Search search{fault.start.value - context.start, fault.length, fault.intent, context.domain, depth + 1};
    if (const std::optional<RepeatHeader> header = repeat_header(table)) {
        return map_interleaved(*header, table.subspan(1, header->entries.get()), search);
    }
    for (const DataSegment& entry : table) {
        TRY(map_entry(entry.key.get(), {entry.address.get()}, entry.length.get(), search));
    }
    return {};
}

Result<> KeyWalk::map_interleaved(const RepeatHeader& header, std::span<const DataSegment> entries,
                                  Search search) {
    u64 round = search.offset / header.bytes_in_round.get();
    search.offset %= header.bytes_in_round.get();
    for (; search.left > 0 && round < header.rounds.get(); ++round) {
        // Empty entries lead to no key, but there may be thousands in each round.
        TRY(allow_visits(entries.size()));
        for (const DataSegment& raw : entries) {
            const auto entry = std::bit_cast<RepeatEntry>(raw);
            const Iova start = Iova{entry.address.get()} + round * entry.stride.get();
            TRY(map_entry(entry.key.get(), start, entry.length.get(), search));
        }
    }
    return {};
}

// Maps the entry's share of the search, and moves the search past it.
Result<> KeyWalk::map_entry(u32 key, Iova start, u64 length, Search& search) {
    const u64 skipped = std::min(search.offset, length);
    const u64 share = std::min(search.left, length - skipped);
    search.offset -= skipped;
    search.left -= share;
    if (share > 0) {
        TRY(map(key, {start + skipped, share, search.intent}, search.domain, search.depth));
        yield();
    }
    return {};
}

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
// A fault on any graph of regions, dma-bufs, aliases and indirect keys, cycles included. The regions are
// asked for just the bytes that the graph leads to, in order, within the limits that docs/paging.md states.
#include <algorithm>
#include <optional>
#include <vector>

#include "mlx5/formats.hpp"
#include "mlx5/key_walk.hpp"
#include "mlx5/memory_region.hpp"
#include "stand_ins/kernel.hpp"
#include "support/fuzzer.hpp"
#include "support/touch.hpp"

namespace pager::fuzz {
namespace {

using mlx5::DataSegment;
using paging::Intent;

constexpr u32 kDeepest = 8;
constexpr u64 kMostQueries = 4096;
constexpr u64 kMostEntries = 1'048'576;
constexpr u64 kMostFollowed = 131'072;
// A fault that goes past either of these draws on what all of a card's faults may query.
constexpr u64 kMostQuickQueries = 4;
constexpr u64 kMostQuickEntries = 1024;
constexpr u64 kMostEntriesOnCard = 4 * kMostEntries;
// Enough for the way down from a segment, through an alias at each level. A wide table must yield.
constexpr u64 kMostHoldsWithoutYield = 32;

constexpr u32 kInterleaved = 0x400;
constexpr u32 kKeys = 6;
constexpr unsigned kIndexShift = 8;

// Mostly a key that exists. Sometimes one that does not, or has another low byte.
u32 choose_number(Choices& choices) {
    return choices.up_to(kKeys) << kIndexShift | (choices.rarely() ? 1 : 0);
}

u32 choose_domain(Choices& choices) {
    return choices.rarely() ? 1 : 0;
}

u32 choose_table_size(Choices& choices) {
    return choices.flag() ? choices.number<u32>()
                          : choices.near(choices.one_of<u32>({kMostQueries, kMostFollowed}));
}

struct Entry {
    u32 length;
    u32 key;
    u64 address;
};

struct Key {
    Key(Choices& choices, u32 index)
        : kind(choices.one_of({PAGER_MLX5_REGION, PAGER_MLX5_INDIRECT, PAGER_MLX5_INDIRECT, PAGER_MLX5_DMABUF,
                               PAGER_MLX5_ALIAS})),
          number(index << kIndexShift),
          domain(choose_domain(choices)),
          broken(choices.rarely()),
          start(choices.flag() ? choices.number<u64>() : 0) {
        if (kind == PAGER_MLX5_ALIAS) {
            region_number = choose_number(choices);
        } else if (kind == PAGER_MLX5_INDIRECT) {
            entries = choices.rarely() ? choose_table_size(choices) : choices.up_to(15);
            pattern.resize(1 + choices.up_to(3));
            for (Entry& entry : pattern) {
                entry = {choices.flag() ? choices.number<u32>() : 1, choose_number(choices),
                         choices.flag() ? choices.number<u64>() : 0};
            }
            if (choices.rarely()) {
                const u32 count = choices.up_to(15);
                header = {bytes_in_round(count) + choices.rarely(), kInterleaved,
                          u64{choices.number<u32>()} << 32 | count};
            }
        } else {
            start = std::min(start, ~u64{0} - 1);
            length = std::clamp<u64>(choices.number<u64>(), 1, std::min(~start, u64{1} << 56));
        }
    }

    [[nodiscard]] const Entry& entry(u32 index) const {
        return index == 0 && header ? *header : pattern[index % pattern.size()];
    }
    // An interleaved entry has its length in the low half of that word, and its stride in the high.
    [[nodiscard]] u32 bytes_in_round(u32 count) const {
        u32 bytes = 0;
        for (u32 i = 1; i <= count; ++i) {
            bytes += entry(i).length & 0xffff;
        }
        return bytes;
    }
    [[nodiscard]] Instant mapped_at() const { return {number}; }
    [[nodiscard]] u64 pages() const { return pages_in(start % kPageSize + length); }

    pager_mlx5_key_kind kind;
    u32 number;
    u32 domain;
    bool broken;  // mapping or querying it fails
    u64 start;
    u64 length = 0;
    u32 region_number = 0;
    // A short input can so make a vast table: the pattern repeats to fill it.
    u32 entries = 0;
    std::vector<Entry> pattern;
    std::optional<Entry> header;
};

struct Graph {
    explicit Graph(Choices& choices) : max_indirection(choices.one_of<u32>({4, 0, 1, kDeepest, 255})) {
        for (u32 index = 0; index < kKeys; ++index) {
            keys.emplace_back(choices, index);
        }
    }

    [[nodiscard]] const Key* find(u32 number) const {
        return number >> kIndexShift < keys.size() ? &keys[number >> kIndexShift] : nullptr;
    }

    u32 max_indirection;
    std::vector<Key> keys;
};

// A dma-buf is mapped whole, so only its key is noted.
Touch touch_of_dmabuf(const Key& key) {
    return {.key = key.number};
}

// mlx5_ib and its card, holding the graph.
class Card final : mlx5::MemoryRegion {
public:
    explicit Card(const Graph& graph) : graph_(graph) {
        calls_.hold_key = [](mlx5_ib_dev* dev, u32 number, pager_mlx5_held_key* held) {
            return of(dev).hold(number, *held);
        };
        calls_.put_key = [](mlx5_ib_dev* dev, mlx5_ib_mkey*) {
            CHECK(std::exchange(of(dev).held_, nullptr));
        };
        calls_.query_key = [](mlx5_ib_dev* dev, pager_mlx5_key* key, void* reply, u32 bytes) {
            return of(dev)
                .query(*key, {static_cast<DataSegment*>(reply), bytes / sizeof(DataSegment)})
                .code();
        };
        calls_.map_dmabuf = [](mlx5_ib_mr* mr) { return of(mr).note(touch_of_dmabuf(of(mr).held())).code(); };
        calls_.count = [](mlx5_ib_mr* mr, pager_mlx5_counter, u64 pages) {
            CHECK(pages <= of(mr).held().pages());
        };
    }
    ~Card() { CHECK(held_ == nullptr); }

    mlx5::Driver driver() {
        mlx5::Driver driver{calls_, reinterpret_cast<mlx5_ib_dev*>(this), {}};
        driver.features.max_indirection = graph_.max_indirection;
        return driver;
    }

    std::vector<Touch> touches;

private:
    static Card& of(void* handle) { return *static_cast<Card*>(handle); }

    [[nodiscard]] const Key& held() const {
        CHECK(held_ != nullptr);
        return *held_;
    }

    // One at a time: whoever destroys a key waits for its holders, who must not be waiting for another.
    bool hold(u32 number, pager_mlx5_held_key& held) {
        CHECK(held_ == nullptr);
        holds_since_yield_ =
            std::exchange(yields_, kernel.yields) == kernel.yields ? holds_since_yield_ + 1 : 1;
        CHECK(holds_since_yield_ <= kMostHoldsWithoutYield);
        held_ = graph_.find(number);
        if (held_ == nullptr) {
            return false;
        }
        held = {};
        held.kind = held_->kind;
        held.number = held_->number;
        held.entries = held_->entries;
        held.region_number = held_->region_number;
        if (held.kind == PAGER_MLX5_REGION || held.kind == PAGER_MLX5_DMABUF) {
            held.region = held.kind == PAGER_MLX5_REGION ? this : nullptr;
            held.mr = reinterpret_cast<mlx5_ib_mr*>(this);
            held.domain = held_->domain;
            held.iova = held_->start;
            held.pages = held_->pages();
            spec_.address = {held_->start % kPageSize};
            spec_.iova = {held_->start};
            spec_.length = held_->length;
        }
        return true;
    }

    Result<> query(pager_mlx5_key& context, std::span<DataSegment> reply) {
        const Key& key = held();
        CHECK(key.kind == PAGER_MLX5_INDIRECT && context.number == key.number);
        CHECK(++queries_ <= kMostQueries && (entries_queried_ += key.entries) <= kMostEntries);
        context.start = key.start;
        context.domain = key.domain;
        const std::span table =
            reply.subspan(PAGER_MLX5_QUERY_KEY_TABLE_AT / sizeof(DataSegment), key.entries);
        // What comes before the table must not be taken for a part of it.
        std::fill(reply.data(), table.data(), DataSegment{Be32(1), Be32(0), Be64(0)});
        for (u32 i = 0; i < key.entries; ++i) {
            table[i] = {Be32(key.entry(i).length), Be32(key.entry(i).key), Be64(key.entry(i).address)};
        }
        return key.broken ? Error::kIo : Result<>{};
    }

    Result<> note(const Touch& touch) {
        touches.push_back(touch);
        return held().broken ? Error::kIo : Result<>{};
    }

    [[nodiscard]] u32 domain() const override { return held().domain; }
    [[nodiscard]] const paging::RegionSpec& spec() const override { return spec_; }
    Result<Instant> fault(const paging::Fault& fault) override {
        TRY(note(Touch::of(held().number, fault)));
        return held().mapped_at();
    }

    const Graph& graph_;
    pager_mlx5_driver calls_{};
    const Key* held_ = nullptr;
    paging::RegionSpec spec_;  // of the key that is held
    u64 queries_ = 0;
    u64 entries_queried_ = 0;
    u64 yields_ = 0;
    u64 holds_since_yield_ = 0;
};

// What the bytes that `part` names have in common with `length` bytes from `start`.
std::optional<Touch> overlap(Touch part, Wide start, u64 length) {
    const Wide first = std::max<Wide>(part.start, start);
    const Wide end = std::min(Wide{part.start} + part.length, start + length);
    part.start = first;
    part.length = end - first;
    return first < end ? std::optional(part) : std::nullopt;
}

class Reference {
public:
    Reference(const Graph& graph, bool exact, u64 allowance)
        : graph_(graph), exact_(exact), allowance_(allowance) {}

    Result<> follow(Touch part, std::optional<u32> domain, u32 depth = 0) {
        if (++followed_ > kMostFollowed) {
            return Error::kFault;
        }
        const Key* key = graph_.find(part.key);
        if (!exact_ && key != nullptr && key->kind == PAGER_MLX5_ALIAS && key->number == part.key) {
            part.key = key->region_number;
            key = graph_.find(part.key);
        }
        if (key == nullptr || key->kind == PAGER_MLX5_ALIAS) {
            return {};
        }
        const bool foreign = domain && domain != key->domain;
        if (key->kind == PAGER_MLX5_INDIRECT) {
            TRY(query(*key, depth));
            return foreign ? Result<>{} : follow_entries(*key, part, depth);
        }
        return foreign || key->number != part.key ? Result<>{} : arrive(*key, part);
    }

    std::vector<Touch> touches;
    Instant mapped_at;

private:
    Result<> query(const Key& key, u32 depth) {
        entries_ += key.entries;
        if (depth >= kDeepest || depth >= graph_.max_indirection || ++queries_ > kMostQueries ||
            entries_ > kMostEntries) {
            return Error::kFault;
        }
        const u64 drawn = queries_ > kMostQuickQueries || entries_ > kMostQuickEntries ? key.entries : 0;
        if (drawn > allowance_ || kernel.out_of_memory) {
            return Error::kNoMemory;
        }
        allowance_ -= drawn;
        return key.broken ? Error::kIo : Result<>{};
    }

    // The entries lie end to end from the key's start. Addresses wrap, as a card's do.
    Result<> follow_entries(const Key& key, Touch part, u32 depth) {
        part.start -= key.start;
        const Entry& first = key.entry(0);
        const u32 count = first.address & 0xffff;
        if (first.key == kInterleaved && count < key.entries && first.length != 0 &&
            first.length == key.bytes_in_round(count)) {
            return follow_rounds(key, part, depth);
        }
        u64 entry_start = 0;
        for (u32 i = 0; i < key.entries; entry_start += key.entry(i++).length) {
            const Entry& entry = key.entry(i);
            if (const std::optional<Touch> share = overlap(part, entry_start, entry.length)) {
                TRY(follow(
                    {entry.key, entry.address + (share->start - entry_start), share->length, part.intent},
                    key.domain, depth + 1));
            }
        }
        return {};
    }

    Result<> follow_rounds(const Key& key, const Touch& part, u32 depth) {
        const Entry& header = key.entry(0);
        const u32 count = header.address & 0xffff;
        const u64 rounds =
            std::min<Wide>(header.address >> 32, (Wide{part.start} + part.length - 1) / header.length + 1);
        for (u64 round = part.start / header.length; round < rounds; ++round) {
            followed_ += count;
            if (followed_ > kMostFollowed) {
                return Error::kFault;
            }
            u64 entry_start = round * header.length;
            for (u32 i = 1; i <= count; entry_start += key.entry(i++).length & 0xffff) {
                const Entry& entry = key.entry(i);
                const u64 address = entry.address + round * (entry.length >> 16);
                if (const std::optional<Touch> share = overlap(part, entry_start, entry.length & 0xffff)) {
                    TRY(follow(
                        {entry.key, address + (share->start - entry_start), share->length, part.intent},
                        key.domain, depth + 1));
                }
            }
        }
        return {};
    }

    Result<> arrive(const Key& key, const Touch& part) {
        if (key.kind == PAGER_MLX5_DMABUF) {
            if (exact_ && (part.start < key.start || part.length > key.pages() * kPageSize)) {
                return Error::kFault;
            }
            touches.push_back(touch_of_dmabuf(key));
            mapped_at = now();
        } else {
            const Touch nothing{.key = key.number, .intent = part.intent};
            touches.push_back(exact_ ? part : overlap(part, key.start, key.length).value_or(nothing));
            mapped_at = std::max(mapped_at, key.mapped_at());
        }
        return key.broken ? Error::kIo : Result<>{};
    }

    const Graph& graph_;
    const bool exact_;
    u64 allowance_;
    u64 followed_ = 0;
    u64 queries_ = 0;
    u64 entries_ = 0;
};

// Mostly near the start of its key. No event or segment is longer than 32 bits can count.
Touch choose_fault(Choices& choices, const Graph& graph) {
    const u32 number = choose_number(choices);
    const Key* key = graph.find(number);
    const u64 base = key != nullptr && !choices.rarely() ? key->start : 0;
    return {number, base + (choices.flag() ? choices.number<u64>() : 0),
            choices.flag() ? std::max<u32>(choices.number<u32>(), 1) : ~u32{0},
            choices.one_of({Intent::kRead, Intent::kWrite, Intent::kUnknown})};
}

// `allowance` is how many entries the card's other faults have left for this one.
void check_fault(Choices& choices, mlx5::Ticket& ticket, u64 allowance) {
    const bool exact = choices.flag();
    const auto domain = choices.flag() ? std::optional(choose_domain(choices)) : std::nullopt;
    const Graph graph(choices);
    Card card(graph);
    const mlx5::Driver driver = card.driver();
    mlx5::KeyWalk walk(driver, ticket, exact);
    Reference reference(graph, exact, allowance);

    // The segments of one work request share its limits.
    for (u64 segments = 1 + choices.up_to(2); segments > 0; --segments) {
        const Touch fault = choose_fault(choices, graph);
        const Result<> got = walk.map(fault.key, {{fault.start}, fault.length, fault.intent}, domain);
        CHECK(got.error() == reference.follow(fault, domain).error());
        CHECK(agree(card.touches, reference.touches));
        if (!got.ok()) {
            return;
        }
        CHECK(walk.mapped_at() == reference.mapped_at);
    }
}

}  // namespace

void try_input(Choices& choices) {
    kernel.time = kSecond;
    kernel.out_of_memory = choices.rarely();
    // A lone fault never waits for a turn.
    mlx5::Ticket::Commons commons([](paging::Turns::Waiter&) { CHECK(false); });
    mlx5::Ticket ticket(commons);
    const u64 allowance = choices.rarely() ? choices.bits<u8>() : kMostEntriesOnCard;
    CHECK(commons.queried_entries.take(kMostEntriesOnCard - allowance, kMostEntriesOnCard));

    check_fault(choices, ticket, allowance);
    ticket.give_turn();
    // The walk has given back just what it took.
    CHECK(commons.queried_entries.take(allowance, kMostEntriesOnCard));
    CHECK(!commons.queried_entries.take(1, kMostEntriesOnCard));
}

}  // namespace pager::fuzz

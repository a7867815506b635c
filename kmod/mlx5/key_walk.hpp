// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mlx5/driver.hpp"
#include "mlx5/formats.hpp"
#include "mlx5/ticket.hpp"
#include "paging/region.hpp"

namespace pager::mlx5 {

// Follows the keys of one fault down to regions, through windows and DEVX keys, and has their pages mapped.
//
// A key that we do not know is passed over. It is pinned, stale or another domain's, and once it is resumed
// the card judges that itself.
class KeyWalk : Immovable {
public:
    // Without `exact`, the bytes are in whole pages of the card's, and may stick out of the region.
    KeyWalk(const Driver& driver, Ticket& ticket, bool exact)
        : driver_(driver), ticket_(ticket), exact_(exact) {}
    ~KeyWalk();

    // `domain` is the one that the key must be in, unless the card has checked that already.
    // kInProgress: the ticket must wait.
    Result<> map(u32 key, const paging::Fault& fault, std::optional<u32> domain, unsigned depth = 0);

    // When the card last gained an entry near any of the bytes.
    [[nodiscard]] Instant mapped_at() const { return mapped_at_; }

private:
    // What is still to be found in an indirect key's table.
    struct Search {
        u64 offset;
        u64 left;
        paging::Intent intent;
        u32 domain;
        unsigned depth;
    };

    Result<> map_region(const HeldKey& key, paging::Fault fault);
    Result<> map_dmabuf(const HeldKey& key, const paging::Fault& fault);
    Result<> map_indirect(HeldKey& key, const paging::Fault& fault, std::optional<u32> domain,
                          unsigned depth);
    Result<> map_interleaved(const RepeatHeader& header, std::span<const DataSegment> entries, Search search);
    Result<> map_entry(u32 key, Iova start, u64 length, Search& search);
    Result<> allow_visits(u64 count);
    Result<> allow_query(u32 entries);

    const Driver& driver_;
    Ticket& ticket_;
    const bool exact_;
    Instant mapped_at_;
    u64 keys_visited_ = 0;
    u64 queries_ = 0;
    u64 entries_queried_ = 0;
    u64 entries_taken_ = 0;  // from the card's allowance
};

}  // namespace pager::mlx5

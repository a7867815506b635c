// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mlx5/driver.hpp"
#include "mlx5/formats.hpp"
#include "paging/region.hpp"

namespace pager::mlx5 {

// A page-fault event, decoded.
struct Event {
    enum class Kind {
        kWorkRequest,  // transport scheme: the addresses are in a request of ours
        kRdma,         // transport scheme: a peer named them
        kMemory,       // memory scheme: a key and some pages, and no word of who wants them or why
        kUnknown,
    };

    static Event decode(const EventEntry& entry);
    // The same each time that the card stops at the same place.
    [[nodiscard]] u64 signature() const;
    // The same without an RDMA fault's token, which a card need not repeat.
    [[nodiscard]] u64 place() const;

    Kind kind = Kind::kUnknown;
    u32 type = 0;
    u64 token = 0;
    u32 queue = 0;
    // Under the memory scheme one fault may take several events, and has one answer.
    bool last = true;
    paging::Fault fault;  // for a work request, only the intent
    u32 key = 0;

    // For a work request:
    std::optional<Ring> ring;
    u32 index = 0;
    u32 bytes_committed = 0;
};

}  // namespace pager::mlx5

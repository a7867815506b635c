// SPDX-License-Identifier: GPL-2.0
// The objects that a driver has made on one card, and the fabric that joins the cards.
//
// A request's way through the model: requester.cpp takes it from the send queue and charges its time,
// transfer.cpp moves its bytes between two Buffers or raises a fault, and responder.cpp is the far end.
#pragma once

#include <cstdint>
#include <map>

#include "board.hpp"
#include "completion_queues.hpp"
#include "event_queues.hpp"
#include "faults.hpp"
#include "keys.hpp"
#include "queue_pair.hpp"
#include "shared_queues.hpp"

namespace devices::connectx {

struct Adapter;

// Adapters by LID.
using Fabric = std::map<std::uint16_t, Adapter*>;

struct Adapter {
    Adapter(Board& on, Fabric& joined, std::uint16_t address) : board(on), fabric(joined), lid(address) {
        fabric[lid] = this;
    }
    ~Adapter() { fabric.erase(lid); }
    Adapter(const Adapter&) = delete;
    Adapter& operator=(const Adapter&) = delete;

    Board& board;
    Fabric& fabric;
    std::uint16_t lid;
    EventQueues events{board};
    CompletionQueues completions{board, events};
    SharedQueues shared_queues{board, events};
    Keys keys{board};
    Faults faults{board, events};
    Table<QueuePair> queue_pairs{0x40};
    Gate held_updates{board, Setting::kHoldUpdates};
    Time wire_free_at{};
};

// A queue pair and its card.
struct Endpoint {
    Adapter& card;
    QueuePair& pair;
};

inline std::optional<Endpoint> find_endpoint(const Fabric& fabric, std::uint16_t lid,
                                             std::uint32_t queue_pair) {
    const auto card = fabric.find(lid);
    if (card == fabric.end() || !card->second->board.host.masters_bus()) {
        return std::nullopt;
    }
    QueuePair* pair = card->second->queue_pairs.find(queue_pair);
    return pair == nullptr ? std::nullopt : std::optional<Endpoint>({*card->second, *pair});
}

}  // namespace devices::connectx

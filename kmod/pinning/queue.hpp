// SPDX-License-Identifier: GPL-2.0
// hfi1's user SDMA, from writev() to the descriptors.
//
// A Queue is what a process has for each context that it opens. Queue::write() copies a Request in and makes
// a Send of it, on its own stack. The driver then builds the packets: for each it takes a buffer from the
// Send and has it fill in the payload. The Send's Walk gets pins from the memory types, and each packet
// holds a reference to those that it draws on until it completes.
//
// Locks, outermost first. Invalidation and completion take only spinlocks, and no two of those nest.
//   dma-buf attachments, or a Reaper's mutex; then a dma-buf's reservation
//   a PinCache's spinlock; a Reaper's; an Account's; the PacketPool's
// Completions hold an engine's locks around those. The watchdog takes an engine's locks and none of these.
#pragma once

#include "base/address_space.hpp"
#include "pinning/packet_pool.hpp"
#include "pinning/senders.hpp"
#include "pinning/slots.hpp"
#include "pinning/walk.hpp"

namespace pager::pinning {

class Queue : Immovable {
public:
    Queue(const rdma_pager_queue& info, const pager_hfi1_driver& driver)
        : info_(info), driver_(driver), pool_(info.device, driver.packet_buffer_bytes) {}

    static Result<Owned<Queue>> open(Registry& registry, const rdma_pager_queue& info, u32 slots,
                                     const pager_hfi1_driver& driver);

    // Sends the request at the start of `iovecs`, and says how many it took.
    Result<size_t> write(void* file, std::span<const pager_iovec> iovecs);
    void give(PacketBuffer& buffer) { pool_.give(buffer); }

private:
    friend class Send;

    const rdma_pager_queue info_;  // The types may point at it.
    const pager_hfi1_driver& driver_;
    AddressSpace space_;
    OpenTypes types_;
    PacketPool pool_;
    Slots slots_;
    Senders senders_;
};

class Send : Immovable {
public:
    Send(Queue& queue, const Request& request);
    ~Send();

    // Null if memory is short.
    PacketBuffer* take_buffer();
    Result<> fill(void* packet, u32 bytes);

private:
    Result<> fill_when_there_is_room(void* packet, u32 bytes);

    Queue& queue_;
    Walk walk_;
    u32 packets_left_;
    PacketBuffer* buffers_ = nullptr;
    u64 bytes_filled_ = 0;
};

}  // namespace pager::pinning

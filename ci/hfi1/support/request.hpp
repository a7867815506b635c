// SPDX-License-Identifier: GPL-2.0
// A user SDMA request as a program would describe it, with room to describe a wrong one.
#pragma once

#include <sys/uio.h>

#include <optional>
#include <vector>

#include "hfi1/support/fabric.hpp"
#include "uapi/rdma_pager_hfi1.h"
#include "verbs/support/bytes.hpp"

namespace hfi1 {

inline constexpr size_t kPacketBytes = 8192;

// One data iovec, and its entry in the meminfo.
struct Segment {
    uint64_t address = 0;
    size_t length = 0;
    uint8_t type = HFI1_MEMINFO_TYPE_SYSTEM;
    uint64_t context = 0;

    static Segment of(verbs::ConstBytes bytes) { return {verbs::address_of(bytes), bytes.size()}; }
    static Segment of_dma_buf(int descriptor, uint64_t offset, size_t length) {
        return {offset, length, HFI1_MEMINFO_TYPE_DMABUF, static_cast<uint32_t>(descriptor)};
    }
};

struct Request {
    std::vector<Segment> data = {};
    uint16_t packet_bytes = kPacketBytes;
    std::optional<uint16_t> destination = {};  // By default, the port itself.
    std::vector<uint32_t> tids = {};           // With any, this is an expected send.

    // Each of these follows from the above unless it is given.
    std::optional<bool> meminfo = {};
    std::optional<uint16_t> packets = {};
    std::optional<int> first_packet_bytes = {};
    std::optional<size_t> head_bytes = {};  // The length of the first iovec.
    std::optional<uint8_t> iovec_count = {};

    static Request of(verbs::ConstBytes bytes) { return {.data = {Segment::of(bytes)}}; }
    [[nodiscard]] size_t length() const;
};

// What the sender's context adds to a request.
struct Envelope {
    uint32_t queue_pair;
    uint16_t job_key;
    uint16_t slot;     // In the completion ring.
    uint32_t message;  // Travels in each packet's header.
};

// The words of the KDETH header that software may use.
inline constexpr size_t kMessageWord = 0;
inline constexpr size_t kOffsetWord = 6;  // The driver advances this one.

// A request in the form that writev() takes.
class EncodedRequest {
public:
    EncodedRequest(const Request& request, const Port& port, const Envelope& envelope);
    EncodedRequest(const EncodedRequest&) = delete;
    EncodedRequest& operator=(const EncodedRequest&) = delete;
    EncodedRequest(EncodedRequest&&) = default;

    [[nodiscard]] std::span<const iovec> iovecs() const { return iovecs_; }
    [[nodiscard]] const Envelope& envelope() const { return envelope_; }
    [[nodiscard]] uint16_t packets() const { return packets_; }

private:
    Envelope envelope_;
    uint16_t packets_;
    std::vector<std::byte> head_;
    std::vector<uint32_t> tids_;
    std::vector<iovec> iovecs_;
};

}  // namespace hfi1

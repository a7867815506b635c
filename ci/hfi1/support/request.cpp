// SPDX-License-Identifier: GPL-2.0
#include "hfi1/support/request.hpp"

#include <algorithm>

#include "devices/omnipath/formats.hpp"

namespace hfi1 {
namespace {

using namespace devices::omnipath;

constexpr uint32_t kUserOpcode = 0xc0;
constexpr uint16_t kRequestVersion = 1;

// In the first and second 16 bits of the PBC, and the first of the LRH.
constexpr BitField kLane{12, 4};
constexpr BitField kChannelHigh{14, 1};
constexpr BitField kChannelLow{12, 4};

// The word that the driver gives out for each entry of an expected receive.
constexpr BitField kTidPages{0, 11};
constexpr BitField kTidControl{20, 2};
constexpr BitField kTidPair{22, 10};

size_t packets_for(size_t bytes, size_t packet_bytes) {
    return (bytes + packet_bytes - 1) / packet_bytes;
}

// Packets never span two TIDs.
size_t count_packets(const Request& request) {
    size_t left = request.length();
    size_t packets = 0;
    for (const uint32_t tid : request.tids) {
        const size_t bytes = std::min(left, kTidPages.of(tid) * verbs::kPage);
        packets += packets_for(bytes, request.packet_bytes);
        left -= bytes;
    }
    return std::max<size_t>(packets + packets_for(left, request.packet_bytes), 1);
}

size_t first_packet_bytes(const Request& request) {
    size_t bytes = std::min<size_t>(request.length(), request.packet_bytes);
    if (!request.tids.empty()) {
        bytes = std::min(bytes, kTidPages.of(request.tids[0]) * verbs::kPage);
    }
    return verbs::round_up(bytes, kDword);
}

hfi1_pkt_header make_header(const Request& request, const Port& port, const Envelope& envelope) {
    const size_t payload = request.first_packet_bytes.value_or(first_packet_bytes(request));
    const uint32_t tid = request.tids.empty() ? 0 : request.tids[0];
    hfi1_pkt_header header{};
    header.pbc[0] = htole16(pbc::kDwords.with((sizeof(header) + payload) / kDword) | kLane.with(port.lane));
    header.pbc[1] = htole16(kChannelHigh.with(port.service_channel >> kChannelLow.width));
    header.lrh[lrh::kFlags] = htobe16(lrh::kBthFollows | kChannelLow.with(port.service_channel));
    header.lrh[lrh::kDestination] = htobe16(request.destination.value_or(port.lid));
    header.lrh[lrh::kDwords] = htobe16((kHeaderSize + payload + kIcrcSize) / kDword);
    header.lrh[lrh::kSource] = htobe16(port.lid);
    header.bth[0] = htobe32(bth::kOpcode.with(kUserOpcode) | port.key);
    header.bth[1] = htobe32(envelope.queue_pair);
    header.kdeth.ver_tid_offset = htole32(kdeth::kVersion.with(1) | kdeth::kTidPair.with(kTidPair.of(tid)) |
                                          kdeth::kTidControl.with(kTidControl.of(tid)));
    header.kdeth.jkey = htole16(envelope.job_key);
    header.kdeth.swdata[kMessageWord] = htole32(envelope.message);
    return header;
}

sdma_req_meminfo make_meminfo(const Request& request) {
    sdma_req_meminfo meminfo{};
    for (size_t i = 0; i < std::min<size_t>(request.data.size(), HFI1_MAX_MEMINFO_ENTRIES); ++i) {
        meminfo.types |= uint64_t{request.data[i].type} << (i * HFI1_MEMINFO_TYPE_ENTRY_BITS);
        meminfo.context[i] = request.data[i].context;
    }
    return meminfo;
}

void append(std::vector<std::byte>& bytes, const auto& object) {
    const auto more = std::as_bytes(std::span(&object, 1));
    std::ranges::copy(more, std::back_inserter(bytes));
}

}  // namespace

size_t Request::length() const {
    size_t sum = 0;
    for (const Segment& segment : data) {
        sum += segment.length;
    }
    return sum;
}

EncodedRequest::EncodedRequest(const Request& request, const Port& port, const Envelope& envelope)
    : envelope_(envelope),
      packets_(request.packets ? *request.packets : static_cast<uint16_t>(count_packets(request))),
      tids_(request.tids),
      iovecs_(1) {
    for (const Segment& segment : request.data) {
        iovecs_.push_back({reinterpret_cast<void*>(segment.address), segment.length});
    }
    if (!tids_.empty()) {
        iovecs_.push_back({tids_.data(), std::span(tids_).size_bytes()});
    }

    const bool meminfo = request.meminfo.value_or(std::ranges::any_of(request.data, &Segment::type));
    const sdma_req_info info{
        .ctrl = static_cast<uint16_t>(
            kRequestVersion | (tids_.empty() ? EAGER : EXPECTED) << HFI1_SDMA_REQ_OPCODE_SHIFT |
            request.iovec_count.value_or(iovecs_.size()) << HFI1_SDMA_REQ_IOVCNT_SHIFT |
            (meminfo ? 1 : 0) << HFI1_SDMA_REQ_MEMINFO_SHIFT),
        .npkts = packets_,
        .fragsize = request.packet_bytes,
        .comp_idx = envelope.slot,
    };
    append(head_, info);
    if (meminfo) {
        append(head_, make_meminfo(request));
    }
    append(head_, make_header(request, port, envelope));
    iovecs_[0] = {head_.data(), request.head_bytes.value_or(head_.size())};
}

}  // namespace hfi1

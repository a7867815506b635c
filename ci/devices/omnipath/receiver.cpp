// SPDX-License-Identifier: GPL-2.0
#include "omnipath/receiver.hpp"

#include <algorithm>
#include <cstring>

namespace devices::omnipath {
namespace {

constexpr std::uint64_t kEagerIndexTail = RCV_HDR_TAIL + ur_rcvegrindextail * kRegisterSize;

// Registers count in these units.
constexpr std::uint64_t kArrayGroup = 8;
constexpr std::uint64_t kHeaderGroup = 32;
constexpr std::uint64_t kArrayPage = 4096;

constexpr BitField kBufferOrder{RCV_ARRAY_RT_BUF_SIZE_SHIFT, 4};  // 1 is a page, and 0 no buffer.
constexpr std::uint64_t kEntryOf32Dwords = 4;

constexpr BitField kFlowSequence{0, 11};
constexpr BitField kFlowSuppressesHeaders{33, 1};

}  // namespace

void Receiver::written(const Write& write) {
    // The driver pads its write-combined bursts to the array with writes that must change nothing.
    if (write.index(RCV_ARRAY, kReceiveArrayEntries, kRegisterSize) &&
        (write.value & RCV_ARRAY_RT_WRITE_ENABLE_SMASK) == 0) {
        chip_[write.offset] = write.before;
    }
    if (const auto context = write.index(RCV_CTXT_CTRL, kContexts);
        context && write.sets(RCV_CTXT_CTRL_ENABLE_SMASK)) {
        contexts_[*context] = {};
        user(RCV_HDR_TAIL, *context) = 0;
        user(kEagerIndexTail, *context) = 0;
    }
}

void Receiver::deliver(std::span<const std::uint8_t> frame) {
    Packet packet{};
    std::memcpy(&packet.header, frame.data(), std::min(frame.size(), sizeof(packet.header)));
    if (frame.size() < sizeof(packet.header) || !is_for_this_port(packet.header)) {
        ++chip_.panel[Counter::kForeignPackets];
        return;
    }
    packet.payload = frame.subspan(sizeof(packet.header));
    packet.context = bth::kContext.of(be32toh(packet.header.bth[1]));
    if (!receive(packet)) {
        ++chip_.panel[Counter::kDroppedPackets];
    }
}

bool Receiver::is_for_this_port(const hfi1_pkt_header& header) {
    const std::uint64_t port = chip_[DCC_CFG_PORT_CONFIG1];
    const std::uint64_t difference =
        be16toh(header.lrh[lrh::kDestination]) ^ CHIP_FIELD(DCC_CFG_PORT_CONFIG1_TARGET_DLID).of(port);
    return (difference & CHIP_FIELD(DCC_CFG_PORT_CONFIG1_DLID_MASK).of(port)) == 0 &&
           bth::kPrefix.of(be32toh(header.bth[1])) == CHIP_FIELD(RCV_BTH_QP_KDETH_QP).of(chip_[RCV_BTH_QP]);
}

bool Receiver::receive(const Packet& packet) {
    const unsigned context = packet.context;
    if (chip_.is_frozen() || context >= kContexts ||
        (kernel(RCV_CTXT_CTRL, context) & RCV_CTXT_CTRL_ENABLE_SMASK) == 0 ||
        next_tail(context) == CHIP_FIELD(RCV_HDR_HEAD_HEAD).of(user(RCV_HDR_HEAD, context))) {
        return false;
    }
    return kdeth::kTidControl.is_set(packet.kdeth()) ? receive_expected(packet) : receive_eager(packet);
}

// Payloads pack into the buffer at the tail, each on a block boundary, until one does not fit.
bool Receiver::receive_eager(const Packet& packet) {
    std::uint64_t flags = rhf::kEager.with(1);
    if (!packet.payload.empty()) {
        const std::uint64_t control = kernel(RCV_EGR_CTRL, packet.context);
        const std::uint64_t first = CHIP_FIELD(RCV_EGR_CTRL_EGR_BASE_INDEX).of(control) * kArrayGroup;
        const std::uint64_t count = CHIP_FIELD(RCV_EGR_CTRL_EGR_CNT).of(control) * kArrayGroup;
        std::uint64_t& tail = user(kEagerIndexTail, packet.context);
        std::uint64_t& offset = contexts_[packet.context].eager_offset;
        if (offset + packet.payload.size() > buffer(first + tail).size) {
            const std::uint64_t next = tail + 1 < count ? tail + 1 : 0;
            if (next == user(RCV_EGR_INDEX_HEAD, packet.context) ||
                packet.payload.size() > buffer(first + next).size) {
                return false;
            }
            tail = next;
            offset = 0;
        }
        chip_.bus.write(buffer(first + tail).address + offset, packet.payload, "an eager buffer");
        flags |= rhf::kHasEagerPayload.with(1) | rhf::kEagerIndex.with(tail) |
                 rhf::kEagerBlock.with(offset / kBlock);
        offset += (packet.payload.size() + kBlock - 1) / kBlock * kBlock;
    }
    ++chip_.panel[Counter::kEagerPackets];
    post_header(packet, flags);
    return true;
}

bool Receiver::receive_expected(const Packet& packet) {
    using kdeth::TidControl;
    const std::uint32_t word = packet.kdeth();
    const auto halves = static_cast<TidControl>(kdeth::kTidControl.of(word));
    const std::uint64_t pair =
        CHIP_FIELD(RCV_TID_CTRL_TID_BASE_INDEX).of(kernel(RCV_TID_CTRL, packet.context)) * kArrayGroup +
        kdeth::kTidPair.of(word) * 2;
    const Buffer first = halves == TidControl::kSecond ? Buffer{} : buffer(pair);
    const Buffer second = halves == TidControl::kFirst ? Buffer{} : buffer(pair + 1);

    std::uint64_t offset = kdeth::kOffset.of(word) * (kdeth::kOffsetInBlocks.is_set(word) ? kBlock : kDword);
    if (offset + packet.payload.size() > first.size + second.size) {
        return false;
    }
    std::span<const std::uint8_t> rest = packet.payload;
    for (const Buffer& target : {first, second}) {
        const std::uint64_t skipped = std::min(offset, target.size);
        const std::size_t length = std::min<std::size_t>(rest.size(), target.size - skipped);
        if (length != 0) {
            chip_.bus.write(target.address + skipped, rest.first(length), "an expected receive");
        }
        offset -= skipped;
        rest = rest.subspan(length);
    }
    ++chip_.panel[Counter::kExpectedPackets];
    if (advance_flow(packet)) {
        post_header(packet, 0);
    }
    return true;
}

// The wire loses and reorders nothing, so the sequence is recorded and not checked. True if the program
// is to see the header.
bool Receiver::advance_flow(const Packet& packet) {
    const std::uint64_t number = bth::kFlow.of(be32toh(packet.header.bth[1]));
    std::uint64_t& flow = user(RCV_TID_FLOW_TABLE + number * kRegisterSize, packet.context);
    flow = kFlowSequence.with(be32toh(packet.header.bth[2]) + 1, flow);
    return !kdeth::kSuppressHeader.is_set(packet.kdeth()) || !kFlowSuppressesHeaders.is_set(flow);
}

// An entry ends with the header and then the flags. Programs poll the flags, so those are written last.
void Receiver::post_header(const Packet& packet, std::uint64_t flags) {
    const unsigned context = packet.context;
    const std::uint64_t entry = kernel(RCV_HDR_ADDR, context) + user(RCV_HDR_TAIL, context) * kDword;
    const std::uint64_t flags_at = entry_dwords(context) * kDword - sizeof(flags);
    const std::uint64_t header_at = flags_at - kHeaderSize;
    flags |= rhf::kPacketDwords.with((kHeaderSize + packet.payload.size() + kIcrcSize) / kDword) |
             rhf::kHeaderDword.with(header_at / kDword) |
             rhf::kSequence.with(rhf::sequence_of(contexts_[context].entries_written++));

    hfi1_pkt_header header = packet.header;
    chip_.bus.write(entry + header_at, bytes_of(header).subspan(pbc::kSize), "a header queue");
    chip_.bus.write(entry + flags_at, bytes_of(flags), "a header queue");
    std::uint64_t& tail = user(RCV_HDR_TAIL, context);
    tail = next_tail(context);

    const std::uint64_t control = kernel(RCV_CTXT_CTRL, context);
    if ((control & RCV_CTXT_CTRL_TAIL_UPD_SMASK) != 0) {
        chip_.bus.write(kernel(RCV_HDR_TAIL_ADDR, context), bytes_of(tail), "a header queue's tail");
    }
    if ((control & RCV_CTXT_CTRL_INTR_AVAIL_SMASK) != 0) {
        chip_.raise(source::kReceiveAvailable + context);
    }
    if (kdeth::kUrgent.is_set(packet.kdeth())) {
        chip_.raise(source::kReceiveUrgent + context);
    }
}

Receiver::Buffer Receiver::buffer(std::uint64_t array_index) {
    const std::uint64_t entry = chip_[RCV_ARRAY + array_index % kReceiveArrayEntries * kRegisterSize];
    const std::uint64_t order = kBufferOrder.of(entry);
    return {CHIP_FIELD(RCV_ARRAY_RT_ADDR).of(entry) * kArrayPage, order == 0 ? 0 : kArrayPage << (order - 1)};
}

std::uint64_t Receiver::entry_dwords(unsigned context) {
    return kernel(RCV_HDR_ENT_SIZE, context) == kEntryOf32Dwords ? 32 : 16;
}

std::uint64_t Receiver::next_tail(unsigned context) {
    const std::uint64_t next = user(RCV_HDR_TAIL, context) + entry_dwords(context);
    return next < kernel(RCV_HDR_CNT, context) * kHeaderGroup * entry_dwords(context) ? next : 0;
}

}  // namespace devices::omnipath

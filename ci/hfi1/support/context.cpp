// SPDX-License-Identifier: GPL-2.0
#include "hfi1/support/context.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <chrono>
#include <cstring>
#include <format>

#include "devices/omnipath/formats.hpp"
#include "verbs/support/device.hpp"
#include "verbs/support/error.hpp"

namespace hfi1 {

using namespace devices::omnipath;
using verbs::check_call;
using verbs::check_status;
using verbs::kPage;

Context::Context() : file_(verbs::File::open("/dev/" + port_.device, O_RDWR)) {
    hfi1_user_info user{};
    user.userversion = HFI1_USER_SWMAJOR << HFI1_SWMAJOR_SHIFT | HFI1_USER_SWMINOR;
    check_call(ioctl(descriptor(), HFI1_IOCTL_ASSIGN_CTXT, &user), "assigning a context");
    check_call(ioctl(descriptor(), HFI1_IOCTL_CTXT_INFO, &info_), "querying the context");
    check_call(ioctl(descriptor(), HFI1_IOCTL_USER_INFO, &base_), "querying its buffers");
    headers_ = map(base_.rcvhdr_bufbase, size_t{info_.rcvhdrq_cnt} * info_.rcvhdrq_entsize, PROT_READ);
    eager_ = map(base_.rcvegr_bufbase, size_t{info_.egrtids} * info_.rcvegr_size, PROT_READ);
    completions_ =
        map(base_.sdma_comp_bufbase, info_.sdma_ring_size * sizeof(hfi1_sdma_comp_entry), PROT_READ);
    registers_ = map(base_.user_regbase, kPage, PROT_READ | PROT_WRITE);
    // A card lets a context send once it has a P_Key. EPERM means that the driver has the check turned off.
    if (!port_.is_modelled && ioctl(descriptor(), HFI1_IOCTL_SET_PKEY, &port_.key) != 0 && errno != EPERM) {
        verbs::throw_error(errno, "setting the context's P_Key");
    }
}

void Context::Unmap::operator()(std::byte* start) const {
    munmap(start, size);
}

Context::Window Context::map(uint64_t token, size_t size, int protection) const {
    const auto offset = static_cast<off_t>(verbs::round_down(token, kPage));
    void* start = mmap(nullptr, size, protection, MAP_SHARED | MAP_POPULATE, descriptor(), offset);
    if (start == MAP_FAILED) {
        verbs::throw_error(errno, "mapping a context's buffer");
    }
    return {static_cast<std::byte*>(start), Unmap{size}};
}

EncodedRequest Context::encode(const Request& request, std::optional<uint16_t> slot) {
    if (!port_.is_modelled && request.destination) {
        throw std::logic_error("on a real fabric, packets may go only to their own port");
    }
    if (request.packet_bytes > port_.mtu) {
        throw std::runtime_error(std::format("packets of {} bytes do not fit the port's MTU of {}",
                                             request.packet_bytes, port_.mtu));
    }
    const uint32_t message = messages_++;
    const auto queue_pair = static_cast<uint32_t>(bth::kPrefix.with(base_.bthqp) | info_.ctxt);
    return {request, port_, {queue_pair, base_.jkey, slot.value_or(message % info_.sdma_ring_size), message}};
}

int Context::submit(const EncodedRequest& request) const {
    const auto iovecs = request.iovecs();
    return writev(descriptor(), iovecs.data(), static_cast<int>(iovecs.size())) < 0 ? errno : 0;
}

volatile hfi1_sdma_comp_entry& Context::completion(const EncodedRequest& request) const {
    return reinterpret_cast<hfi1_sdma_comp_entry*>(completions_.get())[request.envelope().slot];
}

bool Context::is_queued(const EncodedRequest& request) const {
    return completion(request).status == QUEUED;
}

int Context::wait(const EncodedRequest& request) const {
    while (is_queued(request)) {
        sched_yield();
    }
    if (completion(request).status == COMPLETE) {
        return 0;
    }
    // For a packet that the engine aborted, the driver leaves a negative status and not an error number.
    const auto error = static_cast<int>(completion(request).errcode);
    return error > 0 ? error : ECANCELED;
}

int Context::try_send(const Request& request) {
    const EncodedRequest encoded = encode(request);
    const int error = submit(encoded);
    return error != 0 ? error : wait(encoded);
}

Message Context::send(const Request& request) {
    const EncodedRequest encoded = encode(request);
    check_status(submit(encoded), "writev");
    check_status(wait(encoded), "the request's completion");
    return arrived(encoded);
}

Message Context::arrived(const EncodedRequest& request) {
    const std::scoped_lock lock(receive_lock_);
    while (receive_one()) {
    }
    if (!port_.is_modelled) {
        await_packets(request);
    }
    auto arrival = arrivals_.extract(request.envelope().message);
    return arrival ? std::move(arrival.mapped().payload) : Message{};
}

// The model delivers a packet before it completes the send. A real one is still on its way back from the
// switch.
void Context::await_packets(const EncodedRequest& request) {
    const auto deadline = std::chrono::steady_clock::now() + verbs::kPatience;
    const Arrival& arrival = arrivals_[request.envelope().message];
    while (arrival.packets < request.packets()) {
        if (!receive_one() && std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error(std::format("{} of {} packets to the port's own LID came back",
                                                 arrival.packets, request.packets()));
        }
    }
}

size_t Context::unclaimed_packets() {
    const std::scoped_lock lock(receive_lock_);
    while (receive_one()) {
    }
    size_t packets = 0;
    for (const auto& [message, arrival] : arrivals_) {
        packets += arrival.packets;
    }
    return packets;
}

bool Context::receive_one() {
    const std::byte* entry = headers_.get() + entries_read_ % info_.rcvhdrq_cnt * info_.rcvhdrq_entsize;
    const auto* flags_at = reinterpret_cast<const uint64_t*>(entry + info_.rcvhdrq_entsize) - 1;
    const uint64_t flags = __atomic_load_n(flags_at, __ATOMIC_ACQUIRE);
    if (rhf::kSequence.of(flags) != rhf::sequence_of(entries_read_)) {
        return false;
    }
    hfi1_pkt_header header{};
    std::memcpy(reinterpret_cast<std::byte*>(&header) + pbc::kSize,
                entry + rhf::kHeaderDword.of(flags) * kDword, kHeaderSize);
    const size_t length = rhf::kPacketDwords.of(flags) * kDword;
    if (length != be16toh(header.lrh[lrh::kDwords]) * kDword) {
        throw std::runtime_error("a packet is not as long as its header says");
    }
    if (rhf::kHasEagerPayload.is_set(flags)) {
        const size_t index = rhf::kEagerIndex.of(flags);
        const std::byte* payload =
            eager_.get() + index * info_.rcvegr_size + rhf::kEagerBlock.of(flags) * kBlock;
        record(header, {payload, length - kHeaderSize - kIcrcSize});
        set_register(ur_rcvegrindexhead, index);
    } else {
        record(header, {});
    }
    set_register(ur_rcvhdrhead, ++entries_read_ % info_.rcvhdrq_cnt * info_.rcvhdrq_entsize / kDword);
    return true;
}

void Context::record(const hfi1_pkt_header& header, verbs::ConstBytes payload) {
    Arrival& arrival = arrivals_[le32toh(header.kdeth.swdata[kMessageWord])];
    if (bth::kSequence.of(be32toh(header.bth[2])) != arrival.packets++ ||
        (!payload.empty() && le32toh(header.kdeth.swdata[kOffsetWord]) != arrival.payload.size())) {
        throw std::runtime_error("a packet has the wrong sequence number or offset");
    }
    arrival.payload.insert(arrival.payload.end(), payload.begin(), payload.end());
}

void Context::set_register(hfi1_ureg index, uint64_t value) const {
    reinterpret_cast<volatile uint64_t*>(registers_.get())[index] = value;
}

std::vector<uint32_t> Context::expect(verbs::Bytes target) {
    std::vector<uint32_t> tids(target.size() / kPage + 1);
    hfi1_tid_info update{.vaddr = verbs::address_of(target),
                         .tidlist = reinterpret_cast<uintptr_t>(tids.data()),
                         .tidcnt = 0,
                         .length = static_cast<uint32_t>(target.size())};
    check_call(ioctl(descriptor(), HFI1_IOCTL_TID_UPDATE, &update), "offering an expected receive");
    if (update.length != target.size()) {
        verbs::throw_error(ENOSPC, "offering an expected receive");
    }
    tids.resize(update.tidcnt);
    return tids;
}

}  // namespace hfi1

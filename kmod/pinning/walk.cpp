// SPDX-License-Identifier: GPL-2.0
#include "pinning/walk.hpp"

namespace pager::pinning {
namespace {

// A request cannot be taken up again halfway, and two errors would ask for that. The driver takes EBUSY for a
// full ring, and would build the packet again from the wrong offset. After ERESTARTSYS, which a dma-buf's
// exporter may give, the kernel would repeat the writev(), with the packets that have already left.
constexpr Result<> without_retry(int code) {
    if (code == -PAGER_ERESTARTSYS) {
        return Error::kInterrupted;
    }
    return check(code).is(Error::kBusy) ? Error::kIo : check(code);
}

}  // namespace

Result<> Walk::fill(const pager_hfi1_driver& driver, void* packet, u32& bytes) {
    while (bytes != 0) {
        if (left_in_pin_ == 0) {
            TRY(pin_next());
        }
        const u32 taken = std::min<u64>(bytes, left_in_pin_);
        TRY(add_pinned(driver, packet, taken));
        left_in_pin_ -= taken;
        bytes -= taken;
    }
    return {};
}

// Asks for all that is left of the segment, so that one pin usually serves every packet.
[[gnu::noinline, gnu::flatten]] Result<> Walk::pin_next() {
    let_go();
    if (segments_.empty() || segments_.front().length == 0) {
        return Error::kFault;
    }
    const Segment& segment = segments_.front();
    const auto& [type, state] = types_[segment.type];
    const u64 address = segment.address + pinned_in_segment_;
    const u64 length = segment.length - pinned_in_segment_;

    rdma_pager_pin pin{};
    TRY(without_retry(type->pin(state, segment.context, address, length, &pin)));
    type_ = type;
    handle_ = pin.handle;
    TRY(seek({pin.runs, pin.run_count}, address, length));

    pinned_in_segment_ += left_in_pin_;
    if (pinned_in_segment_ == segment.length) {
        segments_ = segments_.subspan(1);
        pinned_in_segment_ = 0;
    }
    return {};
}

Result<> Walk::seek(std::span<const Run> runs, u64 address, u64 length) {
    const auto run = std::ranges::partition_point(
        runs, [&](const Run& each) { return each.address + each.length <= address; });
    if (run == runs.end() || run->address > address) {
        return Error::kIo;
    }
    run_ = &*run;
    offset_in_run_ = address - run->address;
    left_in_pin_ = std::min(length, runs.back().address + runs.back().length - address);
    return {};
}

// A packet's descriptors are released together, so the first from this pin holds the reference for them all.
Result<> Walk::add_pinned(const pager_hfi1_driver& driver, void* packet, u32 bytes) {
    for (void* reference = handle_; bytes != 0; reference = nullptr) {
        if (offset_in_run_ == run_->length) {
            ++run_;
            offset_in_run_ = 0;
        }
        const u32 length = std::min<u64>(bytes, run_->length - offset_in_run_);
        const u64 address = run_->dma_address + offset_in_run_;
        if (address > kBusLimit - length) {
            return Error::kIo;
        }
        if (reference != nullptr) {
            type_->get(reference);
        }
        TRY(check(driver.add(packet, address, length, reference, type_->put)));
        offset_in_run_ += length;
        bytes -= length;
    }
    return {};
}

void Walk::let_go() {
    if (type_ != nullptr) {
        std::exchange(type_, nullptr)->put(handle_);
    }
}

}  // namespace pager::pinning

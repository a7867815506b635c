// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "pinning/walk.hpp"
#include "support/fuzzer.hpp"

namespace pager::fuzz {

// A walk, with hfi1 and every memory type around it. They follow the payload with a cursor of their own, and
// fail when the input says so.
class SdmaSender {
public:
    SdmaSender(Choices& choices, std::span<const pinning::Segment> segments)
        : choices_(choices), segments_(segments) {
        current = this;
        for (unsigned number = 0; number < pinning::kTypeCount; ++number) {
            CHECK(registry_.add(number, kType).ok());
        }
        CHECK(types_.open(registry_, {}).ok());
        walk_.emplace(segments, types_);
    }
    ~SdmaSender() {
        walk_.reset();
        complete(packets_.size());
        CHECK(live_pins_ == 0);
    }

    // Returns whether the packet was built. If it was not, there must have been a cause.
    bool send(u32 bytes) {
        complete(choices_.up_to(packets_.size()));
        packets_.emplace_back();
        wanted_ = bytes;
        Result<> result;
        do {
            cause_ = {};
            result = walk_.value().fill(kDriver, &packets_.back(), bytes);
            CHECK(!result.is(pinning::kNoRoom) || (cause_.is(pinning::kNoRoom) && bytes == wanted_));
        } while (result.is(pinning::kNoRoom));

        if (cause_.ok() && wanted_ != 0) {
            cause_ = at_end() ? Error::kFault : Error::kIo;
            CHECK(at_end() || next_descriptor_is_out_of_reach());
        }
        CHECK(result.error() == cause_.error());
        return result.ok();
    }

private:
    using Run = pinning::Run;
    using Segment = pinning::Segment;

    struct Pin {
        const Segment* segment;
        std::vector<Run> runs;
        u64 references = 1;
    };
    using Packet = std::vector<Pin*>;

    [[nodiscard]] bool at_end() const { return segments_.empty() || segments_.front().length == 0; }
    [[nodiscard]] u64 address() const { return segments_.front().address + offset_; }
    [[nodiscard]] u64 left_in_segment() const { return segments_.front().length - offset_; }

    // What the pin has from the cursor on, as far as one descriptor can carry it.
    [[nodiscard]] Run next_descriptor(const Pin& pin) const {
        const auto run = std::ranges::find_if(
            pin.runs, [&](const Run& each) { return address() - each.address < each.length; });
        CHECK(pin.segment == &segments_.front() && run != pin.runs.end());
        const u64 skipped = address() - run->address;
        return {address(), run->dma_address + skipped,
                std::min({run->length - skipped, left_in_segment(), u64{wanted_}})};
    }

    [[nodiscard]] bool next_descriptor_is_out_of_reach() const {
        const Run next = next_descriptor(*newest_pin_);
        return Wide{next.dma_address} + next.length > u64{1} << 48;
    }

    Result<> pin(unsigned type, u64 context, u64 first, u64 length, rdma_pager_pin& view) {
        CHECK(cause_.ok() && !at_end());
        CHECK(type == segments_.front().type && context == segments_.front().context);
        CHECK(first == address() && length == left_in_segment());
        if (choices_.rarely()) {
            // The last two would have the request tried again, so they must come out as other errors.
            constexpr Error kRestart{PAGER_ERESTARTSYS};
            const Error error = choices_.one_of({pinning::kNoRoom, pinning::kNoRoom, Error::kFault,
                                                 Error::kNoMemory, Error::kBusy, kRestart});
            cause_ = error == Error::kBusy ? Error::kIo : error == kRestart ? Error::kInterrupted : error;
            return error;
        }
        newest_pin_ = new Pin{&segments_.front(), choose_runs(first, length)};
        ++live_pins_;
        const std::vector<Run>& runs = newest_pin_->runs;
        if (runs.empty() || first < runs.front().address ||
            first >= runs.back().address + runs.back().length) {
            cause_ = Error::kIo;
        }
        view = {runs.data(), runs.size(), newest_pin_};
        return {};
    }

    // They may start early, and end short or late. Rarely they miss `first`, as those of a faulty type might.
    std::vector<Run> choose_runs(u64 first, u64 length) {
        u64 start = first - std::min<u64>(first, choices_.bits<u8>());
        std::vector<Run> runs(choices_.up_to(3));
        const auto add = [&](Run& run, u64 bytes) {
            const u64 bus = choices_.rarely() ? choices_.number<u64>() >> 1 : choices_.number<u32>();
            run = {start, choices_.rarely() ? (u64{1} << 48) - choices_.number<u16>() : bus, bytes};
            start += bytes;
        };
        const bool faulty = choices_.rarely();
        start += faulty ? choices_.bits<u8>() : 0;
        for (Run& run : runs) {
            add(run, 1 + choices_.number<u16>());
        }
        if (!faulty && start <= first) {
            add(runs.emplace_back(), first + length - start);
        }
        return runs;
    }

    Result<> add(Packet& packet, u64 dma_address, u32 length, Pin* handle) {
        CHECK(cause_.ok() && !at_end());
        if (handle != nullptr) {
            packet.push_back(handle);
        }
        CHECK(!packet.empty());
        const Run expected = next_descriptor(*packet.back());
        CHECK(dma_address == expected.dma_address && length == expected.length && length != 0);
        CHECK(!next_descriptor_is_out_of_reach());
        if (choices_.rarely() && choices_.flag()) {
            cause_ = Error::kNoMemory;
            return cause_;
        }
        wanted_ -= length;
        offset_ += length;
        if (left_in_segment() == 0) {
            segments_ = segments_.subspan(1);
            offset_ = 0;
        }
        return {};
    }

    void complete(size_t count) {
        for (; count > 0; --count, packets_.pop_front()) {
            std::ranges::for_each(packets_.front(), put);
        }
    }

    static void put(void* handle) {
        if (auto* pin = static_cast<Pin*>(handle); --pin->references == 0) {
            delete pin;
            --current->live_pins_;
        }
    }

    static const pinning::MemoryType kType;
    static const pager_hfi1_driver kDriver;
    static inline SdmaSender* current = nullptr;

    Choices& choices_;
    std::span<const Segment> segments_;  // from the one that the cursor is in
    u64 offset_ = 0;
    u32 wanted_ = 0;  // by the packet in the making
    Result<> cause_;  // why that must fail
    Pin* newest_pin_ = nullptr;
    u64 live_pins_ = 0;
    uintptr_t types_opened_ = 0;
    std::deque<Packet> packets_;
    pinning::Registry registry_;
    pinning::OpenTypes types_;
    std::optional<pinning::Walk> walk_;
};

// Types are opened in order, and each has its number for its state.
inline const pinning::MemoryType SdmaSender::kType{
    .owner = nullptr,
    .init =
        [](const rdma_pager_queue*, void** state) {
            *state = reinterpret_cast<void*>(current->types_opened_++);
            return 0;
        },
    .free = [](void*) {},
    .pin =
        [](void* state, u64 context, u64 address, u64 length, rdma_pager_pin* view) {
            return current->pin(reinterpret_cast<uintptr_t>(state), context, address, length, *view).code();
        },
    .get = [](void* handle) { ++static_cast<Pin*>(handle)->references; },
    .put = put,
};

inline const pager_hfi1_driver SdmaSender::kDriver = [] noexcept {
    pager_hfi1_driver driver{};
    driver.add = [](void* packet, u64 dma_address, u32 length, void* handle, void (*release)(void*)) {
        CHECK(release == put);
        return current->add(*static_cast<Packet*>(packet), dma_address, length, static_cast<Pin*>(handle))
            .code();
    };
    return driver;
}();

}  // namespace pager::fuzz

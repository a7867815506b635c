// SPDX-License-Identifier: GPL-2.0
#include "support/faulting_card.hpp"

#include <sanitizer/asan_interface.h>

#include <memory>

#include "mlx5/faults.hpp"
#include "stand_ins/kernel.hpp"
#include "support/fuzzer.hpp"

namespace pager::fuzz {

void FaultingCard::raise(const mlx5::EventEntry& event) {
    const pager_mlx5_driver driver_calls = calls();
    mlx5::Driver driver{driver_calls, reinterpret_cast<mlx5_ib_dev*>(this), {}};
    driver.features.terminator_key = kTerminatorKey;
    mlx5::Faults faults(driver);
    CHECK(faults.listen().ok());

    // The card may write over an entry as soon as it is consumed.
    auto entry = std::make_unique<mlx5::EventEntry>(event);
    event_ = entry.get();
    faults.drain();
    CHECK(event_ == nullptr);
    entry.reset();

    kernel.run_work();
    CHECK(!held_key_ && !queue_held_);
}

pager_mlx5_driver FaultingCard::calls() {
    pager_mlx5_driver calls{};
    calls.open_events = [](mlx5_ib_dev*, u32) { return 0; };
    calls.enable_events = [](mlx5_ib_dev*) { return 0; };
    calls.disable_events = calls.close_events = [](mlx5_ib_dev*) {};
    calls.peek_event = [](mlx5_ib_dev* dev, u32 ahead) -> const void* {
        return ahead == 0 ? of(dev).event_ : nullptr;
    };
    calls.consume_events = [](mlx5_ib_dev* dev, u32 count, bool arm) {
        CHECK(arm && count == (std::exchange(of(dev).event_, nullptr) != nullptr ? 1 : 0));
    };
    calls.resume_queue = [](mlx5_ib_dev* dev, u32 type, u32 token, u32 queue, bool error) {
        return of(dev).take_answer({.type = type, .token = token, .queue = queue, .error = error});
    };
    calls.resume_memory = [](mlx5_ib_dev* dev, u64 token, bool error) {
        return of(dev).take_answer({.memory_scheme = true, .token = token, .error = error});
    };
    calls.hold_key = [](mlx5_ib_dev* dev, u32 number, pager_mlx5_held_key* held) {
        return of(dev).hold_key(number, *held);
    };
    calls.put_key = [](mlx5_ib_dev* dev, mlx5_ib_mkey*) { CHECK(std::exchange(of(dev).held_key_, {})); };
    calls.count = [](mlx5_ib_mr*, pager_mlx5_counter, u64) {};
    calls.hold_qp = [](mlx5_ib_dev* dev, u32 number, pager_mlx5_held_queue* held) {
        return of(dev).hold_queue(false, number, *held);
    };
    calls.hold_srq = [](mlx5_ib_dev* dev, u32 number, pager_mlx5_held_queue* held) {
        return of(dev).hold_queue(true, number, *held);
    };
    calls.put_queue = [](mlx5_core_rsc_common* handle) {
        CHECK(std::exchange(of(handle).queue_held_, false));
    };
    calls.read_request = [](mlx5_core_rsc_common* handle, pager_mlx5_ring ring, u32 index, void* buffer,
                            size_t* bytes) { return of(handle).read_request(ring, index, buffer, *bytes); };
    return calls;
}

const paging::RegionSpec& FaultingCard::spec() const {
    static const paging::RegionSpec kEverything = [] {
        paging::RegionSpec spec;
        spec.length = ~u64{0};
        return spec;
    }();
    return kEverything;
}

Result<Instant> FaultingCard::fault(const paging::Fault& fault) {
    CHECK(!resume);
    touches.push_back(Touch::of(held_key_.value(), fault));
    return now();
}

bool FaultingCard::hold_key(u32 number, pager_mlx5_held_key& held) {
    CHECK(!std::exchange(held_key_, number));
    held = {};
    held.kind = PAGER_MLX5_REGION;
    held.number = number;
    held.region = this;
    return true;
}

bool FaultingCard::hold_queue(bool shared, u32 number, pager_mlx5_held_queue& held) {
    if (!queue || queue->number != number || shared != (queue->ring == mlx5::Ring::kShared)) {
        return false;
    }
    CHECK(!std::exchange(queue_held_, true));
    held = queue->traits;
    held.handle = reinterpret_cast<mlx5_core_rsc_common*>(this);
    held.domain = kDomain;
    return true;
}

int FaultingCard::read_request(pager_mlx5_ring ring, u32 index, void* buffer, size_t& bytes) {
    CHECK(queue_held_ && !std::exchange(request_read_, true));
    CHECK(static_cast<mlx5::Ring>(ring) == queue.value().ring && index == queue.value().index);
    const std::span room(static_cast<u8*>(buffer), bytes);
    const Result<size_t> copied = queue.value().read(room);
    // In the kernel, the rest of the buffer still has some other program's request.
    const std::span<u8> stale = room.subspan(*copied);
    ASAN_POISON_MEMORY_REGION(stale.data(), stale.size());
    bytes = copied.ok() ? *copied : bytes;
    return copied.code();
}

int FaultingCard::take_answer(const Resume& answer) {
    CHECK(!std::exchange(resume, answer));
    return 0;
}

}  // namespace pager::fuzz

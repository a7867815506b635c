// SPDX-License-Identifier: GPL-2.0
#include "rxe/gate.hpp"

#include "base/counters.hpp"

namespace pager::rxe {
namespace {

// Most faults end well within this, and so does no peer's patience. After it, a reliable peer is told to back
// off.
constexpr u64 kBriefWait = 4 * kMillisecond;
// Four times what a Soft-RoCE requester leaves unacknowledged.
constexpr u32 kMostParked = 512;
// A message may be larger than the program's memory, so a fault takes in no more than this of it. A flush
// gives the packet worker back after as much.
constexpr u64 kSlice = 2 * kMiB;

}  // namespace

Error Gate::miss(pager_rxe_lane which, const pager_rxe_miss& miss) {
    MemoryRegion& region = MemoryRegion::from(miss.region);
    Lane& lane = lanes_[which];
    const Guard guard(lock_);
    const Step last = std::exchange(lane.step, Step::of(miss));
    if (last != lane.step) {
        lane.short_since.reset();
        lane.failed = false;
    }
    // One packet can ask for a long read or flush, and stays parked through all of its waits.
    if (last.region == nullptr || last.ticket != miss.ticket) {
        lane.parked_since.reset();
    }
    if (lane.failed || (miss.write && !region.pages().spec().writable) || !begin_fault(lane, miss)) {
        lane.step = {};
        return Error::kFault;
    }
    lane.stalled = true;
    has_waited_ = true;
    sender_was_late_ |= which != PAGER_RXE_RESPONDER;
    return Error::kInProgress;
}

// Unless the lane has one, or the gate is closed. False if too many are waiting already.
bool Gate::begin_fault(Lane& lane, const pager_rxe_miss& miss) {
    if (qp_ == nullptr || lane.busy()) {
        return true;
    }
    lane.arrived = now();
    lane.wanted = miss;
    lane.wanted.bytes = std::min(miss.bytes, kSlice);
    lane.tenant = &MemoryRegion::from(miss.region).tenant();
    lane.tenant->hold();
    ++holders_;
    const paging::Turns::Outcome outcome = adapter_.turns().take_or_wait(lane.tenant->faults(), lane);
    if (outcome == paging::Turns::Outcome::kTaken) {
        lane.start();
    } else if (outcome == paging::Turns::Outcome::kRefused) {
        abandon_fault(lane);
    }
    return lane.busy();
}

bool Gate::must_wait(pager_rxe_lane which) {
    const Guard guard(lock_);
    return std::exchange(lanes_[which].stalled, false);
}

pager_rxe_parking Gate::park(pager_rxe_lane which, const pager_rxe_backlog& backlog) {
    Lane& lane = lanes_[which];
    const Guard guard(lock_);
    pager_rxe_parking parking{.keep = 0, .let_go_of_senders = false, .rnr_nak = false};
    if (qp_ == nullptr) {
        return parking;
    }
    parking.keep = make_room(lane, std::min(backlog.packets, kMostParked), backlog.largest);
    count(Counter::kPacketsDropped, backlog.packets - parking.keep);

    lane.parked_since = lane.parked_since.value_or(now());
    const u64 waited = now() - *lane.parked_since;
    // An RNR NAK also has the peer send again what did not fit, with no timeout.
    if (backlog.can_rnr_nak && (waited >= kBriefWait || parking.keep < backlog.packets)) {
        count(Counter::kRnrNaks);
        lane.parked_since.reset();
        make_room(lane, 1, 0);
        parking.rnr_nak = true;
    } else if (waited < kBriefWait) {
        alarm_.run_after(kBriefWait - waited);
    } else {
        // A packet from this host holds the queue pair that sent it, which somebody may want to destroy.
        parking.let_go_of_senders = true;
    }
    return parking;
}

// Returns how many of the packets may stay. The one in hand always does, and so do all if the fault has just
// ended, since they are then about to be taken.
u32 Gate::make_room(Lane& lane, u32 packets, u32 largest) {
    if (!lane.busy()) {
        return packets;
    }
    const u64 wanted = u64{packets - 1} * largest;
    lane.parked_bytes = adapter_.tenants().claim(*lane.tenant, lane.parked_bytes, wanted);
    return lane.parked_bytes == wanted ? packets : 1 + lane.parked_bytes / largest;
}

paging::Fault Gate::Lane::fault() const {
    return {{wanted.iova}, wanted.bytes, wanted.write ? paging::Intent::kWrite : paging::Intent::kRead};
}

void Gate::Lane::serve() {
    count(Counter::kFaults);
    const Result<Instant> outcome = gate.adapter_.fault(*tenant, wanted.key, fault());
    paging::pause_if_short(outcome);
    gate.adapter_.turns().give(tenant->faults(), [](auto& next) { static_cast<Lane&>(next).start(); });
    gate.finish(*this, outcome);
}

paging::Outcome Gate::Lane::judge(const Result<Instant>& outcome) {
    if (outcome.ok()) {
        short_since.reset();
        return paging::Outcome::kResolved;
    }
    if (step != Step::of(wanted)) {
        return paging::Outcome::kDropped;
    }
    // From the first failure, since a wait for a turn or for a disk is no shortage.
    short_since = short_since.value_or(now());
    failed = !paging::is_worth_retry(outcome) || now() - *short_since > paging::kLongestShortage;
    return failed ? paging::Outcome::kFailed : paging::Outcome::kRetried;
}

void Gate::finish(Lane& lane, const Result<Instant>& outcome) {
    {
        const Guard guard(lock_);
        end_fault(lane);
        paging::report_fault("rxe", lane.wanted.key, lane.fault(), lane.judge(outcome), lane.arrived);
    }
    wake();
    put();
}

void Gate::end_fault(Lane& lane) {
    make_room(lane, 1, 0);
    adapter_.tenants().put(*std::exchange(lane.tenant, nullptr));
}

// For one that has not started. The queue pair is calling, so its hold is not the last.
void Gate::abandon_fault(Lane& lane) {
    end_fault(lane);
    --holders_;
}

void Gate::wake() {
    const Guard guard(lock_);
    if (qp_ != nullptr) {
        adapter_.driver().wake(qp_);
    }
}

bool Gate::is_waiting(pager_rxe_lane which) {
    const Guard guard(lock_);
    return lanes_[which].busy();
}

// The retransmit timer may have run for most of its time during a wait that has ended, so one more is
// excused.
bool Gate::excuses_timeout() {
    const Guard guard(lock_);
    const bool waiting = lanes_[PAGER_RXE_REQUESTER].waits() || lanes_[PAGER_RXE_COMPLETER].waits();
    return std::exchange(sender_was_late_, waiting) || waiting;
}

Result<> Gate::persist(const pager_rxe_miss& bytes) {
    if (std::exchange(flush_, Step::of(bytes)) != Step::of(bytes)) {
        flushed_ = 0;
    }
    const auto next_slice = [&] {
        pager_rxe_miss slice = bytes;
        slice.iova += flushed_;
        slice.bytes = std::min(bytes.bytes - flushed_, kSlice);
        return slice;
    };
    paging::Region& region = MemoryRegion::from(bytes.region).pages();
    const pager_rxe_miss slice = next_slice();
    const Result<> result = region.reach({slice.iova}, slice.bytes, paging::Access::kRead,
                                         [](const FrameBytes& part) { return part.persist(); });
    flushed_ += result.ok() ? slice.bytes : 0;
    if (result.is(Error::kAgain) || (result.ok() && flushed_ < bytes.bytes)) {
        return miss(PAGER_RXE_RESPONDER, next_slice());
    }
    flush_ = {};
    return result;
}

// A fault that has started runs to its end, for no step.
void Gate::forget_waits() {
    for (Lane& lane : lanes_) {
        lane.step = {};
        make_room(lane, 1, 0);
        if (lane.busy() && adapter_.turns().stop_waiting(lane.tenant->faults(), lane)) {
            abandon_fault(lane);
        }
    }
    sender_was_late_ = false;
}

void Gate::reset() {
    const Guard guard(lock_);
    forget_waits();
    flush_ = {};
}

void Gate::close() {
    {
        const Guard guard(lock_);
        forget_waits();
        // Parked packets hold the queue pair, and only its tasks can drop them.
        if (rxe_qp* qp = std::exchange(qp_, nullptr); qp != nullptr && has_waited_) {
            adapter_.driver().wake(qp);
        }
    }
    // Not in the destructor: a fault worker may be all that runs under reclaim, and must not wait for others.
    alarm_.disable();
}

void Gate::put() {
    if (--holders_ == 0) {
        const Owned<Gate> last(this);
    }
}

}  // namespace pager::rxe

// SPDX-License-Identifier: GPL-2.0
// The life of a fault, top to bottom: drain() takes it off the event queue, serve() finds what it wants and
// has that mapped, settle() judges the outcome, answer() resumes the card, and finish() makes room for the
// next. A fault whose process has no turn to spare goes round by set_aside(), and is served afresh later.
#include "mlx5/faults.hpp"

#include "base/counters.hpp"
#include "mlx5/key_walk.hpp"
#include "paging/report.hpp"

namespace pager::mlx5 {
namespace {

using paging::Outcome;

constexpr u32 kEventQueueEntries = 4096;
// Past this, events wait in the card's queue.
constexpr u32 kMostInFlight = 4096;
constexpr int kReservedFaults = 64;
// Nothing else would ever move the queue pair on.
constexpr unsigned kTriesForResume = ~0U;

// An event that arrives this soon after its pages were mapped may have been raised before.
constexpr u64 kEventLatency = 150 * kMicrosecond;
// When to give up on a fault that repeats with all its pages mapped, and on one that cannot get them mapped.
constexpr unsigned kStrikesWhenMapped = 8;
constexpr unsigned kStrikesWhenShort = paging::kLongestShortage / Repeats::kStrikeInterval;

}  // namespace

class Faults::Fault : public paging::Turns::Waiter {
public:
    Fault(Faults& faults, const Event& event, Instant arrived)
        : faults_(faults),
          driver_(faults.driver_),
          event_(event),
          arrived_(arrived),
          ticket_(faults.commons_) {}

    void start() { faults_.workers_.run(work_); }

private:
    void run();
    void serve();
    void serve_work_request(Ring ring);
    Result<Instant> map(paging::Intent intent);
    Outcome settle();
    void conclude();
    bool set_aside();
    void answer(Outcome outcome);
    void report(Outcome outcome) const;

    Faults& faults_;
    const Driver& driver_;
    const Event event_;
    const Instant arrived_;
    Ticket ticket_;
    bool in_flight_ = true;  // and from the reserve. One that was set aside is neither
    SegmentList segments_;
    std::optional<u32> domain_;
    Work<&Fault::run> work_{*this};
};

Faults::Faults(const Driver& driver)
    : driver_(driver), commons_([](paging::Turns::Waiter& fault) { static_cast<Fault&>(fault).start(); }) {}

void Faults::drain() {
    const auto queue = queue_.lock();
    if (!queue->open) {
        return;
    }
    const Instant arrived = now();
    u32 taken = 0;
    queue->stalled = false;
    while (const auto* entry = static_cast<const EventEntry*>(driver_.calls.peek_event(driver_.dev, taken))) {
        const Event event = Event::decode(*entry);
        Fault* fault =
            queue->in_flight < kMostInFlight ? fault_reserve_.take_atomic(*this, event, arrived) : nullptr;
        if (fault == nullptr) {
            // The whole reserve is in flight, so finish() is sure to come.
            queue->stalled = true;
            break;
        }
        ++queue->in_flight;
        count(Counter::kFaults);
        parts_.begin(event);
        fault->start();
        // The card takes the queue to have overflowed if it goes too long without word.
        if (++taken == PAGER_MLX5_NUM_SPARE_EQE) {
            driver_.calls.consume_events(driver_.dev, std::exchange(taken, 0), false);
        }
    }
    driver_.calls.consume_events(driver_.dev, taken, !queue->stalled);
}

void Faults::Fault::run() {
    serve();
    ticket_.give_turn();
    if (in_flight_) {
        faults_.finish(*this);
    } else {
        const Owned<Fault> self(this);
    }
}

void Faults::Fault::serve() {
    if (event_.kind == Event::Kind::kRdma || event_.kind == Event::Kind::kMemory) {
        conclude();
    } else if (event_.ring) {
        serve_work_request(*event_.ring);
    } else {
        answer(Outcome::kFailed);
    }
}

void Faults::Fault::serve_work_request(Ring ring) {
    const HeldQueue queue(driver_, ring, event_.queue);
    if (!queue.found()) {
        // The fault went with its queue, and the card expects no answer.
        return report(Outcome::kDropped);
    }
    RequestCopy& copy = faults_.copy_reserve_.take();
    const Finally give_back([&] { faults_.copy_reserve_.give(copy); });
    const u32 wanted = ring == Ring::kSend ? SegmentList::kLongestSend : (*queue).receive_bytes;
    const auto request =
        queue.read(event_.index, std::span(copy).first(std::min<size_t>(wanted, copy.size())));
    const Result<SegmentList> segments =
        request.ok() ? SegmentList::parse(*request, ring, *queue, event_.bytes_committed,
                                          driver_.features.terminator_key)
                     : request.error();
    if (!segments.ok()) {
        return answer(Outcome::kFailed);
    }
    segments_ = *segments;
    domain_ = (*queue).domain;
    conclude();
}

// A fault that cannot even wait is resumed with nothing done, and the card raises it again.
void Faults::Fault::conclude() {
    const Outcome outcome = settle();
    if (!ticket_.must_wait()) {
        answer(outcome);
    } else if (!set_aside()) {
        answer(Outcome::kRetried);
    }
}

// A copy waits, so that this fault's place in flight, its worker and its holds are all free meanwhile.
bool Faults::Fault::set_aside() {
    Result<Owned<Fault>> made = make<Fault, kForHost>(faults_, event_, arrived_);
    if (!made.ok()) {
        return false;
    }
    Fault& copy = **made;
    copy.in_flight_ = false;
    if (!copy.ticket_.wait(ticket_, copy)) {
        return false;
    }
    made->release();
    return true;
}

// Returns when the card last gained an entry near what the fault wants.
Result<Instant> Faults::Fault::map(paging::Intent intent) {
    KeyWalk walk(driver_, ticket_, event_.kind != Event::Kind::kMemory);
    if (event_.kind == Event::Kind::kWorkRequest) {
        SegmentList segments = segments_;
        for (Segment segment = segments.next(); segment.length > 0; segment = segments.next()) {
            TRY(walk.map(segment.key, {segment.start, segment.length, intent}, domain_));
        }
    } else {
        paging::Fault fault = event_.fault;
        fault.intent = intent;
        TRY(walk.map(event_.key, fault, domain_));
    }
    return walk.mapped_at();
}

// Unless the fault has failed, the card is to try again.
Outcome Faults::Fault::settle() {
    const paging::Intent intent = event_.fault.intent;
    const u64 signature = event_.signature();
    Result<Instant> mapped_at = map(intent);
    if (!mapped_at.ok() && !paging::is_worth_retry(mapped_at)) {
        return Outcome::kFailed;
    }

    // The card had these pages when it faulted, so it must want to write them. If it cannot, it may still be
    // that the event was only late, and the strikes decide.
    if (mapped_at.ok() && intent != paging::Intent::kWrite && *mapped_at + kEventLatency < arrived_ &&
        (intent == paging::Intent::kUnknown || faults_.repeats_.seen(signature, *mapped_at))) {
        if (const Result<Instant> again = map(paging::Intent::kWrite);
            again.ok() || paging::is_worth_retry(again)) {
            mapped_at = again;
        }
    }

    paging::pause_if_short(mapped_at);
    const unsigned strikes =
        faults_.repeats_.note(mapped_at.ok() ? signature : event_.place(), *mapped_at, arrived_, now());
    if (strikes >= (mapped_at.ok() ? kStrikesWhenMapped : kStrikesWhenShort)) {
        return Outcome::kFailed;
    }
    return mapped_at.ok() ? Outcome::kResolved : Outcome::kRetried;
}

// A resume fails if the queue has gone or been reset meanwhile, and then nobody is waiting for it. If a part
// of a memory fault failed before its last event ended, the card raises them all again, until the last has
// too many strikes.
void Faults::Fault::answer(Outcome outcome) {
    const Finally tell([&] { report(outcome); });
    const std::optional<bool> verdict = faults_.parts_.end(event_, outcome != Outcome::kFailed);
    if (!verdict) {
        return;
    }
    const bool error = !*verdict;
    ignore(insist(kTriesForResume, [&] {
        return event_.kind == Event::Kind::kMemory
                   ? driver_.calls.resume_memory(driver_.dev, event_.token, error)
                   : driver_.calls.resume_queue(driver_.dev, event_.type, event_.token, event_.queue, error);
    }));
}

// A work request is known by the first of its segments that the card has not finished.
void Faults::Fault::report(Outcome outcome) const {
    const Segment first = event_.kind == Event::Kind::kWorkRequest
                              ? SegmentList(segments_).next()
                              : Segment{event_.key, event_.fault.start, event_.fault.length};
    paging::report_fault("mlx5", first.key, {first.start, first.length, event_.fault.intent}, outcome,
                         arrived_);
}

void Faults::finish(Fault& fault) {
    fault_reserve_.give(fault);
    bool stalled = false;
    {
        const auto queue = queue_.lock();
        --queue->in_flight;
        stalled = queue->stalled;
    }
    if (stalled) {
        drain();
    }
}

Result<> Faults::listen() {
    if (listening_.load()) {
        return {};
    }
    const Guard guard(listen_lock_);
    if (listening_.load()) {
        return {};
    }
    const Result<> opened = open();
    if (!opened.ok()) {
        close_reserves();
    }
    listening_.store(opened.ok());
    return opened;
}

Result<> Faults::open() {
    TRY(fault_reserve_.open(kReservedFaults));
    TRY(copy_reserve_.open(kReservedFaults));
    TRY(workers_.open_urgent("rdma_pager_fault", paging::kFaultWorkers));
    TRY(check(driver_.calls.open_events(driver_.dev, kEventQueueEntries)));
    queue_.lock()->open = true;
    const Result<> enabled = check(driver_.calls.enable_events(driver_.dev));
    if (!enabled.ok()) {
        queue_.lock()->open = false;
        driver_.calls.close_events(driver_.dev);
    }
    return enabled;
}

void Faults::close_reserves() {
    workers_.close();
    copy_reserve_.close();
    fault_reserve_.close();
}

Faults::~Faults() {
    if (listening_.load()) {
        driver_.calls.disable_events(driver_.dev);
        queue_.lock()->open = false;
        close_reserves();
        driver_.calls.close_events(driver_.dev);
    }
}

}  // namespace pager::mlx5

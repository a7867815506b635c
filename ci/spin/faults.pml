// SPDX-License-Identifier: GPL-2.0
// The life of a fault: kmod/mlx5/faults.cpp, from the card's event queue to the resume.
//
// Two or three queue pairs fault. Two are more than the reserve holds, and three more than may be in flight. The
// first may fault again after every resume. The second faults on a work request, and may be destroyed. Memory
// may be short at any time, and the driver may be removed. Every fault gets its turn at once: turns.pml has the
// ones that must wait.
//
// Checked: a fault is answered once, unless its queue or the driver has gone; nothing is used after it is
// closed or destroyed; nothing leaks; no deadlock; a fault that keeps coming back ends in an error.

#include "kernel.pml"

#ifndef QUEUE_PAIRS
#define QUEUE_PAIRS 2
#endif
#define REPEATER 0
#define REQUESTER 1
#define EVENT_QUEUE_ENTRIES 4
#define WORKERS 2
#define MOST_IN_FLIGHT 2
#define RESERVED_FAULTS 1
#define MOST_STRIKES 2

// The card. Events that the driver has peeked at stay in the queue until it consumes them.
byte events[EVENT_QUEUE_ENTRIES];
byte events_raised;
bool armed = true;
bool suspended[3];
bool will_fault[3] = { 1, 1, 0 };

// mlx5_ib
bool events_exist = true;
bool interrupts_enabled = true;
bool in_interrupt;
bool queue_listed = true;
bool queue_exists = true;
byte queue_holders;

// Faults
bool queue_lock;
bool open = true;
bool stalled;
byte in_flight;
byte faults_allocated;
byte reserve = RESERVED_FAULTS;
bool reserve_exists = true;
chan work = [QUEUE_PAIRS] of { byte };
byte workers_busy;
byte strikes;

// Reserve::take_atomic(): the allocator if it has memory, or else the reserve. Sets `got`.
inline take_fault() {
    atomic {
        assert(reserve_exists);
        if
        :: got = true
        :: got = reserve > 0; reserve = reserve - got
        fi;
        faults_allocated = faults_allocated + got
    }
}

// Reserve::give()
inline give_fault() {
    d_step {
        assert(reserve_exists);
        faults_allocated--;
        reserve = reserve + (reserve < RESERVED_FAULTS)
    }
}

inline consume_events(arm) {
    d_step {
        assert(events_exist);
        events_raised = events_raised - taken;
        do
        :: taken > 0 ->
            events[0] = events[1]; events[1] = events[2]; events[2] = events[3]; events[3] = 0;
            taken--
        :: else -> break
        od;
        armed = armed || arm
    }
}

// Faults::drain()
inline drain() {
    if
    :: !queue_lock && !open
    :: atomic { !queue_lock && open -> queue_lock = true; stalled = false };
        do
        :: atomic {
                taken < events_raised ->
                if
                :: in_flight < MOST_IN_FLIGHT -> take_fault()
                :: else
                fi;
                if
                :: got -> got = false; in_flight++; work ! events[taken]; taken++
                :: else -> stalled = true; break
                fi
            }
        :: taken == events_raised -> break
        od;
        atomic {
#ifdef NO_CONSUME_WHEN_STALLED
            taken = (stalled -> 0 : taken);
#endif
            consume_events(!stalled);
            unlock(queue_lock)
        }
    fi
}

// Faults::Fault::answer(). The card ignores a resume for a queue pair that has gone.
inline answer() {
    atomic {
        assert(suspended[pair]);
        suspended[pair] = false;
        if
        :: success && pair == REPEATER -> will_fault[pair] = true
        :: strikes = (pair == REPEATER -> 0 : strikes)
        fi;
        success = false
    }
}

// Faults::Fault::settle(), Repeats::note(). leaf.pml has what map() does. Time passes between repeats, so each
// is a strike. Sets `success`.
inline settle() {
    atomic {
        if
        :: success = false
        :: pair != REPEATER -> success = true
        :: pair == REPEATER ->
#ifndef NO_STRIKES
            strikes++;
#endif
            success = strikes < MOST_STRIKES
        fi
    }
}

// Faults::Fault::serve_work_request()
inline serve_work_request() {
    if
    :: atomic { queue_listed -> queue_holders++ };
#ifdef QUEUE_LET_GO_EARLY
        queue_holders--;
#endif
        atomic { assert(queue_exists); settle(); answer() };
#ifndef QUEUE_LET_GO_EARLY
        queue_holders--
#endif
    :: !queue_listed
    fi
}

// Faults::finish()
inline finish() {
#ifndef RESERVE_REFILLED_LAST
    give_fault();
#endif
    atomic { !queue_lock -> in_flight--; was_stalled = stalled };
#ifdef RESERVE_REFILLED_LAST
    give_fault();
#endif
#ifndef NO_DRAIN_AFTER_STALL
    if
    :: was_stalled -> was_stalled = false; drain()
    :: else
    fi
#endif
}

active proctype card() {
    byte pair;

    will_fault[2] = QUEUE_PAIRS == 3;
end:
    do
    :: atomic {
            events_raised < EVENT_QUEUE_ENTRIES && (will_fault[0] || will_fault[1] || will_fault[2]) ->
            if
            :: will_fault[0] -> pair = 0
            :: will_fault[1] -> pair = 1
            :: will_fault[2] -> pair = 2
            fi;
            will_fault[pair] = false;
            suspended[pair] = true;
            events[events_raised] = pair;
            events_raised++;
            pair = 0
        }
    od
}

active proctype interrupt() {
    byte taken;
    bool got;

end:
    do
    :: atomic { interrupts_enabled && armed && events_raised > 0 -> armed = false; in_interrupt = true };
        drain();
        in_interrupt = false
    od
}

// Faults::Fault::run(), Faults::Fault::serve()
active [WORKERS] proctype worker() {
    byte pair, taken;
    bool got, success, was_stalled;

end:
    do
    :: atomic { work ? pair -> workers_busy++ };
        if
        :: pair == REQUESTER -> serve_work_request(); pair = 0
        :: atomic { pair != REQUESTER -> settle(); answer(); pair = 0 }
        fi;
        finish();
        workers_busy--
    od
}

active proctype destroy_queue_pair() {
    if
    :: true -> atomic { queue_listed = false; queue_holders == 0; queue_exists = false }
    :: true
    fi
}

// Faults::~Faults(): at any moment, or when all else has come to rest.
active proctype remove_driver() {
    now_or_at_rest(!suspended[0] && (!suspended[REQUESTER] || !queue_exists) && !suspended[2] && armed);
    interrupts_enabled = false;
    !in_interrupt;
    atomic { !queue_lock -> open = false };
#ifndef NO_WAIT_FOR_WORKERS
    workers_busy == 0 && len(work) == 0;
#endif
    atomic { assert(faults_allocated == 0 && in_flight == 0); reserve_exists = false };
    events_exist = false
}

// SPDX-License-Identifier: GPL-2.0
// The kernel's locks and delayed work, as every model uses them.
//
// The models join statements into one step where at most one of them can be seen by another thread.

inline lock(mutex) {
    atomic { !mutex -> mutex = true }
}

inline unlock(mutex) {
    mutex = false
}

typedef Work {
    bool pending;
    bool running;
    bool disabled
}

// Work::run_after() and WorkQueue::run()
inline queue_work(work) {
    work.pending = !work.disabled
}

// Where a worker waits. It may wait there for good.
#define start_work(work) atomic { work.pending -> work.pending = false; work.running = true }

inline end_work(work) {
    work.running = false
}

// Work::disable()
inline disable_work(work) {
    atomic { work.disabled = true; work.pending = false };
    !work.running
}

// Goes on at any moment, or else when every other thread has come to rest. Then the claim must hold.
inline now_or_at_rest(claim) {
    if
    :: true
    :: true -> timeout -> assert(claim)
    fi
}

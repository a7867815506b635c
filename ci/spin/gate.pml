// SPDX-License-Identifier: GPL-2.0
// The life of a fault on Soft-RoCE: one lane of kmod/rxe/gate.cpp.
//
// The driver's task takes STEPS steps, each of which needs a page of one region. Pages are invalidated, a
// fault may fail or need a retry, and the queue pair and the region may be destroyed in either order.
//
// Checked: no wake-up is lost, so each step ends in success or an error; the gate, the queue pair and the
// region are not used after they are freed; the gate is freed once; no deadlock; every run ends.

#include "kernel.pml"

#ifndef CHANGES
#define CHANGES 1
#endif
#ifndef ALARMS
#define ALARMS 1
#endif
#define STEPS 2
#define NO_STEP 0

byte changes_left = CHANGES;
byte retries_left = 1;  // stands for kLongestShortage
bool mapped;            // the page of the step that the task is at

// The driver
byte step = 1;
Work task;
bool qp_exists = true;
bool region_listed = true;
bool task_holds_key;

// MemoryRegion
bool region_exists = true;
byte region_holders;

// Gate. Each stretch under lock_, a spinlock, is one step.
bool gate_exists = true;
byte holders = 1;
bool open = true;  // qp_ is not null
Work alarm;

// Gate::Lane
Work work;
byte missed;
byte wanted;
bool busy;
bool failed;

// Gate::wake()
inline wake() {
#ifndef WAKE_WITHOUT_LOCK
    atomic {
#endif
        assert(gate_exists);
        if
        :: open -> assert(qp_exists); queue_work(task)
        :: else
        fi
#ifndef WAKE_WITHOUT_LOCK
    }
#endif
}

// Gate::put(), Gate::~Gate()
inline put() {
    atomic { assert(gate_exists); holders--; last = holders == 0 };
    if
    :: last ->
#ifndef NO_WAIT_FOR_ALARM
        disable_work(alarm);
#endif
        atomic { assert(gate_exists && !work.pending); gate_exists = false; last = false }
    :: else
    fi
}

// Gate::miss(). Sets `stalled`.
inline miss() {
    d_step {
        assert(gate_exists);
        failed = failed && missed == step;
        missed = (failed -> NO_STEP : step);
        stalled = !failed;
        if
        :: stalled && open && !busy ->
            busy = true;
            wanted = step;
            region_holders++;
#ifndef FAULT_DOES_NOT_HOLD_GATE
            holders++;
#endif
            queue_work(work)
        :: else
        fi
    }
}

// Gate::park(). It sets the alarm only early in a wait.
inline park() {
    atomic {
        assert(gate_exists);
        stalled = false;
        if
        :: open && alarms_left > 0 -> alarms_left--; queue_work(alarm)
        :: true
        fi
    }
}

// Gate::finish()
inline finish() {
#ifdef WAKE_BEFORE_IDLE
    wake();
#endif
    d_step {
        assert(gate_exists);
        busy = false;
#ifndef FAILURE_IS_FORGOTTEN
        failed = (fatal && missed == wanted -> true : failed);
#endif
        fatal = false;
        wanted = NO_STEP
    };
#ifndef WAKE_BEFORE_IDLE
    wake();
#endif
#ifndef FAULT_DOES_NOT_HOLD_GATE
    put()
#endif
}

active proctype packet_task() {
    bool stalled;
    byte alarms_left = ALARMS;

    queue_work(task);
end:
    do
    :: start_work(task);
        do
        :: atomic { step <= STEPS && !stalled -> task_holds_key = region_listed };
            if
            :: task_holds_key && !mapped -> miss()
            :: else
            fi;
            atomic { task_holds_key = false; step = step + !stalled; mapped = mapped && stalled }
        :: atomic { step <= STEPS && stalled -> park(); break }
        :: step > STEPS -> break
        od;
        end_work(task)
    od
}

// Gate::Lane::serve(). leaf.pml has what Region::fault() does.
active proctype fault() {
    bool fatal, last;

end:
    do
    :: start_work(work);
        atomic {
            assert(gate_exists && region_exists);
            if
            :: mapped = mapped || wanted == step
            :: retries_left > 0 -> retries_left--
            :: fatal = true
            fi;
            region_holders--
        };
        finish();
        end_work(work)
    od
}

active proctype alarm_clock() {
end:
    do
    :: start_work(alarm);
        wake();
        end_work(alarm)
    od
}

// Another queue pair's fault may map the pages too.
active proctype memory() {
end:
    do
    :: atomic {
            changes_left > 0 && step <= STEPS ->
            changes_left--;
            mapped = !mapped
        }
    od
}

// The driver waits for its own references, and MemoryRegion::~MemoryRegion() for the faults.
active proctype deregister() {
    now_or_at_rest(step > STEPS || !open);
    region_listed = false;
#ifndef NO_WAIT_FOR_FAULT
    atomic { !task_holds_key && region_holders == 0 -> region_exists = false }
#else
    atomic { !task_holds_key -> region_exists = false }
#endif
}

// Gate::close(), the driver's own teardown, and then its put: at any moment, or when all else has come to rest.
active proctype destroy_queue_pair() {
    bool last;

    now_or_at_rest(step > STEPS);
    open = false;
    disable_work(task);
    qp_exists = false;
    put();
    timeout -> assert(!gate_exists && region_holders == 0)
}

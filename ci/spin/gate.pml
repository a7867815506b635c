// SPDX-License-Identifier: GPL-2.0
// The life of a fault on Soft-RoCE: one lane of kmod/rxe/gate.cpp.
//
// The driver's task takes STEPS steps, each of which needs a page of one region. Pages are invalidated, a
// fault may wait for a turn, fail or need a retry, and the queue pair and the region may be destroyed
// in either order.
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
byte region_holders = 1;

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
bool waits_for_turn;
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

// Gate::put()
inline put() {
    d_step {
        assert(gate_exists);
        holders--;
        gate_exists = holders > 0;
        assert(gate_exists || !(work.pending || waits_for_turn || alarm.pending || alarm.running))
    }
}

// MemoryRegion::let_go()
inline let_go() {
    d_step { assert(region_exists); region_holders--; region_exists = region_holders > 0 }
}

// Gate::abandon_fault()
inline abandon_fault() {
    busy = false;
    wanted = NO_STEP;
#ifndef FAULT_DOES_NOT_HOLD_GATE
    holders--
#endif
}

// Gate::miss(), Gate::begin_fault(). Sets `stalled`.
inline miss() {
    atomic {
        assert(gate_exists && region_exists);
        failed = failed && missed == step;
        stalled = !failed;
        if
        :: stalled && open && !busy ->
            busy = true;
            wanted = step;
#ifndef FAULT_DOES_NOT_HOLD_GATE
            holders++;
#endif
            if
            :: queue_work(work)
            :: waits_for_turn = true
            :: abandon_fault(); stalled = false
            fi
        :: else
        fi;
        missed = (stalled -> step : NO_STEP)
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

// Gate::Lane::serve(), Adapter::fault(). leaf.pml has what Region::fault() does.
active proctype fault() {
    bool fatal;

end:
    do
    :: start_work(work);
        if
        :: atomic {
                region_listed ->
#ifndef FAULT_DOES_NOT_HOLD_REGION
                region_holders++
#endif
            };
            atomic {
                assert(gate_exists && region_exists);
                if
                :: mapped = mapped || wanted == step
                :: retries_left > 0 -> retries_left--
                :: fatal = true
                fi;
#ifndef FAULT_DOES_NOT_HOLD_REGION
                let_go()
#endif
            }
        :: !region_listed
        fi;
        finish();
        end_work(work)
    od
}

// Turns::give() and then Lane::start(), in another queue pair's fault.
active proctype turn_giver() {
end:
    do
    :: atomic { waits_for_turn -> waits_for_turn = false };
        atomic { assert(gate_exists); queue_work(work) }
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

// The driver waits for its own references. MemoryRegion::deregister() need not wait for the faults.
active proctype deregister() {
    now_or_at_rest(step > STEPS || !open);
    region_listed = false;
    atomic { !task_holds_key -> let_go() }
}

// Gate::close(), Gate::forget_waits(), the driver's own teardown, and then its put.
active proctype destroy_queue_pair() {
    now_or_at_rest(step > STEPS);
    d_step {
        open = false;
        missed = NO_STEP;
        if
        :: waits_for_turn -> waits_for_turn = false; abandon_fault()
        :: else
        fi
    };
#ifndef NO_WAIT_FOR_ALARM
    disable_work(alarm);
#endif
    disable_work(task);
    qp_exists = false;
    put();
    timeout -> assert(!gate_exists && region_holders == region_listed)
}

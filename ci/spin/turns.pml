// SPDX-License-Identifier: GPL-2.0
// A fault that must wait for a turn: kmod/paging/turns.cpp, kmod/mlx5/ticket.cpp, and their use in faults.cpp.
//
// FAULTS faults come from two processes, in every mix. The copy that is to wait may be one too many, or
// lack memory. Each stretch under Turns::lock_, a spinlock, is one step.
//
// Checked: each fault is answered once; none is left waiting; every turn is given back; every run ends.

#ifndef FAULTS
#define FAULTS 3
#endif
#define POOL 1
#define GREED 3
#define MOST_WAITING_IN_SHARE 2

byte lent;
byte running[2];
chan waiters[2] = [MOST_WAITING_IN_SHARE] of { byte };
bool started[FAULTS];
byte answers;

#define MAY_HAVE_TURN(whose) (running[whose] == 0 || running[whose] <= GREED * (POOL - lent))
#define IS_DUE(whose) (len(waiters[whose]) > 0 && MAY_HAVE_TURN(whose))

// Turns::grant(). Sets `granted`.
inline grant(to) {
    granted = MAY_HAVE_TURN(to);
    lent = lent + (granted && running[to] > 0);
    running[to] = running[to] + granted
}

// Turns::grant_to_a_waiter()
inline start_waiter(whose) {
    grant(whose); waiters[whose] ? next; started[next] = true; next = 0; granted = false
}

// Ticket::give_turn(), Turns::take_back(), Turns::next()
inline give_turn() {
    atomic {
        running[share]--;
        lent = lent - (running[share] > 0);
        granted = false
    };
#ifndef TURN_IS_NOT_HANDED_ON
    do
    :: atomic { IS_DUE(0) -> start_waiter(0) }
    :: atomic { IS_DUE(1) -> start_waiter(1) }
    :: !IS_DUE(0) && !IS_DUE(1) -> break
    od
#endif
}

// Faults::Fault::set_aside(), Ticket::wait(), Turns::take_or_wait(). Sets `aside`.
inline set_aside() {
    atomic {
#ifndef NO_SECOND_TRY_FOR_TURN
        grant(share);
#endif
        aside = granted || len(waiters[share]) < MOST_WAITING_IN_SHARE;
        if
        :: granted -> started[_pid] = true
        :: !granted && aside -> waiters[share] ! _pid
        :: else
        fi
    }
}

// Faults::Fault::run() and Faults::Fault::conclude(), for a fault and then for its copy.
active [FAULTS] proctype fault() {
    bool share, granted, aside;
    byte next;

    atomic {
        if
        :: share = 0
        :: share = 1
        fi;
        grant(share)  // Ticket::take_turn()
    };
    if
    :: granted -> answers++; give_turn()
    :: else ->
        if
        :: set_aside()
        :: true
        fi;
        if
        :: aside -> started[_pid]; answers++; give_turn()
        :: else -> answers++
        fi
    fi
}

active proctype at_rest() {
    timeout -> assert(answers == FAULTS && lent == 0 && running[0] == 0 && running[1] == 0)
}

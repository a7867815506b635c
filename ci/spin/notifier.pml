// SPDX-License-Identifier: GPL-2.0
// One MMU interval notifier, and the threads that look at the page table.
//
// Invalidations that overlap in time share one sequence number, so a model needs no numbers: only whether
// the notifier has the number of those in progress, and whether it has had a new one since a reader began.

byte invalidations_active;
bool tree_frozen;  // one of them has met a notifier, and until they all end the tree cannot change
bool in_tree;
bool deferred;     // the notifier goes in or out when they end
bool collides;     // it has their number
byte reading;      // a bit for each reader, as in the next two
byte waiting;
byte changed;

#define has(set, reader) ((set >> reader) & 1)

// Notifier::watch()
inline notifier_insert() {
    d_step {
        deferred = tree_frozen;
        in_tree = !tree_frozen;
        collides = invalidations_active > 0;
        tree_frozen = collides
    }
}

// Notifier::stop()
inline notifier_remove() {
    d_step {
        deferred = tree_frozen && in_tree;
        in_tree = deferred
    };
#ifndef NO_WAIT_FOR_NOTIFIER
    !in_tree
#endif
}

// Notifier::begin()
inline notifier_begin(reader) {
    atomic {
        reading = reading | (1 << reader);
        waiting = waiting | (collides << reader);
#ifndef NO_WAIT_FOR_INVALIDATION
        !has(waiting, reader)
#endif
    }
}

// Not in the code: the reader has no more use for its number, so states that differ in that are one.
inline notifier_end(reader) {
    reading = reading & ~(1 << reader);
    changed = changed & reading
}

// Notifier::advance()
inline notifier_advance() {
    d_step {
        collides = true;
        changed = changed | (reading & ~waiting)
    }
}

// mmu_notifier_invalidate_range_start(), up to the callback. Another notifier may be met too.
inline invalidation_start() {
    invalidations_active++;
    if
    :: tree_frozen = true
    :: !in_tree && !tree_frozen
    fi
}

// mmu_notifier_invalidate_range_end()
inline invalidation_end() {
    d_step {
        invalidations_active--;
        if
        :: invalidations_active == 0 ->
            in_tree = in_tree != deferred;
            deferred = false;
            tree_frozen = false;
            collides = false;
            waiting = 0
        :: else
        fi
    }
}

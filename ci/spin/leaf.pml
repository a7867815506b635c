// SPDX-License-Identifier: GPL-2.0
// The life of a leaf: kmod/paging/region.cpp, leaf.cpp and loader.cpp, with mlx5's keys.
//
// One page of an implicit region, on which the card faults until it has it. Beside that run invalidations,
// the sweep for idle leaves, and deregistration. An allocation may fail or enter reclaim, and a table update
// may fail. Read-ahead and prefetch are left out: they use the same look, commit and publish.
//
// Checked: a leaf or region is freed only when nobody can touch it; no entry for a page outlasts its
// invalidation; only an enabled key is written; an empty leaf is given back; no deadlock; every run ends.

#ifndef FAULTS
#define FAULTS 2
#endif
#ifndef INVALIDATORS
#define INVALIDATORS 1
#endif
#ifndef INVALIDATIONS
#define INVALIDATIONS 1
#endif
#ifndef FAILURES
#define FAILURES 0
#endif
#define TRIES_FOR_NEEDED 2

#include "kernel.pml"
#include "notifier.pml"

byte invalidations_left = INVALIDATIONS;
byte failures_left = FAILURES;
#define may_fail atomic { failures_left > 0 -> failures_left-- }

// The process
bool map_lock;  // held for writing. Readers wait for nothing under it, so each is one step
bool cpu_has_page;
byte snapshot_has_page;  // a bit for each fault, as in the next
byte snapshot_is_stale;

// The card and mlx5_ib
bool key_enabled;
bool key_linked;
bool table_has_page;
bool region_listed = true;
byte region_holders;
bool alias_listed;
byte alias_holders;  // a fault that names the leaf's key lets go of that before it holds the region

// Region. Each stretch under holders_lock_, a spinlock, is one step.
bool region_exists = true;
bool closing;
bool leaves_lock;
bool leaf_stored;
Work sweep;

// Leaf
#define NOT_YET 0
#define LIVE 1
#define CUT_OFF 2
bool leaf_exists;
byte leaf_users;  // not in the code: the threads that have a pointer to it
byte holders;
bool state_lock;
byte reach;
bool mirror_has_page;
bool unsent;
bool leaf_empty;
bool used_lately;  // last_use_ is too recent for the sweep

#define me _pid  /* the faults are the first processes */
#define OK 0
#define AGAIN 1
#define FATAL 2
#define CANCELLED 3

// Leaf::note_use(), Region::note_idle_leaf()
inline note_use() {
    if
    :: leaf_empty -> atomic { assert(region_exists); used_lately = true; queue_work(sweep) }
    :: else
    fi
}

// Leaf::cut_off()
inline cut_off() {
    d_step {
        if
        :: reach == LIVE -> key_enabled = false; table_has_page = false; reach = CUT_OFF
        :: else
        fi
    }
}

// Table::write(). One that fails may have taken effect.
inline write_table(written) {
    atomic {
        assert(key_enabled);
        if
        :: table_has_page = mirror_has_page; unsent = false; written = true
        :: may_fail -> table_has_page = table_has_page || mirror_has_page; written = false
        fi
    }
}

// Leaf::invalidate(), Leaf::remove_withdrawn()
inline invalidate_leaf() {
    atomic { lock(state_lock); notifier_advance() };
    if
    :: atomic {
            mirror_has_page ->
            mirror_has_page = false;
            unsent = false;
            if
            :: reach == LIVE -> write_table(ok)
            :: else -> ok = false
            fi;
#ifndef NO_CUT_OFF
            if
            :: !ok -> cut_off()
            :: else -> ok = false
            fi
#endif
        };
        leaf_empty = true;
#ifndef NO_SWEEP_AFTER_INVALIDATION
        note_use()
#endif
    :: else
    fi;
    unlock(state_lock)
}

// What the kernel does to take a page away.
inline take_page_away() {
    if
    :: atomic { in_tree -> invalidation_start(); assert(leaf_exists); leaf_users++ };
        invalidate_leaf();
        leaf_users--
    :: atomic { !in_tree -> invalidation_start() }
    fi;
    d_step {
        assert(!table_has_page && !mirror_has_page);
        cpu_has_page = false;
        snapshot_is_stale = snapshot_has_page
    };
    invalidation_end()
}

#define may_invalidate atomic { invalidations_left > 0 -> invalidations_left-- }

inline allocate() {
    if
    :: ok = true
    :: may_fail -> ok = false
    :: may_invalidate -> take_page_away(); ok = true
    fi
}

// Leaf::~Leaf(), Leaf::shut(), LeafTable::detach()
inline destroy_leaf() {
    atomic { key_linked = false; alias_listed = false; alias_holders == 0 };
#ifdef NOTIFIER_STOPS_FIRST
    notifier_remove();
#endif
    atomic { lock(state_lock); mirror_has_page = false; unsent = false; cut_off(); leaf_empty = true };
#ifdef NOTIFIER_STOPS_UNDER_LOCK
    notifier_remove();
#endif
    unlock(state_lock);
    notifier_remove();
    d_step {
        assert(leaf_users == 0 && !key_enabled);
        leaf_exists = false;
        reach = NOT_YET;
        leaf_empty = false;
        used_lately = false;
        collides = false
    }
}

// Region::make_leaf(), Leaf::open(), Leaf::enable(), LeafTable::attach(). Sets `ok`.
inline make_leaf() {
    allocate();
    if
    :: ok ->
        // A process's first notifier needs mmap_lock.
        atomic { !map_lock -> assert(!leaf_exists); leaf_exists = true; leaf_empty = true; notifier_insert() };
        atomic { !state_lock -> reach = LIVE; key_enabled = true };
        allocate();
        if
        :: ok ->
#ifndef NO_LINK
            d_step { alias_listed = true; key_linked = true };
#endif
            leaf_stored = true
        :: else -> destroy_leaf()
        fi
    :: else
    fi
}

// Region::hold_existing()
inline hold_existing() {
    d_step {
        held = leaf_stored;
        assert(!held || leaf_exists);
        holders = holders + held;
        leaf_users = leaf_users + held
    }
}

// Region::hold(). Sets `held`.
inline hold() {
    hold_existing();
    if
    :: !held ->
        !map_lock;
        lock(leaves_lock);
        if
#ifndef NO_SECOND_LOOK_FOR_LEAF
        :: leaf_stored
        :: else -> make_leaf()
#else
        :: make_leaf()
#endif
        fi;
        atomic { ok = false; hold_existing(); unlock(leaves_lock) }
    :: else
    fi
}

// Region::let_go()
inline let_go() {
    atomic {
#ifndef NO_SWEEP_AFTER_HOLD
        note_use();
#endif
        holders--;
        leaf_users--;
        held = false
    }
}

inline forget_snapshot() {
    snapshot_has_page = snapshot_has_page & ~(1 << me);
    snapshot_is_stale = snapshot_is_stale & ~(1 << me);
    notifier_end(me)
}

// bring_in()
#define bring_in atomic { !map_lock -> cpu_has_page = true }

// Leaf::commit(), Mirror::stock(). Sets `outcome`.
inline commit() {
    do
#ifndef NO_SEQUENCE_CHECK
    :: atomic { !state_lock && has(changed, me) -> outcome = AGAIN; break }
#define may_commit (!state_lock && !has(changed, me))
#else
#define may_commit !state_lock
#endif
    :: atomic {
            may_commit ->
            assert(!has(snapshot_is_stale, me));
            unsent = unsent || !mirror_has_page;
            mirror_has_page = true;
            leaf_empty = false;
            outcome = OK;
            break
        }
    :: may_commit && !stocked && !mirror_has_page ->
#ifdef RECLAIM_UNDER_LOCK
        lock(state_lock);
        allocate();
        unlock(state_lock);
#else
        allocate();
#endif
        atomic {
            if
            :: ok -> stocked = true; ok = false
            :: else -> outcome = AGAIN; break
            fi
        }
    od
}

// Leaf::publish(), Leaf::send(). Sets `outcome`.
inline publish() {
    atomic {
        !state_lock ->
        if
        :: reach != LIVE -> outcome = FATAL
        :: reach == LIVE && unsent -> write_table(ok); outcome = (ok -> OK : FATAL); ok = false
        :: else
        fi
    }
}

// Loader::demand_in_block(), Snapshot::take(). Sets `outcome`.
inline demand_in_block() {
    do
    :: notifier_begin(me);
        if
        :: atomic { !map_lock && cpu_has_page -> snapshot_has_page = snapshot_has_page | (1 << me) };
            commit()
        :: atomic { !map_lock && !cpu_has_page -> outcome = AGAIN; notifier_end(me) };
            bring_in
        :: atomic { !map_lock && has(changed, me) -> outcome = AGAIN }
        fi;
        atomic {
            forget_snapshot();
            stocked = false;
            tries++;
            if
            :: outcome == OK || tries == TRIES_FOR_NEEDED -> tries = 0; break
            :: else -> outcome = OK
            fi
        }
    od
}

// Loader::serve_fault(), Loader::demand(), Loader::carry_on(). Sets `outcome`.
inline serve_fault() {
    if
    :: !state_lock && mirror_has_page
    :: !state_lock && !mirror_has_page ->
        bring_in;
        if
        :: atomic { closing -> outcome = CANCELLED }
        :: !closing -> demand_in_block()
        fi
    fi;
    if
    :: atomic { outcome == OK -> publish() }
    :: outcome != OK
    fi
}

#define card_has_page (key_linked && key_enabled && table_has_page)

// KeyWalk::map() and Region::fault(), each time that the card faults for one queue pair. One that is cancelled
// comes back only until the key is unlisted.
active [FAULTS] proctype fault() {
    bool ok, held, stocked, has_alias;
    byte outcome, tries;

    do
    :: atomic { card_has_page || outcome >= FATAL || !region_listed -> outcome = OK; break }
    :: atomic {
            !card_has_page && outcome < FATAL && region_listed ->
            outcome = OK;
#ifdef ALIAS_STAYS_HELD
            has_alias = alias_listed;
            alias_holders = alias_holders + has_alias;
#endif
            region_holders++
        };
        hold();
        if
        :: held -> serve_fault(); let_go()
        :: else
        fi;
        atomic { assert(region_exists); region_holders--; alias_holders = alias_holders - has_alias }
    od
}

// munmap holds mmap_lock; reclaim and truncation do not.
active [INVALIDATORS] proctype invalidator() {
    bool ok;

end:
    do
    :: may_invalidate ->
        if
        :: take_page_away()
        :: lock(map_lock); take_page_away(); unlock(map_lock)
        fi
    od
}

// Region::drop_idle_leaves()
active proctype sweeper() {
    bool dropped;

end:
    do
    :: start_work(sweep);
        atomic {
            lock(leaves_lock);
            assert(region_exists);
            if
#ifndef SWEEP_IGNORES_HOLDERS
            :: leaf_stored && leaf_empty && holders == 0 ->
#else
            :: leaf_stored && leaf_empty ->
#endif
                if
                :: leaf_stored = false; dropped = true
                :: used_lately ->
                    // By the time that this runs, the leaf is old enough.
                    used_lately = false;
                    queue_work(sweep)
                fi
            :: else
            fi
        };
        if
        :: dropped -> dropped = false; destroy_leaf()
        :: else
        fi;
        atomic { unlock(leaves_lock); end_work(sweep) }
    od
}

// pager_dereg_mr() and Region::~Region(): at any moment, or when all else has come to rest.
active proctype deregister() {
    now_or_at_rest(!leaf_exists || mirror_has_page);
    closing = true;
    region_listed = false;
#ifndef NO_WAIT_FOR_KEY
    region_holders == 0;
#endif
#ifndef NO_WAIT_FOR_SWEEP
    disable_work(sweep);
#endif
    if
    :: leaf_stored -> destroy_leaf()
    :: else
    fi;
    atomic { assert(!leaf_exists && !sweep.pending && !sweep.running); region_exists = false }
}

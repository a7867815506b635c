/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two threads that interleave exactly as a test says.
 *
 * The code under test needs no marks. There is a step at each call into shim/linux, at the end of a callback
 * from the kernel, and wherever a fake device calls pager_test_step(), but none under a spinlock.
 */
#ifndef PAGER_KUNIT_RACE_H
#define PAGER_KUNIT_RACE_H

#include <pager/types.h>

PAGER_BEGIN_C

struct pager_test_party {
	void (*run)(void *context);
	void *context;
	/* From this step on it goes only while the other is blocked, or has ended. Zero for never. */
	u32 stop_at;

	const void *stopped_in;	/* null if it ended before that step */
	bool overtook;		/* it ended before the other did */
};

/* Comes before the first race of a case. The two threads share the case's address space. */
void pager_test_races_open(void);
/* The second party starts when the first stops or ends. Returns when both have ended. */
void pager_test_race(struct pager_test_party *first, struct pager_test_party *second);
void pager_test_step(void);
void pager_test_step_in(const void *place);
void pager_test_log_stop(const char *name, const struct pager_test_party *party);
void pager_test_log_orderings(u32 tried, u32 overtaken);
/* Zero if the second party is never to be stopped. Otherwise, at one step in this many. */
u32 pager_test_second_stops(void);

PAGER_END_C

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Work and timers that run when a test says, and in its own threads, so that they can be parties to a race. */
#ifndef PAGER_KUNIT_HELD_WORK_H
#define PAGER_KUNIT_HELD_WORK_H

#include <pager/types.h>

PAGER_BEGIN_C

/* For the rest of the case, which must run or disable all that it queues. */
void pager_test_hold_work(void);
/* Runs what was queued with no delay. */
void pager_test_run_work(void);
/* Puts the module's clock forward, and runs once each timer that was set for no longer than that. */
void pager_test_pass_time(u64 ns);

PAGER_END_C

#endif

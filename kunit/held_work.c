// SPDX-License-Identifier: GPL-2.0
/*
 * Held work is queued in the kernel too, with a delay that never ends. That way the kernel's own rules decide
 * what becomes of work that is already pending, or has been disabled.
 */
#include <kunit/test.h>
#include <kunit/test-bug.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <pager/task.h>
#include <pager/work.h>

#include "held_work.h"
#include "race.h"
#include "wrap.h"

#define NEVER (24UL * 3600 * HZ)

struct slot {
	struct pager_work *work;	/* null if the slot is free */
	u64 delay;
	u64 queued_at;			/* by time_passed */
	bool running;			/* and so the work may have been freed */
};

static DEFINE_SPINLOCK(slots_lock);
static DECLARE_WAIT_QUEUE_HEAD(work_ended);
static struct slot slots[16];
static bool holding;
static atomic64_t time_passed;

static struct slot *find_slot(const struct pager_work *work, bool running)
{
	struct slot *slot;

	for (slot = slots; slot != slots + ARRAY_SIZE(slots); slot++)
		if (slot->work == work && slot->running == running)
			return slot;
	return NULL;
}

static void hold(struct pager_work *work, u64 delay)
{
	struct slot *slot;

	pager_test_step();
	guard(spinlock_irqsave)(&slots_lock);
	slot = find_slot(NULL, false);
	if (!WARN_ON(!slot) && queue_delayed_work(system_unbound_wq, (struct delayed_work *)work, NEVER))
		*slot = (struct slot) { work, delay, atomic64_read(&time_passed) };
}

static bool is_due(const struct slot *slot, u64 ns)
{
	if (!ns)
		return !slot->delay;
	return slot->delay && slot->delay <= ns && slot->queued_at < atomic64_read(&time_passed);
}

static struct slot *start_due(u64 ns)
{
	struct slot *slot;

	guard(spinlock_irqsave)(&slots_lock);
	for (slot = slots; slot != slots + ARRAY_SIZE(slots); slot++) {
		if (slot->work && is_due(slot, ns) && !find_slot(slot->work, true) &&
		    cancel_delayed_work((struct delayed_work *)slot->work)) {
			slot->running = true;
			return slot;
		}
	}
	return NULL;
}

static void run_due(u64 ns)
{
	struct slot *slot;

	while ((slot = start_due(ns))) {
		pager_test_step();
		slot->work->run(slot->work->context);
		scoped_guard(spinlock_irqsave, &slots_lock)
			memset(slot, 0, sizeof(*slot));
		wake_up_all(&work_ended);
	}
}

/* Frees the slot in which the work waits. Returns whether it is not running either. */
static bool forget(const struct pager_work *work)
{
	struct slot *slot;

	guard(spinlock_irqsave)(&slots_lock);
	slot = find_slot(work, false);
	if (slot)
		memset(slot, 0, sizeof(*slot));
	return !find_slot(work, true);
}

void __wrap_pager_work_queue(struct workqueue_struct *queue, struct pager_work *work)
{
	if (holding)
		hold(work, 0);
	else
		__real_pager_work_queue(queue, work);
}

void __wrap_pager_work_queue_after(struct pager_work *work, u64 ns)
{
	if (holding)
		hold(work, ns);
	else
		__real_pager_work_queue_after(work, ns);
}

void __wrap_pager_work_disable(struct pager_work *work)
{
	__real_pager_work_disable(work);
	wait_event(work_ended, forget(work));
}

u64 __wrap_pager_now_ns(void)
{
	return __real_pager_now_ns() + atomic64_read(&time_passed);
}

static void stop_holding(void *context)
{
	struct kunit *test = context;

	holding = false;
	KUNIT_EXPECT_NULL(test, memchr_inv(slots, 0, sizeof(slots)));
}

void pager_test_hold_work(void)
{
	struct kunit *test = kunit_get_current_test();

	KUNIT_ASSERT_EQ(test, 0, kunit_add_action(test, stop_holding, test));
	holding = true;
}

void pager_test_run_work(void)
{
	run_due(0);
}

void pager_test_pass_time(u64 ns)
{
	atomic64_add(ns, &time_passed);
	run_due(ns);
}

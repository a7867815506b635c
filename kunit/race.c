// SPDX-License-Identifier: GPL-2.0
/*
 * Both parties are real-time threads of one priority on one CPU. Neither preempts the other, and one that
 * yields runs again only when the other has blocked, yielded or ended. So no ordering depends on a clock.
 */
#include <kunit/test.h>
#include <kunit/test-bug.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched.h>

#include "race.h"

static unsigned int second_stops;
module_param(second_stops, uint, 0);
MODULE_PARM_DESC(second_stops, "Also stop the second party of a race, at one step in this many");

struct runner {
	struct task_struct *task;	/* while the party runs */
	struct pager_test_party *party;
	struct runner *other;
	u32 steps;
};

static struct runner first, second;
static struct runner *favoured;
static struct kthread_worker *second_thread;
static struct kthread_work second_work;
static bool second_started;
static struct kunit *running_test;
static struct mm_struct *shared_mm;

static void run_party(struct runner *runner)
{
	WRITE_ONCE(runner->task, current);
	runner->party->run(runner->party->context);
	WRITE_ONCE(runner->task, NULL);
	runner->party->overtook = !runner->other->party->overtook;
}

static void run_second(struct kthread_work *work)
{
	current->kunit_test = running_test;
	kthread_use_mm(shared_mm);
	run_party(&second);
	kthread_unuse_mm(shared_mm);
}

static void start_second(void)
{
	if (!second_started)
		kthread_queue_work(second_thread, &second_work);
	second_started = true;
}

void pager_test_step_in(const void *place)
{
	struct runner *runner = READ_ONCE(first.task) == current ? &first : &second;

	if (READ_ONCE(runner->task) != current || !preemptible() || !task_is_running(current))
		return;
	if (++runner->steps == runner->party->stop_at) {
		runner->party->stopped_in = place;
		favoured = runner->other;
		start_second();
	}
	if (favoured != runner)
		yield();
}

void pager_test_step(void)
{
	pager_test_step_in(__builtin_return_address(0));
}

void pager_test_race(struct pager_test_party *first_party, struct pager_test_party *second_party)
{
	first = (struct runner) { .party = first_party, .other = &second };
	second = (struct runner) { .party = second_party, .other = &first };
	favoured = &first;
	second_started = false;

	sched_set_fifo_low(current);
	run_party(&first);
	start_second();
	kthread_flush_work(&second_work);
	sched_set_normal(current, 0);
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy_thread, kthread_destroy_worker, struct kthread_worker *);

void pager_test_races_open(void)
{
	const int cpu = raw_smp_processor_id();
	struct kunit *test = kunit_get_current_test();

	running_test = test;
	shared_mm = current->mm;
	KUNIT_ASSERT_EQ(test, 0, set_cpus_allowed_ptr(current, cpumask_of(cpu)));
	second_thread = kthread_create_worker_on_cpu(cpu, 0, "pager_race");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, second_thread);
	KUNIT_ASSERT_EQ(test, 0, kunit_add_action_or_reset(test, destroy_thread, second_thread));
	sched_set_fifo_low(second_thread->task);
	kthread_init_work(&second_work, run_second);
}

void pager_test_log_stop(const char *name, const struct pager_test_party *party)
{
	if (party->stopped_in)
		kunit_info(running_test, "%s stopped at step %u, in %pS\n", name, party->stop_at,
			   party->stopped_in);
	else
		kunit_info(running_test, "%s did not stop\n", name);
}

void pager_test_log_orderings(u32 tried, u32 overtaken)
{
	kunit_info(running_test, "%u orderings; the second party ended first in %u\n", tried, overtaken);
}

u32 pager_test_second_stops(void)
{
	return second_stops;
}

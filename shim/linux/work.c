// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <linux/workqueue.h>
#include <pager/injection.h>
#include <pager/work.h>
#include <shim/compat/work.h>

struct workqueue_struct *pager_workqueue_create(const char *name, int max_active)
{
	if (pager_injected(ALLOCATE))
		return NULL;
	return alloc_workqueue("%s", WQ_UNBOUND, max_active, name);
}

struct workqueue_struct *pager_workqueue_create_urgent(const char *name, int max_active)
{
	if (pager_injected(ALLOCATE))
		return NULL;
	return alloc_workqueue("%s", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, max_active, name);
}

void pager_workqueue_destroy(struct workqueue_struct *queue)
{
	destroy_workqueue(queue);
}

static void run_work(struct work_struct *item)
{
	struct pager_work *work = (struct pager_work *)to_delayed_work(item);

	work->run(work->context);
}

void pager_work_init(struct pager_work *work, struct pager_lock_class *key)
{
	struct delayed_work *item = (struct delayed_work *)work;

	INIT_DELAYED_WORK(item, run_work);
	lockdep_init_map(&item->work.lockdep_map, "pager_work", (struct lock_class_key *)key, 0);
}

void pager_work_queue(struct workqueue_struct *queue, struct pager_work *work)
{
	compat_work_queue(queue, (struct compat_work *)work, 0);
}

void pager_work_queue_after(struct pager_work *work, u64 ns)
{
	compat_work_queue(system_unbound_wq, (struct compat_work *)work, DIV_ROUND_UP(ns, TICK_NSEC));
}

void pager_work_disable(struct pager_work *work)
{
	compat_work_disable((struct compat_work *)work);
}

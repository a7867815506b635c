/* SPDX-License-Identifier: GPL-2.0 */
/* Delayed work that can be disabled for good. It starts as all zeros. */
#ifndef PAGER_COMPAT_WORK_H
#define PAGER_COMPAT_WORK_H

#include <linux/workqueue.h>
#include <pager_features.h>

#ifdef PAGER_HAS_WORK_DISABLE

struct compat_work {
	struct delayed_work item;
};

static inline void compat_work_queue(struct workqueue_struct *queue, struct compat_work *work,
				     unsigned long delay)
{
	queue_delayed_work(queue, &work->item, delay);
}

static inline void compat_work_disable(struct compat_work *work)
{
	disable_delayed_work_sync(&work->item);
}

#else

struct compat_work {
	struct delayed_work item;
	bool disabled;
};

/*
 * Keeps work from being queued once it is marked. It cannot be in the work, which may run and free itself
 * before whoever queued it unlocks. So only one file of a module may call these.
 */
static __maybe_unused DEFINE_RWLOCK(compat_work_lock);

static inline void compat_work_queue(struct workqueue_struct *queue, struct compat_work *work,
				     unsigned long delay)
{
	unsigned long flags;

	/* A reader that is interrupted could wait for a lock whose holder is queued here, behind a writer. */
	read_lock_irqsave(&compat_work_lock, flags);
	if (!work->disabled)
		queue_delayed_work(queue, &work->item, delay);
	read_unlock_irqrestore(&compat_work_lock, flags);
}

static inline void compat_work_disable(struct compat_work *work)
{
	write_lock_irq(&compat_work_lock);
	work->disabled = true;
	write_unlock_irq(&compat_work_lock);
	cancel_delayed_work_sync(&work->item);
}

#endif
#endif

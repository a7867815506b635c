// SPDX-License-Identifier: GPL-2.0
#include <linux/hmm.h>
#include <linux/mmu_notifier.h>
#include <pager/injection.h>
#include <pager/notifier.h>

static struct mmu_interval_notifier *interval(struct pager_notifier *notifier)
{
	return (struct mmu_interval_notifier *)notifier;
}

static bool forward_invalidation(struct mmu_interval_notifier *subscription,
				 const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct pager_notifier *notifier = (struct pager_notifier *)subscription;
	const struct pager_invalidation change = {
		.first = range->start >> PAGE_SHIFT,
		.end = ((range->end - 1) >> PAGE_SHIFT) + 1,
		.sequence = sequence,
		.may_sleep = mmu_notifier_range_blockable(range),
		.unmap = range->event == MMU_NOTIFY_UNMAP,
	};

	return notifier->invalidate(notifier->context, &change);
}

static const struct mmu_interval_notifier_ops notifier_ops = {
	.invalidate = forward_invalidation,
};

int pager_notifier_insert(struct pager_notifier *notifier, struct mm_struct *mm, u64 first, u64 count)
{
	return pager_injected(ALLOCATE) ?:
	       mmu_interval_notifier_insert(interval(notifier), mm, first << PAGE_SHIFT,
					    count << PAGE_SHIFT, &notifier_ops);
}

void pager_notifier_remove(struct pager_notifier *notifier)
{
	mmu_interval_notifier_remove(interval(notifier));
}

unsigned long pager_notifier_begin(struct pager_notifier *notifier)
{
	return mmu_interval_read_begin(interval(notifier));
}

bool pager_notifier_changed(struct pager_notifier *notifier, unsigned long sequence)
{
	return mmu_interval_read_retry(interval(notifier), sequence);
}

void pager_notifier_advance(struct pager_notifier *notifier, unsigned long sequence)
{
	mmu_interval_set_seq(interval(notifier), sequence);
}

int pager_notifier_look(struct pager_notifier *notifier, unsigned long sequence, u64 first, u64 count,
			unsigned long *words)
{
	struct hmm_range range = {
		.notifier = interval(notifier),
		.notifier_seq = sequence,
		.start = first << PAGE_SHIFT,
		.end = (first + count) << PAGE_SHIFT,
		.hmm_pfns = words,
	};

	return hmm_range_fault(&range);
}

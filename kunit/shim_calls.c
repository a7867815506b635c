// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <linux/module.h>
#include <pager/frame.h>
#include <pager/memory.h>
#include <pager/notifier.h>
#include <pager/pin.h>

#include "race.h"
#include "shim_calls.h"
#include "wrap.h"

static const void *const takers[] = {
	pager_dma_map, pager_sg_map, pager_notifier_insert, pager_reserve_take, pager_reserve_take_atomic,
};

static const void *const givers[] = {
	pager_dma_unmap, pager_sg_unmap, pager_notifier_remove, pager_reserve_give,
};

static atomic_t things_taken;
static enum pager_test_weakness weakened;

static bool is_among(const void *function, const void *const *functions, size_t count)
{
	while (count--)
		if (functions[count] == function)
			return true;
	return false;
}

void __cyg_profile_func_enter(void *function, void *caller)
{
	if (is_among(function, takers, ARRAY_SIZE(takers)))
		atomic_inc(&things_taken);
	else if (is_among(function, givers, ARRAY_SIZE(givers)))
		atomic_dec(&things_taken);
	pager_test_step_in(function);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
	/* A return to the C++ differs little from its next call, so only a thorough run has the time. */
	if (pager_test_second_stops() || !within_module((unsigned long)caller, THIS_MODULE))
		pager_test_step_in(caller);
}

bool __wrap_pager_notifier_changed(struct pager_notifier *notifier, unsigned long sequence)
{
	return __real_pager_notifier_changed(notifier, sequence) && weakened != PAGER_TEST_NO_SEQUENCE_CHECK;
}

unsigned long __wrap_pager_notifier_begin(struct pager_notifier *notifier)
{
	return weakened == PAGER_TEST_NO_WAIT_FOR_INVALIDATION ? 0 : __real_pager_notifier_begin(notifier);
}

void pager_test_weaken(enum pager_test_weakness weakness)
{
	weakened = weakness;
}

int pager_test_things_taken(void)
{
	return atomic_read(&things_taken);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What a test can learn of the C++'s calls to the shim, and do to them. */
#ifndef PAGER_KUNIT_SHIM_CALLS_H
#define PAGER_KUNIT_SHIM_CALLS_H

#include <pager/types.h>

PAGER_BEGIN_C

/* Safeguards that a test can take away, to show that it would notice. */
enum pager_test_weakness {
	PAGER_TEST_NO_WEAKNESS,
	PAGER_TEST_NO_SEQUENCE_CHECK,
	PAGER_TEST_NO_WAIT_FOR_INVALIDATION,
};

void pager_test_weaken(enum pager_test_weakness weakness);
/* Calls for a DMA mapping, a notifier or a reserve's object, less those that gave one back. */
int pager_test_things_taken(void);

PAGER_END_C

#endif

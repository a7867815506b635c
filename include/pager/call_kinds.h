/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of call that a test can make fail. Tests include this too. */
#ifndef PAGER_CALL_KINDS_H
#define PAGER_CALL_KINDS_H

/* The bits of fail_rdma_pager/kinds in debugfs. */
enum pager_call_kind {
	PAGER_CALL_ALLOCATE = 1,	/* kernel memory, and whatever fails only for want of it */
	PAGER_CALL_PAGE = 2,		/* faulting in or pinning a program's pages */
	PAGER_CALL_MAP = 4,		/* a DMA mapping */
	PAGER_CALL_COMMAND = 8,		/* a firmware command that makes or reads an object */
	PAGER_CALL_UPDATE = 16,		/* a change to a key or its table */
	PAGER_CALL_RESUME = 32,		/* the command that answers a fault */
	PAGER_CALL_DESTROY = 64,	/* a command that destroys an object */
};

#endif

// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <pager/trace.h>

/* The KUnit module's copy of these has a system of its own, so that both modules can be loaded. */
#ifndef PAGER_TRACE_SYSTEM
#define PAGER_TRACE_SYSTEM rdma_pager
#endif

#define CREATE_TRACE_POINTS
#include "../trace_events.h"

void pager_trace_fault(const char *driver, u32 key, const struct pager_span *wanted, const char *access,
		       const char *outcome, u64 ns)
{
	trace_rdma_pager_fault(driver, key, wanted, access, outcome, ns);
}

void pager_trace_read_ahead(const struct pager_span *needed, const struct pager_span *window,
			    const char *pattern, const char *bring_in, u64 pages, u64 brought_in)
{
	trace_rdma_pager_read_ahead(needed, window, pattern, bring_in, pages, brought_in);
}

void pager_trace_invalidate(const struct pager_span *changed, const char *cause, u64 pages)
{
	trace_rdma_pager_invalidate(changed, cause, pages);
}

void pager_trace_pin_cache(const struct pager_span *range, const char *action)
{
	trace_rdma_pager_pin_cache(range, action);
}

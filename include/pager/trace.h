/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints. Every address is a program's or a work request's, and never the kernel's. */
#ifndef PAGER_TRACE_H
#define PAGER_TRACE_H

#include <pager/types.h>

PAGER_BEGIN_C

struct pager_span {
	u64 address;
	u64 length;
};

void pager_trace_fault(const char *driver, u32 key, const struct pager_span *wanted, const char *access,
		       const char *outcome, u64 ns);
void pager_trace_read_ahead(const struct pager_span *needed, const struct pager_span *window,
			    const char *pattern, const char *bring_in, u64 pages, u64 brought_in);
void pager_trace_invalidate(const struct pager_span *changed, const char *cause, u64 pages);
void pager_trace_pin_cache(const struct pager_span *range, const char *action);

PAGER_END_C

#endif

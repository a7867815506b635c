/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM PAGER_TRACE_SYSTEM

#if !defined(PAGER_TRACE_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define PAGER_TRACE_EVENTS_H

#include <linux/tracepoint.h>
#include <pager/trace.h>

/* Words are short arrays, which filters can compare and which every kernel version assigns alike. */
#define PAGER_WORD_BYTES 16

TRACE_EVENT(rdma_pager_fault,
	TP_PROTO(const char *driver, u32 key, const struct pager_span *wanted, const char *access,
		 const char *outcome, u64 ns),
	TP_ARGS(driver, key, wanted, access, outcome, ns),
	TP_STRUCT__entry(
		__field(u64, iova)
		__field(u64, length)
		__field(u64, ns)
		__field(u32, key)
		__array(char, driver, PAGER_WORD_BYTES)
		__array(char, access, PAGER_WORD_BYTES)
		__array(char, outcome, PAGER_WORD_BYTES)
	),
	TP_fast_assign(
		__entry->iova = wanted->address;
		__entry->length = wanted->length;
		__entry->ns = ns;
		__entry->key = key;
		strscpy_pad(__entry->driver, driver, PAGER_WORD_BYTES);
		strscpy_pad(__entry->access, access, PAGER_WORD_BYTES);
		strscpy_pad(__entry->outcome, outcome, PAGER_WORD_BYTES);
	),
	TP_printk("driver=%s key=0x%x iova=0x%llx length=%llu access=%s outcome=%s ns=%llu",
		  __entry->driver, __entry->key, __entry->iova, __entry->length, __entry->access,
		  __entry->outcome, __entry->ns)
);

TRACE_EVENT(rdma_pager_read_ahead,
	TP_PROTO(const struct pager_span *needed, const struct pager_span *window, const char *pattern,
		 const char *bring_in, u64 pages, u64 brought_in),
	TP_ARGS(needed, window, pattern, bring_in, pages, brought_in),
	TP_STRUCT__entry(
		__field(u64, address)
		__field(u64, length)
		__field(u64, window)
		__field(u64, window_length)
		__field(u64, pages)
		__field(u64, brought_in)
		__array(char, pattern, PAGER_WORD_BYTES)
		__array(char, bring_in, PAGER_WORD_BYTES)
	),
	TP_fast_assign(
		__entry->address = needed->address;
		__entry->length = needed->length;
		__entry->window = window->address;
		__entry->window_length = window->length;
		__entry->pages = pages;
		__entry->brought_in = brought_in;
		strscpy_pad(__entry->pattern, pattern, PAGER_WORD_BYTES);
		strscpy_pad(__entry->bring_in, bring_in, PAGER_WORD_BYTES);
	),
	TP_printk("address=0x%llx length=%llu window=0x%llx window_length=%llu pattern=%s bring_in=%s pages=%llu brought_in=%llu",
		  __entry->address, __entry->length, __entry->window, __entry->window_length,
		  __entry->pattern, __entry->bring_in, __entry->pages, __entry->brought_in)
);

TRACE_EVENT(rdma_pager_invalidate,
	TP_PROTO(const struct pager_span *changed, const char *cause, u64 pages),
	TP_ARGS(changed, cause, pages),
	TP_STRUCT__entry(
		__field(u64, address)
		__field(u64, length)
		__field(u64, pages)
		__array(char, cause, PAGER_WORD_BYTES)
	),
	TP_fast_assign(
		__entry->address = changed->address;
		__entry->length = changed->length;
		__entry->pages = pages;
		strscpy_pad(__entry->cause, cause, PAGER_WORD_BYTES);
	),
	TP_printk("address=0x%llx length=%llu cause=%s pages=%llu",
		  __entry->address, __entry->length, __entry->cause, __entry->pages)
);

TRACE_EVENT(rdma_pager_pin_cache,
	TP_PROTO(const struct pager_span *range, const char *action),
	TP_ARGS(range, action),
	TP_STRUCT__entry(
		__field(u64, address)
		__field(u64, length)
		__array(char, action, PAGER_WORD_BYTES)
	),
	TP_fast_assign(
		__entry->address = range->address;
		__entry->length = range->length;
		strscpy_pad(__entry->action, action, PAGER_WORD_BYTES);
	),
	TP_printk("address=0x%llx length=%llu action=%s", __entry->address, __entry->length, __entry->action)
);

#endif

/* From include/, which is on the search path. */
#define TRACE_INCLUDE_PATH ../shim
#define TRACE_INCLUDE_FILE trace_events
#include <trace/define_trace.h>

/* SPDX-License-Identifier: GPL-2.0 */
/* Counts of events, kept for each CPU and shown in /sys/module/rdma_pager. */
#ifndef PAGER_COUNTER_H
#define PAGER_COUNTER_H

#include <pager/types.h>

PAGER_BEGIN_C

#define PAGER_MOST_COUNTERS 64

/* Fills counters/ and fault_latency/, numbered in that order. The names must last until they are hidden. */
int pager_counters_show(const char *const *names, unsigned int count, const char *const *bounds,
			unsigned int bound_count);
void pager_counters_hide(void);
void pager_counter_add(unsigned int counter, u64 amount);

PAGER_END_C

#endif

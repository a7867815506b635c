/* SPDX-License-Identifier: GPL-2.0 */
/* How the CPUs are spread over the memory nodes. */
#ifndef PAGER_NODE_H
#define PAGER_NODE_H

#include <pager/types.h>

PAGER_BEGIN_C

u32 pager_cpus(void);
/* Of the nodes that have any. */
u32 pager_cpus_on_smallest_node(void);

PAGER_END_C

#endif

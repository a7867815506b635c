/* SPDX-License-Identifier: GPL-2.0 */
/* What an administrator has set in /sys/module/rdma_pager/parameters. Either may change at any moment. */
#ifndef PAGER_PARAMETERS_H
#define PAGER_PARAMETERS_H

#include <pager/types.h>

PAGER_BEGIN_C

/* Each is also the default. */
#define PAGER_MOST_READ_AHEAD_KIB 32768
#define PAGER_MOST_BRING_IN_KIB 4096

unsigned int pager_read_ahead_kib(void);
unsigned int pager_bring_in_kib(void);

PAGER_END_C

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a test fail any call of the shim's that the kernel, the driver or the card could fail.
 * For the shim alone, and nothing at all on a kernel without fault injection.
 */
#ifndef PAGER_INJECTION_H
#define PAGER_INJECTION_H

#include <pager/call_kinds.h>

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS

void pager_injection_open(void);
void pager_injection_close(void);
int pager_injected_in(const char *function, enum pager_call_kind kind);

#else

static inline void pager_injection_open(void)
{
}

static inline void pager_injection_close(void)
{
}

static inline int pager_injected_in(const char *function, enum pager_call_kind kind)
{
	return 0;
}

#endif

/* Zero, or the error to return in place of making the call. Safe in any context. */
#define pager_injected(kind) pager_injected_in(__func__, PAGER_CALL_##kind)

#endif

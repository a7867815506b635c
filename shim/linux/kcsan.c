// SPDX-License-Identifier: GPL-2.0
#include <linux/compiler.h>
#include <linux/kcsan-checks.h>

#ifdef CONFIG_KCSAN
/* The compiler reports a store to a C++ object's virtual table pointer here. The kernel has no such hook. */
void __tsan_vptr_update(void *pointer, void *table);
void __tsan_vptr_update(void *pointer, void *table)
{
	/* The store itself follows, and is the access to check. */
	if (data_race(*(void **)pointer) != table)
		__kcsan_check_write(pointer, sizeof(table));
}
#endif

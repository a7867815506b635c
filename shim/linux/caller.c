// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <pager/caller.h>

bool pager_caller_has_mm(const struct mm_struct *mm)
{
	return current->mm == mm;
}

int pager_copy_from_caller(void *to, u64 from, size_t bytes)
{
#ifdef INLINE_COPY_FROM_USER
	/* Such an architecture, arm64 for one, exports no unchecked form. */
	return copy_from_user(to, u64_to_user_ptr(from), bytes) ? -EFAULT : 0;
#else
	/* The checked form would look the destination up in the slab allocator for each request. */
	return _copy_from_user(to, u64_to_user_ptr(from), bytes) ? -EFAULT : 0;
#endif
}

bool pager_module_get(struct module *module)
{
	return try_module_get(module);
}

void pager_module_put(struct module *module)
{
	module_put(module);
}

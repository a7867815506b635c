// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/kernel/debug/fail_rdma_pager has the kernel's usual controls. With `probability` at 100, `space` at N and
 * `times` at 1, the Nth call fails, in whichever thread, and `times` drops to 0. There are three more:
 *   kinds  which calls count, as a mask of enum pager_call_kind
 *   error  the errno that they fail with
 *   last   the function in which one last failed
 */
#include <linux/debugfs.h>
#include <linux/fault-inject.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <pager/injection.h>

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS

static DECLARE_FAULT_ATTR(attributes);
static u32 kinds = U32_MAX;
static u8 error = ENOMEM;
static char last[64];
static struct dentry *folder;
/* Guards `last`, and keeps two calls at once from both being the Nth. */
static DEFINE_SPINLOCK(counting);

static char *fail;
module_param(fail, charp, 0);
MODULE_PARM_DESC(fail, "Calls to fail from the start: <interval>,<probability>,<space>,<times>");

int pager_injected_in(const char *function, enum pager_call_kind kind)
{
	/* should_fail() would also count this call towards a task's own fail-nth. */
	if (!READ_ONCE(attributes.probability) || !(READ_ONCE(kinds) & kind))
		return 0;
	guard(spinlock_irqsave)(&counting);
	if (!should_fail(&attributes, 1))
		return 0;
	strscpy(last, function);
	return -READ_ONCE(error);
}

static int last_show(struct seq_file *file, void *unused)
{
	guard(spinlock_irqsave)(&counting);
	seq_printf(file, "%s\n", last);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(last);

void pager_injection_open(void)
{
	attributes.verbose = 0;
	if (fail)
		setup_fault_attr(&attributes, fail);
	folder = fault_create_debugfs_attr("fail_rdma_pager", NULL, &attributes);
	debugfs_create_u32("kinds", 0600, folder, &kinds);
	debugfs_create_u8("error", 0600, folder, &error);
	debugfs_create_file("last", 0400, folder, NULL, &last_fops);
}

void pager_injection_close(void)
{
	debugfs_remove(folder);
}

#endif

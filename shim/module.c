// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <pager/injection.h>
#include <pager/module.h>

static int __init rdma_pager_init(void)
{
	int error;

	pager_injection_open();
	error = pager_start();
	if (error)
		pager_injection_close();
	return error;
}

static void __exit rdma_pager_exit(void)
{
	pager_stop();
	pager_injection_close();
}

module_init(rdma_pager_init);
module_exit(rdma_pager_exit);

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
/* Not beside its definition, of which the KUnit module has a copy. */
EXPORT_SYMBOL_GPL(pager_injected_in);
#endif

MODULE_DESCRIPTION("Keeps an RDMA device's view of memory in step with the CPU's");
MODULE_LICENSE("GPL");

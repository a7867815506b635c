// SPDX-License-Identifier: GPL-2.0
/* What hfi1.ko, and modules that add a memory type, may call. kmod/pinning/entry.cpp defines them. */
#include <linux/export.h>
#include <pager/hfi1.h>

EXPORT_SYMBOL_GPL(rdma_pager_register_memory_type);
EXPORT_SYMBOL_GPL(rdma_pager_unregister_memory_type);

EXPORT_SYMBOL_GPL(pager_hfi1_open);
EXPORT_SYMBOL_GPL(pager_hfi1_close);
EXPORT_SYMBOL_GPL(pager_hfi1_write);
EXPORT_SYMBOL_GPL(pager_hfi1_take_buffer);
EXPORT_SYMBOL_GPL(pager_hfi1_give_buffer);
EXPORT_SYMBOL_GPL(pager_hfi1_fill);
EXPORT_SYMBOL_GPL(pager_hfi1_wait);

/* SPDX-License-Identifier: GPL-2.0 */
/* Gives an older kernel the calls of 6.12 that shim/linux/ makes. */
#ifndef PAGER_COMPAT_LINUX_H
#define PAGER_COMPAT_LINUX_H

#include <linux/dma-mapping.h>
#include <linux/fs.h>
#include <linux/pgtable.h>
#include <pager_features.h>

#ifdef PAGER_HAS_FILELOCK_H
#include <linux/filelock.h>
#endif

#ifdef PAGER_HAS_IOMMU_DMA_H
#include <linux/iommu-dma.h>
#else
/* An IOMMU shows in get_dma_ops(). */
static inline bool use_dma_iommu(struct device *device)
{
	return false;
}
#endif

#ifndef PAGER_HAS_DMA_DEV_NEED_SYNC
/* Only each mapping can tell. */
static inline bool dma_dev_need_sync(const struct device *device)
{
	return true;
}
#endif

#ifndef PAGER_HAS_KERNEL_FILE_OPEN
static inline struct file *kernel_file_open(const struct path *path, int flags, const struct cred *cred)
{
	return dentry_open(path, flags, cred);
}
#endif

#ifndef PAGER_HAS_PAGE_TABLE_GETTERS
/* One load is enough where an entry is one word. */
static_assert(sizeof(pmd_t) == sizeof(long));
#define pgdp_get(entry) READ_ONCE(*(entry))
#define p4dp_get(entry) READ_ONCE(*(entry))
#define pudp_get(entry) READ_ONCE(*(entry))
#define pmdp_get_lockless(entry) READ_ONCE(*(entry))
#endif

#endif

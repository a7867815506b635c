/* SPDX-License-Identifier: GPL-2.0 */
/* What differs in mlx5_ib from one kernel to the next. Only its glue includes this. */
#ifndef PAGER_COMPAT_MLX5_H
#define PAGER_COMPAT_MLX5_H

#include <pager_features.h>

#include <drivers/mlx5/mlx5_ib.h>
#include <drivers/mlx5/cmd.h>
#include <drivers/mlx5/umr.h>

#ifdef PAGER_HAS_MLX5_MEMORY_SCHEME

#define compat_has_memory_scheme(mdev) MLX5_CAP_ODP(mdev, mem_page_fault)

static inline void compat_set_queue_resume(u32 *in, u32 type, u32 token, u32 queue, bool error)
{
	void *fault = MLX5_ADDR_OF(page_fault_resume_in, in, page_fault_info);

	MLX5_SET(trans_page_fault_info, fault, error, error);
	MLX5_SET(trans_page_fault_info, fault, page_fault_type, type);
	MLX5_SET(trans_page_fault_info, fault, wq_number, queue);
	MLX5_SET(trans_page_fault_info, fault, fault_token, token);
}

static inline int compat_set_memory_resume(u32 *in, u64 token, bool error)
{
	void *fault = MLX5_ADDR_OF(page_fault_resume_in, in, page_fault_info);

	MLX5_SET(mem_page_fault_info, fault, error, error);
	MLX5_SET(mem_page_fault_info, fault, fault_token_47_32, upper_32_bits(token));
	MLX5_SET(mem_page_fault_info, fault, fault_token_31_0, lower_32_bits(token));
	return 0;
}

#else

#define compat_has_memory_scheme(mdev) ((void)(mdev), false)
#define MLX5_CAP_ODP_SCHEME MLX5_CAP_ODP
/* Only that scheme lists such keys. */
enum { MLX5_MKEY_IMPLICIT_CHILD = MLX5_MKEY_INDIRECT_DEVX + 1 };

static inline void compat_set_queue_resume(u32 *in, u32 type, u32 token, u32 queue, bool error)
{
	MLX5_SET(page_fault_resume_in, in, error, error);
	MLX5_SET(page_fault_resume_in, in, page_fault_type, type);
	MLX5_SET(page_fault_resume_in, in, wq_number, queue);
	MLX5_SET(page_fault_resume_in, in, token, token);
}

static inline int compat_set_memory_resume(u32 *in, u64 token, bool error)
{
	return -EOPNOTSUPP;
}

#endif

#ifdef PAGER_HAS_MLX5_WIDE_ENTRIES
#define compat_has_wide_entries(mdev) MLX5_CAP_GEN_2(mdev, umr_log_entity_size_5)
#else
/* Whatever the card can do, umr.c sends five bits of an entry's size. */
#define compat_has_wide_entries(mdev) ((void)(mdev), false)
#endif

static inline bool compat_reads_may_relax(struct mlx5_core_dev *mdev)
{
#ifdef PAGER_HAS_MLX5_RELAXED_READS_OF_ITS_OWN
	return MLX5_CAP_GEN(mdev, relaxed_ordering_read) ||
	       (MLX5_CAP_GEN(mdev, relaxed_ordering_read_pci_enabled) &&
		pcie_relaxed_ordering_enabled(mdev->pdev));
#else
	/* The bit that later became relaxed_ordering_read_pci_enabled. */
	return MLX5_CAP_GEN(mdev, relaxed_ordering_read) && pcie_relaxed_ordering_enabled(mdev->pdev);
#endif
}

#ifndef PAGER_HAS_MLX5_RESET_STATE
/* mlx5_core keeps it to itself, as MLX5_NIC_IFC_SW_RESET. */
enum { MLX5_INITIAL_SEG_NIC_INTERFACE_SW_RESET = 7 };
#endif

static inline int compat_special_keys(struct mlx5_ib_dev *dev, u32 *null_key, u32 *terminator)
{
#ifdef PAGER_HAS_MLX5_SPECIAL_KEYS
	*null_key = be32_to_cpu(dev->mkeys.null_mkey);
	*terminator = be32_to_cpu(dev->mkeys.terminate_scatter_list_mkey);
	return 0;
#else
	*terminator = MLX5_INVALID_LKEY;
	if (!MLX5_CAP_GEN(dev->mdev, pg) || !MLX5_CAP_GEN(dev->mdev, null_mkey))
		return 0;
	return mlx5_cmd_null_mkey(dev->mdev, null_key);
#endif
}

static inline int compat_prepare_umr(struct mlx5_ib_dev *dev)
{
#ifdef PAGER_HAS_MLX5_LATE_UMR
	return mlx5r_umr_resource_init(dev);
#else
	/* The driver makes that call, just after programs can first open the device. It must not be repeated. */
	return smp_load_acquire(&dev->umrc.state) == MLX5_UMR_STATE_UNINIT ? -EAGAIN : 0;
#endif
}

/* A loan is a key from the driver's cache. compat_settle_loan() says what mlx5_ib_dereg_mr() is to do with it. */
#ifdef PAGER_HAS_MLX5_KEY_QUEUES

#define compat_loan_entries(loan) ((loan)->mmkey.rb_key.ndescs)
#define compat_cached_like(loan) READ_ONCE((loan)->mmkey.cache_ent->mkeys_queue.ci)

static inline void compat_settle_loan(struct mlx5_ib_mr *loan, bool keep)
{
	loan->mmkey.cacheable = keep;
}

#else

#define compat_loan_entries(loan) ((loan)->mmkey.cache_ent->rb_key.ndescs)
#define compat_cached_like(loan) READ_ONCE((loan)->mmkey.cache_ent->stored)

/* A key that has no bucket is destroyed. So has one whose return has failed once. */
static inline void compat_settle_loan(struct mlx5_ib_mr *loan, bool keep)
{
	struct mlx5_cache_ent *bucket = loan->mmkey.cache_ent;

	/*
	 * Keeping takes a UMR. This driver stops listening for the card's failure before it unregisters the
	 * device, and a UMR that then met one would never end.
	 */
	if (!bucket || (keep && refcount_read(&loan->ibmr.device->refcount)))
		return;
	xa_lock_irq(&bucket->mkeys);
	bucket->in_use--;
	xa_unlock_irq(&bucket->mkeys);
	loan->mmkey.cache_ent = NULL;
}

#endif

#ifdef PAGER_HAS_MLX5_DATA_DIRECT
#define compat_is_data_direct(mr) ((mr)->data_direct)
#else
#define compat_is_data_direct(mr) ((void)(mr), false)

static inline int mlx5r_umr_update_data_direct_ksm_pas(struct mlx5_ib_mr *mr, unsigned int flags)
{
	return -EOPNOTSUPP;
}
#endif

#endif

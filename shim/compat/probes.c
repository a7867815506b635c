// SPDX-License-Identifier: GPL-2.0
/*
 * Never linked. For each block that compiles, probe.sh defines PAGER_HAS_<name> in pager_features.h.
 * What stands in for a feature must fail to compile on a kernel that has it, so that a probe which breaks
 * for some other reason stops the build.
 */
#include <linux/dma-mapping.h>
#include <linux/fs.h>
#include <linux/mlx5/device.h>
#include <linux/pgtable.h>
#include <linux/workqueue.h>

#ifdef PROBE_FILELOCK_H
#include <linux/filelock.h>
#endif

#ifdef PROBE_IOMMU_DMA_H
#include <linux/iommu-dma.h>
#endif

#ifdef PROBE_WORK_DISABLE
static_assert(sizeof(disable_delayed_work_sync(NULL)));
#endif

#ifdef PROBE_KERNEL_FILE_OPEN
static_assert(sizeof(kernel_file_open(NULL, 0, NULL)));
#endif

#ifdef PROBE_PAGE_TABLE_GETTERS
static_assert(sizeof(pgdp_get(NULL)) && sizeof(pmdp_get_lockless(NULL)));
#endif

#ifdef PROBE_DMA_DEV_NEED_SYNC
static_assert(sizeof(dma_dev_need_sync(NULL)));
#endif

#ifdef PROBE_MLX5_MEMORY_SCHEME
static_assert(MLX5_PFAULT_SUBTYPE_MEMORY);
#endif

#ifdef PROBE_MLX5_WIDE_ENTRIES
static_assert(MLX5_MKEY_MASK_PAGE_SIZE_5);
#endif

#ifdef PROBE_MLX5_RELAXED_READS_OF_ITS_OWN
static_assert(sizeof_field(struct mlx5_ifc_cmd_hca_cap_bits, relaxed_ordering_read_pci_enabled));
#endif

#ifdef PROBE_MLX5_RESET_STATE
static_assert(MLX5_INITIAL_SEG_NIC_INTERFACE_SW_RESET);
#endif

#ifdef PROBE_MLX5_SPECIAL_KEYS
#include "drivers/mlx5/mlx5_ib.h"
static_assert(sizeof_field(struct mlx5_ib_dev, mkeys.terminate_scatter_list_mkey));
#endif

#ifdef PROBE_MLX5_LATE_UMR
#include "drivers/mlx5/mlx5_ib.h"
static_assert(sizeof_field(struct mlx5_ib_dev, umrc.init_lock));
#endif

#ifdef PROBE_MLX5_KEY_QUEUES
#include "drivers/mlx5/mlx5_ib.h"
static_assert(sizeof_field(struct mlx5_cache_ent, mkeys_queue) && sizeof_field(struct mlx5_ib_mkey, rb_key));
#endif

#ifdef PROBE_MLX5_DATA_DIRECT
#include "drivers/mlx5/mlx5_ib.h"
static_assert(sizeof_field(struct mlx5_ib_dev, data_direct_dev));
#endif

// SPDX-License-Identifier: GPL-2.0
/* Attaches rdma_pager to a card, at the points where the driver would call odp.c. */
#include <linux/mm.h>
#include <linux/module.h>

#include "pager_glue.h"
#include "qp.h"
#include "umr.h"

static const struct pager_mlx5_driver driver = {
	.health = pager_health,
	.forbid_dma = pager_forbid_dma,
	.allow_dma = pager_allow_dma,
	.open_events = pager_open_events,
	.enable_events = pager_enable_events,
	.disable_events = pager_disable_events,
	.close_events = pager_close_events,
	.peek_event = pager_peek_event,
	.consume_events = pager_consume_events,
	.resume_queue = pager_resume_queue,
	.resume_memory = pager_resume_memory,
	.borrow_key = pager_borrow_key,
	.cached_like = pager_cached_like,
	.return_key = pager_return_key,
	.create_key = pager_create_key,
	.create_null_key = pager_create_null_key,
	.destroy_key = pager_destroy_key,
	.update_key = pager_update_key,
	.rebind_key = pager_rebind_key,
	.revoke_key = pager_revoke_key,
	.query_key = pager_query_key,
	.hold_key = pager_hold_key,
	.put_key = pager_put_key,
	.add_alias = pager_add_alias,
	.remove_alias = pager_remove_alias,
	.map_dmabuf = pager_map_dmabuf,
	.count = pager_count,
	.hold_qp = pager_hold_qp,
	.hold_srq = pager_hold_srq,
	.put_queue = mlx5_core_res_put,
	.read_request = pager_read_request,
};

#define OPERATIONS(transport) {								\
	.send = MLX5_CAP_ODP_SCHEME(mdev, transport##_odp_caps.send),			\
	.receive = MLX5_CAP_ODP_SCHEME(mdev, transport##_odp_caps.receive),		\
	.write = MLX5_CAP_ODP_SCHEME(mdev, transport##_odp_caps.write),			\
	.read = MLX5_CAP_ODP_SCHEME(mdev, transport##_odp_caps.read),			\
	.atomic = MLX5_CAP_ODP_SCHEME(mdev, transport##_odp_caps.atomic),		\
	.srq_receive = MLX5_CAP_ODP_SCHEME(mdev, transport##_odp_caps.srq_receive),	\
}

static u32 if_fixed(struct mlx5_ib_dev *dev, u32 access)
{
	return mlx5r_umr_can_reconfig(dev, 0, access) ? 0 : access;
}

int mlx5_ib_odp_init_one(struct mlx5_ib_dev *dev)
{
	struct mlx5_core_dev *mdev = dev->mdev;
	struct pager_mlx5_features features = {
		.dma_device = &mdev->pdev->dev,
		.paging = MLX5_CAP_GEN(mdev, pg),
		.memory_scheme = compat_has_memory_scheme(mdev),
		.umr_sets_entry_size = mlx5r_umr_can_load_pas(dev, 0),
		.umr_extended_offset = MLX5_CAP_GEN(mdev, umr_extended_translation_offset),
		.umr_indirect = !MLX5_CAP_GEN(mdev, umr_indirect_mkey_disabled),
		.umr_wide_entry_size = compat_has_wide_entries(mdev),
		.fixed_buffer_size = MLX5_CAP_GEN(mdev, fixed_buffer_size),
		.has_null_key = MLX5_CAP_GEN(mdev, null_mkey),
		.max_indirection = MLX5_CAP_GEN(mdev, max_indirection),
		.fixed_access = if_fixed(dev, IB_ACCESS_REMOTE_ATOMIC) |
				if_fixed(dev, IB_ACCESS_RELAXED_ORDERING),
		.short_offset_limit = MLX5_MAX_UMR_PAGES * PAGE_SIZE,
		.host_bytes = (u64)totalram_pages() << PAGE_SHIFT,
		.rc = OPERATIONS(rc),
		.ud = OPERATIONS(ud),
		.xrc = OPERATIONS(xrc),
	};
	struct pager_mlx5_card *card;
	struct pager_mlx5_caps caps;
	int error;

	error = compat_special_keys(dev, &features.null_key, &features.terminator_key);
	if (error)
		return error;
	error = pager_mlx5_attach(&driver, dev, &features, &caps, &card);
	if (error || !card)
		return error;

	dev->odp_pf_eq.pool = (mempool_t *)card;
	dev->odp_caps.general_caps = caps.general;
	dev->odp_caps.per_transport_caps.rc_odp_caps = caps.rc;
	dev->odp_caps.per_transport_caps.ud_odp_caps = caps.ud;
	dev->odp_caps.per_transport_caps.xrc_odp_caps = caps.xrc;

	/* Assigned, because ib_set_device_ops() fills only empty slots. */
	dev->ib_dev.ops.reg_user_mr = pager_reg_user_mr;
	dev->ib_dev.ops.rereg_user_mr = pager_rereg_user_mr;
	dev->ib_dev.ops.dereg_mr = pager_dereg_mr;
	dev->ib_dev.ops.advise_mr = mlx5_ib_advise_mr;
	return 0;
}

/* After this the driver stops listening for the card's failure, and a UMR that met one would never end. */
void __wrap_ib_unregister_device(struct ib_device *device)
{
	__real_ib_unregister_device(device);
	pager_mlx5_return_keys(pager_card_of(to_mdev(device)));
}

void mlx5_ib_odp_cleanup_one(struct mlx5_ib_dev *dev)
{
	pager_mlx5_detach(pager_card_of(dev));
	dev->odp_pf_eq.pool = NULL;
}

/* rdma_pager keeps its own spare keys, and has no state for the driver as a whole. */
int mlx5_odp_init_mkey_cache(struct mlx5_ib_dev *dev)
{
	return 0;
}

int __init mlx5_ib_odp_init(void)
{
	return 0;
}

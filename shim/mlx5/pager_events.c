// SPDX-License-Identifier: GPL-2.0
/* The page-fault event queue, and the answers to its events. */
#include <linux/mlx5/driver.h>
#include <linux/mlx5/eq.h>

#include "pager_glue.h"

int mlx5r_odp_create_eq(struct mlx5_ib_dev *dev, struct mlx5_ib_pf_eq *eq)
{
	return pager_mlx5_listen(pager_card_of(dev));
}

static int forward_interrupt(struct notifier_block *block, unsigned long action, void *data)
{
	pager_mlx5_interrupt(pager_card_of(container_of(block, struct mlx5_ib_dev, odp_pf_eq.irq_nb)));
	return NOTIFY_OK;
}

int pager_open_events(struct mlx5_ib_dev *dev, u32 entries)
{
	struct mlx5_eq_param param = {
		.nent = entries,
		.mask = { BIT_ULL(MLX5_EVENT_TYPE_PAGE_FAULT) },
	};

	dev->odp_pf_eq.irq_nb.notifier_call = forward_interrupt;
	dev->odp_pf_eq.core = ERR_PTR(pager_injected(COMMAND)) ?: mlx5_eq_create_generic(dev->mdev, &param);
	return PTR_ERR_OR_ZERO(dev->odp_pf_eq.core);
}

int pager_enable_events(struct mlx5_ib_dev *dev)
{
	return pager_injected(ALLOCATE) ?:
	       mlx5_eq_enable(dev->mdev, dev->odp_pf_eq.core, &dev->odp_pf_eq.irq_nb);
}

void pager_disable_events(struct mlx5_ib_dev *dev)
{
	mlx5_eq_disable(dev->mdev, dev->odp_pf_eq.core, &dev->odp_pf_eq.irq_nb);
}

void pager_close_events(struct mlx5_ib_dev *dev)
{
	mlx5_eq_destroy_generic(dev->mdev, dev->odp_pf_eq.core);
}

const void *pager_peek_event(struct mlx5_ib_dev *dev, u32 ahead)
{
	return mlx5_eq_get_eqe(dev->odp_pf_eq.core, ahead);
}

void pager_consume_events(struct mlx5_ib_dev *dev, u32 count, bool arm)
{
	mlx5_eq_update_ci(dev->odp_pf_eq.core, count, arm);
}

/* Logs nothing: a program can make a resume fail, by destroying its queue at the right moment. */
static int resume(struct mlx5_ib_dev *dev, u32 *in)
{
	u32 out[MLX5_ST_SZ_DW(page_fault_resume_out)] = {};

	MLX5_SET(page_fault_resume_in, in, opcode, MLX5_CMD_OP_PAGE_FAULT_RESUME);
	return pager_injected(RESUME) ?:
	       mlx5_cmd_do(dev->mdev, in, MLX5_ST_SZ_BYTES(page_fault_resume_in), out, sizeof(out));
}

int pager_resume_queue(struct mlx5_ib_dev *dev, u32 type, u32 token, u32 queue, bool error)
{
	u32 in[MLX5_ST_SZ_DW(page_fault_resume_in)] = {};

	compat_set_queue_resume(in, type, token, queue, error);
	return resume(dev, in);
}

int pager_resume_memory(struct mlx5_ib_dev *dev, u64 token, bool error)
{
	u32 in[MLX5_ST_SZ_DW(page_fault_resume_in)] = {};

	return compat_set_memory_resume(in, token, error) ?: resume(dev, in);
}

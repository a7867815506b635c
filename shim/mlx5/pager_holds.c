// SPDX-License-Identifier: GPL-2.0
/* Holding keys and queues by number, so that whoever destroys one waits. */
#include "pager_glue.h"
#include "qp.h"
#include "srq.h"

#define NO_DOMAIN U32_MAX

struct alias {
	struct mlx5_ib_mkey key;
	u32 region_number;
};

int pager_list_key(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *key, u32 number,
		   enum mlx5_mkey_type type)
{
	key->key = number;
	key->type = type;
	init_waitqueue_head(&key->wait);
	return pager_injected(ALLOCATE) ?: mlx5r_store_odp_mkey(dev, key);
}

void pager_unlist_key(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *key)
{
	xa_erase(&dev->odp_mkeys, mlx5_base_mkey(key->key));
	mlx5r_deref_wait_odp_mkey(key);
	/* The last holder may still be waking us. */
	xa_lock(&dev->odp_mkeys);
	xa_unlock(&dev->odp_mkeys);
}

static u32 domain_number(struct ib_pd *pd)
{
	return pd ? to_mpd(pd)->pdn : NO_DOMAIN;
}

static void describe_mr(struct mlx5_ib_mr *mr, struct pager_mlx5_held_key *key)
{
	key->mr = mr;
	key->owner = (uintptr_t)READ_ONCE(mr->ibmr.pd);
	key->domain = domain_number(READ_ONCE(mr->ibmr.pd));
	key->iova = mr->ibmr.iova;
	key->region = pager_region_of(mr);
	key->kind = key->region ? PAGER_MLX5_REGION : PAGER_MLX5_DMABUF;
	key->pages = ib_umem_num_pages(mr->umem);
	key->writable = mr->umem->writable;
	key->unfinished = !key->region && READ_ONCE(mr->ibmr.type) != IB_MR_TYPE_USER;
}

static void describe_key(struct mlx5_ib_mkey *handle, struct pager_mlx5_held_key *key)
{
	*key = (struct pager_mlx5_held_key) { .handle = handle, .number = handle->key };
	switch ((int)handle->type) {
	case MLX5_MKEY_MR:
		describe_mr(container_of(handle, struct mlx5_ib_mr, mmkey), key);
		break;
	case MLX5_MKEY_IMPLICIT_CHILD:
		key->kind = PAGER_MLX5_ALIAS;
		key->region_number = container_of(handle, struct alias, key)->region_number;
		break;
	default:
		key->kind = PAGER_MLX5_INDIRECT;
		key->entries = handle->ndescs;
	}
}

bool pager_hold_key(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_key *key)
{
	struct mlx5_ib_mkey *handle;

	xa_lock(&dev->odp_mkeys);
	handle = xa_load(&dev->odp_mkeys, mlx5_base_mkey(number));
	if (handle) {
		refcount_inc(&handle->usecount);
		describe_key(handle, key);
	}
	xa_unlock(&dev->odp_mkeys);
	return handle;
}

void pager_put_key(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *handle)
{
	xa_lock(&dev->odp_mkeys);
	mlx5r_deref_odp_mkey(handle);
	xa_unlock(&dev->odp_mkeys);
}

struct mlx5_ib_mkey *pager_add_alias(struct mlx5_ib_dev *dev, u32 number, u32 region_number)
{
	struct alias *alias = pager_injected(ALLOCATE) ? NULL : kzalloc(sizeof(*alias), GFP_KERNEL_ACCOUNT);

	if (!alias)
		return NULL;
	alias->region_number = region_number;
	if (pager_list_key(dev, &alias->key, number, (int)MLX5_MKEY_IMPLICIT_CHILD)) {
		kfree(alias);
		return NULL;
	}
	return &alias->key;
}

void pager_remove_alias(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *alias)
{
	pager_unlist_key(dev, alias);
	kfree(container_of(alias, struct alias, key));
}

static struct mlx5_ib_qp *qp_of(struct mlx5_core_rsc_common *handle)
{
	return to_mibqp(container_of(handle, struct mlx5_core_qp, common));
}

static struct mlx5_ib_srq *srq_of(struct mlx5_core_rsc_common *handle)
{
	return to_mibsrq(container_of(handle, struct mlx5_core_srq, common));
}

bool pager_hold_qp(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_queue *queue)
{
	struct mlx5_core_rsc_common *handle = mlx5_core_res_hold(dev, number, MLX5_RES_QP);
	struct mlx5_ib_qp *qp;

	if (!handle)
		return false;
	qp = qp_of(handle);
	*queue = (struct pager_mlx5_held_queue) {
		.handle = handle,
		.domain = domain_number(qp->ibqp.pd),
		.receive_bytes = 1U << qp->rq.wqe_shift,
		.xrc = qp->type == IB_QPT_XRC_INI,
		.addressed = qp->type == IB_QPT_UD || qp->type == MLX5_IB_QPT_DCI,
		.signed_receive = qp->flags_en & MLX5_QP_FLAG_SIGNATURE,
	};
	return true;
}

bool pager_hold_srq(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_queue *queue)
{
	struct mlx5_core_srq *srq = mlx5_cmd_get_srq(dev, number);

	if (!srq)
		return false;
	*queue = (struct pager_mlx5_held_queue) {
		.handle = &srq->common,
		.domain = domain_number(to_mibsrq(srq)->ibsrq.pd),
		.receive_bytes = 1U << srq->wqe_shift,
	};
	return true;
}

int pager_read_request(struct mlx5_core_rsc_common *handle, enum pager_mlx5_ring ring, u32 index,
		       void *buffer, size_t *bytes)
{
	/* A late event may name a new queue pair that has no such ring, and the driver would crash on it. */
	switch (ring) {
	case PAGER_MLX5_SEND_RING:
		if (!qp_of(handle)->sq.wqe_cnt ||
		    !(qp_of(handle)->trans_qp.base.ubuffer.umem || qp_of(handle)->sq.fbc.frags))
			return -EINVAL;
		return mlx5_ib_read_wqe_sq(qp_of(handle), index, buffer, *bytes, bytes);
	case PAGER_MLX5_RECEIVE_RING:
		if (!qp_of(handle)->rq.wqe_cnt)
			return -EINVAL;
		return mlx5_ib_read_wqe_rq(qp_of(handle), index, buffer, *bytes, bytes);
	default:
		return mlx5_ib_read_wqe_srq(srq_of(handle), index, buffer, *bytes, bytes);
	}
}

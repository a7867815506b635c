// SPDX-License-Identifier: GPL-2.0
/* The verbs on regions. What is not on demand goes to the driver's own code. */
#include <linux/cred.h>
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/sched/signal.h>
#include <rdma/ib_umem_odp.h>

#include "pager_glue.h"
#include "umr.h"

struct ib_umem pager_umem;

static struct ib_mr *register_on_demand(struct ib_pd *pd, const struct pager_mlx5_registration *request)
{
	struct mlx5_ib_dev *dev = to_mdev(pd->device);
	const struct pager_mlx5_caller caller = {
		.user = __kuid_val(current_uid()),
		.process = task_tgid_nr(current),
		.lockable_bytes = ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK) ? U64_MAX :
										    rlimit(RLIMIT_MEMLOCK),
	};
	struct pager_mlx5_registered result;
	struct pager_mr *ours;
	int error;

	error = pager_injected(COMMAND) ?: compat_prepare_umr(dev);
	if (error)
		return ERR_PTR(error);
	ours = pager_injected(ALLOCATE) ? NULL : kzalloc(sizeof(*ours), GFP_KERNEL_ACCOUNT);
	if (!ours)
		return ERR_PTR(-ENOMEM);
	error = pager_mlx5_register(pager_card_of(dev), &ours->mr, request, &caller, &result);
	if (error)
		goto free;

	ours->region = result.region;
	ours->mr.umem = &pager_umem;
	ours->mr.access_flags = request->access;
	ours->mr.is_odp_implicit = result.implicit;
	ours->mr.ibmr.device = pd->device;
	ours->mr.ibmr.pd = pd;
	ours->mr.ibmr.iova = request->iova;
	ours->mr.ibmr.length = request->length;
	ours->mr.ibmr.lkey = result.number;
	ours->mr.ibmr.rkey = result.number;
	error = pager_list_key(dev, &ours->mr.mmkey, result.number, MLX5_MKEY_MR);
	if (!error)
		return &ours->mr.ibmr;

	pager_mlx5_deregister(result.region);
free:
	kfree(ours);
	return ERR_PTR(error);
}

struct ib_mr *pager_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				struct ib_udata *udata)
{
	const struct pager_mlx5_registration request = { start, length, iova, access, to_mpd(pd)->pdn };

	if (!(access & IB_ACCESS_ON_DEMAND))
		return mlx5_ib_reg_user_mr(pd, start, length, iova, access, udata);
	return register_on_demand(pd, &request);
}

struct ib_mr *pager_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				  int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct mlx5_ib_mr *mr = to_mmr(ibmr);
	/* The core passes a PD that it has let go of when it is the region's own. */
	struct ib_pd *new_pd = flags & IB_MR_REREG_PD ? pd : ibmr->pd;
	struct pager_mlx5_registration request = { start, length, iova, access, to_mpd(new_pd)->pdn };
	int outcome;

	if (compat_is_data_direct(mr))
		return ERR_PTR(-EOPNOTSUPP);
	outcome = pager_mlx5_reregister(pager_region_of(mr), flags, mr->access_flags, &request);
	switch (outcome) {
	case PAGER_MLX5_REREG_DONE:
		mr->access_flags = request.access;
		return NULL;
	case PAGER_MLX5_REREG_ANEW:
		return pager_reg_user_mr(new_pd, request.address, request.length, request.iova,
					 request.access, udata);
	case PAGER_MLX5_REREG_STOCK:
		return mlx5_ib_rereg_user_mr(ibmr, flags, start, length, iova, access, pd, udata);
	default:
		return ERR_PTR(outcome);
	}
}

int pager_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlx5_ib_mr *mr = to_mmr(ibmr);
	struct pager_mlx5_region *region = pager_region_of(mr);

	if (!region)
		return mlx5_ib_dereg_mr(ibmr, udata);
	pager_mlx5_begin_deregister(region);
	pager_unlist_key(to_mdev(ibmr->device), &mr->mmkey);
	pager_mlx5_deregister(region);
	kfree(container_of(mr, struct pager_mr, mr));
	return 0;
}

int mlx5_ib_advise_mr_prefetch(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
			       struct ib_sge *sg_list, u32 num_sge)
{
	return pager_mlx5_advise(pager_card_of(to_mdev(pd->device)), (uintptr_t)pd, advice, flags,
				 sg_list, num_sge);
}

void pager_count(struct mlx5_ib_mr *mr, enum pager_mlx5_counter counter, u64 pages)
{
	atomic64_t *counters[] = {
		[PAGER_MLX5_FAULTS] = &mr->odp_stats.faults,
		[PAGER_MLX5_INVALIDATIONS] = &mr->odp_stats.invalidations,
		[PAGER_MLX5_PREFETCHES] = &mr->odp_stats.prefetch,
	};

	atomic64_add(pages, counters[counter]);
}

/* A dma-buf is mapped whole, by its exporter. mr.c clears the table when the exporter moves it. */
static int load_dmabuf(struct mlx5_ib_mr *mr, unsigned int flags)
{
	struct ib_umem_dmabuf *buffer = to_ib_umem_dmabuf(mr->umem);
	struct dma_resv *reservation = buffer->attach->dmabuf->resv;
	int error;

	dma_resv_lock(reservation, NULL);
	error = pager_injected(MAP) ?: ib_umem_dmabuf_map_pages(buffer);
	if (!error && !mlx5_umem_dmabuf_find_best_pgsz(buffer)) {
		ib_umem_dmabuf_unmap_pages(buffer);
		error = -EINVAL;
	}
	error = error ?: pager_injected(UPDATE);
	if (!error)
		error = compat_is_data_direct(mr) ? mlx5r_umr_update_data_direct_ksm_pas(mr, flags) :
						    mlx5r_umr_update_mr_pas(mr, flags);
	dma_resv_unlock(reservation);
	return error;
}

int mlx5_ib_init_dmabuf_mr(struct mlx5_ib_mr *mr)
{
	struct pager_mlx5_card *card = pager_card_of(mr_to_mdev(mr));
	int error = 0;

	/* A buffer that moves makes the card fault, and not every kernel's mr.c has opened the queue for that. */
	if (card && !to_ib_umem_dmabuf(mr->umem)->pinned)
		error = pager_mlx5_listen(card);
	return error ?: load_dmabuf(mr, MLX5_IB_UPD_XLT_ENABLE);
}

int pager_map_dmabuf(struct mlx5_ib_mr *mr)
{
	return load_dmabuf(mr, 0);
}

/* The linker wants these for mr.c's own way to on-demand regions, which the verbs above never take. */
const struct mmu_interval_notifier_ops mlx5_mn_ops;

struct mlx5_ib_mr *mlx5_ib_alloc_implicit_mr(struct mlx5_ib_pd *pd, int access_flags)
{
	return ERR_PTR(-EOPNOTSUPP);
}

int mlx5_ib_init_odp_mr(struct mlx5_ib_mr *mr)
{
	return -EOPNOTSUPP;
}

void mlx5_ib_free_odp_mr(struct mlx5_ib_mr *mr)
{
}

// SPDX-License-Identifier: GPL-2.0
/* Making, filling and destroying keys. */
#include <rdma/ib_umem_odp.h>

#include "pager_glue.h"
#include "umr.h"

#define ANY_QUEUE_PAIR 0xffffff
/* A null key has the smallest table there is, of entries so large that it covers every address. */
#define NULL_KEY_OCTOWORDS 4
#define NULL_KEY_ENTRY_SHIFT 61

/* umr.c reads what it sends from the driver's own structures. These last for one call. */
struct umr_view {
	struct mlx5_ib_mr mr;
	struct mlx5_ib_pd pd;
	struct ib_umem_odp odp;
	const struct pager_mlx5_update *update;
};

static void describe(struct umr_view *view, struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key)
{
	view->pd.pdn = key->domain;
	view->odp.umem.is_odp = true;
	view->odp.page_shift = key->entry_shift;
	view->odp.notifier.interval_tree.last = (key->capacity << key->entry_shift) - 1;
	view->mr.umem = &view->odp.umem;
	view->mr.mmkey.key = key->number;
	view->mr.access_flags = key->access;
	view->mr.ibmr.device = &dev->ib_dev;
	view->mr.ibmr.pd = &view->pd.ibpd;
	view->mr.ibmr.iova = key->start;
	view->mr.ibmr.length = key->length;
}

void mlx5_odp_populate_xlt(void *xlt, size_t idx, size_t nentries, struct mlx5_ib_mr *mr, int flags)
{
	const struct pager_mlx5_update *update = container_of(mr, struct umr_view, mr)->update;

	update->fill(update->context, xlt, idx, nentries);
}

int pager_update_key(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key,
		     const struct pager_mlx5_update *update)
{
	struct umr_view view = { .update = update };
	/* "Atomic" here means that the buffer is allocated without entering reclaim. */
	int flags = MLX5_IB_UPD_XLT_ATOMIC | (update->enable ? MLX5_IB_UPD_XLT_ENABLE : 0) |
		    (key->indirect ? MLX5_IB_UPD_XLT_INDIRECT : 0);

	/* The driver would say the same, and log it each time. */
	if (pager_has_failed(dev))
		return -EIO;
	describe(&view, dev, key);
	return pager_injected(UPDATE) ?:
	       mlx5r_umr_update_xlt(&view.mr, update->first, update->count, key->entry_shift, flags);
}

int pager_rebind_key(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key)
{
	struct umr_view view = {};

	describe(&view, dev, key);
	return pager_injected(UPDATE) ?: mlx5r_umr_rereg_pd_access(&view.mr, &view.pd.ibpd, key->access);
}

int pager_revoke_key(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key)
{
	struct umr_view view = {};

	describe(&view, dev, key);
	return pager_injected(UPDATE) ?: mlx5r_umr_revoke_mr(&view.mr);
}

static int access_mode(const struct pager_mlx5_key *key)
{
	return key->indirect ? MLX5_MKC_ACCESS_MODE_KSM : MLX5_MKC_ACCESS_MODE_MTT;
}

struct mlx5_ib_mr *pager_borrow_key(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key)
{
	struct mlx5_ib_mr *loan = ERR_PTR(pager_injected(COMMAND)) ?:
				  mlx5_mr_cache_alloc(dev, key->access, access_mode(key), key->capacity);

	if (IS_ERR(loan))
		return NULL;
	loan->ibmr.device = &dev->ib_dev;
	key->number = loan->mmkey.key;
	key->capacity = compat_loan_entries(loan);
	return loan;
}

u32 pager_cached_like(struct mlx5_ib_mr *loan)
{
	return compat_cached_like(loan);
}

int pager_return_key(struct mlx5_ib_mr *loan, u32 number, bool keep)
{
	compat_settle_loan(loan, keep);
	loan->mmkey.key = number;
	return pager_injected(DESTROY) ?: mlx5_ib_dereg_mr(&loan->ibmr, NULL);
}

static void *start_context(u32 *in, u32 domain, int mode, u32 octowords, u32 entry_shift)
{
	void *context = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);

	MLX5_SET(mkc, context, pd, domain);
	MLX5_SET(mkc, context, qpn, ANY_QUEUE_PAIR);
	MLX5_SET(mkc, context, access_mode_1_0, mode);
	MLX5_SET(mkc, context, translations_octword_size, octowords);
	MLX5_SET(mkc, context, log_page_size, entry_shift);
	MLX5_SET(mkc, context, lr, 1);
	return context;
}

int pager_create_key(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key)
{
	u32 entry_bytes = key->indirect ? sizeof(struct mlx5_klm) : sizeof(struct mlx5_mtt);
	bool relaxed = key->access & IB_ACCESS_RELAXED_ORDERING;
	struct mlx5_core_dev *mdev = dev->mdev;
	u32 in[MLX5_ST_SZ_DW(create_mkey_in)] = {};
	void *context = start_context(in, to_mpd(dev->umrc.pd)->pdn, access_mode(key),
				      mlx5r_umr_get_xlt_octo(key->capacity * entry_bytes), PAGE_SHIFT);

	MLX5_SET(create_mkey_in, in, pg_access, !key->indirect);
	MLX5_SET(mkc, context, free, 1);
	MLX5_SET(mkc, context, umr_en, 1);
	MLX5_SET(mkc, context, a, !!(key->access & IB_ACCESS_REMOTE_ATOMIC));
	MLX5_SET(mkc, context, relaxed_ordering_write,
		 relaxed && MLX5_CAP_GEN(mdev, relaxed_ordering_write));
	MLX5_SET(mkc, context, relaxed_ordering_read, relaxed && compat_reads_may_relax(mdev));
	key->number = 0;
	return pager_injected(COMMAND) ?: mlx5_core_create_mkey(mdev, &key->number, in, sizeof(in));
}

int pager_create_null_key(struct mlx5_ib_dev *dev, u32 domain, u32 *number)
{
	u32 in[MLX5_ST_SZ_DW(create_mkey_in) + NULL_KEY_OCTOWORDS * MLX5_IB_UMR_OCTOWORD / 4] = {};
	void *context = start_context(in, domain, MLX5_MKC_ACCESS_MODE_MTT, NULL_KEY_OCTOWORDS,
				      NULL_KEY_ENTRY_SHIFT);

	MLX5_SET(create_mkey_in, in, pg_access, 1);
	MLX5_SET(create_mkey_in, in, translations_octword_actual_size, NULL_KEY_OCTOWORDS);
	MLX5_SET(mkc, context, length64, 1);
	MLX5_SET(mkc, context, lw, 1);
	MLX5_SET(mkc, context, rr, 1);
	MLX5_SET(mkc, context, rw, 1);
	MLX5_SET(mkc, context, a, 1);
	*number = 0;
	return pager_injected(COMMAND) ?: mlx5_core_create_mkey(dev->mdev, number, in, sizeof(in));
}

int pager_destroy_key(struct mlx5_ib_dev *dev, u32 number)
{
	return pager_injected(DESTROY) ?: mlx5_core_destroy_mkey(dev->mdev, number);
}

int pager_query_key(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key, void *reply, u32 bytes)
{
	int error = pager_injected(COMMAND) ?: mlx5_core_query_mkey(dev->mdev, key->number, reply, bytes);

	key->start = MLX5_GET64(query_mkey_out, reply, memory_key_mkey_entry.start_addr);
	key->domain = MLX5_GET(query_mkey_out, reply, memory_key_mkey_entry.pd);
	return error;
}

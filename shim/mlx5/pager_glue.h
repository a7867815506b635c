/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the glue share. */
#ifndef PAGER_SHIM_MLX5_PAGER_GLUE_H
#define PAGER_SHIM_MLX5_PAGER_GLUE_H

#include <pager/injection.h>
#include <pager/mlx5.h>
#include <shim/compat/mlx5.h>

#include "mlx5_ib.h"

/* A region of ours, as the rest of the driver and the RDMA core see it. */
struct pager_mr {
	struct mlx5_ib_mr mr;
	struct pager_mlx5_region *region;
};

/* The umem of all our regions. It marks them, and is never looked into. */
extern struct ib_umem pager_umem;

static inline struct pager_mlx5_region *pager_region_of(struct mlx5_ib_mr *mr)
{
	return mr->umem == &pager_umem ? container_of(mr, struct pager_mr, mr)->region : NULL;
}

/* Only odp.c used odp_pf_eq, so one of its pointers is free to hold ours. */
static inline struct pager_mlx5_card *pager_card_of(struct mlx5_ib_dev *dev)
{
	return (struct pager_mlx5_card *)dev->odp_pf_eq.pool;
}

static inline bool pager_has_failed(struct mlx5_ib_dev *dev)
{
	return READ_ONCE(dev->mdev->state) == MLX5_DEVICE_STATE_INTERNAL_ERROR;
}

enum pager_mlx5_health pager_health(struct mlx5_ib_dev *dev);
int pager_forbid_dma(struct mlx5_ib_dev *dev);
void pager_allow_dma(struct mlx5_ib_dev *dev);

int pager_open_events(struct mlx5_ib_dev *dev, u32 entries);
int pager_enable_events(struct mlx5_ib_dev *dev);
void pager_disable_events(struct mlx5_ib_dev *dev);
void pager_close_events(struct mlx5_ib_dev *dev);
const void *pager_peek_event(struct mlx5_ib_dev *dev, u32 ahead);
void pager_consume_events(struct mlx5_ib_dev *dev, u32 count, bool arm);
int pager_resume_queue(struct mlx5_ib_dev *dev, u32 type, u32 token, u32 queue, bool error);
int pager_resume_memory(struct mlx5_ib_dev *dev, u64 token, bool error);

struct mlx5_ib_mr *pager_borrow_key(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key);
u32 pager_cached_like(struct mlx5_ib_mr *loan);
int pager_return_key(struct mlx5_ib_mr *loan, u32 number, bool keep);
int pager_create_key(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key);
int pager_create_null_key(struct mlx5_ib_dev *dev, u32 domain, u32 *number);
int pager_destroy_key(struct mlx5_ib_dev *dev, u32 number);
int pager_update_key(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key,
		     const struct pager_mlx5_update *update);
int pager_rebind_key(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key);
int pager_revoke_key(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key);
int pager_query_key(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key, void *reply, u32 bytes);

int pager_list_key(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *key, u32 number,
		   enum mlx5_mkey_type type);
void pager_unlist_key(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *key);
bool pager_hold_key(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_key *key);
void pager_put_key(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *handle);
struct mlx5_ib_mkey *pager_add_alias(struct mlx5_ib_dev *dev, u32 number, u32 region_number);
void pager_remove_alias(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *alias);
bool pager_hold_qp(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_queue *queue);
bool pager_hold_srq(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_queue *queue);
int pager_read_request(struct mlx5_core_rsc_common *handle, enum pager_mlx5_ring ring, u32 index,
		       void *buffer, size_t *bytes);

struct ib_mr *pager_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				struct ib_udata *udata);
struct ib_mr *pager_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				  int access, struct ib_pd *pd, struct ib_udata *udata);
int pager_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int pager_map_dmabuf(struct mlx5_ib_mr *mr);
void pager_count(struct mlx5_ib_mr *mr, enum pager_mlx5_counter counter, u64 pages);

void __real_ib_unregister_device(struct ib_device *device);
void __wrap_ib_unregister_device(struct ib_device *device);

#endif

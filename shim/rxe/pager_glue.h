/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of rdma_rxe's glue share, and what the edited files call. */
#ifndef PAGER_RXE_GLUE_H
#define PAGER_RXE_GLUE_H

#include "rxe.h"
#include "rxe_queue.h"

#include <pager/injection.h>
#include <pager/rxe.h>

/* The core allocates this where it would allocate a struct rxe_qp. */
struct pager_qp {
	struct rxe_qp stock;
	struct pager_rxe_gate *gate;
	bool kept_receive;	/* the responder's own */
	bool lost_responses;	/* the completer's own */
};

struct pager_umem {
	struct ib_umem stock;
	struct pager_rxe_region *region;
};

static inline struct pager_qp *to_pager_qp(struct rxe_qp *qp)
{
	return container_of(qp, struct pager_qp, stock);
}

/* Null unless the region is on demand. */
static inline struct pager_rxe_region *pager_region_of(struct rxe_mr *mr)
{
	if (!mr || !mr->umem || !mr->umem->is_odp)
		return NULL;
	return container_of(mr->umem, struct pager_umem, stock)->region;
}

static inline bool pager_take_kept_receive(struct rxe_qp *qp)
{
	bool kept = to_pager_qp(qp)->kept_receive;

	to_pager_qp(qp)->kept_receive = false;
	return kept && qp->resp.wqe;
}

static inline bool pager_pass_finished(struct rxe_qp *qp, const struct rxe_send_wqe *wqe)
{
	if (wqe->state != wqe_state_done)
		return false;
	qp->req.wqe_index = queue_next_index(qp->sq.queue, qp->req.wqe_index);
	return true;
}

static inline enum ib_wc_status pager_flush_status(const struct rxe_send_wqe *wqe)
{
	bool faulted = wqe->state == wqe_state_error && wqe->status == IB_WC_LOC_PROT_ERR;

	return faulted ? IB_WC_LOC_PROT_ERR : IB_WC_WR_FLUSH_ERR;
}

/* pager_device.c, which the linker puts in front of these */
int __real_ib_register_device(struct ib_device *dev, const char *name, struct device *dma_device);
int __wrap_ib_register_device(struct ib_device *dev, const char *name, struct device *dma_device);
int __real_rxe_mr_init_user(struct rxe_dev *rxe, u64 start, u64 length, int access, struct rxe_mr *mr);
int __wrap_rxe_mr_init_user(struct rxe_dev *rxe, u64 start, u64 length, int access, struct rxe_mr *mr);
void __real_rxe_mr_cleanup(struct rxe_pool_elem *elem);
void __wrap_rxe_mr_cleanup(struct rxe_pool_elem *elem);
int __real_rxe_qp_chk_destroy(struct rxe_qp *qp);
int __wrap_rxe_qp_chk_destroy(struct rxe_qp *qp);

/* pager_copies.c */
int pager_copy_data(struct rxe_qp *qp, enum pager_rxe_lane lane, int access, struct rxe_dma_info *list,
		    void *buffer, u32 bytes, enum rxe_mr_copy_dir direction);
int pager_copy_for_peer(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, void *buffer, u32 bytes,
			enum rxe_mr_copy_dir direction);
int pager_atomic_op(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, int opcode, u64 compare,
		    u64 operand, u64 *old);
int pager_atomic_write(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, u64 value);
int pager_flush(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, u64 bytes);

/* pager_waits.c. The first three are called when a step has failed, and say if it only has to wait. */
bool pager_pause_requester(struct rxe_qp *qp, struct rxe_pkt_info *pkt, struct sk_buff *skb,
			   struct rxe_ah *ah);
bool pager_pause_completer(struct rxe_qp *qp, struct rxe_send_wqe *wqe, struct sk_buff *skb);
bool pager_park_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt, enum resp_states *next);
void pager_look_back(struct rxe_qp *qp);
/* Returns the entry that the responder took from an SRQ and has not completed, if any. */
struct rxe_recv_wqe *pager_stop_responder(struct rxe_qp *qp);

#endif

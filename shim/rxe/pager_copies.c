// SPDX-License-Identifier: GPL-2.0
/* Each access to region memory goes to the driver's own code if it is pinned, and otherwise to rdma_pager. */
#include "pager_glue.h"

struct local_copy {
	struct rxe_qp *qp;
	enum pager_rxe_lane lane;
	int access;
	enum rxe_mr_copy_dir direction;
};

struct atomic {
	int (*run)(struct rxe_mr *mr, u64 iova, const struct atomic *atomic);
	int opcode;
	u64 compare;
	u64 operand;
	u64 *old;
	int result;
};

/* Names kernel addresses. Through it, the driver's atomics stay atomic with those on pinned regions. */
static struct rxe_mr kernel_memory = {
	.ibmr.type = IB_MR_TYPE_DMA,
	.state = RXE_MR_STATE_VALID,
};

static u64 ticket_of(struct rxe_qp *qp, enum pager_rxe_lane lane)
{
	const u64 tickets[] = {
		[PAGER_RXE_REQUESTER] = qp->req.psn,
		[PAGER_RXE_COMPLETER] = qp->comp.psn,
		[PAGER_RXE_RESPONDER] = (u64)qp->resp.msn << 32 | qp->resp.psn,
	};

	return tickets[lane];
}

static int miss(struct rxe_qp *qp, enum pager_rxe_lane lane, struct rxe_mr *mr, u64 iova, u64 bytes,
		bool write)
{
	const struct pager_rxe_miss miss = {
		pager_region_of(mr), mr->lkey, ticket_of(qp, lane), iova, bytes, write,
	};

	return pager_rxe_missed(to_pager_qp(qp)->gate, lane, &miss);
}

/* `message` is how many bytes from `iova` on are sure to be wanted, by this packet and those after it. */
static int copy_on_demand(struct rxe_qp *qp, enum pager_rxe_lane lane, struct rxe_mr *mr, u64 iova,
			  void *buffer, u32 bytes, u32 message, enum rxe_mr_copy_dir direction)
{
	bool write = direction == RXE_TO_MR_OBJ;
	int err = mr_check_range(mr, iova, message) ?:
		  pager_rxe_copy(pager_region_of(mr), iova, buffer, bytes, write);

	return err == -EAGAIN ? miss(qp, lane, mr, iova, message, write) : err;
}

static int copy_segment(void *context, u32 key, u64 iova, void *buffer, u32 bytes, u32 left)
{
	const struct local_copy *copy = context;
	struct rxe_mr *mr = lookup_mr(copy->qp->pd, copy->access, key, RXE_LOOKUP_LOCAL);
	int err;

	if (!mr)
		return -EINVAL;
	/* A receive's buffer may be far longer than the message. */
	if (pager_region_of(mr))
		err = copy_on_demand(copy->qp, copy->lane, mr, iova, buffer, bytes,
				     copy->lane == PAGER_RXE_RESPONDER ? bytes : left, copy->direction);
	else
		err = rxe_mr_copy(mr, iova, buffer, bytes, copy->direction);
	rxe_put(mr);
	return err;
}

int pager_copy_data(struct rxe_qp *qp, enum pager_rxe_lane lane, int access, struct rxe_dma_info *list,
		    void *buffer, u32 bytes, enum rxe_mr_copy_dir direction)
{
	struct local_copy copy = { qp, lane, access, direction };

	return pager_rxe_walk(list, lane == PAGER_RXE_RESPONDER ? RXE_MAX_SGE : qp->sq.max_sge, buffer,
			      bytes, copy_segment, &copy);
}

/* The driver holds a window only to its region's bounds, and an implicit region has none. */
static int check_window(struct rxe_qp *qp, u32 key, u64 iova, u64 bytes)
{
	struct rxe_mw *window;
	bool within;

	if (!rkey_is_mw(key))
		return 0;
	window = rxe_lookup_mw(qp, 0, key);
	if (!window)
		return -EINVAL;
	spin_lock_bh(&window->lock);
	within = iova >= window->addr && bytes <= window->length &&
		 iova - window->addr <= window->length - bytes;
	spin_unlock_bh(&window->lock);
	rxe_put(window);
	return within ? 0 : -EINVAL;
}

int pager_copy_for_peer(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, void *buffer, u32 bytes,
			enum rxe_mr_copy_dir direction)
{
	bool read = direction == RXE_FROM_MR_OBJ;
	u32 message;

	if (!pager_region_of(mr) || !bytes)
		return rxe_mr_copy(mr, iova, buffer, bytes, direction);
	message = max(bytes, read ? qp->resp.res->read.resid : qp->resp.resid);
	return check_window(qp, read ? qp->resp.res->read.rkey : qp->resp.rkey, iova, message) ?:
	       copy_on_demand(qp, PAGER_RXE_RESPONDER, mr, iova, buffer, bytes, message, direction);
}

static void run_in_place(void *context, u8 *word)
{
	struct atomic *atomic = context;

	atomic->result = atomic->run(&kernel_memory, (uintptr_t)word, atomic);
}

/* Returns zero, or the responder's next state. */
static int run_atomic(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, struct atomic *atomic)
{
	int err;

	if (!pager_region_of(mr))
		return atomic->run(mr, iova, atomic);
	err = check_window(qp, qp->resp.rkey, iova, sizeof(u64)) ?: mr_check_range(mr, iova, sizeof(u64)) ?:
	      pager_rxe_modify(pager_region_of(mr), iova, run_in_place, atomic);
	if (err == -EAGAIN)
		miss(qp, PAGER_RXE_RESPONDER, mr, iova, sizeof(u64), true);
	return err ? RESPST_ERR_RKEY_VIOLATION : atomic->result;
}

static int stock_atomic_op(struct rxe_mr *mr, u64 iova, const struct atomic *atomic)
{
	return rxe_mr_do_atomic_op(mr, iova, atomic->opcode, atomic->compare, atomic->operand, atomic->old);
}

static int stock_atomic_write(struct rxe_mr *mr, u64 iova, const struct atomic *atomic)
{
	return rxe_mr_do_atomic_write(mr, iova, atomic->operand);
}

int pager_atomic_op(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, int opcode, u64 compare,
		    u64 operand, u64 *old)
{
	struct atomic atomic = { stock_atomic_op, opcode, compare, operand, old };

	return run_atomic(qp, mr, iova, &atomic);
}

int pager_atomic_write(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, u64 value)
{
	struct atomic atomic = { .run = stock_atomic_write, .operand = value };

	return run_atomic(qp, mr, iova, &atomic);
}

int pager_flush(struct rxe_qp *qp, struct rxe_mr *mr, u64 iova, u64 bytes)
{
	const struct pager_rxe_miss range = {
		pager_region_of(mr), mr->lkey, ticket_of(qp, PAGER_RXE_RESPONDER), iova, bytes,
	};

	if (!range.region)
		return rxe_flush_pmem_iova(mr, iova, bytes);
	return check_window(qp, qp->resp.rkey, iova, bytes) ?: mr_check_range(mr, iova, bytes) ?:
	       pager_rxe_persist(to_pager_qp(qp)->gate, &range);
}

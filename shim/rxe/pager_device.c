// SPDX-License-Identifier: GPL-2.0
/* The verbs that rdma_pager adds to rdma_rxe, or puts itself in front of. */
#include "pager_glue.h"

#include <pager/key.h>

/* The driver's own, which are the same for every device. The first sets them, and they are read unlocked. */
static typeof_member(struct ib_device, ops) stock;
static DEFINE_MUTEX(stock_lock);

static struct pager_rxe_adapter *adapter_of(struct ib_device *dev)
{
	return dev_get_drvdata(&dev->dev);
}

/* The key stays invalid until reg_user_mr() has given it its memory. */
int __wrap_rxe_mr_init_user(struct rxe_dev *rxe, u64 start, u64 length, int access, struct rxe_mr *mr)
{
	if (!(access & IB_ACCESS_ON_DEMAND))
		return __real_rxe_mr_init_user(rxe, start, length, access, mr);
	rxe_mr_init(access, mr);
	mr->lkey = mr->ibmr.lkey = round_down(mr->lkey, PAGER_KEY_STEP);
	mr->rkey = mr->ibmr.rkey = mr->lkey;
	mr->ibmr.type = IB_MR_TYPE_USER;
	return 0;
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
{
	struct pager_umem *umem __free(kfree) = NULL;
	struct ib_mr *mr;
	int err;

	if (!(access & IB_ACCESS_ON_DEMAND))
		return stock.reg_user_mr(pd, start, length, iova, access, udata);
	umem = pager_injected(ALLOCATE) ? NULL : kzalloc(sizeof(*umem), GFP_KERNEL_ACCOUNT);
	if (!umem)
		return ERR_PTR(-ENOMEM);
	err = pager_rxe_register(adapter_of(pd->device), start, length, iova, access, &umem->region);
	if (err)
		return ERR_PTR(err);
	mr = ERR_PTR(pager_injected(ALLOCATE)) ?:
	     stock.reg_user_mr(pd, start, length, iova, access & ~IB_ACCESS_HUGETLB, udata);
	if (IS_ERR(mr)) {
		pager_rxe_deregister(umem->region);
		return mr;
	}
	umem->stock.is_odp = true;
	umem->stock.writable = ib_access_writable(access);
	to_rmr(mr)->umem = &no_free_ptr(umem)->stock;
	mr->iova = iova;
	/* A bind may guess the key, and goes by the length. */
	smp_store_release(&mr->length, length);
	/* A packet may guess the key, and goes by this alone. */
	smp_store_release(&to_rmr(mr)->state, RXE_MR_STATE_VALID);
	return mr;
}

static struct ib_mr *rereg_user_mr(struct ib_mr *mr, int flags, u64 start, u64 length, u64 iova,
				   int access, struct ib_pd *pd, struct ib_udata *udata)
{
	int err = 0;

	if (flags & IB_MR_REREG_ACCESS)
		err = pager_rxe_check_new_access(pager_region_of(to_rmr(mr)), access);
	return err ? ERR_PTR(err) : stock.rereg_user_mr(mr, flags, start, length, iova, access, pd, udata);
}

void __wrap_rxe_mr_cleanup(struct rxe_pool_elem *elem)
{
	struct rxe_mr *mr = container_of(elem, struct rxe_mr, elem);

	if (pager_region_of(mr)) {
		pager_rxe_deregister(pager_region_of(mr));
		kfree(container_of(mr->umem, struct pager_umem, stock));
		mr->umem = NULL;
	}
	__real_rxe_mr_cleanup(elem);
}

static int advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		     struct ib_sge *segments, u32 count, struct uverbs_attr_bundle *attrs)
{
	return pager_rxe_advise(adapter_of(pd->device), (uintptr_t)pd, advice, flags, segments, count);
}

static struct pager_rxe_region *hold_key(struct rxe_dev *dev, u32 number, struct pager_rxe_key *key)
{
	struct rxe_mr *mr = rxe_pool_get_index(&dev->mr_pool, number >> 8);
	struct pager_rxe_region *region = NULL;

	if (!mr)
		return NULL;
	/* Pairs with reg_user_mr(). */
	if (smp_load_acquire(&mr->state) == RXE_MR_STATE_VALID && mr->lkey == number)
		region = pager_region_of(mr);
	if (region) {
		pager_rxe_hold(region);
		/* Reregistration may change either. */
		key->domain = (uintptr_t)READ_ONCE(mr->ibmr.pd);
		key->writable = ib_access_writable(READ_ONCE(mr->access));
	}
	rxe_put(mr);
	return region;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct pager_qp *qp = to_pager_qp(to_rqp(ibqp));
	int err;

	qp->gate = pager_rxe_open_gate(adapter_of(ibqp->device), &qp->stock);
	if (!qp->gate)
		return -ENOMEM;
	err = pager_injected(ALLOCATE) ?: stock.create_qp(ibqp, init, udata);
	if (err)
		pager_rxe_put_gate(qp->gate);
	return err;
}

/* The driver stops the responder to give it new resources, and drops any wake that comes meanwhile. */
static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	int err = stock.modify_qp(qp, attr, mask, udata);

	if (!err && (mask & IB_QP_MAX_DEST_RD_ATOMIC))
		rxe_sched_task(&to_rqp(qp)->recv_task);
	return err;
}

/* Once this check has passed, the driver waits for every packet that holds the queue pair. */
int __wrap_rxe_qp_chk_destroy(struct rxe_qp *qp)
{
	int err = __real_rxe_qp_chk_destroy(qp);

	if (!err)
		pager_rxe_close_gate(to_pager_qp(qp)->gate);
	return err;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	int err = stock.destroy_qp(qp, udata);

	if (!err)
		pager_rxe_put_gate(to_pager_qp(to_rqp(qp))->gate);
	return err;
}

static void wake(struct rxe_qp *qp)
{
	rxe_sched_task(&qp->send_task);
	rxe_sched_task(&qp->recv_task);
}

static void dealloc_driver(struct ib_device *dev)
{
	pager_rxe_detach(adapter_of(dev));
	stock.dealloc_driver(dev);
}

int __wrap_ib_register_device(struct ib_device *dev, const char *name, struct device *dma_device)
{
	static const struct pager_rxe_driver driver = { wake, hold_key };
	struct rxe_dev *rxe = to_rdev(dev);
	struct pager_rxe_adapter *adapter;
	struct pager_rxe_caps caps;
	int err = pager_rxe_attach(&driver, rxe, &caps, &adapter);

	if (err)
		return err;
	dev_set_drvdata(&dev->dev, adapter);
	rxe->attr.kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	rxe->attr.odp_caps = (struct ib_odp_caps) { caps.general, { caps.rc, caps.uc, caps.ud } };

	scoped_guard(mutex, &stock_lock)
		if (!stock.create_qp)
			stock = dev->ops;
	dev->ops.advise_mr = advise_mr;
	dev->ops.create_qp = create_qp;
	dev->ops.dealloc_driver = dealloc_driver;
	dev->ops.destroy_qp = destroy_qp;
	dev->ops.modify_qp = modify_qp;
	dev->ops.reg_user_mr = reg_user_mr;
	dev->ops.rereg_user_mr = rereg_user_mr;
	dev->ops.size_ib_qp = sizeof(struct pager_qp);
	return pager_injected(ALLOCATE) ?: __real_ib_register_device(dev, name, dma_device);
}

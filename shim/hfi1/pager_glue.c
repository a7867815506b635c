// SPDX-License-Identifier: GPL-2.0
/* Takes the place of pin_system.c and mmu_rb.c, and stands between writev() and user_sdma.c. */
#include "pager_hooks.h"

static_assert(sizeof(struct pager_iovec) == sizeof(struct iovec));
static_assert(offsetof(struct pager_iovec, length) == offsetof(struct iovec, iov_len));
static_assert(offsetof(struct pager_hfi1_request, slot) == offsetof(struct sdma_req_info, comp_idx));

static struct hfi1_user_sdma_pkt_q *pq_of(struct hfi1_filedata *fd)
{
	return srcu_dereference(fd->pq, &fd->pq_srcu);
}

static int check_slot(void *file, u16 slot)
{
	return test_bit(slot, pq_of(file)->req_in_use) ? -EBADSLT : 0;
}

static int submit(void *file, const struct pager_hfi1_request *request, struct pager_hfi1_send *send)
{
	struct pager_submission submission = {
		.iovecs = {
			{ .iov_len = sizeof(struct sdma_req_info) + sizeof(struct hfi1_pkt_header) },
			{ .iov_len = request->data_bytes },
			{ u64_to_user_ptr(request->tids.address), request->tids.length },
		},
		.request = request,
		.send = send,
	};
	unsigned long used = 0;

	return pager_injected(ALLOCATE) ?:
	       hfi1_submit_request(file, submission.iovecs, ARRAY_SIZE(submission.iovecs), &used);
}

static __always_inline int add_in_place(struct user_sdma_txreq *tx, u64 address, u32 length, void *handle,
					void (*put)(void *))
{
	return _sdma_txadd_daddr(tx->req->pq->dd, SDMA_MAP_NONE, &tx->txreq, address, length, handle, NULL,
				 put);
}

static noinline int extend_and_add(struct user_sdma_txreq *tx, u64 address, u32 length, void *handle,
				   void (*put)(void *))
{
	int result = pager_injected(ALLOCATE) ?:
		     ext_coal_sdma_tx_descs(tx->req->pq->dd, &tx->txreq, SDMA_MAP_NONE, NULL, NULL, 0, 0);

	if (result > 0)
		return add_in_place(tx, address, length, handle, put);
	if (handle)
		put(handle);
	return result;
}

/* sdma_txadd_daddr(), but for the reference. */
static int add_descriptor(void *packet, u64 address, u32 length, void *handle, void (*put)(void *))
{
	struct user_sdma_txreq *tx = packet;

	if (unlikely(tx->txreq.num_desc == tx->txreq.desc_limit))
		return extend_and_add(tx, address, length, handle, put);
	return add_in_place(tx, address, length, handle, put);
}

static int flush(void *packet)
{
	struct user_sdma_request *req = ((struct user_sdma_txreq *)packet)->req;
	struct iowait *busy = &req->pq->busy;
	u16 count;
	int error = pager_send_packets(req->sde, iowait_get_ib_work(busy), &req->txps, &count);

	req->seqsubmitted += count;
	if (error)
		return error == -EBUSY ? PAGER_HFI1_BACKLOG_HELD_BACK : error;
	return iowait_sdma_pending(busy) ? PAGER_HFI1_BACKLOG_IN_FLIGHT : PAGER_HFI1_BACKLOG_NONE;
}

static const struct pager_hfi1_driver driver = {
	.packet_buffer_bytes = sizeof(struct pager_txreq),
	.check_slot = check_slot,
	.submit = submit,
	.add = add_descriptor,
	.flush = flush,
};

int hfi1_init_system_pinning(struct hfi1_user_sdma_pkt_q *pq)
{
	const struct rdma_pager_queue info = {
		.device = &pq->dd->pcidev->dev,
		.cache_mib = &cache_size,
		.contexts = pq->dd->num_rcv_contexts - pq->dd->first_dyn_alloc_ctxt,
	};

	/* Stock maps no scatterlist and keeps the default of 64 KiB. A run is cut to size for each packet. */
	dma_set_max_seg_size(info.device, UINT_MAX);
	return pager_hfi1_open(&info, pq->n_max_reqs, &driver, (struct pager_hfi1_queue **)&pq->handler);
}

void hfi1_free_system_pinning(struct hfi1_user_sdma_pkt_q *pq)
{
	pager_hfi1_close(pager_queue_of(pq));
}

int hfi1_user_sdma_process_request(struct hfi1_filedata *fd, struct iovec *iovec, unsigned long dim,
				   unsigned long *count)
{
	return pager_hfi1_write(pager_queue_of(pq_of(fd)), fd, (struct pager_iovec *)iovec, dim, count);
}

int hfi1_add_pages_to_sdma_packet(struct user_sdma_request *req, struct user_sdma_txreq *tx,
				  struct user_sdma_iovec *iovec, u32 *pkt_data_remaining)
{
	u32 bytes = *pkt_data_remaining;

	*pkt_data_remaining = 0;
	return pager_hfi1_fill(pager_send_of(req), tx, bytes);
}

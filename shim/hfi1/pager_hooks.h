/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver's files call once their edits are applied. Those on each packet's path are inline. */
#ifndef PAGER_HOOKS_H
#define PAGER_HOOKS_H

#include <pager/hfi1.h>
#include <pager/injection.h>

#include "hfi.h"
#include "sdma.h"
#include "user_sdma.h"

#include <shim/compat/hfi1.h>

/* The iovecs that the driver is given in place of the program's, and what they stand for. */
struct pager_submission {
	struct iovec iovecs[3];
	const struct pager_hfi1_request *request;
	struct pager_hfi1_send *send;
};

struct pager_txreq {
	struct pager_packet_buffer buffer;
	struct user_sdma_txreq tx ____cacheline_aligned;
};

/* hfi1's own parameter, in MiB. */
extern unsigned long cache_size;

/* The stock entry point, under the name that the edits give it. */
int hfi1_submit_request(struct hfi1_filedata *fd, struct iovec *iovec, unsigned long dim,
			unsigned long *count);

/* The linker's names for the calls that pager_events.c takes over. */
void __real_ib_dispatch_event(const struct ib_event *event);
void __wrap_ib_dispatch_event(const struct ib_event *event);
int __real_hfi1_register_ib_device(struct hfi1_devdata *dd);
int __wrap_hfi1_register_ib_device(struct hfi1_devdata *dd);

/* sdma.c's own, which the edits make global. The caller holds the engine's tail and head locks. */
void __sdma_process_event(struct sdma_engine *sde, enum sdma_events event);

/* Both return whatever the card does. After the second, no engine touches the queue. */
void pager_wait_for_request(struct hfi1_user_sdma_pkt_q *pq, struct user_sdma_request *req);
void pager_drain_queue(struct hfi1_user_sdma_pkt_q *pq);

/* A reset clears the ring's address, and a card that has gone reads as all ones. */
static inline bool pager_has_ring(struct sdma_engine *sde)
{
	u64 address = read_kctxt_csr(sde->dd, sde->this_idx, SEND_DMA_BASE_ADDR);

	return address && address != U64_MAX;
}

/* A card that has lost its ring has made no progress. Only two values could come from one. */
static inline u16 pager_read_head(struct sdma_engine *sde)
{
	u16 head = read_kctxt_csr(sde->dd, sde->this_idx, SEND_DMA_HEAD);

	if (unlikely(head > sde->sdma_mask || (!head && !pager_has_ring(sde))))
		return READ_ONCE(sde->descq_head) & sde->sdma_mask;
	return head;
}

static inline bool pager_engines_are_down(struct hfi1_devdata *dd)
{
	return dd->num_sdma && READ_ONCE(dd->per_sdma->state.current_state) == sdma_state_s00_hw_down;
}

/* An engine that the watchdog is halting must still answer a freeze, or the whole card waits for it. */
static inline enum sdma_states pager_state_for(const struct sdma_state *state, enum sdma_events event)
{
	bool freeze = event == sdma_event_e80_hw_freeze || event == sdma_event_e85_link_down;

	return freeze && state->current_state == sdma_state_s60_idle_halt_wait ? sdma_state_s99_running :
										 state->current_state;
}

#define pager_wait_for_freeze(dd, condition) \
	wait_event_interruptible((dd)->sdma_unfreeze_wq, (condition) || pager_engines_are_down(dd))

/* A flag of struct sdma_txreq that the driver leaves free. */
#define PAGER_TXREQ_F_USER BIT(15)

static inline int pager_send_packets(struct sdma_engine *sde, struct iowait_work *wait,
				     struct list_head *packets, u16 *count)
{
	if (!list_empty(packets))
		list_first_entry(packets, struct sdma_txreq, list)->flags |= PAGER_TXREQ_F_USER;
	return sdma_send_txlist(sde, wait, packets, count);
}

/*
 * Building a packet can take long enough for the engine to abort the earlier ones and start again. The rest
 * must not follow: the header that they ask the engine to edit is then another request's. Asked under the
 * engine's tail lock, which keeps it from starting again meanwhile.
 */
static inline bool pager_follows_a_lost_packet(struct sdma_txreq *tx)
{
	return tx->flags & PAGER_TXREQ_F_USER &&
	       READ_ONCE(container_of(tx, struct user_sdma_txreq, txreq)->req->has_error);
}

/* In the field that held the stock cache. */
static inline struct pager_hfi1_queue *pager_queue_of(struct hfi1_user_sdma_pkt_q *pq)
{
	return (struct pager_hfi1_queue *)pq->handler;
}

/* The driver sees at most one data iovec, so the second is free. */
static inline struct pager_hfi1_send *pager_send_of(struct user_sdma_request *req)
{
	return (void __force *)req->iovs[1].iov.iov_base;
}

static inline int pager_copy_info(struct sdma_req_info *info, struct iovec *iovecs)
{
	memcpy(info, container_of(iovecs, struct pager_submission, iovecs[0])->request, sizeof(*info));
	return 0;
}

static inline int pager_adopt_request(struct user_sdma_request *req, struct iovec *iovecs, size_t bytes)
{
	struct pager_submission *submission = container_of(iovecs, struct pager_submission, iovecs[0]);

	memcpy(&req->hdr, submission->request->header, bytes);
	req->iovs[1].iov.iov_base = (void __force __user *)submission->send;
	/* Stock starts at 0, so its error path takes a lone packet in flight for complete. */
	req->seqcomp = U16_MAX;
	return 0;
}

static inline struct user_sdma_txreq *pager_take_txreq(struct user_sdma_request *req)
{
	struct pager_packet_buffer *buffer = pager_hfi1_take_buffer(pager_send_of(req));

	return buffer ? &container_of(buffer, struct pager_txreq, buffer)->tx : NULL;
}

static inline void pager_give_txreq(struct hfi1_user_sdma_pkt_q *pq, struct user_sdma_txreq *tx)
{
	pager_hfi1_give_buffer(pager_queue_of(pq), &container_of(tx, struct pager_txreq, tx)->buffer);
}

/* Returns whether that was the request's last packet. */
static inline bool pager_note_completion(struct user_sdma_request *req, struct user_sdma_txreq *tx)
{
	bool last = tx->seqnum == req->info.npkts - 1;

	/* After every other use of the request, for a writer that waits to free it. */
	smp_store_release(&req->seqcomp, tx->seqnum);
	return last;
}

/* The header is in the txreq, which is mapped already, and takes the first descriptor. */
static inline int pager_add_header(struct hfi1_devdata *dd, struct user_sdma_txreq *tx, void *header,
				   u16 bytes)
{
	struct pager_txreq *txreq = container_of(tx, struct pager_txreq, tx);
	dma_addr_t address = txreq->buffer.dma_address + (header - (void *)txreq);

	dma_sync_single_for_device(&dd->pcidev->dev, address, bytes, DMA_TO_DEVICE);
	return _sdma_txadd_daddr(dd, SDMA_MAP_NONE, &tx->txreq, address, bytes, NULL, NULL, NULL);
}

#endif

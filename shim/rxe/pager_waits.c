// SPDX-License-Identifier: GPL-2.0
/* Undoes a step that has to wait for a page, so that the driver can take it again from its start. */
#include "pager_glue.h"

/* Only the calling task takes packets out of this queue. Returns how many it dropped. */
static u32 park_packets(struct rxe_qp *qp, enum pager_rxe_lane lane, struct sk_buff_head *queue,
			bool can_rnr_nak, struct pager_rxe_parking *parking)
{
	struct pager_rxe_backlog backlog = { .can_rnr_nak = can_rnr_nak };
	struct sk_buff_head parked;
	struct sk_buff *skb;

	__skb_queue_head_init(&parked);
	scoped_guard(spinlock_irqsave, &queue->lock)
		skb_queue_splice_init(queue, &parked);
	backlog.packets = skb_queue_len(&parked);
	skb_queue_walk(&parked, skb)
		backlog.largest = max(backlog.largest, skb->truesize);

	pager_rxe_park(to_pager_qp(qp)->gate, lane, &backlog, parking);
	while (skb_queue_len(&parked) > parking->keep) {
		kfree_skb(__skb_dequeue_tail(&parked));
		rxe_put(qp);
		ib_device_put(qp->ibqp.device);
	}
	if (parking->let_go_of_senders)
		skb_queue_walk(&parked, skb)
			skb_orphan(skb);
	scoped_guard(spinlock_irqsave, &queue->lock)
		skb_queue_splice(&parked, queue);
	return backlog.packets - parking->keep;
}

bool pager_pause_requester(struct rxe_qp *qp, struct rxe_pkt_info *pkt, struct sk_buff *skb,
			   struct rxe_ah *ah)
{
	if (!pager_rxe_must_wait(to_pager_qp(qp)->gate, PAGER_RXE_REQUESTER))
		return false;
	/* If this packet was to ask for an acknowledgement, its second try must too. */
	if (bth_ack(pkt))
		qp->req.noack_pkts = RXE_MAX_PKT_PER_ACK + 1;
	/* A retry passes over a request that is merely posted, and would then start it from here. */
	if (!(pkt->mask & RXE_START_MASK))
		pkt->wqe->state = wqe_state_processing;
	rxe_put_skb(skb);
	if (ah)
		rxe_put(ah);
	return true;
}

bool pager_pause_completer(struct rxe_qp *qp, struct rxe_send_wqe *wqe, struct sk_buff *skb)
{
	struct pager_rxe_parking parking;

	if (!pager_rxe_must_wait(to_pager_qp(qp)->gate, PAGER_RXE_COMPLETER))
		return false;
	wqe->status = IB_WC_SUCCESS;
	skb_queue_head(&qp->resp_pkts, skb);
	to_pager_qp(qp)->lost_responses |= park_packets(qp, PAGER_RXE_COMPLETER, &qp->resp_pkts, false, &parking) > 0;
	return true;
}

/* The driver's timers set `timeout` and `need_retry` at any time. */
void pager_look_back(struct rxe_qp *qp)
{
	if (READ_ONCE(qp->comp.timeout) && pager_rxe_excuses_timeout(to_pager_qp(qp)->gate))
		WRITE_ONCE(qp->comp.timeout, 0);
	/* Asks again for the responses that did not fit. No timer need run for them. */
	if (to_pager_qp(qp)->lost_responses && !pager_rxe_is_waiting(to_pager_qp(qp)->gate, PAGER_RXE_COMPLETER)) {
		to_pager_qp(qp)->lost_responses = false;
		WRITE_ONCE(qp->req.need_retry, 1);
		qp->req.again = 1;
	}
}

static void give_back_resource(struct rxe_qp *qp)
{
	qp->resp.res_head = qp->resp.res - qp->resp.resources;
	free_rd_atomic_resource(qp->resp.res);
	qp->resp.res = NULL;
}

static bool has_answered_part(const struct resp_res *res)
{
	return res && res->type == RXE_READ_MASK && (res->replay || res->cur_psn != res->first_psn);
}

static void undo_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt)
{
	struct resp_res *res = qp->resp.res;

	if (has_answered_part(res)) {
		if (res->cur_psn == res->first_psn)
			res->state = rdatm_res_state_new;
	} else if (res) {
		qp->resp.msn -= res->type == RXE_READ_MASK;
		give_back_resource(qp);
	}
	if (qp->resp.mr)
		rxe_put(qp->resp.mr);
	qp->resp.mr = NULL;
	if (!res && (pkt->mask & RXE_RWR_MASK)) {
		/* A datagram's header may be in already. */
		qp->resp.wqe->dma.resid = qp->resp.wqe->dma.length;
		qp->resp.wqe->dma.cur_sge = 0;
		qp->resp.wqe->dma.sge_offset = 0;
		to_pager_qp(qp)->kept_receive = qp->srq;
	}
}

bool pager_park_request(struct rxe_qp *qp, struct rxe_pkt_info *pkt, enum resp_states *next)
{
	/* A stock peer sends a flush or an atomic write to address zero the second time. */
	bool can_rnr_nak = qp_type(qp) == IB_QPT_RC && !has_answered_part(qp->resp.res) &&
			   !(pkt->mask & (RXE_FLUSH_MASK | RXE_ATOMIC_WRITE_MASK));
	struct pager_rxe_parking parking;

	if (!pager_rxe_must_wait(to_pager_qp(qp)->gate, PAGER_RXE_RESPONDER))
		return false;
	undo_request(qp, pkt);
	park_packets(qp, PAGER_RXE_RESPONDER, &qp->req_pkts, can_rnr_nak, &parking);
	/* The packets behind one that drew an RNR NAK are to be dropped in silence. */
	qp->resp.sent_psn_nak |= parking.rnr_nak;
	*next = parking.rnr_nak ? RESPST_ERR_RNR : RESPST_EXIT;
	return true;
}

struct rxe_recv_wqe *pager_stop_responder(struct rxe_qp *qp)
{
	struct rxe_recv_wqe *taken = qp->srq ? qp->resp.wqe : NULL;

	qp->resp.res = NULL;
	qp->resp.wqe = NULL;
	to_pager_qp(qp)->kept_receive = false;
	pager_rxe_reset_gate(to_pager_qp(qp)->gate);
	return taken;
}

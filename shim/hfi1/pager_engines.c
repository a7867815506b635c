// SPDX-License-Identifier: GPL-2.0
/* Lets kmod/pinning/watchdog.cpp wait for packets, and see and stop the SDMA engines that have them. */
#include "pager_hooks.h"

static_assert(TXE_NUM_SDMA_ENGINES == PAGER_HFI1_ENGINES);

struct waiter {
	struct hfi1_user_sdma_pkt_q *pq;
	struct user_sdma_request *req;
};

static struct hfi1_devdata *device_of(void *waiter)
{
	return ((struct waiter *)waiter)->pq->dd;
}

static bool have_completed(struct waiter *waiter)
{
	if (!waiter->req)
		return !iowait_sdma_pending(&waiter->pq->busy);
	/* Pairs with pager_note_completion(). */
	return smp_load_acquire(&waiter->req->seqcomp) == waiter->req->seqsubmitted - 1;
}

static bool wait(void *context, u64 ns)
{
	struct waiter *waiter = context;

	return wait_event_timeout(waiter->pq->busy.wait_dma, have_completed(waiter), nsecs_to_jiffies(ns));
}

static void inspect(void *waiter, u32 index, struct pager_hfi1_engine *engine)
{
	struct hfi1_devdata *dd = device_of(waiter);
	struct sdma_engine *sde;
	u16 completed;

	if (index >= dd->num_sdma)
		return;
	sde = &dd->per_sdma[index];
	completed = READ_ONCE(sde->descq_head);
	engine->position = (u32)completed << 16 | pager_read_head(sde);
	engine->has_packets = completed != READ_ONCE(sde->descq_tail);
	engine->has_ring = pager_has_ring(sde);
	engine->running = __sdma_running(sde);
	engine->link_is_going_down = mutex_is_locked(&dd->pport->hls_lock) &&
				     (READ_ONCE(dd->pport->host_link_state) &
				      (HLS_GOING_OFFLINE | HLS_LINK_COOLDOWN));
}

/* The packets are aborted once the engine has halted. */
static void restart(void *waiter, u32 index)
{
	struct sdma_engine *sde = &device_of(waiter)->per_sdma[index];

	dd_dev_err(sde->dd, "SDMA engine %u has stalled; restarting it\n", index);
	spin_lock_irq(&sde->tail_lock);
	write_seqlock(&sde->head_lock);
	if (__sdma_running(sde)) {
		__sdma_process_event(sde, sdma_event_e70_go_idle);
		__sdma_process_event(sde, sdma_event_e30_go_running);
	}
	write_sequnlock(&sde->head_lock);
	spin_unlock_irq(&sde->tail_lock);
}

/* As when the driver unloads, which waits for no answer from the engine. */
static void take_down(struct sdma_engine *sde)
{
	spin_lock_irq(&sde->tail_lock);
	write_seqlock(&sde->head_lock);
	__sdma_process_event(sde, sdma_event_e00_go_hw_down);
	write_sequnlock(&sde->head_lock);
	spin_unlock_irq(&sde->tail_lock);
}

static void cut_off(void *waiter)
{
	struct hfi1_devdata *dd = device_of(waiter);
	u32 index;

	dd_dev_err(dd, "the card does not answer; its DMA is off until the driver is bound again\n");
	pci_clear_master(dd->pcidev);
	pci_wait_for_pending_transaction(dd->pcidev);
	if (dd->status)
		dd->status->dev |= HFI1_STATUS_HWERROR;
	for (index = 0; index < dd->num_sdma; index++)
		take_down(&dd->per_sdma[index]);
	/* Verbs would wait for ever for credits that the card can no longer return. */
	for (index = 0; index < dd->num_send_contexts; index++) {
		if (dd->send_contexts[index].type != SC_USER)
			sc_disable(dd->send_contexts[index].sc);
	}
}

static const struct pager_hfi1_card card = {
	.wait = wait,
	.inspect = inspect,
	.restart = restart,
	.cut_off = cut_off,
};

void pager_wait_for_request(struct hfi1_user_sdma_pkt_q *pq, struct user_sdma_request *req)
{
	pager_hfi1_wait(&card, &(struct waiter){ pq, req });
}

void pager_drain_queue(struct hfi1_user_sdma_pkt_q *pq)
{
	u32 index;

	pager_hfi1_wait(&card, &(struct waiter){ pq });
	/* An engine counts a packet as complete and then wakes its queue, both under this lock. */
	for (index = 0; index < pq->dd->num_sdma; index++) {
		read_seqlock_excl_irq(&pq->dd->per_sdma[index].head_lock);
		read_sequnlock_excl_irq(&pq->dd->per_sdma[index].head_lock);
	}
}

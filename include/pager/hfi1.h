/* SPDX-License-Identifier: GPL-2.0 */
/* Between kmod/pinning and the glue in hfi1.ko. */
#ifndef PAGER_HFI1_H
#define PAGER_HFI1_H

#include <pager/types.h>
#include <rdma_pager/memory_type.h>

PAGER_BEGIN_C

struct pager_hfi1_queue;
struct pager_hfi1_send;

/* A struct iovec. */
struct pager_iovec {
	u64 address;
	u64 length;
};

/* What the driver needs of a request that has been copied in and checked. */
struct pager_hfi1_request {
	u16 control;			/* counts one iovec for all the data */
	u16 packets;
	u16 packet_bytes;
	u16 slot;
	u8 header[PAGER_HFI1_HEADER_SIZE];
	u64 data_bytes;
	struct pager_iovec tids;	/* of an expected send */
};

/* The start of a buffer for a packet in the making, all of which is mapped for the card to read. */
struct pager_packet_buffer {
	struct pager_packet_buffer *next;
	u64 dma_address;
};

enum pager_hfi1_backlog {
	PAGER_HFI1_BACKLOG_NONE,
	PAGER_HFI1_BACKLOG_IN_FLIGHT,	/* some of the queue's packets are yet to complete */
	PAGER_HFI1_BACKLOG_HELD_BACK,	/* the ring has no room for some of this request's */
};

struct pager_hfi1_driver {
	size_t packet_buffer_bytes;
	/* Fails as submit() would if the slot's request has not completed. */
	int (*check_slot)(void *file, u16 slot);
	/* Builds and queues the packets, with calls to pager_hfi1_take_buffer() and pager_hfi1_fill(). */
	int (*submit)(void *file, const struct pager_hfi1_request *request, struct pager_hfi1_send *send);
	/* Adds a descriptor. Unless @handle is null, it is @put when the packet is done, or if this fails. */
	int (*add)(void *packet, u64 dma_address, u32 length, void *handle, void (*put)(void *));
	/* Queues the request's earlier packets. Returns a pager_hfi1_backlog, or an error. */
	int (*flush)(void *packet);
};

#define PAGER_HFI1_ENGINES 16

struct pager_hfi1_engine {
	u32 position;			/* changes when it makes progress */
	bool has_packets;
	bool has_ring;			/* false once the card has been reset, or is gone */
	bool running;
	bool link_is_going_down;
};

/* For a task that cannot go on until some packets have completed. */
struct pager_hfi1_card {
	/* Waits for at most @ns. True if they have. */
	bool (*wait)(void *waiter, u64 ns);
	/* Leaves @engine alone if the card has no such one. */
	void (*inspect)(void *waiter, u32 index, struct pager_hfi1_engine *engine);
	/* Asks the engine to halt. If it does, its packets are aborted and it runs again. */
	void (*restart)(void *waiter, u32 index);
	/* Takes DMA away from the card, and then aborts every packet. */
	void (*cut_off)(void *waiter);
};

int pager_hfi1_open(const struct rdma_pager_queue *info, u32 slots,
		    const struct pager_hfi1_driver *driver, struct pager_hfi1_queue **queue);
/* Every packet must have completed. */
void pager_hfi1_close(struct pager_hfi1_queue *queue);

/* Sends the request that starts at @iovecs, and adds the number that it took to @used. */
int pager_hfi1_write(struct pager_hfi1_queue *queue, void *file, const struct pager_iovec *iovecs,
		     size_t count, unsigned long *used);

struct pager_packet_buffer *pager_hfi1_take_buffer(struct pager_hfi1_send *send);
/* From any context. */
void pager_hfi1_give_buffer(struct pager_hfi1_queue *queue, struct pager_packet_buffer *buffer);
/* Adds the request's next @bytes to a packet. */
int pager_hfi1_fill(struct pager_hfi1_send *send, void *packet, u32 bytes);

/* Returns once they have completed, or have been aborted and are out of the card's reach. */
void pager_hfi1_wait(const struct pager_hfi1_card *card, void *waiter);

PAGER_END_C

#endif

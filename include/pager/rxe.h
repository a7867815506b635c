/* SPDX-License-Identifier: GPL-2.0 */
/* Between rdma_rxe's glue and rdma_pager. */
#ifndef PAGER_RXE_H
#define PAGER_RXE_H

#include <pager/types.h>

PAGER_BEGIN_C

struct rxe_dev;
struct rxe_dma_info;
struct rxe_qp;

struct pager_rxe_adapter;
struct pager_rxe_gate;
struct pager_rxe_region;

/* The three parts of a queue pair that touch memory. Each can wait for a page by itself. */
enum pager_rxe_lane {
	PAGER_RXE_REQUESTER,
	PAGER_RXE_COMPLETER,
	PAGER_RXE_RESPONDER,
	PAGER_RXE_LANES,
};

struct pager_rxe_key {
	u64 domain;
	bool writable;
};

struct pager_rxe_driver {
	/* Runs both of the queue pair's tasks again. Never sleeps. */
	void (*wake)(struct rxe_qp *qp);
	/* Null unless the key is an on-demand region's, which is then held. */
	struct pager_rxe_region *(*hold_key)(struct rxe_dev *dev, u32 number, struct pager_rxe_key *key);
};

struct pager_rxe_caps {
	u64 general;
	u32 rc;
	u32 uc;
	u32 ud;
};

int pager_rxe_attach(const struct pager_rxe_driver *driver, struct rxe_dev *dev,
		     struct pager_rxe_caps *caps, struct pager_rxe_adapter **adapter);
void pager_rxe_detach(struct pager_rxe_adapter *adapter);
int pager_rxe_advise(struct pager_rxe_adapter *adapter, u64 domain, u32 advice, u32 flags,
		     const void *segments, u32 count);

/* Regions */

int pager_rxe_register(struct pager_rxe_adapter *adapter, u64 address, u64 length, u64 iova, u32 access,
		       struct pager_rxe_region **region);
int pager_rxe_check_new_access(bool on_demand, u32 access);
/* For hold_key(). */
void pager_rxe_hold(struct pager_rxe_region *region);
/* No key leads to the region any more. Waits for its holders, unless the program is being killed. */
void pager_rxe_deregister(struct pager_rxe_region *region);

/*
 * Access to bytes that are within the region. Each gives -EAGAIN if a page is missing, and may have done
 * part of its work by then.
 */

int pager_rxe_copy(struct pager_rxe_region *region, u64 iova, void *buffer, u32 bytes, bool to_memory);
/* Calls back with the kernel's address for a writable byte, whose page stays meanwhile. */
int pager_rxe_modify(struct pager_rxe_region *region, u64 iova, void (*modify)(void *context, u8 *byte),
		     void *context);

/* Takes the next bytes of a work request's segments, of which its slot has room for `room`. */
int pager_rxe_walk(struct rxe_dma_info *list, u32 room, void *buffer, u32 bytes,
		   int (*copy)(void *context, u32 key, u64 iova, void *buffer, u32 bytes, u32 left),
		   void *context);

/* Gates: one for each queue pair */

/* What a step of a lane needs and lacks. */
struct pager_rxe_miss {
	struct pager_rxe_region *region;
	u32 key;	/* the region's own, not a window's */
	u64 ticket;	/* the same each time that this step is tried */
	u64 iova;
	u64 bytes;	/* to the end of the message, if that is known */
	bool write;
};

/* The packets of a lane that waits, from the one in hand on. */
struct pager_rxe_backlog {
	u32 packets;
	u32 largest;	/* in bytes of kernel memory */
	bool can_rnr_nak;
};

/* What to do with them. */
struct pager_rxe_parking {
	u32 keep;	/* the oldest; drop the rest */
	bool let_go_of_senders;
	bool rnr_nak;
};

struct pager_rxe_gate *pager_rxe_open_gate(struct pager_rxe_adapter *adapter, struct rxe_qp *qp);
/* The queue pair is being destroyed: from now on, what would wait is dropped. May sleep. */
void pager_rxe_close_gate(struct pager_rxe_gate *gate);
void pager_rxe_put_gate(struct pager_rxe_gate *gate);
/* The queue pair is in the error or the reset state. */
void pager_rxe_reset_gate(struct pager_rxe_gate *gate);

/* Gives -EINPROGRESS if the step is to be undone and tried again, and -EFAULT if the pages cannot be had. */
int pager_rxe_missed(struct pager_rxe_gate *gate, enum pager_rxe_lane lane, const struct pager_rxe_miss *miss);
/* A flush to persistent memory, for the responder. Like pager_rxe_missed(), or zero when it is done. */
int pager_rxe_persist(struct pager_rxe_gate *gate, const struct pager_rxe_miss *bytes);
/* After a step has failed: false, unless that was only because it has to wait. */
bool pager_rxe_must_wait(struct pager_rxe_gate *gate, enum pager_rxe_lane lane);
void pager_rxe_park(struct pager_rxe_gate *gate, enum pager_rxe_lane lane,
		    const struct pager_rxe_backlog *backlog, struct pager_rxe_parking *parking);
bool pager_rxe_is_waiting(struct pager_rxe_gate *gate, enum pager_rxe_lane lane);
/* Whether an acknowledgement may be late only because this side has waited for a page. */
bool pager_rxe_excuses_timeout(struct pager_rxe_gate *gate);

PAGER_END_C

#endif

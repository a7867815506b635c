/* SPDX-License-Identifier: GPL-2.0 */
/* The seam that hfi1.edits makes in a driver with no pin_system.c. A later one declares the same. */
#ifndef PAGER_COMPAT_HFI1_H
#define PAGER_COMPAT_HFI1_H

int hfi1_init_system_pinning(struct hfi1_user_sdma_pkt_q *pq);
void hfi1_free_system_pinning(struct hfi1_user_sdma_pkt_q *pq);
int hfi1_add_pages_to_sdma_packet(struct user_sdma_request *req, struct user_sdma_txreq *tx,
				  struct user_sdma_iovec *iovec, u32 *pkt_data_remaining);

#endif

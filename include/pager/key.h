/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PAGER_KEY_H
#define PAGER_KEY_H

/*
 * The key of an on-demand region is a multiple of this, as an implicit region's is on stock mlx5. UCX 1.13 reads
 * that key as a mask of fields when it closes a device, and crashes if the lowest bit is set.
 */
#define PAGER_KEY_STEP 2

#endif

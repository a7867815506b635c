/* SPDX-License-Identifier: GPL-2.0 */
/* For layout.c. A kernel without the memory scheme never turns it on, so its events do not come. */
#ifndef PAGER_COMPAT_MLX5_EVENTS_H
#define PAGER_COMPAT_MLX5_EVENTS_H

#include <linux/mlx5/device.h>
#include <pager_features.h>

#ifdef PAGER_HAS_MLX5_MEMORY_SCHEME
#define COMPAT_MEMORY_FAULT_ADDRESS_AT offsetof(struct mlx5_eqe_page_fault, memory.va)
#else
enum { MLX5_PFAULT_SUBTYPE_MEMORY = 2 };
#define COMPAT_MEMORY_FAULT_ADDRESS_AT 20
#endif

#endif

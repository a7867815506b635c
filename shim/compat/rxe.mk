# SPDX-License-Identifier: GPL-2.0
#
# For rdma_rxe's Kbuild. A queue pair cannot wait for a page while its state machines run in tasklets.

ifneq ($(shell grep -c 'struct tasklet_struct' $(src)/rxe_task.h),0)
$(info rdma_pager: rdma_rxe is not rebuilt for this kernel: on-demand paging for Soft-RoCE needs Linux 6.12)
obj-m :=
endif

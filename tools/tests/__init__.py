# SPDX-License-Identifier: GPL-2.0
"""Tests of the rdma-pager command. Run them from tools/."""

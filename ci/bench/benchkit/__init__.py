# SPDX-License-Identifier: GPL-2.0
"""Runs benchmark tables in guests and reports them. `rdma-pager bench` shares what needs no guest."""

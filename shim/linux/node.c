// SPDX-License-Identifier: GPL-2.0
#include <linux/cpumask.h>
#include <linux/topology.h>
#include <pager/node.h>

u32 pager_cpus(void)
{
	return num_online_cpus();
}

u32 pager_cpus_on_smallest_node(void)
{
	u32 fewest = num_online_cpus();
	int node;

	for_each_node_with_cpus(node)
		fewest = min_not_zero(fewest, (u32)nr_cpus_node(node));
	return fewest;
}

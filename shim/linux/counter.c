// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sysfs.h>
#include <pager/counter.h>
#include <pager/injection.h>

static DEFINE_PER_CPU(u64[PAGER_MOST_COUNTERS], counts);
static struct module_attribute files[PAGER_MOST_COUNTERS];
static struct attribute *counter_files[PAGER_MOST_COUNTERS + 1], *latency_files[PAGER_MOST_COUNTERS + 1];
static const struct attribute_group counters = { .name = "counters", .attrs = counter_files };
static const struct attribute_group latencies = { .name = "fault_latency", .attrs = latency_files };
static const struct attribute_group *folders[] = { &counters, &latencies, NULL };

static ssize_t show_counter(struct module_attribute *file, struct module_kobject *module, char *text)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu(counts[file - files], cpu);
	return sysfs_emit(text, "%llu\n", sum);
}

static void list_files(struct attribute **list, struct module_attribute *file, const char *const *names,
		       unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		sysfs_attr_init(&file[i].attr);
		file[i].attr.name = names[i];
		file[i].attr.mode = 0444;
		file[i].show = show_counter;
		list[i] = &file[i].attr;
	}
}

int pager_counters_show(const char *const *names, unsigned int count, const char *const *bounds,
			unsigned int bound_count)
{
	list_files(counter_files, files, names, count);
	list_files(latency_files, files + count, bounds, bound_count);
	return pager_injected(ALLOCATE) ?: sysfs_create_groups(&THIS_MODULE->mkobj.kobj, folders);
}

void pager_counters_hide(void)
{
	sysfs_remove_groups(&THIS_MODULE->mkobj.kobj, folders);
}

void pager_counter_add(unsigned int counter, u64 amount)
{
	this_cpu_add(counts[counter], amount);
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sysfs.h>
#include <pager/counter.h>
#include <pager/injection.h>

static DEFINE_PER_CPU(u64[PAGER_MOST_COUNTERS], counts);
static struct module_attribute files[PAGER_MOST_COUNTERS];
static struct attribute *listed[PAGER_MOST_COUNTERS + 1];
static const struct attribute_group folder = { .name = "counters", .attrs = listed };

static ssize_t show_counter(struct module_attribute *file, struct module_kobject *module, char *text)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu(counts[file - files], cpu);
	return sysfs_emit(text, "%llu\n", sum);
}

int pager_counters_show(const char *const *names, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		sysfs_attr_init(&files[i].attr);
		files[i].attr.name = names[i];
		files[i].attr.mode = 0444;
		files[i].show = show_counter;
		listed[i] = &files[i].attr;
	}
	return pager_injected(ALLOCATE) ?: sysfs_create_group(&THIS_MODULE->mkobj.kobj, &folder);
}

void pager_counters_hide(void)
{
	sysfs_remove_group(&THIS_MODULE->mkobj.kobj, &folder);
}

void pager_counter_add(unsigned int counter, u64 amount)
{
	this_cpu_add(counts[counter], amount);
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>
#include <linux/stringify.h>
#include <pager/parameters.h>

/* A parameter from 0 to `most`, which is its default, and the function that reads it. */
#define LIMIT(name, most, description)							\
	static unsigned int name = most;						\
	static int set_##name(const char *text, const struct kernel_param *parameter)	\
	{										\
		return param_set_uint_minmax(text, parameter, 0, most);			\
	}										\
	unsigned int pager_##name(void)							\
	{										\
		return READ_ONCE(name);							\
	}										\
	module_param_call(name, set_##name, param_get_uint, &(name), 0644);		\
	MODULE_PARM_DESC(name, description " (0 to " __stringify(most) ", the default)")

LIMIT(read_ahead_kib, PAGER_MOST_READ_AHEAD_KIB,
	"KiB on each side of a fault that may be mapped with it; 0 turns all read-ahead off");
LIMIT(bring_in_kib, PAGER_MOST_BRING_IN_KIB,
	"KiB on each side of a fault in which read-ahead may bring in absent pages; 0 maps resident ones only");

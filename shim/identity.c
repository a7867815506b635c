// SPDX-License-Identifier: GPL-2.0
/* Which build this is. packaging/build/describe writes the values. */
#include <linux/module.h>

#include "pager_build.h"

const char PAGER_PAIRING;
EXPORT_SYMBOL_GPL(PAGER_PAIRING);

MODULE_VERSION(PAGER_VERSION);
MODULE_INFO(built_for, PAGER_BUILT_FOR);
MODULE_INFO(changed_source, PAGER_CHANGED_SOURCE);

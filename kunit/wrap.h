/* SPDX-License-Identifier: GPL-2.0 */
/* How the C++'s calls to the shim come to be seen and changed. Kbuild arranges both ways. */
#ifndef PAGER_KUNIT_WRAP_H
#define PAGER_KUNIT_WRAP_H

#include <pager/notifier.h>
#include <pager/task.h>
#include <pager/work.h>

/* The compiler has each function of the shim call these. */
void __cyg_profile_func_enter(void *function, void *caller);
void __cyg_profile_func_exit(void *function, void *caller);

/* The linker gives the C++ the second of each pair in place of the first. */
typeof(pager_work_queue) __real_pager_work_queue, __wrap_pager_work_queue;
typeof(pager_work_queue_after) __real_pager_work_queue_after, __wrap_pager_work_queue_after;
typeof(pager_work_disable) __real_pager_work_disable, __wrap_pager_work_disable;
typeof(pager_now_ns) __real_pager_now_ns, __wrap_pager_now_ns;
typeof(pager_notifier_begin) __real_pager_notifier_begin, __wrap_pager_notifier_begin;
typeof(pager_notifier_changed) __real_pager_notifier_changed, __wrap_pager_notifier_changed;

#endif

# SPDX-License-Identifier: GPL-2.0
#
# rdma_pager.ko, the drivers that are rebuilt around it, and the KUnit modules. `make modules` runs this in a
# tree of links that also has each driver's source, from the kernel's, under drivers/.

include $(src)/kmod/cxx.mk

obj-m += rdma_pager.o
rdma_pager-y := kmod.o shim/module.o shim/identity.o $(pager-facilities)
rdma_pager-y += shim/mlx5_exports.o shim/rxe_exports.o shim/hfi1_exports.o

obj-m += rdma_pager_example.o
rdma_pager_example-y := examples/memory_type.o

drivers := $(patsubst $(src)/%/Kbuild,%,$(wildcard $(src)/drivers/*/Kbuild))
obj-m += $(addsuffix /,$(drivers))

# Counts the lines that run, on a kernel that has gcov.
GCOV_PROFILE_kmod.o := y
GCOV_PROFILE_kunit/suites.o := y

$(obj)/kmod.o: private cxx-sources := $(pager-cxx)
$(obj)/kmod.o: FORCE
	$(call if_changed_rule,cxx_unit)

# The suites link their own copy of the C++, whose names are too long to export.
ifdef CONFIG_KUNIT
obj-m += rdma_pager_kunit.o
rdma_pager_kunit-y := $(addprefix kunit/,suites.o harness.o race.o held_work.o shim_calls.o)

# They have their own build of the shim too, in which each call is a place where a race can stop a thread.
watched := $(patsubst shim/linux/%,kunit/watched_%,$(filter-out %/injection.o,$(pager-facilities)))
rdma_pager_kunit-y += $(watched) shim/linux/injection.o
$(foreach object,$(watched),$(eval CFLAGS_$(object) := -finstrument-functions))
CFLAGS_kunit/watched_trace.o := -DPAGER_TRACE_SYSTEM=rdma_pager_kunit
$(obj)/kunit/watched_%.o: $(src)/shim/linux/%.c FORCE
	$(call if_changed_rule,cc_o_c)
LDFLAGS_rdma_pager_kunit.o := \
	$(addprefix --wrap=pager_,work_queue work_queue_after work_disable now_ns notifier_begin notifier_changed)

suites := $(sort $(wildcard $(src)/kunit/*_test.cpp))
CFLAGS_kunit/harness.o := -D'PAGER_SUITES=$(patsubst %_test.cpp,PAGER_SUITE(%);,$(notdir $(suites)))'
CFLAGS_kunit/suites.o := -I$(src)

$(obj)/kunit/suites.o: private cxx-sources := $(pager-cxx) $(suites)
$(obj)/kunit/suites.o: FORCE
	$(call if_changed_rule,cxx_unit)
endif

$(addprefix $(obj)/,$(rdma_pager-y) $(rdma_pager_kunit-y) $(drivers)): $(obj)/pager_layout.h

targets += shim/layout.s pager_layout.h
$(obj)/pager_layout.h: $(obj)/shim/layout.s FORCE
	$(call filechk,offsets,PAGER_LAYOUT_H)

ifeq ($(CONFIG_KUNIT)$(CONFIG_DMABUF_MOVE_NOTIFY),yy)
obj-m += kunit/moving_exporter.o
endif

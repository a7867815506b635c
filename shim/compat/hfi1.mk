# SPDX-License-Identifier: GPL-2.0
#
# For hfi1's Kbuild. Before pin_system.c, the pin cache was part of user_sdma.c.

ifeq ($(wildcard $(src)/pin_system.c),)
replaced := $(filter-out pin_system.o,$(replaced))
more-edits-user_sdma := $(src)/../../shim/compat/hfi1.edits
endif

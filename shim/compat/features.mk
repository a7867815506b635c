# SPDX-License-Identifier: GPL-2.0
#
# Makes pager_features.h, which says what this kernel has. Only this folder tests its macros.

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(real-prereqs) $(CC) $(filter-out -Wp$(comma)%,$(c_flags)) > $@

targets += pager_features.h
$(obj)/pager_features.h: $(src)/shim/compat/probe.sh $(src)/shim/compat/probes.c FORCE
	$(call if_changed,probe)

# SPDX-License-Identifier: GPL-2.0
#
# For a rebuilt driver's Kbuild, which sets `glue` to its objects from here, and `edited` to those of the driver's
# that are compiled as edited_NAME.o: with the edits in NAME.edits, after pager_hooks.h.

$(foreach object,$(glue) $(addprefix edited_,$(edited)), \
	$(eval CFLAGS_$(object) := -I$(src)/../../include -I$(obj)/../.. -Werror))
$(foreach object,$(edited),$(eval CFLAGS_edited_$(object) += -include $(src)/pager_hooks.h))

# Only the rdma_pager.ko of the same glue exports this.
ldflags-y += --undefined=$(file <$(obj)/../../pairing)

# KCSAN takes samples, and would use them up on the driver's own races.
KCSAN_SANITIZE := n
$(foreach object,$(glue),$(eval KCSAN_SANITIZE_$(object) := y))

quiet_cmd_edit = EDIT    $@
      cmd_edit = $(AWK) -f $(real-prereqs) > $@

targets += $(patsubst %.o,edited_%.c,$(edited))
$(obj)/edited_%.c: $(src)/../../shim/edit.awk $(src)/%.edits $(src)/%.c FORCE
	$(call if_changed,edit)

# SPDX-License-Identifier: GPL-2.0
#
# Builds the modules into $(MODULE_DIR)/out. kbuild writes beside its sources, so it runs in a tree of links.

# Each driver that is rebuilt: its folder in shim/, and its folder in the kernel's drivers/infiniband.
REBUILT_DRIVERS := mlx5:hw/mlx5 rxe:sw/rxe hfi1:hw/hfi1

MODULE_TREE = $(abspath $(MODULE_DIR))/tree
# For the linters: `make modules KBUILD_ARGS=C=2`.
KBUILD_ARGS ?=

.PHONY: modules module-tree
module-tree:
	@packaging/build/check-source '$(KDIR)' '$(KSRC)'
	@mkdir -p '$(MODULE_TREE)' '$(MODULE_DIR)/out'
	@printf '%s\n' '$(realpath $(KDIR))' '$(realpath $(KSRC))' '$(CURDIR)' > '$(MODULE_DIR)/inputs'
	@cmp -s '$(MODULE_DIR)/inputs' '$(MODULE_TREE)/inputs' || \
		{ rm -rf '$(MODULE_TREE)' && install -D -m 644 '$(MODULE_DIR)/inputs' '$(MODULE_TREE)/inputs'; }
	@find '$(MODULE_TREE)' -xtype l -delete
	@cp -rsn $(addprefix '$(CURDIR)'/,$(wildcard Kbuild include kmod kunit shim examples)) '$(MODULE_TREE)'
	@packaging/build/describe '$(KDIR)' '$(KSRC)' '$(MODULE_TREE)'
	@for pair in $(REBUILT_DRIVERS); do \
		folder='$(MODULE_TREE)'/drivers/$${pair%:*}; \
		mkdir -p "$$folder" && \
		cp -sn '$(realpath $(KSRC))'/drivers/infiniband/$${pair#*:}/* "$$folder" && \
		cp -sn '$(CURDIR)'/shim/$${pair%:*}/* "$$folder" || exit; \
	done

modules: module-tree
	@$(MAKE) -s -C '$(KDIR)' M='$(MODULE_TREE)' $(KBUILD_ARGS) modules
	@packaging/build/check-seams '$(KDIR)' '$(MODULE_TREE)'
	@sed 's/\.o$$/.ko/' '$(MODULE_TREE)/modules.order' | xargs install -C -m 644 -t '$(MODULE_DIR)/out'

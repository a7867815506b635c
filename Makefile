# SPDX-License-Identifier: GPL-2.0
#
#   make            the modules, for Debian's Linux 6.12 or for the tree given as KDIR
#   make demo       the same verbs work on the stock driver and on rdma_pager, side by side
#   make test       a sample of every setting; `make test-full` runs every combination
#   make test-ports the modules with clang and for arm64, where KUnit runs
#   make test-clients  perftest, libfabric, UCX and Open MPI on each device
#   make fuzz       the parsers under libFuzzer, for FUZZ_SECONDS each; FUZZERS="..." picks some
#   make stress     seeded traffic against changing memory, under KASAN; see also `make fuzz` and `make coverage`
#   make install    builds the packages (`make deb`) and installs them; `make uninstall` removes them
#   make lint       every linter, on everything or on FILES="..."
#
# docs/testing.md has the rest.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := modules
.DELETE_ON_ERROR:
.PHONY: modules devices programs setup demo test test-full test-ports coverage lint compile_commands.json clean

# Asked for on first use, and once: most targets need no kernel.
provided = $(or $(shell ci/provide $1),$(error ci/provide $1 failed))
KDIR ?= $(eval KDIR := $(call provided,kernel-build 6.12))$(KDIR)
KSRC ?= $(eval KSRC := $(call provided,kernel-source))$(KSRC)
MODULE_DIR ?= build/modules/6.12

include $(addprefix mk/,hosted.mk modules.mk vm.mk devices.mk verbs.mk hfi1.mk bench.mk fuzz.mk stress.mk clients.mk tool.mk package.mk)

setup:
	@ci/install-packages base

test: hosted-compilers
	@ci/install-packages base test
	@ci/test

test-full: hosted-compilers
	@ci/install-packages base test ports
	@ci/test --full

test-ports:
	@ci/install-packages base ports
	@ci/test 'ports-*'

coverage: hosted-compilers
	@ci/install-packages base test
	@ci/coverage

lint:
	@ci/install-packages base lint
	@ci/lint $(FILES)

compile_commands.json: hosted-compilers
	@ci/compile-commands

clean:
	rm -rf build compile_commands.json

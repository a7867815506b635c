# SPDX-License-Identifier: GPL-2.0
# The fuzzers: kmod's parsers as they are, built for the host with libFuzzer and the sanitizers.
# They read the header of constants that `make modules` generates, so ci/fuzz/run makes that first.

FUZZ_SECONDS ?= 600
# Some of the names in ci/fuzz, or none for all.
FUZZERS ?=

FUZZ_DIR := build/fuzz
# Left to itself, clang takes the C++ library of the system's older GCC.
FUZZ_CXX = clang++-22 --gcc-install-dir=$(dir $(shell $(CXX) -print-libgcc-file-name))
FUZZ_SANITIZERS := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_CXXFLAGS := $(HOSTED_CXXFLAGS) $(FUZZ_SANITIZERS) -O1 -gline-tables-only -fno-exceptions -fno-rtti \
	-D_GLIBCXX_ASSERTIONS -Ici/fuzz/stand_ins -Ici/fuzz -Iinclude -Ikmod -I$(MODULE_DIR)/tree

fuzz_objects = $(patsubst %,$(FUZZ_DIR)/objects/%.o,$1)
FUZZ_PROGRAMS := $(patsubst ci/fuzz/%.cpp,$(FUZZ_DIR)/%,$(wildcard ci/fuzz/*.cpp))
FUZZ_KEY_WALK := $(call fuzz_objects,kmod/mlx5/key_walk kmod/mlx5/ticket kmod/paging/region_spec kmod/paging/turns)
FUZZ_FAULTS := $(FUZZ_KEY_WALK) \
	$(call fuzz_objects,ci/fuzz/support/faulting_card kmod/paging/report) \
	$(call fuzz_objects,$(addprefix kmod/mlx5/,event faults repeats work_request))

.PHONY: fuzz fuzzers
fuzz: hosted-compilers
	@ci/install-packages base test
	@ci/fuzz/run --seconds $(FUZZ_SECONDS) $(FUZZERS)

fuzzers: $(FUZZ_PROGRAMS)

$(FUZZ_DIR)/mlx5_event $(FUZZ_DIR)/mlx5_work_request: $(FUZZ_FAULTS)
$(FUZZ_DIR)/mlx5_key_walk: $(FUZZ_KEY_WALK)
$(FUZZ_DIR)/hfi1_request: $(call fuzz_objects,$(addprefix kmod/pinning/,registry request walk))

$(FUZZ_PROGRAMS): $(FUZZ_DIR)/%: $(call fuzz_objects,ci/fuzz/% ci/fuzz/support/fuzzer ci/fuzz/stand_ins/kernel)
	$(FUZZ_CXX) $(FUZZ_SANITIZERS) -fprofile-instr-generate -o $@ $^

$(FUZZ_DIR)/objects/kmod/%.o: FUZZ_CXXFLAGS += -std=c++20 -fprofile-instr-generate -fcoverage-mapping

$(FUZZ_DIR)/objects/%.o: %.cpp | hosted-compilers
	@mkdir -p $(@D)
	$(FUZZ_CXX) $(FUZZ_CXXFLAGS) -c -o $@ $<

-include $(wildcard $(FUZZ_DIR)/objects/*/*/*.d $(FUZZ_DIR)/objects/*/*/*/*.d)

# SPDX-License-Identifier: GPL-2.0
# The guest programs for hfi1, and what the Omni-Path model takes from the driver's source.

hfi1_objects = $(patsubst ci/%.cpp,build/%.o,$(wildcard $1))
HFI1_SUPPORT := $(call hfi1_objects,ci/hfi1/support/*.cpp)
HFI1_TESTS := $(call hfi1_objects,ci/hfi1/tests/*.cpp)
HFI1_FAILURE_TESTS := $(call hfi1_objects,ci/hfi1/failure/*.cpp)
HFI1_STRESS := $(call hfi1_objects,ci/hfi1/stress/*.cpp)
HFI1_MAINS := $(call hfi1_objects,ci/hfi1/*.cpp) $(HFI1_STRESS)
HFI1_PROGRAMS := $(addprefix build/bin/hfi1-,bench bring-up failure-tests psm2-exchange stress tests unplug)

programs: $(HFI1_PROGRAMS)

# The tests spend their time in the kernel, and GoogleTest is slow to optimise.
$(HFI1_SUPPORT) $(HFI1_MAINS): HFI1_OPTIMISE := -O2
$(HFI1_SUPPORT) $(HFI1_TESTS) $(HFI1_FAILURE_TESTS) $(HFI1_MAINS): build/%.o: ci/%.cpp | hosted-compilers
	@mkdir -p $(@D)
	$(CXX) $(VERBS_CXXFLAGS) $(HFI1_OPTIMISE) -Iinclude -c $< -o $@

build/bin/hfi1-bench: build/hfi1/bench.o $(HFI1_SUPPORT)
build/bin/hfi1-bench: HFI1_LDLIBS := $(INSTALLED_LDFLAGS)
build/bin/hfi1-bring-up: build/hfi1/bring_up.o
build/bin/hfi1-failure-tests: $(HFI1_FAILURE_TESTS) build/hfi1/tests/fixture.o $(HFI1_SUPPORT)
build/bin/hfi1-failure-tests: HFI1_LDLIBS := -lgtest_main -lgtest
build/bin/hfi1-psm2-exchange: build/hfi1/psm2_exchange.o
build/bin/hfi1-psm2-exchange: HFI1_LDLIBS := -lpsm2
build/bin/hfi1-stress: $(HFI1_STRESS) $(HFI1_SUPPORT)
build/bin/hfi1-stress: HFI1_LDLIBS := -lgflags
build/bin/hfi1-tests: $(HFI1_TESTS) $(HFI1_SUPPORT)
build/bin/hfi1-tests: HFI1_LDLIBS := -lgtest_main -lgtest
build/bin/hfi1-unplug: build/hfi1/unplug.o
$(HFI1_PROGRAMS): build/verbs/libsupport.a
	@mkdir -p $(@D)
	$(CXX) $(filter %.o,$^) $(VERBS_LIBRARY) $(HFI1_LDLIBS) -pthread -o $@

$(DEVICES_MODELS) $(DEVICES_TESTS): | $(DEVICES_DIR)/include/chip_registers.h
$(DEVICES_DIR)/include/chip_registers.h:
	install -D -m 644 $(KSRC)/drivers/infiniband/hw/hfi1/chip_registers.h $@

-include $(patsubst %.o,%.d,$(HFI1_SUPPORT) $(HFI1_TESTS) $(HFI1_FAILURE_TESTS) $(HFI1_MAINS))

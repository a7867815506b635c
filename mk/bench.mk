# SPDX-License-Identifier: GPL-2.0
# The demo, the benchmarks, and the program that the comparison with the stock driver runs.
#
# ARGS goes to ci/bench/run, as in `make bench ARGS="-t connectx stream-4k"`.

.PHONY: bench bench-full bench-docs

BENCH_OBJECTS := $(patsubst %.cpp,build/%.o,$(wildcard ci/bench/workload/*.cpp))
SEQUENCE_OBJECTS := $(patsubst %.cpp,build/%.o,$(wildcard ci/compat/sequence/*.cpp))
EXCHANGE_OBJECTS := build/ci/compat/exchange.o

$(BENCH_OBJECTS) $(SEQUENCE_OBJECTS) $(EXCHANGE_OBJECTS): build/%.o: %.cpp | hosted-compilers
	@mkdir -p $(@D)
	$(CXX) $(VERBS_CXXFLAGS) -O2 -c $< -o $@

build/bin/workload: $(BENCH_OBJECTS)
build/bin/workload: BENCH_LDFLAGS := $(INSTALLED_LDFLAGS)
build/bin/random-sequence: $(SEQUENCE_OBJECTS)
build/bin/exchange: $(EXCHANGE_OBJECTS)
build/bin/workload build/bin/random-sequence build/bin/exchange: build/verbs/libsupport.a
	@mkdir -p $(@D)
	$(CXX) $(filter %.o,$^) $(VERBS_LIBRARY) $(VERBS_LDLIBS) -l:libgflags.a $(BENCH_LDFLAGS) -o $@

programs: build/bin/workload build/bin/random-sequence build/bin/exchange

demo: setup
	@ci/bench/demo

bench: setup
	@ci/bench/run $(ARGS)

bench-full: setup
	@ci/bench/run --full $(ARGS)

bench-docs: setup
	@ci/bench/run --publish $(ARGS)

-include $(BENCH_OBJECTS:.o=.d) $(SEQUENCE_OBJECTS:.o=.d) $(EXCHANGE_OBJECTS:.o=.d)

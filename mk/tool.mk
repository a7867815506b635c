# SPDX-License-Identifier: GPL-2.0
# The rdma-pager command. `tool` builds the programs that it runs, and `install-tool` honours DESTDIR and prefix.

prefix ?= /usr/local

.PHONY: tool install-tool

TOOL_OBJECTS := $(patsubst %.cpp,build/%.o,$(wildcard tools/check/*.cpp))
TOOL_PROGRAMS := $(addprefix build/bin/,check-sdma check-verbs hfi1-bench workload)
# The files that hold the tests which tools/check/verbs.cpp lists.
CHECKED_VERBS := addresses advise capabilities lifetimes memory_changes races read_ahead refusals requests \
	shared_queues windows

$(TOOL_OBJECTS): build/%.o: %.cpp | hosted-compilers
	@mkdir -p $(@D)
	$(CXX) $(VERBS_CXXFLAGS) -I. -Iinclude -c $< -o $@

build/bin/check-verbs: build/tools/check/verbs.o $(CHECKED_VERBS:%=build/verbs/tests/%_test.o) \
	$(patsubst %,build/verbs/fixtures/%.o,concurrency machine peer traffic)
build/bin/check-verbs: CHECK_LDLIBS := -libverbs
build/bin/check-sdma: build/tools/check/sdma.o $(HFI1_SUPPORT) \
	$(patsubst %,build/hfi1/tests/%.o,fixture wire_test remap_test)
build/bin/check-verbs build/bin/check-sdma: build/tools/check/selection.o $(VERBS_LIBRARY)
	@mkdir -p $(@D)
	$(CXX) $(filter %.o,$^) $(VERBS_LIBRARY) -lgtest $(CHECK_LDLIBS) -pthread $(INSTALLED_LDFLAGS) -o $@

tool programs: $(TOOL_PROGRAMS)

install-tool: tool
	install -D -m 755 -t '$(DESTDIR)$(prefix)/bin' tools/rdma-pager
	install -D -m 755 -t '$(DESTDIR)$(prefix)/libexec/rdma-pager' $(TOOL_PROGRAMS)
	install -D -m 644 -t '$(DESTDIR)$(prefix)/share/rdma-pager' VERSION
	install -D -m 644 -t '$(DESTDIR)$(prefix)/share/rdma-pager/rdma_pager' tools/rdma_pager/*.py
	install -D -m 644 -t '$(DESTDIR)$(prefix)/share/rdma-pager/benchkit' \
		$(patsubst %,ci/bench/benchkit/%.py,__init__ layout output table units workloads)
	install -D -m 644 -t '$(DESTDIR)$(prefix)/share/man/man1' tools/rdma-pager.1
	install -D -m 644 -t '$(DESTDIR)$(prefix)/include/rdma' include/uapi/rdma_pager_hfi1.h

-include $(TOOL_OBJECTS:.o=.d)

# SPDX-License-Identifier: GPL-2.0
# ARGS goes to ci/stress/run, as in `make stress ARGS="--seconds 3600 --nic rxe --kernel kcsan"`.

.PHONY: stress

STRESS_OBJECTS := $(patsubst %.cpp,build/%.o,$(wildcard ci/stress/*.cpp))

$(STRESS_OBJECTS): build/%.o: %.cpp | hosted-compilers
	@mkdir -p $(@D)
	$(CXX) $(VERBS_CXXFLAGS) -O1 -c $< -o $@

build/bin/verbs-stress: $(STRESS_OBJECTS) $(VERBS_LIBRARY)
	@mkdir -p $(@D)
	$(CXX) $^ $(VERBS_LDLIBS) -lgflags -o $@

programs: build/bin/verbs-stress

stress: hosted-compilers
	@ci/install-packages base test
	@ci/stress/run $(ARGS)

-include $(STRESS_OBJECTS:.o=.d)

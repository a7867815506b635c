# SPDX-License-Identifier: GPL-2.0
#
# Teaches kbuild to compile C++. The flags are the kernel's own, so that its mitigations, sanitizers and ftrace
# carry over, less those that are for C alone.

ccflags-y += -I$(src)/include -I$(obj) -Werror

pager-cxx := $(sort $(wildcard $(src)/kmod/*.cpp $(src)/kmod/*/*.cpp))
pager-facilities := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/shim/linux/*.c)))

c-only-flags := -std=% -W% -g -gdwarf% -fstrict-flex-arrays% -fms-extensions

# The module loader knows no unique symbols, and the kernel has no libgcc for arm64's atomics to call.
cxx-only-flags := $(if $(CONFIG_CC_IS_GCC),-fno-gnu-unique) $(if $(CONFIG_ARM64),-mno-outline-atomics)

# pahole cannot read C++ types, so the debug information stops at line tables.
cxx_flags = -Wp,-MMD,$(depfile) $(filter-out $(c-only-flags),$(_c_flags) $(modkern_cflags)) \
	$(filter -Wa$(comma)% -Wframe-larger-than=%,$(_c_flags)) \
	-std=gnu++20 -ffreestanding -fbuiltin -fno-exceptions -fno-rtti \
	-fno-threadsafe-statics $(strip $(cxx-only-flags)) -g1 -I$(src)/kmod -Wall -Wextra -Werror

# All the C++ of a module, $(cxx-sources), is one translation unit.
# An inline function that two objects both emitted would leave ftrace's table pointing into a discarded section.
quiet_cmd_cxx_unit = CXX [M] $@
      cmd_cxx_unit = $(CC) -x c++ $(cxx_flags) $(addprefix -include ,$(cxx-sources)) -c -o $@ /dev/null \
	$(cmd_objtool)

define rule_cxx_unit
	$(call cmd_and_fixdep,cxx_unit)
	$(call cmd,gen_objtooldep)
endef

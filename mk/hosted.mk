# SPDX-License-Identifier: GPL-2.0
# The compilers of all that runs outside the kernel. Modules are left to kbuild, which uses the kernel's own.

OLDEST_GCC := 16
HOSTED_CFLAGS := -std=gnu23 -O2 -Wall -Werror -fPIC
HOSTED_CXXFLAGS := -std=c++23 -Wall -Wextra -Werror -MMD -MP $(CPPFLAGS) $(CXXFLAGS)
# For the programs that are installed: a host's libstdc++ may be older than the compiler's.
INSTALLED_LDFLAGS := -pie -static-libstdc++ -static-libgcc -Wl,-z,relro,-z,now $(LDFLAGS)

.PHONY: hosted-compilers
hosted-compilers:
	@for compiler in '$(CC)' '$(CXX)'; do \
		version=$$($$compiler -dumpversion); \
		[ "$${version%%.*}" -ge $(OLDEST_GCC) ] 2>/dev/null || { \
			echo "The card models and guest programs need GCC $(OLDEST_GCC) or later;" \
				"$$compiler is version $${version:-unknown}." >&2; \
			exit 1; \
		}; \
	done

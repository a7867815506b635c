// SPDX-License-Identifier: GPL-2.0
#include "support/fuzzer.hpp"

#include <cstdio>
#include <cstdlib>

#include "stand_ins/kernel.hpp"

namespace pager::fuzz {

void fail(const char* claim, std::source_location where) {
    std::fprintf(stderr, "FAILED: %s:%u: %s\n", where.file_name(), where.line(), claim);
    std::abort();
}

}  // namespace pager::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
    using namespace pager::fuzz;
    kernel = {};
    Choices choices({data, size});
    try_input(choices);
    CHECK(kernel.allocations == 0 && kernel.locks_held == 0 && kernel.work.empty());
    return 0;
}

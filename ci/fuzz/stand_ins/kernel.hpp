// SPDX-License-Identifier: GPL-2.0
// The kernel behind include/pager/, as far as the parsers reach it: one thread, and a clock that stands
// still.
#pragma once

#include <pager/work.h>

#include <deque>

namespace pager::fuzz {

struct Kernel {
    void run_work();

    u64 time = 0;
    bool out_of_memory = false;
    u64 allocations = 0;  // that have not been freed
    u64 locks_held = 0;
    u64 yields = 0;
    std::deque<pager_work*> work;
};

// Starts afresh for each input.
extern Kernel kernel;

}  // namespace pager::fuzz

// SPDX-License-Identifier: GPL-2.0
// Which of the end-to-end tests `rdma-pager check` runs on a host.
#pragma once

#include <string>
#include <vector>

namespace check {

// Shell patterns for the names of tests.
using Patterns = std::vector<std::string>;

// Tests that ask for something that a healthy host may lack.
struct Need {
    Patterns tests;
    bool is_met;
    std::string otherwise;
};

struct Selection {
    Patterns safe;
    Patterns except;
    std::vector<Need> needs;
};

// The whole of a main(). It gives up root, prints a line `planned NAME` or `left-out NAME REASON` for each
// safe test, and runs those planned. Arguments are patterns that narrow them; nothing can widen them.
int run(int argc, char** argv, Selection (*select)());

}  // namespace check

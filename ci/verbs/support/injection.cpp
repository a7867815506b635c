// SPDX-License-Identifier: GPL-2.0
#include "verbs/support/injection.hpp"

#include <fstream>

#include "verbs/support/file.hpp"

namespace verbs {
namespace {

std::string path_of(const char* control) {
    return std::string("/sys/kernel/debug/fail_rdma_pager/") + control;
}

void set(const char* control, long value) {
    write_text(path_of(control), std::to_string(value));
}

}  // namespace

Injection::Injection(const Failures& failures, unsigned nth) : failures_(failures) {
    set("kinds", failures.kinds);
    set("error", failures.error);
    set("times", failures.times);
    set("space", nth);
}

bool Injection::struck() const {
    return std::stoi(read_text(path_of("times"))) != failures_.times;
}

std::string Injection::function() {
    const std::string line = read_text(path_of("last"));
    return line.substr(0, line.find('\n'));
}

Injection::Armed::Armed() {
    set("probability", 100);
}

Injection::Armed::~Armed() {
    std::ofstream(path_of("probability")) << 0;
}

}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/ledger.hpp"

#include <unistd.h>

#include <iostream>
#include <ranges>

#include "verbs/support/mapping.hpp"

namespace hfi1::stress {
namespace {

constexpr auto kDeedNames = std::to_array({
    "sends",           "bytes checked", "dma-buf iovecs", "sends refused", "changes under a send",
    "rewrites",        "munmap",        "mmap over",      "mremap",        "mprotect",
    "MADV_DONTNEED",   "truncations",   "holes punched",  "huge mappings", "dma-bufs closed",
    "forks",           "MADV_PAGEOUT",  "compactions",    "cache resizes", "rings held",
    "contexts closed", "SIGKILL",
});
static_assert(kDeedNames.size() == static_cast<size_t>(Deed::kCount));

}  // namespace

void Ledger::print() const {
    for (const auto& [name, count] : std::views::zip(kDeedNames, deeds)) {
        std::cout << name << ": " << count << '\n';
    }
}

Ledger& ledger() {
    static const auto memory =
        verbs::Mapping::of_file(verbs::File::in_memory(sizeof(Ledger)), sizeof(Ledger));
    static auto* shared = new (memory.data()) Ledger{};
    return *shared;
}

void or_exit(const std::function<void()>& body) {
    try {
        body();
    } catch (const std::exception& error) {
        std::cerr << "hfi1-stress: " + std::string(error.what()) + "\n";
        _exit(1);
    }
}

}  // namespace hfi1::stress

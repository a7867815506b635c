// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace stress {

inline constexpr auto kDeeds = std::to_array<std::string_view>({
    "device write",
    "device read",
    "send",
    "atomic",
    "stream",
    "CPU write",
    "prefetch",
    "refusal",
    "race",
    "discard",
    "munmap",
    "mremap",
    "mprotect",
    "truncation",
    "new backing",
    "registration",
    "rereg",
    "queue pair teardown",
    "emptied leaf",
    "page-out",
    "huge-page split",
    "huge-page collapse",
    "writeback",
    "migration",
    "fork",
    "exit",
    "SIGKILL",
});

// One of kDeeds, found as the program is compiled.
struct Deed {
    // NOLINTNEXTLINE(google-explicit-constructor)
    consteval Deed(const char* name) : index(std::ranges::find(kDeeds, name) - kDeeds.begin()) {
        static_cast<void>(kDeeds.at(index));
    }

    size_t index;
};

// What all the processes have done. It lives in memory that they share.
struct Tally {
    void count(Deed deed) { ++deeds[deed.index]; }
    // The first reason is kept here, since the process that gives it may be killed at any moment.
    void fail(std::string_view why) {
        if (!failed.exchange(true)) {
            why.copy(reason.data(), reason.size() - 1);
        }
    }
    [[nodiscard]] bool has_every_deed() const {
        return std::ranges::all_of(deeds, [](const auto& count) { return count > 0; });
    }

    std::array<std::atomic<uint64_t>, kDeeds.size()> deeds{};
    std::atomic<uint64_t> bytes_checked = 0;
    std::atomic<bool> failed = false;
    std::array<char, 256> reason{};
};

}  // namespace stress

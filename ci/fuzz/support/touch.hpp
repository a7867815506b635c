// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <algorithm>
#include <cstdio>
#include <span>

#include "paging/region.hpp"

namespace pager::fuzz {

// Bytes that a fault asked a key to map.
struct Touch {
    u32 key = 0;
    u64 start = 0;
    u64 length = 0;
    paging::Intent intent = paging::Intent::kRead;

    static Touch of(u32 key, const paging::Fault& fault) {
        return {key, fault.start.value, fault.length, fault.intent};
    }
    bool operator==(const Touch&) const = default;
};

// Prints the first place where they differ.
inline bool agree(std::span<const Touch> got, std::span<const Touch> wanted) {
    const size_t alike = std::ranges::mismatch(got, wanted).in1 - got.begin();
    const auto show = [&](const char* side, std::span<const Touch> touches) {
        if (alike < touches.size()) {
            const Touch& touch = touches[alike];
            std::fprintf(stderr, "%s as touch %zu: key %#x, %llu bytes at %#llx, intent %d\n", side, alike,
                         touch.key, touch.length, touch.start, static_cast<int>(touch.intent));
        }
    };
    show("got", got);
    show("wanted", wanted);
    return alike == std::max(got.size(), wanted.size());
}

}  // namespace pager::fuzz

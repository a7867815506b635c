// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <atomic>

#include "base/memory.hpp"

namespace pager {

// How much of something is in use. Whoever takes some says what the limit is.
class Allowance : Immovable {
public:
    [[nodiscard]] bool take(u64 amount, u64 limit) {
        for (u64 used = used_; used <= limit && amount <= limit - used;) {
            if (used_.compare_exchange_weak(used, used + amount)) {
                return true;
            }
        }
        return false;
    }
    void give(u64 amount) { used_ -= amount; }

private:
    std::atomic<u64> used_ = 0;
};

}  // namespace pager

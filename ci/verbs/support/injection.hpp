// SPDX-License-Identifier: GPL-2.0
// Makes rdma_pager's calls to the kernel, the driver and the card fail. Needs the debug kernel.
#pragma once

#include <cerrno>
#include <climits>
#include <concepts>
#include <string>

#include "../../../include/pager/call_kinds.h"

namespace verbs {

struct Failures {
    static constexpr int kForEver = INT_MAX;

    unsigned kinds = ~0U;  // A mask of pager_call_kind.
    int error = ENOMEM;
    int times = 1;  // How many calls fail, one after another.
};

// Any one call finds memory short.
inline constexpr Failures kShortage;
// The card refuses one command or update.
inline constexpr Failures kRefusal{.kinds = PAGER_CALL_COMMAND | PAGER_CALL_UPDATE, .error = EIO};

class Injection {
public:
    explicit Injection(const Failures& failures, unsigned nth = 1);

    // Runs `action`, and fails the nth call that any thread makes meanwhile.
    auto during(std::invocable auto action) {
        const Armed armed;
        return action();
    }

    [[nodiscard]] int error() const { return failures_.error; }
    // Whether a call has failed yet.
    [[nodiscard]] bool struck() const;
    // The function of the shim in which one last did.
    [[nodiscard]] static std::string function();

private:
    struct Armed {
        Armed();
        Armed(const Armed&) = delete;
        Armed& operator=(const Armed&) = delete;
        ~Armed();
    };

    Failures failures_;
};

}  // namespace verbs

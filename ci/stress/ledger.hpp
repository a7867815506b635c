// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <map>
#include <optional>

#include "verbs/support/pattern.hpp"

namespace stress {

using verbs::Bytes;
using verbs::ConstBytes;
using verbs::Pattern;

// What each byte of some memory ought to hold. All are zero at first.
class Ledger {
public:
    // `pattern` begins at the first of the bytes. With none, they are zeros.
    void note(ConstBytes bytes, std::optional<Pattern> pattern);
    void note_copy(ConstBytes from, ConstBytes to);

    // Gives `copy` what `bytes` ought to hold.
    void render(ConstBytes bytes, Bytes copy) const;

private:
    using Stretches = std::map<uint64_t, std::optional<Pattern>>;

    [[nodiscard]] std::optional<Pattern> from(uint64_t address) const;
    // Calls `visit(offset, size, pattern)` for each stretch's share of the bytes.
    void for_each_stretch(ConstBytes bytes, auto visit) const;

    Stretches stretches_{{0, std::nullopt}};  // By address. Each lasts until the next.
};

}  // namespace stress

// SPDX-License-Identifier: GPL-2.0
#include "stress/ledger.hpp"

#include <algorithm>

namespace stress {

using verbs::address_of;

std::optional<Pattern> Ledger::from(uint64_t address) const {
    const auto& [start, pattern] = *std::prev(stretches_.upper_bound(address));
    return pattern.transform([&](const Pattern& whole) { return whole.from(address - start); });
}

void Ledger::for_each_stretch(ConstBytes bytes, auto visit) const {
    const uint64_t first = address_of(bytes);
    for (size_t offset = 0; offset < bytes.size();) {
        const auto next = stretches_.upper_bound(first + offset);
        const size_t end =
            next == stretches_.end() ? bytes.size() : std::min(bytes.size(), next->first - first);
        visit(offset, end - offset, from(first + offset));
        offset = end;
    }
}

void Ledger::note(ConstBytes bytes, std::optional<Pattern> pattern) {
    const uint64_t first = address_of(bytes);
    const uint64_t end = first + bytes.size();
    stretches_.insert_or_assign(end, from(end));
    stretches_.erase(stretches_.lower_bound(first), stretches_.lower_bound(end));
    stretches_.emplace(first, pattern);
}

void Ledger::note_copy(ConstBytes from, ConstBytes to) {
    for_each_stretch(from, [&](size_t offset, size_t size, std::optional<Pattern> pattern) {
        note(to.subspan(offset, size), pattern);
    });
}

void Ledger::render(ConstBytes bytes, Bytes copy) const {
    for_each_stretch(bytes, [&](size_t offset, size_t size, std::optional<Pattern> pattern) {
        if (pattern) {
            pattern->fill(copy.subspan(offset, size));
        } else {
            std::ranges::fill(copy.subspan(offset, size), std::byte{});
        }
    });
}

}  // namespace stress

// SPDX-License-Identifier: GPL-2.0
// The memory that a sequence works on, with a record of what the CPU may do to each page.
#pragma once

#include <string>
#include <vector>

#include "verbs/support/dice.hpp"
#include "verbs/support/mapping.hpp"
#include "verbs/support/pattern.hpp"

namespace compat {

using verbs::Dice;

// Bytes of the arena.
struct Span {
    size_t offset = 0;
    size_t size = 0;

    [[nodiscard]] size_t end() const { return offset + size; }
    [[nodiscard]] bool contains(Span other) const { return offset <= other.offset && other.end() <= end(); }
    [[nodiscard]] std::string text() const;
};

enum class Permission : uint8_t { kUnmapped, kNone, kRead, kWrite };

class Arena {
public:
    static constexpr size_t kSize = 8 * verbs::kMiB;

    Arena();

    [[nodiscard]] verbs::Bytes bytes(Span span) const { return mapping_.slice(span.offset, span.size); }
    // The weakest of the pages that `span` touches.
    [[nodiscard]] Permission permission(Span span) const;
    // Of the bytes that can be read.
    [[nodiscard]] uint32_t checksum(Span span) const;
    // Into the bytes that can be written.
    void store(Span span, verbs::Pattern pattern) const;

    // Does something at random to the pages of `span`, and says what.
    std::string change(Span span, Dice& dice);

private:
    void for_each_run(Span span, Permission least, const auto& visit) const;
    void record(Span pages, Permission permission);
    std::string map(Span pages, Dice& dice);
    std::string protect(Span pages, Dice& dice);
    std::string move(Span pages, Dice& dice);

    verbs::Mapping mapping_;
    std::vector<Permission> permissions_;
    verbs::File shared_file_;
    verbs::File constant_file_;  // Mapped privately. It never changes, so an early copy does not show.
};

}  // namespace compat

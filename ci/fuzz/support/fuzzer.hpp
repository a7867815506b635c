// SPDX-License-Identifier: GPL-2.0
// What a fuzzer needs. ci/fuzz/NAME.cpp defines try_input(), which builds a case from the choices that it is
// given, runs the module's code on it, and checks the outcome.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>
#include <pager/types.h>

#include <concepts>
#include <initializer_list>
#include <limits>
#include <source_location>
#include <span>

#define CHECK(...) pager::fuzz::insist(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

namespace pager::fuzz {

// For references, so that their sums cannot wrap where the module's might.
using Wide = unsigned __int128;

[[noreturn]] void fail(const char* claim, std::source_location where);

inline void insist(bool holds, const char* claim,
                   std::source_location where = std::source_location::current()) {
    if (!holds) {
        fail(claim, where);
    }
}

// Once the input has run out, every choice is zero, false or the first.
class Choices {
public:
    explicit Choices(std::span<const u8> input) : input_(input.data(), input.size()) {}

    [[nodiscard]] bool any_left() { return input_.remaining_bytes() != 0; }
    u64 up_to(u64 most) { return input_.ConsumeIntegralInRange<u64>(0, most); }
    bool flag() { return input_.ConsumeBool(); }
    // For a choice that ends a case early, and so must not be common.
    bool rarely() { return up_to(15) == 15; }

    template <std::unsigned_integral T>
    T bits() {
        return input_.ConsumeIntegral<T>();
    }

    template <typename T>
    T one_of(std::initializer_list<T> values) {
        return values.begin()[up_to(values.size() - 1)];
    }

    // Within 8 of `value`. Wraps.
    template <std::unsigned_integral T>
    T near(T value) {
        const u64 step = up_to(15);
        return step < 8 ? value + step : value - (step - 7);
    }

    // Any value, but mostly a small one or one at an edge.
    template <std::unsigned_integral T>
    T number() {
        switch (up_to(3)) {
        case 0:
            return bits<u8>();
        case 1:
            return near<T>(T{1} << up_to(std::numeric_limits<T>::digits - 1));
        case 2:
            return near<T>(T{0} - (T{1} << up_to(15)));
        default:
            return bits<T>();
        }
    }

private:
    FuzzedDataProvider input_;
};

void try_input(Choices& choices);

// References read a card's layouts with this, by offset, and so share no struct with the module.
inline u64 big_endian(std::span<const u8> bytes, size_t offset, size_t count) {
    u64 value = 0;
    for (const u8 byte : bytes.subspan(offset, count)) {
        value = value << 8 | byte;
    }
    return value;
}

}  // namespace pager::fuzz

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace verbs {

// Nothing that a driver does may decide how often these are thrown, or two runs would part ways.
class Dice {
public:
    explicit Dice(uint64_t seed) : engine_(seed) {}

    // For another thread or process.
    Dice offspring() { return Dice(engine_()); }

    uint32_t word() { return static_cast<uint32_t>(engine_()); }
    size_t below(size_t limit) { return engine_() % limit; }
    size_t between(size_t least, size_t most) { return least + below(most - least + 1); }
    bool percent(size_t chance) { return below(100) < chance; }
    bool one_in(size_t odds) { return below(odds) == 0; }
    // From 1 to `most`, with small numbers the likelier.
    size_t up_to(size_t most) { return between(1, between(1, most)); }
    auto& one_of(auto&& choices) { return choices[below(std::size(choices))]; }

private:
    std::mt19937_64 engine_;
};

}  // namespace verbs

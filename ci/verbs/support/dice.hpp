// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace verbs {

// Nothing that a driver does may decide how often these are thrown, or two runs would part ways.
class Dice {
public:
    explicit Dice(uint32_t seed) : engine_(seed) {}

    size_t below(size_t limit) { return engine_() % limit; }
    size_t between(size_t least, size_t most) { return least + below(most - least + 1); }
    bool percent(size_t chance) { return below(100) < chance; }
    const auto& one_of(const auto& choices) { return std::data(choices)[below(std::size(choices))]; }

private:
    std::mt19937_64 engine_;
};

}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
// Every choice of the stress program comes from here. The seed fixes each thread's choices, but not how the
// threads interleave.
#pragma once

#include <cstdint>
#include <random>

namespace hfi1::stress {

class Dice {
public:
    explicit Dice(uint64_t seed) : engine_(seed) {}

    // For another thread or process.
    Dice offspring() { return Dice(engine_()); }

    uint32_t word() { return static_cast<uint32_t>(engine_()); }
    size_t below(size_t end) { return engine_() % end; }
    size_t between(size_t least, size_t most) { return least + below(most - least + 1); }
    bool one_in(size_t odds) { return below(odds) == 0; }
    // From 1 to `most`, with small numbers the likelier.
    size_t up_to(size_t most) { return between(1, between(1, most)); }
    auto& among(auto& choices) { return choices[below(std::size(choices))]; }

private:
    std::mt19937_64 engine_;
};

}  // namespace hfi1::stress

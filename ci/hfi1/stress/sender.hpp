// SPDX-License-Identifier: GPL-2.0
// One thread of a worker: it sends to itself, changes its memory under and between the sends, and checks what
// arrives.
#pragma once

#include "hfi1/stress/backings.hpp"
#include "hfi1/support/context.hpp"

namespace hfi1::stress {

struct Options {
    bool dma_buf;      // The driver can send from one.
    bool common_area;  // A worker's threads also send from one area, which is remapped as they do.
};

class Sender {
public:
    // `index` is its place among the senders that share a context. `common` may be null.
    Sender(size_t index, Dice dice, const Area* common, const Options& options);

    [[nodiscard]] const OwnAreas& areas() const { return own_; }

    // Throws on a wrong byte or a wrong outcome.
    void step(Context& context);
    // Starts a send that nobody waits for, so that the context is closed with it in flight.
    void abandon(Context& context);

private:
    // The send that `absent` is part of must fail. It may draw on `others` first.
    void expect_refusal(Context& context, const Segment& absent, std::span<const Area* const> others);

    uint16_t slot_;  // And the next, for a send that is to be refused.
    Dice dice_;
    OwnAreas own_;
    std::vector<const Area*> sources_;
};

}  // namespace hfi1::stress

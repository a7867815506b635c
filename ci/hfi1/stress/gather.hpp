// SPDX-License-Identifier: GPL-2.0
// The iovecs of one send, and what must arrive of them.
#pragma once

#include "hfi1/stress/area.hpp"

namespace hfi1::stress {

class Gather {
public:
    // Up to `most` iovecs from anywhere in `areas`, which may overlap and end mid-page. Make it just before
    // writev().
    Gather(std::span<const Area* const> areas, size_t most, Dice& dice);

    [[nodiscard]] Request request() const;
    // Call it just after writev().
    void note_submission();
    // Throws unless `wire` is the right bytes, or the first of them.
    void check_prefix(verbs::ConstBytes wire) const;

private:
    struct Piece {
        const Area* area;
        size_t offset;
        size_t length;
        // The generations that each of its pages may have.
        std::vector<uint32_t> oldest = {};
        std::vector<uint32_t> newest = {};

        [[nodiscard]] auto pages() const;
        // `bytes` are of one page, and claim to be from `position` in the area.
        void check(verbs::ConstBytes bytes, size_t position) const;
    };

    uint16_t packet_bytes_;
    std::vector<Piece> pieces_;
};

}  // namespace hfi1::stress

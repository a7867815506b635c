// SPDX-License-Identifier: GPL-2.0
// The areas that one thread alone sends from, and the ways in which each kind of memory can change.
#pragma once

#include <functional>
#include <memory>

#include "hfi1/stress/area.hpp"

namespace hfi1::stress {

class OwnArea : public Area {
public:
    // Is given a segment that, for now, no send may read.
    using WhileAbsent = std::function<void(const Segment&)>;

    using Area::Area;

    // Leaves the old pages' bytes alone, so a send may be in flight.
    virtual void change(Dice& dice, const WhileAbsent& while_absent) = 0;

protected:
    // For pages that have just been emptied. Some are left so, for a send to fault in.
    void refill(Pages pages, Dice& dice);
};

using OwnAreas = std::vector<std::unique_ptr<OwnArea>>;

// Small pages, a huge page, a shared file and, if asked, a dma-buf.
OwnAreas one_area_of_each_kind(Dice& dice, bool with_dma_buf);

}  // namespace hfi1::stress

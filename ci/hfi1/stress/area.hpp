// SPDX-License-Identifier: GPL-2.0
// Memory to send from, which knows what each of its pages holds.
//
// A page holds the area's Pattern at some generation, or zeros. One thread changes an area. Others may send
// from it meanwhile, and must then get, for each page, a generation that it had at some time during writev().
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "hfi1/support/request.hpp"
#include "verbs/support/dice.hpp"
#include "verbs/support/mapping.hpp"
#include "verbs/support/pattern.hpp"

namespace hfi1::stress {

using verbs::Dice;

struct Pages {
    size_t first;
    size_t count;
};

class Area {
public:
    static constexpr uint32_t kZeros = 0;  // As a generation.

    Area(std::string name, size_t pages, Dice& dice);
    virtual ~Area() = default;

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] size_t size() const { return memory_.size(); }
    [[nodiscard]] verbs::Bytes bytes(Pages pages) const { return memory_.pages(pages.first, pages.count); }
    [[nodiscard]] Pages some_pages(Dice& dice) const;
    [[nodiscard]] virtual Segment segment(size_t offset, size_t length) const {
        return Segment::of(memory_.slice(offset, length));
    }

    // The two differ only while the page is being changed.
    [[nodiscard]] uint32_t oldest_generation(size_t page) const { return oldest_[page]; }
    [[nodiscard]] uint32_t newest_generation(size_t page) const { return newest_[page]; }
    [[nodiscard]] bool matches(verbs::ConstBytes bytes, size_t offset, uint32_t generation) const;

    // Writes a new generation in place, so no send from these pages may be in flight.
    void rewrite(Pages pages);
    // Moves a new generation over these pages in one step.
    void move_over(Pages pages);

protected:
    [[nodiscard]] Pages all() const { return {0, oldest_.size()}; }
    void note_zeros(Pages pages);

private:
    [[nodiscard]] verbs::Pattern pattern(size_t offset, uint32_t generation) const {
        return {seed_, generation, offset};
    }

    std::string name_;
    uint32_t seed_;
    uint32_t last_generation_ = kZeros;
    verbs::Mapping memory_;
    verbs::Mapping staging_;
    std::vector<std::atomic<uint32_t>> oldest_;
    std::vector<std::atomic<uint32_t>> newest_;
};

}  // namespace hfi1::stress

// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/area.hpp"

#include <algorithm>

#include "hfi1/stress/ledger.hpp"

namespace hfi1::stress {
namespace {

using verbs::kPage;

constexpr size_t kMostPagesChanged = 24;

// Far from where the kernel puts mappings, so that no other thread's mmap takes a hole that an area leaves.
verbs::Mapping reserve_apart(size_t pages) {
    static std::atomic<uint64_t> next = 16 * verbs::kTiB;
    return verbs::Mapping::reserve_at(next += verbs::kGiB, pages * kPage);
}

void note(std::span<std::atomic<uint32_t>> generations, Pages pages, uint32_t generation) {
    for (auto& each : generations.subspan(pages.first, pages.count)) {
        each = generation;
    }
}

}  // namespace

Area::Area(std::string name, size_t pages, Dice& dice)
    : name_(std::move(name)),
      seed_(dice.word()),
      memory_(reserve_apart(pages)),
      staging_(reserve_apart(kMostPagesChanged)),
      oldest_(pages),
      newest_(pages) {
    verbs::map_small_pages(memory_);
}

Pages Area::some_pages(Dice& dice) const {
    const size_t first = dice.below(all().count);
    return {first, dice.up_to(std::min(kMostPagesChanged, all().count - first))};
}

bool Area::matches(verbs::ConstBytes bytes, size_t offset, uint32_t generation) const {
    return generation == kZeros ? !verbs::first_nonzero(bytes) : pattern(offset, generation).matches(bytes);
}

void Area::rewrite(Pages pages) {
    note(newest_, pages, ++last_generation_);
    pattern(pages.first * kPage, last_generation_).fill(bytes(pages));
    note(oldest_, pages, last_generation_);
}

void Area::move_over(Pages pages) {
    const verbs::Bytes fresh = staging_.pages(0, pages.count);
    verbs::map_small_pages(fresh);
    pattern(pages.first * kPage, ++last_generation_).fill(fresh);
    note(newest_, pages, last_generation_);
    verbs::move_pages_to(fresh, bytes(pages));
    note(oldest_, pages, last_generation_);
    ++ledger()[Deed::kMremap];
}

void Area::note_zeros(Pages pages) {
    note(newest_, pages, kZeros);
    note(oldest_, pages, kZeros);
}

}  // namespace hfi1::stress

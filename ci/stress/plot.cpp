// SPDX-License-Identifier: GPL-2.0
#include "stress/plot.hpp"

#include <fcntl.h>

#include "verbs/support/error.hpp"

namespace stress {

using verbs::File;
using verbs::kPage;

Plot::Plot(uint64_t address, std::string directory)
    : bytes_(reinterpret_cast<std::byte*>(address), kSize), directory_(std::move(directory)) {
    map(bytes_);
}

Bytes Plot::pick(Dice& dice, size_t longest) {
    if (dice.percent(15)) {
        focus_ = dice.percent(70) ? dice.below(kSize) : verbs::kHugePage - dice.below(4 * kPage);
    }
    const size_t size = dice.between(1, dice.percent(97) ? std::min(longest, 6 * kPage) : longest);
    return bytes_.subspan(std::min(focus_ + dice.below(3 * kPage), kSize - size), size);
}

void Plot::map(Bytes pages) {
    if (has_file()) {
        verbs::map_file(pages, file_, offset_of(pages), is_shared() ? MAP_SHARED : MAP_PRIVATE);
    } else if (backing_ == Backing::kSmallPages) {
        verbs::map_small_pages(pages);
    } else {
        verbs::map_anonymous(pages);
    }
    if (!is_shared()) {
        ledger_.note(pages, std::nullopt);
    }
}

void Plot::replace(Backing backing) {
    const auto held = hold_shape();
    backing_ = backing;
    if (backing == Backing::kSharedMemory) {
        file_ = File::in_memory(kSize);
    } else if (has_file()) {
        file_ = File::open(directory_, O_TMPFILE | O_RDWR);
        file_.resize(kSize);
    }
    map(bytes_);
    ledger_.note(bytes_, std::nullopt);
}

void Plot::discard(Bytes pages) {
    const auto held = hold_shape();
    if (is_shared()) {
        file_.punch_hole(offset_of(pages), pages.size());
    } else {
        verbs::advise_kernel(pages, MADV_DONTNEED);
    }
    ledger_.note(pages, std::nullopt);
}

void Plot::unmap(Bytes pages, const Action& meanwhile) {
    const auto held = hold_shape();
    verbs::unmap(pages);
    meanwhile();
    map(pages);
}

void Plot::write_protect(Bytes pages, const Action& meanwhile) {
    const auto held = hold_shape();
    verbs::protect(pages, PROT_READ);
    meanwhile();
    verbs::protect(pages, verbs::kReadWrite);
}

void Plot::truncate_at(Bytes pages, const Action& meanwhile) {
    const auto held = hold_shape();
    file_.resize(offset_of(pages));
    meanwhile();
    file_.resize(kSize);
    ledger_.note(bytes_.subspan(offset_of(pages)), std::nullopt);
}

bool Plot::move(Bytes pages, const std::function<void(Bytes)>& meanwhile) {
    const auto held = hold_shape();
    const Bytes moved(pages.data() + kSize, pages.size());
    const int error = verbs::error_of([&] { verbs::move_pages_to(pages, moved); });
    if (error == EFAULT) {
        return false;
    }
    verbs::check_status(error, "mremap");
    meanwhile(moved);
    verbs::move_pages_to(moved, pages);
    return true;
}

}  // namespace stress

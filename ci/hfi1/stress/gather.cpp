// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/gather.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <stdexcept>

#include "devices/omnipath/formats.hpp"

namespace hfi1::stress {
namespace {

using devices::omnipath::kDword;
using verbs::kPage;

constexpr std::array<uint16_t, 4> kPacketSizes{1024, 4096, 8192, 8192};
// Small enough that a worker's senders together cannot overflow their context's receive queue.
constexpr size_t kLargestSend = 256 * verbs::kKiB;

}  // namespace

auto Gather::Piece::pages() const {
    return std::views::iota(offset / kPage, (offset + length - 1) / kPage + 1);
}

Gather::Gather(std::span<const Area* const> areas, size_t most, Dice& dice)
    : packet_bytes_(dice.one_of(kPacketSizes)) {
    const size_t count = dice.up_to(most);
    size_t total = 0;
    while (pieces_.size() < count) {
        const Area* area = dice.one_of(areas);
        const size_t longest = dice.one_in(4) ? kLargestSend / count : 4 * kPage;
        size_t length = kDword + dice.up_to(std::min(longest, area->size()) - kDword);
        total += length;
        if (pieces_.size() + 1 == count) {
            length -= total % kDword;
        }
        Piece& piece = pieces_.emplace_back(area, dice.between(0, area->size() - length), length);
        for (const size_t page : piece.pages()) {
            piece.oldest.push_back(area->oldest_generation(page));
        }
    }
}

Request Gather::request() const {
    Request request{.packet_bytes = packet_bytes_};
    for (const Piece& piece : pieces_) {
        request.data.push_back(piece.area->segment(piece.offset, piece.length));
    }
    return request;
}

void Gather::note_submission() {
    for (Piece& piece : pieces_) {
        for (const size_t page : piece.pages()) {
            piece.newest.push_back(piece.area->newest_generation(page));
        }
    }
}

// A driver may pin anew for each packet, so a page's generation may change where a packet ends.
void Gather::check_prefix(verbs::ConstBytes wire) const {
    size_t checked = 0;
    for (const Piece& piece : pieces_) {
        const size_t end = piece.offset + piece.length;
        for (size_t position = piece.offset; position < end && checked < wire.size();) {
            const size_t length = std::min({end - position, wire.size() - checked, kPage - position % kPage,
                                            packet_bytes_ - checked % packet_bytes_});
            piece.check(wire.subspan(checked, length), position);
            position += length;
            checked += length;
        }
    }
    if (checked != wire.size()) {
        throw std::runtime_error(std::format("{} bytes arrived of {}", wire.size(), checked));
    }
}

void Gather::Piece::check(verbs::ConstBytes bytes, size_t position) const {
    const size_t page = position / kPage - offset / kPage;
    for (uint32_t generation = oldest[page]; generation <= newest[page]; ++generation) {
        if (area->matches(bytes, position, generation)) {
            return;
        }
    }
    std::string found = "wrong";
    for (uint32_t generation = 0; generation < oldest[page]; ++generation) {
        if (area->matches(bytes, position, generation)) {
            found = std::format("stale, of generation {}", generation);
        }
    }
    throw std::runtime_error(std::format("{} bytes from offset {} of {} are {}: expected generation {} to {}",
                                         bytes.size(), position, area->name(), found, oldest[page],
                                         newest[page]));
}

}  // namespace hfi1::stress

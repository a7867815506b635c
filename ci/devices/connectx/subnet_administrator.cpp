// SPDX-License-Identifier: GPL-2.0
#include "subnet_administrator.hpp"

#include <algorithm>

#include "port.hpp"

namespace devices::connectx {
namespace {

namespace header {
constexpr Field kClass = bytes_at(1, 1);
constexpr Field kResponse{24, 1};
constexpr Field kMethod = bytes_at(3, 1);
constexpr Field kStatus = bytes_at(4, 2);
constexpr Field kAttribute = bytes_at(16, 2);
constexpr std::size_t kSize = 56;
}  // namespace header

namespace path {
constexpr Field kDestinationGid = bytes_at(8, 16);
constexpr Field kSourceGid = bytes_at(24, 16);
constexpr Field kDestinationLid = bytes_at(40, 2);
constexpr Field kSourceLid = bytes_at(42, 2);
constexpr Field kReversible{49 * 8UL, 1};
constexpr Field kPartition = bytes_at(50, 2);
constexpr Field kMtu = bytes_at(54, 1);
constexpr Field kRate = bytes_at(55, 1);
constexpr Field kPacketLifetime = bytes_at(56, 1);
}  // namespace path

bool asks_for_path(View request) {
    constexpr unsigned kAdministration = 3;
    constexpr unsigned kGet = 1;
    constexpr unsigned kPathRecord = 0x35;
    return get(request, header::kClass) == kAdministration && get(request, header::kMethod) == kGet &&
           get(request, header::kAttribute) == kPathRecord;
}

std::optional<std::uint16_t> lid_of(const Fabric& fabric, const Bytes& gid) {
    const auto card = std::ranges::find_if(
        fabric, [&](const auto& each) { return std::ranges::equal(gid_of(each.first), gid); });
    return card == fabric.end() ? std::nullopt : std::optional(card->first);
}

// False if either port is unknown.
bool complete_path(const Fabric& fabric, MutableView record) {
    constexpr unsigned kExactly = 2U << 6;
    constexpr unsigned kMtu4096 = 5;
    constexpr unsigned kRate100Gbps = 16;
    constexpr unsigned kAboutOneSecond = 18;
    const auto destination = lid_of(fabric, extract(record, path::kDestinationGid));
    const auto source = lid_of(fabric, extract(record, path::kSourceGid));
    if (!destination || !source) {
        return false;
    }
    set(record, path::kDestinationLid, *destination);
    set(record, path::kSourceLid, *source);
    set(record, path::kReversible, 1);
    set(record, path::kPartition, kDefaultPartition);
    set(record, path::kMtu, kExactly | kMtu4096);
    set(record, path::kRate, kExactly | kRate100Gbps);
    set(record, path::kPacketLifetime, kExactly | kAboutOneSecond);
    return true;
}

}  // namespace

std::optional<Bytes> ask_administrator(const Fabric& fabric, View request) {
    constexpr unsigned kNoRecords = 3U << 8;
    if (!asks_for_path(request)) {
        return std::nullopt;
    }
    Bytes reply(request.begin(), request.end());
    set(reply, header::kResponse, 1);
    if (!complete_path(fabric, from(MutableView(reply), header::kSize))) {
        set(reply, header::kStatus, kNoRecords);
    }
    return reply;
}

}  // namespace devices::connectx

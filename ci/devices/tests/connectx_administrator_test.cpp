// SPDX-License-Identifier: GPL-2.0
// What the ConnectX model's subnet administrator answers.
#include <gtest/gtest.h>

#include "connectx/port.hpp"
#include "connectx/subnet_administrator.hpp"

namespace devices::connectx {
namespace {

constexpr Field kMethod = bytes_at(3, 1);
constexpr Field kStatus = bytes_at(4, 2);
constexpr Field kAttribute = bytes_at(16, 2);
constexpr unsigned kPathRecord = 0x35;
constexpr unsigned kMulticastRecord = 0x38;

// From port 1, on a fabric of ports 1 and 2. Empty if no reply comes.
Bytes ask(unsigned attribute, std::uint16_t destination) {
    Bytes request(256);
    set(request, bytes_at(0, 4), 0x01'03'02'01);  // Version 1, administration, version 2, get.
    set(request, kAttribute, attribute);
    copy_bytes(from(MutableView(request), 64), gid_of(destination));
    copy_bytes(from(MutableView(request), 80), gid_of(1));
    return ask_administrator({{1, nullptr}, {2, nullptr}}, request).value_or(Bytes());
}

TEST(SubnetAdministrator, TellsTheLidsOfAPath) {
    const Bytes reply = ask(kPathRecord, 2);
    EXPECT_EQ(get(reply, kMethod), 0x81);
    EXPECT_EQ(get(reply, kStatus), 0);
    EXPECT_EQ(get(reply, bytes_at(96, 2)), 2);
    EXPECT_EQ(get(reply, bytes_at(98, 2)), 1);
}

TEST(SubnetAdministrator, HasNoRecordOfAnUnknownPort) {
    EXPECT_EQ(get(ask(kPathRecord, 3), kStatus), 0x300);
}

TEST(SubnetAdministrator, IgnoresOtherQueries) {
    EXPECT_TRUE(ask(kMulticastRecord, 2).empty());
}

}  // namespace
}  // namespace devices::connectx

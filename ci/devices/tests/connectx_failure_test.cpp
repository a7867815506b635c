// SPDX-License-Identifier: GPL-2.0
// How the ConnectX model fails, and what it still does then.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>

#include "connectx/ifc.hpp"
#include "connectx_driver.hpp"

namespace devices::connectx {
namespace {

using namespace std::chrono_literals;

class ConnectXFailure : public testing::Test, public Driver {
protected:
    void TearDown() override { EXPECT_THAT(host.breaches, testing::IsEmpty()); }

    void become(Health health) { change(Setting::kHealth, std::to_underlying(health)); }
    std::uint32_t word_at(std::uint64_t offset) {
        return std::byteswap(static_cast<std::uint32_t>(card.read(offset, 4)));
    }
    std::uint32_t interface() {
        return word_at(registers::kCommandQueueLow) >> registers::kInterfaceShift & registers::kInterfaceMask;
    }

    Pair pair = create_pair();
    std::uint32_t key = create_key();
    std::uint64_t page = map(key);
};

TEST_F(ConnectXFailure, ADeafCardClearsNoEntryAndGoesOnUsingIt) {
    become(Health::kDeaf);
    const std::uint32_t heartbeat = word_at(registers::kHealthCounter);
    post_update({key, {0}});
    run_for(1s);
    EXPECT_FALSE(has_entry(updater.completions));
    EXPECT_EQ(word_at(registers::kHealthCounter), heartbeat);

    host.unmap(page);
    post_rdma(pair, Opcode::kWrite, {key, 0, 64});
    wait_for_completion(pair);
    EXPECT_THAT(std::exchange(host.breaches, {}), testing::ElementsAre(testing::HasSubstr("DMA write")));
    EXPECT_THROW(execute(input(MLX5_CMD_OP_NOP)), std::runtime_error);
    EXPECT_EQ(counter(Counter::kCommandsHeld), 1);
}

TEST_F(ConnectXFailure, AFatalErrorLastsUntilTheDriverResetsTheCard) {
    EXPECT_EQ(card.read(registers::kHealthSyndrome + 1, 1), 0);
    become(Health::kFatal);
    EXPECT_EQ(card.read(registers::kHealthSyndrome + 1, 1), MLX5_INITIAL_SEG_HEALTH_SYNDROME_FW_INTERNAL_ERR);
    EXPECT_EQ(interface(), MLX5_INITIAL_SEG_NIC_INTERFACE_FULL_DRIVER);

    constexpr std::uint32_t kReset = MLX5_INITIAL_SEG_NIC_INTERFACE_SW_RESET << registers::kInterfaceShift;
    card.write(registers::kCommandQueueLow, std::byteswap(kReset), 4);
    EXPECT_EQ(card.read(registers::kHealthSyndrome + 1, 1), 0);
    EXPECT_EQ(interface(), MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED);
    EXPECT_EQ(counter(Counter::kKeysLive), 0);
}

TEST_F(ConnectXFailure, ACardThatDoesNotMasterTheBusMovesNothing) {
    host.bus_master = false;
    host.unmap(page);
    post_rdma(pair, Opcode::kWrite, {key, 0, 64});
    run_for(1s);
    EXPECT_FALSE(has_entry(pair.completions));
}

}  // namespace
}  // namespace devices::connectx

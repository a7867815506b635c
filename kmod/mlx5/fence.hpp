// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <atomic>

#include "base/time.hpp"
#include "mlx5/driver.hpp"

namespace pager::mlx5 {

// Keeps a failed card away from memory. Once the driver has given a card up, it reports each revoke as done
// without sending it. But the card keeps its tables until it is reset, and that comes later or never.
class Fence : Immovable {
public:
    // For a function that cannot be taken off the bus: how long after its failure its reset is waited for.
    static constexpr u64 kResetPatience = 5 * kSecond;

    explicit Fence(const Driver& driver) : driver_(driver) {}
    ~Fence();

    [[nodiscard]] bool needed() const { return health() != PAGER_MLX5_WELL; }
    // On success the card does no more DMA. Does not enter reclaim.
    Result<> raise();

private:
    [[nodiscard]] pager_mlx5_health health() const { return driver_.calls.health(driver_.dev); }
    Result<> wait_for_reset();

    const Driver& driver_;
    std::atomic<bool> off_the_bus_ = false;
    std::atomic<u64> patience_ends_ = 0;
};

}  // namespace pager::mlx5

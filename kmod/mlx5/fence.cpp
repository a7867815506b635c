// SPDX-License-Identifier: GPL-2.0
#include "mlx5/fence.hpp"

namespace pager::mlx5 {

// Some of the ways in which mlx5_core starts a card again take it to be on the bus still. One that has not
// been reset stays off: the driver's recovery puts it back, after the reset.
Fence::~Fence() {
    if (off_the_bus_ && health() != PAGER_MLX5_FAILED) {
        driver_.calls.allow_dma(driver_.dev);
    }
}

Result<> Fence::raise() {
    if (off_the_bus_ || health() == PAGER_MLX5_DISABLED) {
        return {};
    }
    if (driver_.calls.forbid_dma(driver_.dev) != 0) {
        return wait_for_reset();
    }
    off_the_bus_ = true;
    return {};
}

Result<> Fence::wait_for_reset() {
    u64 not_yet = 0;
    patience_ends_.compare_exchange_strong(not_yet, (now() + kResetPatience).value);
    while (health() != PAGER_MLX5_DISABLED && health() != PAGER_MLX5_ABSENT) {
        if (now().value > patience_ends_) {
            return Error::kIo;
        }
        sleep_for(10 * kMillisecond);
    }
    return {};
}

}  // namespace pager::mlx5

// SPDX-License-Identifier: GPL-2.0
// mlx5_ib, as the C++ sees it: one card's calls, and holds on its objects that let go by themselves.
#pragma once

#include <pager/mlx5.h>

#include "base/log.hpp"
#include "base/memory.hpp"
#include "base/time.hpp"

namespace pager::mlx5 {

using Caller = pager_mlx5_caller;
using Features = pager_mlx5_features;

// A command allocates and an update maps its buffer, so either can fail for want of memory with the card
// untouched. This is for a call that has no good way to fail.
template <typename Call>
Result<> insist(unsigned tries, Call call) {
    Result<> result = check(call());
    while (result.is(Error::kNoMemory) && --tries > 0) {
        sleep_for(kMillisecond);
        result = check(call());
    }
    return result;
}

// An invalidation may be waiting for an update, and the driver logs each failure.
inline constexpr unsigned kTriesForUpdate = 8;
inline constexpr unsigned kTriesForDestroy = 1000;

struct Driver {
    void destroy_key(u32 number) const {
        log_if_failed(insist(kTriesForDestroy, [&] { return calls.destroy_key(dev, number); }),
                      "cannot destroy a key");
    }

    const pager_mlx5_driver& calls;
    mlx5_ib_dev* dev;
    Features features;
};

// While this lasts, the key cannot be destroyed.
class HeldKey : Immovable {
public:
    HeldKey(const Driver& driver, u32 number) : driver_(driver) { hold(number); }
    ~HeldKey() { let_go(); }

    // Lets go of the key that was held.
    void hold(u32 number) {
        let_go();
        found_ = driver_.calls.hold_key(driver_.dev, number, &key_);
        // The driver lists a dma-buf's key before it enables it, and warns of an update in between.
        if (found_ && key_.unfinished) {
            let_go();
        }
    }
    void let_go() {
        if (std::exchange(found_, false)) {
            driver_.calls.put_key(driver_.dev, key_.handle);
        }
    }

    // False for a key that cannot fault, such as a pinned region's, and for one that is gone.
    [[nodiscard]] bool found() const { return found_; }
    const pager_mlx5_held_key* operator->() const { return &key_; }

    void count(pager_mlx5_counter counter, u64 pages) const { driver_.calls.count(key_.mr, counter, pages); }

private:
    const Driver& driver_;
    pager_mlx5_held_key key_{};
    bool found_ = false;
};

enum class Ring {
    kSend = PAGER_MLX5_SEND_RING,
    kReceive = PAGER_MLX5_RECEIVE_RING,
    kShared = PAGER_MLX5_SHARED_RING,
};

// While this lasts, the queue pair or SRQ cannot be destroyed; nor can its protection and XRC domains.
class HeldQueue : Immovable {
public:
    HeldQueue(const Driver& driver, Ring ring, u32 number)
        : driver_(driver),
          ring_(ring),
          found_((ring == Ring::kShared ? driver.calls.hold_srq : driver.calls.hold_qp)(driver.dev, number,
                                                                                        &queue_)) {}
    ~HeldQueue() {
        if (found_) {
            driver_.calls.put_queue(queue_.handle);
        }
    }

    [[nodiscard]] bool found() const { return found_; }
    const pager_mlx5_held_queue& operator*() const { return queue_; }

    // Copies a request out of the program's ring, joined up if it wraps. Returns the part of `buffer` filled.
    [[nodiscard]] Result<std::span<const u8>> read(u32 index, std::span<u8> buffer) const {
        size_t bytes = buffer.size();
        TRY(check(driver_.calls.read_request(queue_.handle, static_cast<pager_mlx5_ring>(ring_), index,
                                             buffer.data(), &bytes)));
        return std::span<const u8>(buffer.first(bytes));
    }

private:
    const Driver& driver_;
    const Ring ring_;
    pager_mlx5_held_queue queue_{};
    const bool found_;
};

// Under the memory scheme, a fault may name a key within a region. While this lasts, that leads to the
// region.
class Alias : Immovable {
public:
    explicit Alias(const Driver& driver) : driver_(driver) {}
    ~Alias() { remove(); }

    Result<> add(u32 number, u32 region_number) {
        handle_ = driver_.calls.add_alias(driver_.dev, number, region_number);
        return handle_ != nullptr ? Result<>{} : Error::kNoMemory;
    }
    void remove() {
        if (handle_ != nullptr) {
            driver_.calls.remove_alias(driver_.dev, std::exchange(handle_, nullptr));
        }
    }

private:
    const Driver& driver_;
    mlx5_ib_mkey* handle_ = nullptr;
};

}  // namespace pager::mlx5

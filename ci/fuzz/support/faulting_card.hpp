// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "mlx5/driver.hpp"
#include "mlx5/formats.hpp"
#include "mlx5/memory_region.hpp"
#include "support/touch.hpp"

namespace pager::fuzz {

// mlx5_ib and a card that raises one event. Every key names a region that takes any bytes.
class FaultingCard final : mlx5::MemoryRegion {
public:
    static constexpr u32 kDomain = 5;
    static constexpr u32 kTerminatorKey = 0x100;

    struct Queue {
        mlx5::Ring ring;
        u32 number;
        u32 index;  // of the one request that may be read
        pager_mlx5_held_queue traits;
        // Copies that request, and says how many bytes it came to.
        std::function<Result<size_t>(std::span<u8> buffer)> read;
    };

    struct Resume {
        bool memory_scheme = false;
        u32 type = 0;
        u64 token = 0;
        u32 queue = 0;
        bool error = false;

        bool operator==(const Resume&) const = default;
    };

    // Takes the event from the interrupt to the resume. Checks that every hold is let go, and that nothing is
    // read or answered twice.
    void raise(const mlx5::EventEntry& event);

    std::optional<Queue> queue;
    std::vector<Touch> touches;
    std::optional<Resume> resume;

private:
    static pager_mlx5_driver calls();
    static FaultingCard& of(void* handle) { return *static_cast<FaultingCard*>(handle); }

    [[nodiscard]] u32 domain() const override { return kDomain; }
    [[nodiscard]] const paging::RegionSpec& spec() const override;
    Result<Instant> fault(const paging::Fault& fault) override;

    bool hold_key(u32 number, pager_mlx5_held_key& held);
    bool hold_queue(bool shared, u32 number, pager_mlx5_held_queue& held);
    int read_request(pager_mlx5_ring ring, u32 index, void* buffer, size_t& bytes);
    int take_answer(const Resume& answer);

    const mlx5::EventEntry* event_ = nullptr;  // until it is consumed
    std::optional<u32> held_key_;
    bool queue_held_ = false;
    bool request_read_ = false;
};

}  // namespace pager::fuzz

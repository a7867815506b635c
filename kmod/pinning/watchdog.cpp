// SPDX-License-Identifier: GPL-2.0
#include "pinning/watchdog.hpp"

#include <array>
#include <utility>

namespace pager::pinning {
namespace {

class EngineWatch {
public:
    enum class Remedy : u8 { kNone, kRestart, kCutOff };

    Remedy look(const pager_hfi1_engine& engine) {
        const bool moved = std::exchange(position_, engine.position) != engine.position;
        // A restart puts the head at zero, where it may have stood before.
        const bool came_back = looks_ >= kLooksBeforeRestart && engine.running;
        // Taking a link down can last most of a minute, and ends by aborting the packets.
        const bool excused = engine.link_is_going_down && engine.has_ring;
        if (!engine.has_packets || moved || came_back || excused) {
            looks_ = 0;
            return Remedy::kNone;
        }
        if (++looks_ == kLooksBeforeCutOff || !engine.has_ring) {
            looks_ = 0;
            return Remedy::kCutOff;
        }
        return looks_ == kLooksBeforeRestart ? Remedy::kRestart : Remedy::kNone;
    }

private:
    u32 position_ = 0;
    u32 looks_ = 0;  // For which it has had packets, and stood still.
};

}  // namespace

void wait_for_packets(const pager_hfi1_card& card, void* waiter) {
    std::array<EngineWatch, PAGER_HFI1_ENGINES> watches;
    while (!card.wait(waiter, kBetweenLooks)) {
        for (u32 index = 0; index < watches.size(); ++index) {
            pager_hfi1_engine engine{};
            card.inspect(waiter, index, &engine);
            const EngineWatch::Remedy remedy = watches[index].look(engine);
            if (remedy == EngineWatch::Remedy::kRestart) {
                card.restart(waiter, index);
            } else if (remedy == EngineWatch::Remedy::kCutOff) {
                card.cut_off(waiter);
                break;
            }
        }
    }
}

}  // namespace pager::pinning

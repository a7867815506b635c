// SPDX-License-Identifier: GPL-2.0
// What the processes of one run share: the counts of what they did, their signs of life, and the word to
// stop.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

namespace hfi1::stress {

// The guest has four user contexts, and one may still be closing.
inline constexpr size_t kWorkers = 3;
inline constexpr size_t kSendersEach = 3;

enum class Deed : uint8_t {
    kSend,
    kByte,
    kDmaBufIovec,
    kRefusal,
    kChangeUnderSend,
    kRewrite,
    kMunmap,
    kMapOver,
    kMremap,
    kMprotect,
    kDontNeed,
    kTruncation,
    kHolePunch,
    kHugePage,
    kDmaBufClose,
    kFork,
    kPageOut,
    kCompaction,
    kCacheResize,
    kRingHold,
    kContextClose,
    kKill,
    kCount,
};

// Counts the steps of each of a worker's senders, and last those of its main thread.
using Pulses = std::array<std::atomic<uint64_t>, kSendersEach + 1>;

struct Ledger {
    std::array<std::atomic<uint64_t>, static_cast<size_t>(Deed::kCount)> deeds;
    std::array<Pulses, kWorkers> pulses;
    std::atomic<bool> stopping;

    std::atomic<uint64_t>& operator[](Deed deed) { return deeds[static_cast<size_t>(deed)]; }
    void print() const;
};

// The first call must come before any fork.
Ledger& ledger();

// For the body of a thread or a child: an exception is printed, and ends the whole process with status 1.
void or_exit(const std::function<void()>& body);

}  // namespace hfi1::stress

// SPDX-License-Identifier: GPL-2.0
// What the module has done since it was loaded.
#pragma once

#include <pager/counter.h>

#include <array>
#include <bit>

#include "base/result.hpp"
#include "base/time.hpp"

namespace pager {

enum class Counter : u8 {
    kFaults,
    kFaultsFailed,
    kFaultsRetried,
    kFaultsJoined,
    kFaultNs,
    kPagesMapped,
    kPagesReadAhead,
    kPagesBroughtIn,
    kReadAheadStream,
    kReadAheadStray,
    kReadAheadBarren,
    kReadAheadLimited,
    kBringInStream,
    kBringInFilling,
    kBringInChurning,
    kBringInNoRoom,
    kBringInUnsuitable,
    kInvalidations,
    kPagesInvalidated,
    kPrefetches,
    kPagesPrefetched,
    kRnrNaks,
    kPacketsDropped,
    kSdmaRequests,
    kSdmaBytes,
    kPinHits,
    kPinMisses,
    kPagesPinned,
    kPinEvictions,
    kPinInvalidations,
    kPinWaits,
    kDmaBufAttachments,
    kCount,
};

inline constexpr std::array kCounterNames{
    "faults",
    "faults_failed",
    "faults_retried",
    "faults_joined",
    "fault_ns",
    "pages_mapped",
    "pages_read_ahead",
    "pages_brought_in",
    "read_ahead_stream",
    "read_ahead_stray",
    "read_ahead_barren",
    "read_ahead_limited",
    "bring_in_stream",
    "bring_in_filling",
    "bring_in_churning",
    "bring_in_no_room",
    "bring_in_unsuitable",
    "invalidations",
    "pages_invalidated",
    "prefetches",
    "pages_prefetched",
    "rnr_naks",
    "packets_dropped",
    "sdma_requests",
    "sdma_bytes",
    "pin_hits",
    "pin_misses",
    "pages_pinned",
    "pin_evictions",
    "pin_invalidations",
    "pin_waits",
    "dma_buf_attachments",
};
static_assert(kCounterNames.size() == static_cast<size_t>(Counter::kCount));

// Faults that took under so many microseconds. They are numbered on from the counters.
inline constexpr std::array kLatencyNames{
    "1",    "2",    "4",    "8",     "16",    "32",    "64",     "128",    "256",    "512",     "1024",
    "2048", "4096", "8192", "16384", "32768", "65536", "131072", "262144", "524288", "1048576", "more",
};
static_assert(kCounterNames.size() + kLatencyNames.size() <= PAGER_MOST_COUNTERS);

constexpr size_t latency_bucket(u64 duration) {
    return std::min<size_t>(std::bit_width(duration / kMicrosecond), kLatencyNames.size() - 1);
}

inline void count(Counter counter, u64 amount = 1) {
    pager_counter_add(static_cast<unsigned>(counter), amount);
}

inline void count_fault_time(u64 duration) {
    count(Counter::kFaultNs, duration);
    pager_counter_add(kCounterNames.size() + latency_bucket(duration), 1);
}

inline Result<> show_counters() {
    return check(pager_counters_show(kCounterNames.data(), kCounterNames.size(), kLatencyNames.data(),
                                     kLatencyNames.size()));
}

inline void hide_counters() {
    pager_counters_hide();
}

}  // namespace pager

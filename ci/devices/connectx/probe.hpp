// SPDX-License-Identifier: GPL-2.0
// The ConnectX model's counters and settings, for the model and for guest programs:
//
//     devices::connectx::Probe probe("mlx5_0");
//     const auto before = probe.snapshot();
//     ...
//     const auto faults = (probe.snapshot() - before)[Counter::kFaults];
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "../guest_probe.hpp"
#include "../probe_layout.hpp"

namespace devices::connectx {

// Totals since boot, but for those that say "now" or "most".
enum class Counter : std::uint8_t {
    kFaults,               // Page faults raised: the sum of the next two.
    kRequesterFaults,      // On the buffers of a send queue's request.
    kResponderFaults,      // On the target of an RDMA or atomic operation, or on a receive buffer.
    kMidMessageFaults,     // Faults raised with part of the message already moved.
    kFaultsPending,        // Now: raised, and neither answered nor dropped.
    kFaultsHighWater,      // The most that were pending at once.
    kFaultsDropped,        // Their queue pair was reset, failed or destroyed before the answer.
    kResumesOk,            // Answers that let the queue pair try again.
    kResumesError,         // Answers that failed the request.
    kResumesHeld,          // Now: resume commands that wait for hold-resumes to end.
    kTableUpdates,         // UMRs that carried translation entries.
    kTableEntries,         // The entries that they carried,
    kTableBytes,           // and their size.
    kRemovingUpdates,      // Table updates that took away or changed an entry that the card could use.
    kKeyUpdates,           // UMRs that carried no entries: revoke, invalidate, a change of PD or access.
    kUpdatesHeld,          // Now: UMRs that wait for hold-updates to end.
    kCommands,             // Firmware commands, but for resumes.
    kCommandsHeld,         // Now: those that wait for a deaf card.
    kResets,               // Of every kind, and each time that the card is pulled out or put back.
    kKeysCreated,          // CREATE_MKEY commands that succeeded.
    kKeysLive,             // Now: keys that exist, the driver's cache of free ones included.
    kKeysEnabled,          // Now: keys that are not free.
    kPagesMapped,          // Now: page entries that the card could use, pinned ones included.
    kQueuePairsLive,       // Now.
    kWorkRequests,         // Send-queue requests completed, but for UMRs.
    kBytesMoved,           // Their payload.
    kErrorCompletions,     // Completions with an error, but for flushes and SRQ aborts.
    kRnrNaks,              // Messages that found no receive posted.
    kDatagramsDropped,     // UD messages that found no receive, or a fault on it.
    kSrqAborts,            // SRQ entries aborted with vendor syndrome 0x93.
    kFaultQueueHighWater,  // The most unconsumed entries in the page-fault event queue.
    kFaultQueueStalls,     // Faults that had to wait for room in it.
    kBreaches,
    kCount,
};

inline constexpr auto kCounterNames = std::to_array<std::string_view>({
    "faults",
    "requester-faults",
    "responder-faults",
    "mid-message-faults",
    "faults-pending",
    "faults-high-water",
    "faults-dropped",
    "resumes-ok",
    "resumes-error",
    "resumes-held",
    "table-updates",
    "table-entries",
    "table-bytes",
    "removing-updates",
    "key-updates",
    "updates-held",
    "commands",
    "commands-held",
    "resets",
    "keys-created",
    "keys-live",
    "keys-enabled",
    "pages-mapped",
    "queue-pairs-live",
    "work-requests",
    "bytes-moved",
    "error-completions",
    "rnr-naks",
    "datagrams-dropped",
    "srq-aborts",
    "fault-queue-high-water",
    "fault-queue-stalls",
    "breaches",
});
static_assert(kCounterNames.size() == static_cast<std::size_t>(Counter::kCount));

enum class Scheme : std::uint8_t { kTransport, kMemory };
enum class Generation : std::uint8_t { kConnectX, kConnectIb };

// A card that is deaf or fatal completes no command or UMR and reports no fault, but goes on moving data
// through the entries that it has.
enum class Health : std::uint8_t {
    kWell,
    kDeaf,   // Its heartbeat has stopped too.
    kFatal,  // Deaf, and its health buffer reports an error and asks for a reset.
    kReset,  // It has forgotten everything. Every reset ends here, and a new command queue makes it well.
};

enum class Setting : std::uint8_t {
    kScheme,            // A Scheme. Fixed at boot.
    kGeneration,        // A Generation. Fixed at boot.
    kDataDirect,        // 1: the card has a data-direct function. Fixed at boot.
    kCosts,             // A Costs.
    kFaultCostPercent,  // Scales the cost of a miss and of a resume.
    kMidMessageFaults,  // 1: move bytes up to the first absent page. 0: check the whole message first.
    kZeroLengthFaults,  // 1: a responder's fault on an RDMA write gives only the packet's length.
    kFaultLookahead,    // Requests behind a stalled one that may fault too: up to four faults a queue pair.
    kStallUs,           // How long a queue pair stays stalled after its resume.
    kPrefetchKib,       // Memory scheme: firmware hints at the aligned window of this size around a fault.
    kFaultQueueLimit,   // The page-fault event queue counts as full at this many entries. 0: its real size.
    kFaultTimeoutMs,    // A fault that the driver leaves unanswered for this long is a breach.
    kHoldFaults,        // 1: faults are raised, but their events wait in the card.
    kHoldResumes,       // 1: resume commands do not complete, so the driver's handlers stay in flight.
    kHoldUpdates,       // 1: UMRs neither take effect nor complete.
    kHealth,            // A Health.
    kPlugged,           // 0: the card is out of its slot.
    kCount,
};

inline constexpr auto kSettingSpecs = std::to_array<SettingSpec>({
    {.name = "scheme", .max = 1, .choices = "transport|memory", .boot_only = true},
    {.name = "generation", .max = 1, .choices = "connectx|connect-ib", .boot_only = true},
    {.name = "data-direct", .max = 1, .boot_only = true},
    kCostsSetting,
    {.name = "fault-cost-percent", .initial = 100, .max = 100'000},
    {.name = "mid-message-faults", .max = 1},
    {.name = "zero-length-faults", .max = 1},
    {.name = "fault-lookahead", .max = 64},
    {.name = "stall-us"},
    {.name = "prefetch-kib", .initial = 64, .max = 131'072},
    {.name = "fault-queue-limit"},
    {.name = "fault-timeout-ms", .initial = 120'000},
    {.name = "hold-faults", .max = 1},
    {.name = "hold-resumes", .max = 1},
    {.name = "hold-updates", .max = 1},
    {.name = "health", .max = 3, .choices = "well|deaf|fatal|reset"},
    kPluggedSetting,
});
static_assert(kSettingSpecs.size() == static_cast<std::size_t>(Setting::kCount));

using Probe = GuestProbe<Counter, Setting>;

}  // namespace devices::connectx

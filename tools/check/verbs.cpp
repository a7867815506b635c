// SPDX-License-Identifier: GPL-2.0
// The tests of ci/verbs that are fit for a production host. They need no model, no root and no setting of the
// kernel's, use a few dozen MiB, and address only the port's own queue pairs.
#include <cstdlib>

#include "tools/check/selection.hpp"
#include "verbs/support/device.hpp"
#include "verbs/support/mapping.hpp"
#include "verbs/support/system.hpp"

namespace check {
namespace {

Patterns safe_tests() {
    return {
        "Addresses.*",         "Advise.*",
        "Capabilities.*",      "ExplicitAddresses.*",
        "ExplicitAdvise.*",    "ExplicitGuesses.*",
        "ExplicitRefusals.*",  "Guesses.*",
        "ImplicitAddresses.*", "Lifetimes.*",
        "MemoryChanges.*",     "PagerRaces.*",
        "PagerReadAhead.*",    "PagerReadOnlyMemory.*",
        "PagerVastRegions.*",  "Races.*",
        "Refusals.*",          "Requests.*",
        "Restraint.*",         "RxePagerCapabilities.*",
        "SharedQueues.*",      "Windows.*",
    };
}

// These need root, or depend on how the host is set up for huge pages.
Patterns exceptions() {
    return {
        "*.AGuessFillsNoHoleInTmpfs/*",       "*.AGuessNeverOomKills*",    "*.AHugePageIsSplit/*",
        "*.LeaveAUserfaultfdMappingAlone/*",  "*.LikewiseAfterForkInit/*", "*.MergedPagesPartAgainOnAWrite/*",
        "*.SmallPagesCollapseIntoAHugeOne/*",
    };
}

bool has(uint64_t flags, uint64_t wanted) {
    return (flags & wanted) == wanted;
}

bool can_overcommit() {
    return verbs::error_of([] { verbs::Mapping::small_pages(16 * verbs::kTiB); }) == 0;
}

bool brings_pages_in() {
    const auto kib = [](const std::string& parameter) {
        return std::stoul(verbs::read_text("/sys/module/rdma_pager/parameters/" + parameter));
    };
    return std::min(kib("read_ahead_kib"), kib("bring_in_kib")) >= verbs::kMiB / verbs::kKiB;
}

Selection select() {
    const ibv_device_attr_ex device = verbs::Device().attributes();
    const auto& transports = device.odp_caps.per_transport_caps;
    if (!has(device.odp_caps.general_caps, IBV_ODP_SUPPORT)) {
        throw std::runtime_error("the device offers no on-demand paging");
    }
    const bool is_ours = verbs::guest_option("DRIVER") == "pager";
    const bool is_rxe = verbs::guest_option("NIC") == "rxe";
    Selection selection{
        safe_tests(),
        exceptions(),
        {
            {{"*Pager*", "Restraint.*", "Races.*", "Lifetimes.*"}, is_ours, "they are for rdma_pager alone"},
            {{"PagerReadAhead.*"}, is_ours && brings_pages_in(), "a parameter limits read-ahead"},
            {{"*/implicit"},
             has(device.odp_caps.general_caps, IBV_ODP_SUPPORT_IMPLICIT),
             "the device has no implicit regions"},
            {{"*.FetchAndAdd*", "*.CompareAndSwap*", "*ServesEveryOperation/*"},
             has(transports.rc_odp_caps, IBV_ODP_SUPPORT_ATOMIC),
             "the device does not page for atomics"},
            {{"SharedQueues.*", "*.RcServesEveryOperation/*"},
             has(transports.rc_odp_caps, IBV_ODP_SUPPORT_SRQ_RECV),
             "the device does not page for shared receive queues"},
            {{"*.UdServes*"}, transports.ud_odp_caps != 0, "the device does not page for datagrams"},
            {{"Windows.*"},
             has(device.orig_attr.device_cap_flags, IBV_DEVICE_MEM_WINDOW),
             "the device has no memory windows"},
            {{"PagerVastRegions.*"},
             has(device.odp_caps.general_caps, IBV_ODP_SUPPORT_IMPLICIT),
             "the device has no indirect keys for vast regions"},
            {{"PagerVastRegions.*", "*.ARegionTooLargeForTheKeyCache/*"},
             can_overcommit(),
             "the host does not overcommit memory"},
        },
    };
    if (!is_rxe) {
        selection.except.emplace_back("Rxe*");
    }
    return selection;
}

}  // namespace
}  // namespace check

int main(int argc, char** argv) {
    // Or libmlx5 would copy short messages out of their completions, and they would never fault.
    setenv("MLX5_SCATTER_TO_CQE", "0", 1);
    return check::run(argc, argv, check::select);
}

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <deque>

#include "stress/plot.hpp"
#include "stress/tally.hpp"
#include "verbs/support/queue_pair.hpp"
#include "verbs/support/region.hpp"

namespace stress {

struct Settings {
    std::string directory;  // on a disk
    bool stock = false;     // keep to what the stock driver offers
    verbs::QueueOptions queues;
};

// What the threads of one process share.
//
// The plots lie far below anything that mmap would choose, so a hole in one stays a hole. All but the last
// are neighbours, across a line between two leaves, so that one worker's read-ahead maps another's pages.
// The last has a leaf to itself, which can therefore empty.
struct Site {
    static constexpr size_t kNeighbours = 3;
    static constexpr uint64_t kLine = 16 * verbs::kTiB;
    static constexpr uint64_t kFirst = kLine - Plot::kSpan - verbs::kHugePage;
    static constexpr uint64_t kLonely = kLine + 32 * verbs::kGiB;

    Site(const Settings& settings, Tally& tally) : settings(settings), tally(tally) {
        for (size_t index = 0; index < kNeighbours; ++index) {
            plots.emplace_back(kFirst + index * Plot::kSpan, settings.directory);
        }
        plots.emplace_back(kLonely, settings.directory);
        plots[0].replace(Plot::Backing::kHugePages);
        plots[1].replace(Plot::Backing::kSharedFile);
    }

    const Settings& settings;
    Tally& tally;
    std::deque<Plot> plots;
    const verbs::Device device;
    const verbs::ProtectionDomain domain{device};
    const verbs::ProtectionDomain other_domain{device};
    const verbs::Region common{domain, verbs::RegionKind::kImplicit, {}};
};

}  // namespace stress

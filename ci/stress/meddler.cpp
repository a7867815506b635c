// SPDX-License-Identifier: GPL-2.0
#include "stress/meddler.hpp"

#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <stdexcept>

namespace stress {
namespace {

using verbs::kHugePage;
using verbs::kPage;

constexpr size_t kHot = 32 * kPage;
constexpr size_t kNodes = 3;  // as with ci/vm --numa

// A device that still writes a page which the parent now shares with its child shows in the child.
void fork_and_watch(Plot& plot) {
    auto held = plot.hold_shape();
    const bool is_private = !plot.has_file();
    const Bytes watched = plot.hot(kHot);
    const pid_t child = verbs::check_call(fork(), "fork");
    if (child == 0) {
        static std::array<std::byte, kHot> copy;
        if (is_private) {
            std::ranges::copy(watched, copy.begin());
        }
        usleep(30'000);
        _exit(is_private && std::memcmp(copy.data(), watched.data(), copy.size()) != 0 ? 1 : 0);
    }
    held.unlock();
    int status = 0;
    verbs::check_call(waitpid(child, &status, 0), "waitpid");
    if (status != 0) {
        throw std::runtime_error("a forked child's memory changed");
    }
}

bool split(Plot& plot, Bytes huge_page) {
    const auto held = plot.hold_shape();
    if (plot.backing() != Plot::Backing::kHugePages) {
        return false;
    }
    // The first splits the page table's entry, and the second the page itself.
    verbs::protect(huge_page.first(kPage), verbs::kReadWrite | PROT_EXEC);
    verbs::protect(huge_page.first(kPage), verbs::kReadWrite);
    verbs::advise_kernel(huge_page.first(kPage), MADV_COLD);
    return true;
}

bool migrate(Bytes pages, size_t node) {
    const unsigned long node_mask = 1UL << node;
    return syscall(SYS_mbind, pages.data(), pages.size(), MPOL_PREFERRED, &node_mask, 8, MPOL_MF_MOVE) == 0;
}

}  // namespace

// The worker may have unmapped the pages for now, so a call that fails is only not counted.
void meddle(Site& site, Dice& dice) {
    Plot& plot = site.plots[dice.below(Site::kNeighbours)];
    const Bytes huge_page = plot.hot(kHugePage);
    const Bytes pages = dice.percent(10) ? huge_page : plot.hot(kHot);
    const auto count_if = [&](bool done, Deed deed) {
        if (done) {
            site.tally.count(deed);
        }
    };
    switch (dice.below(8)) {
    case 0:
    case 1:
        return count_if(madvise(pages.data(), pages.size(), MADV_PAGEOUT) == 0, "page-out");
    case 2:
        return count_if(madvise(huge_page.data(), kHugePage, MADV_COLLAPSE) == 0, "huge-page collapse");
    case 3:
        return count_if(split(plot, huge_page), "huge-page split");
    case 4:
        return count_if(msync(pages.data(), pages.size(), MS_SYNC) == 0, "writeback");
    case 5:
        return count_if(migrate(plot.bytes(), dice.below(kNodes)), "migration");
    case 6:
        madvise(plot.bytes().data(), Plot::kSize, dice.percent(50) ? MADV_MERGEABLE : MADV_UNMERGEABLE);
        return;
    default:
        fork_and_watch(plot);
        return site.tally.count("fork");
    }
}

}  // namespace stress

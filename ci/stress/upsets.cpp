// SPDX-License-Identifier: GPL-2.0
#include <thread>

#include "stress/worker.hpp"

namespace stress {

using verbs::RegionKind;

void Worker::quiet_upset() {
    const Bytes pages = verbs::whole_pages_of(plot_.pick(dice_, Plot::kSize / 2));
    if (dice_.percent(50)) {
        check_memory(pages);
    }
    upset(pages, true);
}

// The requests may succeed or fail. Either way each byte is from before the upset or after it, never from
// another page, and what the upset threw away does not come back.
void Worker::race() {
    const Bytes bytes = plot_.pick(dice_, Channel::kLongest);
    const Bytes buffer = channel_.buffer(bytes.size());
    const bool write = dice_.percent(60);
    const verbs::Region& region = some_region();
    did("race", bytes);
    const std::vector before = expected(bytes);
    next_generation().fill(buffer);
    const std::vector offered(buffer.begin(), buffer.end());

    const size_t piece = bytes.size() / dice_.between(1, 8) + 1;
    for (size_t offset = 0; offset < bytes.size(); offset += piece) {
        const size_t size = std::min(piece, bytes.size() - offset);
        (channel_.*(write ? &Channel::post_write : &Channel::post_read))(dice_, buffer.subspan(offset, size),
                                                                         region, bytes.subspan(offset, size));
    }
    if (dice_.percent(60)) {
        std::this_thread::sleep_for(
            std::chrono::microseconds(dice_.below(size_t{1} << dice_.between(6, 12))));
    }
    upset(verbs::whole_pages_of(bytes), false);
    static_cast<void>(channel_.finish());

    const std::vector after = expected(bytes);
    if (write) {
        check("memory after a race", bytes, bytes, {after, offered});
        next_generation().fill(bytes);
        plot_.ledger().note(bytes, pattern_);
    } else {
        check("a read in a race", bytes, buffer, {before, after, offered});
    }
    check_memory(verbs::whole_pages_of(bytes));
    read_checked(bytes, bytes);
}

void Worker::upset(Bytes pages, bool quiet) {
    switch (dice_.below(12)) {
    case 0:
        return register_anew();
    case 1:
        return reregister();
    case 2:
        did("queue pair teardown");
        return channel_.renew(dice_.percent(30));
    case 3:
        return change_backing();
    default:
        return change_memory(pages, quiet);
    }
}

void Worker::change_memory(Bytes pages, bool quiet) {
    // An error costs a reconnection, so most changes go without.
    const bool probe = quiet && dice_.percent(30);
    const bool write = dice_.percent(50);
    const auto expect_absence = [&] {
        if (probe) {
            expect_refusal(pages, write);
        }
    };
    const Bytes start = pages.first(std::min(pages.size(), Channel::kLongest));
    const size_t choice = dice_.below(5);
    if (choice == 0) {
        did("munmap", pages);
        plot_.unmap(pages, expect_absence);
    } else if (choice == 1) {
        const auto follow = [&](Bytes moved) {
            did("mremap", pages);
            if (quiet) {
                read_checked(moved.first(start.size()), start);
            }
            expect_absence();
        };
        plot_.move(pages, follow);
    } else if (choice == 2) {
        did("mprotect", pages);
        plot_.write_protect(pages, [&] {
            if (quiet && !site_.settings.stock) {
                read_checked(start, start);
            }
            if (probe) {
                expect_refusal(pages, true);
            }
        });
    } else if (choice == 3 && plot_.has_file()) {
        did("truncation", pages);
        plot_.truncate_at(pages, expect_absence);
    } else {
        did("discard", pages);
        plot_.discard(pages);
    }
}

void Worker::change_backing() {
    did("new backing");
    plot_.replace(static_cast<Plot::Backing>(dice_.below(std::to_underlying(Plot::Backing::kCount))));
}

// The region takes in the neighbouring plots, so that other workers' invalidations race its life.
void Worker::register_anew() {
    constexpr size_t kMargin = Site::kNeighbours * Plot::kSpan;
    const size_t shape = dice_.below(4);
    const bool vast = shape == 0 && !site_.settings.stock;
    const size_t before = kMargin + dice_.below(verbs::kPage);
    const Bytes bytes(plot_.bytes().data() - before, vast ? verbs::kTiB : 2 * before + Plot::kSpan);
    const uint64_t iova =
        verbs::address_of(bytes) - (dice_.percent(50) ? dice_.below(1 << 20) * verbs::kPage : 0);
    did("registration");
    if (shape == 1) {
        own_.emplace(site_.domain, RegionKind::kImplicit, bytes);
    } else {
        own_.emplace(site_.domain, RegionKind::kExplicit, bytes, verbs::kFullAccess, iova);
    }
}

void Worker::reregister() {
    did("rereg");
    verbs::Region& region = own_.value();
    if (dice_.percent(50)) {
        region.change_domain(site_.other_domain);
        region.change_domain(site_.domain);
    } else {
        region.change_access(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND);
        region.change_access(verbs::kFullAccess | IBV_ACCESS_ON_DEMAND);
    }
}

}  // namespace stress

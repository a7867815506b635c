// SPDX-License-Identifier: GPL-2.0
// hfi1's sends against changes to their memory, with real pins and the real notifier.
#include "base/address_space.hpp"
#include "kunit/orderings.hpp"
#include "pinning/built_in.hpp"

namespace pager::test::order_pinning {
namespace {

constexpr PageRange kPages = PageRange::of(kArena, 4);
constexpr const rdma_pager_memory_type& kType = pinning::kSystemMemory;

// The system memory of one queue.
class World {
public:
    using Setting = pager_test_memory;

    explicit World(Setting memory) : memory_(memory) {}

    Result<> open() {
        queue_.device = pager_test_device();
        return {};
    }
    void close() {}

    void begin() {
        map(kPages, memory_);
        fill(kPages);
        EXPECT_EQ(kType.init(&queue_, &state_), 0);
    }

    void end() {
        complete_packet();
        if (state_ != nullptr) {
            // What the race left in the cache is the process's memory of now, and leaves when that does.
            send();
            pager_test_unmap(kPages.first.value, kPages.size());
            pager_test_run_work();
            EXPECT_EQ(pager_pin_charged(space_.mm()), 0);
            close_queue();
        }
    }

    void send() { send_from(kPages); }
    void send_second_half() { send_from({kPages.first + 2, kPages.end}); }

    void remap() {
        change([this] { map(kPages, memory_); });
    }
    void punch_hole() {
        change([] { pager_test_punch_hole(kPages.first.value, kPages.size()); });
    }

    void complete_packet() {
        if (in_flight_ != nullptr) {
            kType.put(std::exchange(in_flight_, nullptr));
        }
        pager_test_run_work();
    }

    void close_queue() {
        kType.free(std::exchange(state_, nullptr));
        EXPECT_EQ(pager_pin_charged(space_.mm()), 0);
    }

    void with_packet_in_flight() { in_flight_ = pin(kPages).handle; }

    void with_two_cached_ranges() {
        send_second_half();
        send();
    }

    void with_pin_to_reap() {
        with_packet_in_flight();
        remap();
        kType.put(std::exchange(in_flight_, nullptr));
    }

private:
    template <typename Change>
    void change(Change make_change) {
        ++changes_begun_;
        make_change();
        ++changes_ended_;
    }

    rdma_pager_pin pin(PageRange pages) {
        rdma_pager_pin pinned{};
        EXPECT_EQ(kType.pin(state_, 0, pages.first.value * kPageSize, pages.size() * kPageSize, &pinned), 0);
        return pinned;
    }

    // A send that overlaps a change may have the old pages or the new.
    void send_from(PageRange pages) {
        const u32 ended_before = changes_ended_;
        while (!pages.empty()) {
            const rdma_pager_pin pinned = pin(pages);
            REQUIRE(pinned.run_count > 0);
            for (const pinning::Run& run : std::span(pinned.runs, pinned.run_count)) {
                EXPECT(is_current(run) || changes_begun_ != ended_before);
                pages.first = page_of({run.address + run.length});
            }
            kType.put(pinned.handle);
        }
    }

    static bool is_current(const pinning::Run& run) {
        for (u64 offset = 0; offset < run.length; offset += kPageSize) {
            if (cpu_frame(page_of({run.address + offset})).value != (run.dma_address + offset) / kPageSize) {
                return false;
            }
        }
        return true;
    }

    static constexpr unsigned long kCacheMib = 256 * kPageSize / kMiB;

    const Setting memory_;
    const AddressSpace space_;
    rdma_pager_queue queue_{nullptr, &kCacheMib, 1};
    void* state_ = nullptr;
    void* in_flight_ = nullptr;
    u32 changes_begun_ = 0;
    u32 changes_ended_ = 0;
};

using W = World;
constexpr auto kCheck = Orderings<World>::expect_all_sound;

constexpr Race<World> kPinAgainstRemap{PAGER_TEST_ANONYMOUS, nullptr, &W::send, &W::remap};

void pin_against_remap() {
    kCheck(15, kPinAgainstRemap);
}

void pin_against_hole_punch() {
    kCheck(15, {PAGER_TEST_SHARED_FILE, nullptr, &W::send, &W::punch_hole});
}

void cache_hit_against_remap() {
    kCheck(10, {PAGER_TEST_ANONYMOUS, &W::with_two_cached_ranges, &W::send, &W::remap});
}

void pin_against_a_pin_that_overlaps() {
    kCheck(25, {PAGER_TEST_ANONYMOUS, nullptr, &W::send, &W::send_second_half});
}

void completion_against_remap() {
    kCheck(5, {PAGER_TEST_ANONYMOUS, &W::with_packet_in_flight, &W::complete_packet, &W::remap});
}

void closing_against_remap() {
    kCheck(20, {PAGER_TEST_ANONYMOUS, &W::with_two_cached_ranges, &W::close_queue, &W::remap});
}

void closing_against_the_reaper() {
    kCheck(15, {PAGER_TEST_ANONYMOUS, &W::with_pin_to_reap, &W::close_queue, &W::complete_packet});
}

void a_missing_wait_for_invalidation_is_found() {
    Orderings<World>::expect_to_find(PAGER_TEST_NO_WAIT_FOR_INVALIDATION, kPinAgainstRemap);
}

}  // namespace

SUITE(order_pinning, CASE(pin_against_remap), CASE(pin_against_hole_punch), CASE(cache_hit_against_remap),
      CASE(pin_against_a_pin_that_overlaps), CASE(completion_against_remap), CASE(closing_against_remap),
      CASE(closing_against_the_reaper), CASE(a_missing_wait_for_invalidation_is_found));

}  // namespace pager::test::order_pinning

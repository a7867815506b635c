// SPDX-License-Identifier: GPL-2.0
// When the wait for packets restarts an engine, and when it gives the card up.
#include "kunit/test.hpp"
#include "pinning/watchdog.hpp"

namespace pager::test::pin_watchdog {
namespace {

using pinning::kLooksBeforeCutOff;
using pinning::kLooksBeforeRestart;

// One engine has packets, until a remedy works or it has been looked at for long enough.
struct Card {
    static constexpr u32 kBusyEngine = 5;
    static constexpr u32 kMostLooks = 5 * kLooksBeforeCutOff;

    u32 moves_every = kMostLooks;
    bool halts = true;
    bool has_ring = true;
    bool comes_back_stalled = false;
    bool link_is_going_down = false;

    bool done = false;
    u32 looks = 0;
    u32 restarts = 0;
    u32 cut_offs = 0;

    static Card& of(void* waiter) { return *static_cast<Card*>(waiter); }

    void wait() {
        static constexpr pager_hfi1_card kCalls{
            .wait = [](void* self, u64 /*ns*/) { return of(self).done || ++of(self).looks == kMostLooks; },
            .inspect =
                [](void* self, u32 index, pager_hfi1_engine* engine) {
                    const Card& card = of(self);
                    *engine = {card.looks / card.moves_every, index == kBusyEngine, card.has_ring,
                               card.restarts == 0 || card.comes_back_stalled, card.link_is_going_down};
                },
            .restart =
                [](void* self, u32 index) {
                    ++of(self).restarts;
                    of(self).done = of(self).halts && index == kBusyEngine;
                },
            .cut_off =
                [](void* self) {
                    ++of(self).cut_offs;
                    of(self).done = true;
                },
        };
        pinning::wait_for_packets(kCalls, this);
    }
};

void an_engine_that_crawls_is_left_alone() {
    Card card{.moves_every = kLooksBeforeRestart};
    card.wait();
    EXPECT_EQ(card.looks, Card::kMostLooks);
    EXPECT_EQ(card.restarts + card.cut_offs, 0);
}

void an_engine_that_stands_still_is_restarted() {
    Card card;
    card.wait();
    EXPECT_EQ(card.looks, kLooksBeforeRestart);
    EXPECT_EQ(card.restarts, 1);
    EXPECT_EQ(card.cut_offs, 0);
}

void a_card_that_will_not_halt_is_cut_off() {
    Card card{.halts = false};
    card.wait();
    EXPECT_EQ(card.looks, kLooksBeforeCutOff);
    EXPECT_EQ(card.restarts, 1);
    EXPECT_EQ(card.cut_offs, 1);
}

void an_engine_that_obeys_its_restart_is_never_cut_off() {
    Card card{.halts = false, .comes_back_stalled = true};
    card.wait();
    EXPECT(card.restarts > 1 && card.cut_offs == 0);
}

void an_engine_whose_link_is_going_down_is_left_alone() {
    Card card{.link_is_going_down = true};
    card.wait();
    EXPECT_EQ(card.restarts + card.cut_offs, 0);
}

// It would read descriptors from address zero.
void an_engine_with_no_ring_is_never_restarted() {
    Card card{.has_ring = false};
    card.wait();
    EXPECT_EQ(card.looks, 1);
    EXPECT_EQ(card.restarts, 0);
    EXPECT_EQ(card.cut_offs, 1);
}

}  // namespace

SUITE(pin_watchdog, CASE(an_engine_that_crawls_is_left_alone), CASE(an_engine_that_stands_still_is_restarted),
      CASE(a_card_that_will_not_halt_is_cut_off), CASE(an_engine_that_obeys_its_restart_is_never_cut_off),
      CASE(an_engine_whose_link_is_going_down_is_left_alone),
      CASE(an_engine_with_no_ring_is_never_restarted));

}  // namespace pager::test::pin_watchdog

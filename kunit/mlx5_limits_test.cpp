// SPDX-License-Identifier: GPL-2.0
// What one process or user can take of a card's workers and of the host's memory.
#include "kunit/fake_mlx5.hpp"

namespace pager::test::mlx5_limits {
namespace {

using paging::Turns;

constexpr u64 kStart = kArena.value * kPageSize;

u32 take_all(Turns& turns, Turns::Share& share) {
    u32 taken = 0;
    while (turns.take(share)) {
        ++taken;
    }
    return taken;
}

// The last waiter that is started, if any.
Turns::Waiter* give(Turns& turns, Turns::Share& share) {
    Turns::Waiter* started = nullptr;
    turns.give(share, [&](Turns::Waiter& waiter) { started = &waiter; });
    return started;
}

void greedy_processes_leave_half_the_workers_for_first_turns() {
    Turns turns(512);
    std::array<Turns::Share, 12> shares;
    EXPECT_EQ(take_all(turns, shares[0]), 193);
    EXPECT_EQ(take_all(turns, shares[1]), 49);
    u32 further = 192 + 48;
    for (Turns::Share& share : std::span(shares).subspan(2)) {
        const u32 taken = take_all(turns, share);
        REQUIRE(taken > 0);
        further += taken - 1;
    }
    EXPECT_EQ(further, 256);
}

void turns_are_handed_on_in_order_and_never_lost() {
    Turns turns(2);
    Turns::Share share;
    Turns::Share other;
    std::array<Turns::Waiter, 3> waiters;
    REQUIRE(take_all(turns, share) == 2);
    for (Turns::Waiter& waiter : waiters) {
        REQUIRE(turns.take_or_wait(share, waiter) == Turns::Outcome::kWaiting);
    }
    EXPECT(turns.stop_waiting(share, waiters[1]));
    EXPECT(give(turns, share) == waiters.data() && !turns.stop_waiting(share, waiters[0]));
    EXPECT(give(turns, share) == &waiters[2]);
    EXPECT(give(turns, share) == nullptr && give(turns, share) == nullptr);
    EXPECT_EQ(take_all(turns, other), 2);
}

void a_turn_that_another_process_gives_back_starts_a_waiter() {
    Turns turns(2);
    Turns::Share stalled;
    Turns::Share busy;
    Turns::Waiter waiter;
    REQUIRE(take_all(turns, busy) == 2 && take_all(turns, stalled) == 1);
    REQUIRE(turns.take_or_wait(stalled, waiter) == Turns::Outcome::kWaiting);
    EXPECT(give(turns, busy) == &waiter);
}

void waiting_is_bounded_for_a_process_and_for_the_device() {
    const auto waiters = make<std::array<Turns::Waiter, Turns::kMostWaiting + 1>>();
    REQUIRE(waiters.ok());
    Turns turns(0);
    std::array<Turns::Share, 5> shares;
    u32 waiting = 0;
    for (Turns::Share& share : shares) {
        const u32 expected = std::min(waiting + Turns::kMostWaitingInShare, Turns::kMostWaiting);
        REQUIRE(turns.take(share));
        while (waiting <= expected &&
               turns.take_or_wait(share, (**waiters)[waiting]) == Turns::Outcome::kWaiting) {
            ++waiting;
        }
        REQUIRE(waiting == expected);
    }
}

void tables_are_bounded_for_a_user_and_for_all() {
    constexpr u64 kLimit = 8 * kGiB;
    mlx5::TableLedger ledger(4 * kLimit);
    const auto quota = [&] { return mlx5::TableQuota(ledger); };
    std::array<mlx5::TableQuota, 6> quotas{quota(), quota(), quota(), quota(), quota(), quota()};
    for (u32 user = 0; user < 5; ++user) {
        REQUIRE(quotas[user].open({user, 0, 0}).ok());
        EXPECT(quotas[user].charge(kLimit + 1).is(Error::kNoSpace));
        EXPECT_EQ(quotas[user].charge(kLimit).ok(), user < 2);
    }
    quotas[1].uncharge(kLimit);
    EXPECT(quotas[0].charge(1).is(Error::kNoSpace) && quotas[4].charge(kLimit).ok());

    REQUIRE(quotas[5].open({0, 0, 2 * kLimit}).ok());
    EXPECT(quotas[5].charge(kLimit).ok() && quotas[5].charge(1).is(Error::kNoSpace));
}

// A card with two processes' regions. The first one's table updates wait while it is stalled, and so do
// queries.
struct Bench : FakeMlx5 {
    static Bench& of(mlx5_ib_dev* dev) { return static_cast<Bench&>(FakeMlx5::of(dev)); }

    ~Bench() {
        stalled = false;
        while (answered < consumed) {
            sleep_for(kMillisecond);
        }
    }

    Result<> open() {
        const mlx5::Driver fake = driver();
        plain = calls;
        calls.update_key = [](mlx5_ib_dev* dev, const pager_mlx5_key* key, const pager_mlx5_update* update) {
            if (of(dev).stalled && key->number == of(dev).regions[0]->number()) {
                of(dev).stall();
            }
            return of(dev).plain.update_key(dev, key, update);
        };
        calls.query_key = [](mlx5_ib_dev* dev, pager_mlx5_key* key, void* reply, u32 bytes) {
            const int code = of(dev).plain.query_key(dev, key, reply, bytes);
            of(dev).stall();
            return code;
        };
        calls.hold_key = hold_key;
        card = TRY(mlx5::Card::create(fake));
        map(PageRange::of(kArena, 1));
        for (u32 process = 0; process < regions.size(); ++process) {
            regions[process] =
                TRY(card->add_region(nullptr, {kStart, kPageSize, kStart, 0, kDomain}, {0, process, 0}));
        }
        stalled = true;
        return {};
    }

    void stall() const {
        while (stalled) {
            sleep_for(10 * kMillisecond);
        }
    }

    void raise(u32 key, u32 count) {
        for (; count > 0; --count, ++raised) {
            events[raised].subtype = PAGER_MLX5_PFAULT_SUBTYPE_RDMA;
            events[raised].body = std::bit_cast<decltype(mlx5::EventEntry::body)>(
                mlx5::RdmaFault{{}, Be32(key), {}, {}, Be32(8), Be64(kStart), Be32(raised)});
        }
        card->faults().drain();
    }

    [[nodiscard]] static bool reaches(const std::atomic<u32>& counter, u32 count) {
        for (int wait = 0; wait < 100000 && counter < count; ++wait) {
            sleep_for(kMillisecond);
        }
        return counter == count;
    }

    static bool hold_key(mlx5_ib_dev* dev, u32 number, pager_mlx5_held_key* key) {
        key->kind = PAGER_MLX5_INDIRECT;
        key->number = number;
        key->entries = 1U << 20;
        for (const Owned<mlx5::MemoryRegion>& region : of(dev).regions) {
            if (number == region->number()) {
                key->kind = PAGER_MLX5_REGION;
                key->region = region.get();
            }
        }
        return true;
    }

    pager_mlx5_driver plain{};
    std::atomic<bool> stalled = false;
    Owned<mlx5::Card> card;
    std::array<Owned<mlx5::MemoryRegion>, 2> regions;
};

// There are more than the card has workers, or places in flight.
void a_process_whose_faults_stall_holds_up_no_other() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok() && (*made)->open().ok());
    Bench& bench = **made;
    bench.raise(bench.regions[0]->number(), FakeMlx5::kEvents - 1);
    bench.raise(bench.regions[1]->number(), 1);
    EXPECT(Bench::reaches(bench.answered, 1) && bench.answers.back() == 1);
    bench.stalled = false;
    EXPECT(Bench::reaches(bench.answered, FakeMlx5::kEvents));
    EXPECT(std::all_of(bench.answers.begin(), bench.answers.end(), [](const auto& n) { return n == 1; }));
}

void the_replies_to_queries_are_bounded_for_the_card() {
    const Result<Owned<Bench>> made = make<Bench>();
    REQUIRE(made.ok() && (*made)->open().ok());
    Bench& bench = **made;
    bench.raise(FakeMlx5::kIndirectKey, 6);
    EXPECT(Bench::reaches(bench.answered, 2) && Bench::reaches(bench.queries, 4) && bench.errors == 0);
}

}  // namespace

SUITE(mlx5_limits, CASE(greedy_processes_leave_half_the_workers_for_first_turns),
      CASE(turns_are_handed_on_in_order_and_never_lost),
      CASE(a_turn_that_another_process_gives_back_starts_a_waiter),
      CASE(waiting_is_bounded_for_a_process_and_for_the_device),
      CASE(tables_are_bounded_for_a_user_and_for_all), CASE(a_process_whose_faults_stall_holds_up_no_other),
      CASE(the_replies_to_queries_are_bounded_for_the_card));

}  // namespace pager::test::mlx5_limits

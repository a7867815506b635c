// SPDX-License-Identifier: GPL-2.0
// Runs two actions against each other in every order: each is stopped at each of its steps in turn, while the
// other runs to its end or until it blocks.
//
// A World is what the actions act on. It has open() and close(), around all the orderings, and begin() and
// end(), around each. The actions and end() check the invariants.
#pragma once

#include "base/memory.hpp"
#include "kunit/held_work.h"
#include "kunit/race.h"
#include "kunit/shim_calls.h"
#include "kunit/test.hpp"

namespace pager::test {

template <typename World>
struct Race {
    using Action = void (World::*)();

    typename World::Setting setting;
    Action before;  // or null
    Action one;
    Action other;
};

template <typename World>
class Orderings : Immovable {
public:
    // `fewest` is about half of the orderings that there are, so that a race cannot pass by losing its steps.
    static void expect_all_sound(u32 fewest, const Race<World>& race) {
        Orderings orderings(race);
        if (orderings.explore()) {
            pager_test_log_orderings(orderings.tried_, orderings.overtaken_);
            EXPECT(orderings.tried_ >= fewest && orderings.overtaken_ > 0);
        }
    }

    // The first ordering is all but sequential, so it must take a later one to find the weakness.
    static void expect_to_find(pager_test_weakness weakness, const Race<World>& race) {
        Orderings orderings(race);
        pager_test_weaken(weakness);
        pager_test_excuse_failures(true);
        const bool sound = orderings.explore();
        pager_test_excuse_failures(false);
        pager_test_weaken(PAGER_TEST_NO_WEAKNESS);
        EXPECT(!sound && orderings.tried_ > 1);
    }

private:
    using Action = typename Race<World>::Action;

    struct Party : pager_test_party {
        Party(World& world, Action action, u32 stop)
            : pager_test_party{act, this, stop, nullptr, false}, world(world), action(action) {}

        static void act(void* context) {
            const Party& party = *static_cast<Party*>(context);
            (party.world.*party.action)();
        }

        World& world;
        Action action;
    };

    struct Stopped {
        bool first;
        bool second;
    };

    explicit Orderings(const Race<World>& race) : race_(race) {}

    // Ends at the first ordering that breaks an invariant, and returns whether there was none.
    bool explore() {
        pager_test_races_open();
        pager_test_hold_work();
        const Result<Owned<World>> world = make<World>(race_.setting);
        if (EXPECT(world.ok() && (*world)->open().ok())) {
            stop_at_each_step(**world, race_.one, race_.other);
            stop_at_each_step(**world, race_.other, race_.one);
            (*world)->close();
        }
        return is_sound();
    }

    void stop_at_each_step(World& world, Action first, Action second) {
        const u32 stride = pager_test_second_stops();
        for (u32 stop = 1; is_sound() && try_ordering(world, first, stop, second, 0).first; ++stop) {
            // Neighbouring stops of the first party get different stops of the second.
            u32 second_stop = stride != 0 ? 1 + stop % stride : 0;
            while (stride != 0 && is_sound() &&
                   try_ordering(world, first, stop, second, second_stop).second) {
                second_stop += stride;
            }
        }
    }

    Stopped try_ordering(World& world, Action first_action, u32 first_stop, Action second_action,
                         u32 second_stop) {
        const int taken = pager_test_things_taken();
        Party first(world, first_action, first_stop);
        Party second(world, second_action, second_stop);
        world.begin();
        if (race_.before != nullptr) {
            (world.*race_.before)();
        }
        pager_test_race(&first, &second);
        world.end();
        EXPECT_EQ(pager_test_things_taken(), taken);

        ++tried_;
        overtaken_ += second.overtook ? 1 : 0;
        if (!is_sound()) {
            const bool in_order = first_action == race_.one;
            pager_test_log_stop(in_order ? "first, the one action" : "first, the other action", &first);
            pager_test_log_stop(in_order ? "then the other" : "then the one", &second);
        }
        return {first.stopped_in != nullptr, second.stopped_in != nullptr};
    }

    [[nodiscard]] bool is_sound() const { return pager_test_failures() == failures_before_; }

    const Race<World>& race_;
    const u32 failures_before_ = pager_test_failures();
    u32 tried_ = 0;
    u32 overtaken_ = 0;
};

}  // namespace pager::test

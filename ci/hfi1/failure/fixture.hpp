// SPDX-License-Identifier: GPL-2.0
// What the tests of a failing card share. Each leaves the port ACTIVE again.
#pragma once

#include "hfi1/failure/slot.hpp"
#include "hfi1/tests/fixture.hpp"
#include "verbs/support/system.hpp"

namespace hfi1 {

using devices::omnipath::Failure;
using devices::omnipath::Setting;

class FailureTest : public Hfi1Test {
protected:
    static constexpr size_t kPages = 16;

    // Leaves nothing to receive, however much of it is sent.
    static Request to_afar(ConstBytes bytes) {
        return {.data = {Segment::of(bytes)}, .destination = kDistantLid};
    }

    void strike(Failure failure) {
        const Probe::Override once(probe(), Setting::kFailure, std::to_underlying(failure));
    }

    // A send is refused for as long as its engine is being started.
    void expect_sends_to_work() {
        const Mapping memory = filled(kPages * kPage, {.seed = 3});
        ASSERT_TRUE(eventually([&] { return context().try_send(to_afar(memory)) == 0; }));
        ASSERT_TRUE(eventually([&] {
            const EncodedRequest request = context().encode(Request::of(memory));
            if (context().submit(request) == ECOMM) {
                return false;
            }
            EXPECT_EQ(context().wait(request), 0);
            EXPECT_TRUE(is_on_wire(context().arrived(request), memory));
            return true;
        }));
    }

    // `attach` gives the card its driver again. Stock hfi1 cannot take a link that comes up in its probe.
    void bring_back(const std::function<void()>& attach) {
        probe().set(Setting::kCable, 0);
        attach();
        bring_up();
    }

    void bring_up() {
        verbs::run_program({verbs::guest_option("CHECKOUT") + "/build/bin/hfi1-bring-up"});
        reopen_context();
        expect_sends_to_work();
    }

    void rebind() {
        close_context();
        slot_.unbind();
        bring_back([&] { slot_.bind(); });
    }

    const PciSlot slot_{};
};

}  // namespace hfi1

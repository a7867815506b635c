// SPDX-License-Identifier: GPL-2.0
// The failures that stock hfi1 gets over too, so that it can judge the model.
#include <future>

#include "hfi1/failure/fixture.hpp"

namespace hfi1 {
namespace {

class Recovery : public FailureTest {
protected:
    void expect_abort_by(Failure failure) {
        const Mapping memory = filled(kPages * kPage);
        const EncodedRequest request = context().encode(to_afar(memory));
        const uint64_t pins = system_pins();
        const uint64_t packets = probe().read(Counter::kSdmaPackets);
        {
            const auto held = hold_ring();
            ASSERT_EQ(context().submit(request), 0);
            verbs::make_inaccessible(memory);
            EXPECT_EQ(system_pins(), pins + kPages);
            strike(failure);
            EXPECT_EQ(context().wait(request), ECANCELED);
            EXPECT_TRUE(eventually([&] { return system_pins() == pins; }));
        }
        EXPECT_EQ(probe().read(Counter::kSdmaPackets), packets);
    }
};

TEST_F(Recovery, FromAnEngineHalt) {
    expect_abort_by(Failure::kHalt);
    expect_sends_to_work();
}

// A freeze leaves user contexts switched off.
TEST_F(Recovery, FromAFreeze) {
    expect_abort_by(Failure::kFreeze);
    ASSERT_TRUE(eventually([&] { return verbs::error_of([&] { reopen_context(); }) == 0; }));
    expect_sends_to_work();
}

TEST_F(Recovery, AnUnbindWaitsForProgramsWhichCanStillSend) {
    auto unbound = std::async(std::launch::async, [&] { slot_.unbind(); });
    EXPECT_TRUE(eventually([] { return !std::filesystem::exists("/dev/hfi1_0"); }));
    expect_sends_to_work();
    EXPECT_EQ(unbound.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
    close_context();
    unbound.get();
    bring_back([&] { slot_.bind(); });
}

TEST_F(Recovery, FromAResetOfAnIdleCard) {
    expect_sends_to_work();
    slot_.reset();
    rebind();
}

}  // namespace
}  // namespace hfi1

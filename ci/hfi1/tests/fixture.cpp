// SPDX-License-Identifier: GPL-2.0
#include "hfi1/tests/fixture.hpp"

#include <algorithm>
#include <cstring>

namespace hfi1 {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

void map_anew(Bytes where, Pattern pattern) {
    verbs::map_small_pages(where);
    pattern.fill(where);
}

Message bytes_of(Pattern pattern, size_t length) {
    Message bytes(length);
    pattern.fill(bytes);
    return bytes;
}

Message copy_of(ConstBytes bytes) {
    return {bytes.begin(), bytes.end()};
}

Message concatenation(const Request& request) {
    Message all;
    for (const Segment& segment : request.data) {
        const auto* start = reinterpret_cast<const std::byte*>(segment.address);
        all.insert(all.end(), start, start + segment.length);
    }
    return all;
}

AssertionResult is_on_wire(ConstBytes wire, ConstBytes sent) {
    if (wire.size() != verbs::round_up(sent.size(), 4)) {
        return AssertionFailure() << wire.size() << " bytes arrived of " << sent.size();
    }
    if (!sent.empty() && std::memcmp(wire.data(), sent.data(), sent.size()) != 0) {
        return AssertionFailure() << "byte " << std::ranges::mismatch(sent, wire).in1 - sent.begin() << " of "
                                  << sent.size() << " is wrong";
    }
    if (verbs::first_nonzero(wire.subspan(sent.size()))) {
        return AssertionFailure() << "the padding is not zero";
    }
    return AssertionSuccess();
}

AssertionResult eventually(const std::function<bool()>& holds) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return AssertionFailure() << "it never came true";
        }
        std::this_thread::sleep_for(2ms);
    }
    return AssertionSuccess();
}

AssertionResult waits_for_ring(pid_t task) {
    const std::string path = "/proc/" + std::to_string(task) + "/wchan";
    return eventually([&] { return verbs::read_text(path).starts_with("hfi1_submit_request"); });
}

void Hfi1Test::TearDown() {
    if (context_) {
        EXPECT_EQ(context_->unclaimed_packets(), 0U);
    }
    if (guest_) {
        EXPECT_EQ((probe().snapshot() - guest_->at_start)[Counter::kDroppedPackets], 0U);
    }
    close_context();
    EXPECT_EQ(charged_pages(), 0U);
    if (guest_) {
        EXPECT_EQ(system_pins(), guest_->pins_at_start);
    }
}

AssertionResult Hfi1Test::delivers(const Request& request, ConstBytes expected) {
    return is_on_wire(context().send(request), expected);
}

AssertionResult Hfi1Test::refuses(const Request& request, int error) {
    const uint64_t packets = probe().read(Counter::kSdmaPackets);
    if (const int got = context().try_send(request); got != error) {
        return AssertionFailure() << "error " << got << " and not " << error;
    }
    const Mapping good = filled(kPage);
    if (AssertionResult next = delivers(good); !next) {
        return next << ", in the next request";
    }
    if (probe().read(Counter::kSdmaPackets) != packets + 1) {
        return AssertionFailure() << "the refused request sent packets";
    }
    return AssertionSuccess();
}

}  // namespace hfi1

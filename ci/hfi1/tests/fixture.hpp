// SPDX-License-Identifier: GPL-2.0
// What the hfi1 tests share. The suites Wire and Remap hold what the stock driver gets right too.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "devices/omnipath/probe.hpp"
#include "hfi1/support/buffers.hpp"
#include "hfi1/support/child.hpp"
#include "hfi1/support/context.hpp"
#include "hfi1/support/pins.hpp"
#include "verbs/support/error.hpp"
#include "verbs/support/host.hpp"
#include "verbs/support/mapping.hpp"
#include "verbs/support/pattern.hpp"

namespace hfi1 {

using devices::omnipath::Counter;
using devices::omnipath::Probe;
using verbs::Bytes;
using verbs::ConstBytes;
using verbs::kHugePage;
using verbs::kKiB;
using verbs::kMiB;
using verbs::kPage;
using verbs::Mapping;
using verbs::Pattern;

// Gives `where` new pages.
void map_anew(Bytes where, Pattern pattern);

Message bytes_of(Pattern pattern, size_t length);
Message copy_of(ConstBytes bytes);
// The bytes of a request's segments, all of which are system memory.
Message concatenation(const Request& request);
// Packets are whole dwords, so the wire has up to three zeros after `sent`.
testing::AssertionResult is_on_wire(ConstBytes wire, ConstBytes sent);

// For what the kernel finishes in the background. The limit only turns a hang into a failure.
testing::AssertionResult eventually(const std::function<bool()>& holds);

// That the task comes to wait, in writev(), for room in an engine's ring.
testing::AssertionResult waits_for_ring(pid_t task);

// Every test ends with no packet unaccounted for, and with no page pinned once its context is closed.
class Hfi1Test : public testing::Test {
protected:
    void TearDown() override;

    Context& context() { return *context_; }
    void close_context() { context_.reset(); }
    void reopen_context() {
        close_context();
        context_ = std::make_unique<Context>();
    }
    Probe& probe() { return guest_->probe; }
    [[nodiscard]] Probe::Override hold_ring() { return {probe(), devices::omnipath::Setting::kHoldSdma, 1}; }

    testing::AssertionResult delivers(const Request& request, ConstBytes expected);
    testing::AssertionResult delivers(const Request& request) {
        return delivers(request, concatenation(request));
    }
    testing::AssertionResult delivers(ConstBytes bytes) { return delivers(Request::of(bytes)); }

    // The request fails with `error`, no packet leaves, and a good request works afterwards.
    testing::AssertionResult refuses(const Request& request, int error);

private:
    // A host has no model to ask, and other processes pin its pages too.
    struct Guest {
        Probe probe{"hfi1_0"};
        Probe::Snapshot at_start = probe.snapshot();
        uint64_t pins_at_start = system_pins();
    };

    std::unique_ptr<Guest> guest_ = verbs::in_test_guest() ? std::make_unique<Guest>() : nullptr;
    std::unique_ptr<Context> context_ = std::make_unique<Context>();
};

}  // namespace hfi1

// SPDX-License-Identifier: GPL-2.0
// Pulls the model's cable out, so that hfi1 can be loaded again. hfi1-bring-up puts it back.
#include <exception>
#include <print>

#include "devices/omnipath/probe.hpp"

int main() try {
    devices::omnipath::Probe("hfi1_0").set(devices::omnipath::Setting::kCable, 0);
} catch (const std::exception& error) {
    std::println(stderr, "hfi1-unplug: {}", error.what());
    return 1;
}

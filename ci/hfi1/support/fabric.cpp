// SPDX-License-Identifier: GPL-2.0
#include "hfi1/support/fabric.hpp"

#include <filesystem>
#include <stdexcept>

#include "verbs/support/file.hpp"
#include "verbs/support/host.hpp"

namespace hfi1 {
namespace {

constexpr uint32_t kFirstMulticastLid = 0xc000;
constexpr uint32_t kFullMember = 0x8000;
constexpr uint32_t kManagementKey = 0xffff;
constexpr int kKeysInTable = 16;

uint32_t port_number(const std::string& device, const std::string& file) {
    return std::stoul(verbs::read_text("/sys/class/infiniband/" + device + "/ports/1/" + file), nullptr, 0);
}

// Two limited members of a partition may not talk, so neither may one to itself.
uint16_t application_key(const std::string& device) {
    for (int index = 0; index < kKeysInTable; ++index) {
        const uint32_t key = port_number(device, "pkeys/" + std::to_string(index));
        if (key > kFullMember && key != kManagementKey) {
            return key;
        }
    }
    throw std::runtime_error(device + " is a full member of no partition for applications");
}

// udev renames an RDMA device and not its file in /dev, and only the names of its interrupts tie the two
// together.
std::string file_name_of(const std::string& device) {
    const std::string interrupts = "/sys/class/infiniband/" + device + "/device/msi_irqs";
    for (const auto& interrupt : std::filesystem::directory_iterator(interrupts)) {
        const std::string name =
            verbs::read_text("/sys/kernel/irq" / interrupt.path().filename() / "actions");
        if (name.starts_with("hfi1_")) {
            return name.substr(0, name.find_first_of(" \n"));
        }
    }
    throw std::runtime_error(device + " has no interrupt of hfi1's");
}

}  // namespace

Port own_port() {
    if (verbs::in_test_guest()) {
        return {};
    }
    const std::string device = verbs::chosen_device().value_or(Port{}.device);
    const uint32_t lid = port_number(device, "lid");
    if (lid == 0 || lid >= kFirstMulticastLid) {
        throw std::runtime_error(device + " has no unicast LID of 16 bits");
    }
    const uint32_t channel = port_number(device, "sl2sc/0");
    const uint32_t lane = port_number(device, "sc2vl/" + std::to_string(channel));
    return {
        .device = file_name_of(device),
        .is_modelled = false,
        .lid = static_cast<uint16_t>(lid),
        .key = application_key(device),
        .service_channel = static_cast<uint8_t>(channel),
        .lane = static_cast<uint8_t>(lane),
        .mtu = port_number(device, "vl2mtu/" + std::to_string(lane)),
    };
}

}  // namespace hfi1

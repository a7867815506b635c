// SPDX-License-Identifier: GPL-2.0
// Stands in for a fabric manager: plugs in the card and takes it to ACTIVE, with LID 1 and the usual P_Keys.
// Given a LID and a P_Key, it moves an ACTIVE port to those.
#include <endian.h>
#include <fcntl.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <print>
#include <stdexcept>
#include <thread>

#include "devices/omnipath/probe.hpp"
#include "hfi1/support/fabric.hpp"
#include "verbs/support/error.hpp"
#include "verbs/support/file.hpp"

namespace {

using namespace std::chrono_literals;
using verbs::check_call;

constexpr uint8_t kOpaVersion = 0x80;
constexpr uint8_t kDirectedRouteClass = 0x81;
constexpr uint16_t kPermissiveLid = 0xffff;
constexpr uint16_t kLimitedManagementKeyIndex = 1;
constexpr uint16_t kDirectionBit = 0x8000;

constexpr uint32_t kOnePort = 1 << 24;  // In an attribute modifier. For P_Keys, one block.
constexpr uint32_t kStartConfiguration = 1 << 9;

enum class Method : uint8_t { kGet = 1, kSet = 2 };
enum class Attribute : uint8_t { kPortInfo = 0x15, kKeys = 0x16, kPortState = 0x87, kBufferControl = 0x8a };
enum class State : uint8_t { kUnchanged = 0, kInit = 2, kArmed = 3, kActive = 4 };

// A directed-route subnet management packet. With no hops, it is for the local port.
struct Smp {
    uint8_t base_version = kOpaVersion;
    uint8_t management_class = kDirectedRouteClass;
    uint8_t class_version = kOpaVersion;
    Method method{};
    uint16_t status = 0;
    uint16_t hops = 0;
    uint64_t transaction = 0;
    uint16_t attribute = 0;
    uint16_t reserved = 0;
    uint32_t modifier = 0;
    uint64_t management_key = 0;
    std::array<uint32_t, 2> route_lids{~0U, ~0U};
    std::array<uint8_t, 136> paths{};
    std::array<uint8_t, 1872> data{};
};
static_assert(sizeof(Smp) == 2048);

struct PortStates {
    uint8_t reserved = 0;
    uint8_t flags = 0;
    uint8_t also_reserved = 0;
    uint8_t states = 0;  // Physical in the high half, logical in the low.

    [[nodiscard]] State logical() const { return static_cast<State>(states & 0xf); }
    [[nodiscard]] bool neighbour_is_normal() const { return (flags & 0x10) != 0; }
};

struct PortInfo {
    uint32_t lid;
    std::array<uint8_t, 12> flow_control;
    PortStates states;
    std::array<uint8_t, 88> link;
    uint32_t manager_lid;
    std::array<uint8_t, 240> rest;
};

struct BufferControl {
    struct Lane {
        uint16_t dedicated;
        uint16_t shared;
    };
    uint32_t shared_limit;
    std::array<Lane, 32> lanes;
};

// By its driver, since udev may have renamed the card and another may have come first.
std::filesystem::path management_port() {
    for (const auto& port : std::filesystem::directory_iterator("/sys/class/infiniband_mad")) {
        if (port.path().filename().string().starts_with("umad") &&
            std::filesystem::canonical(port.path() / "device/driver").filename() == "hfi1") {
            return port.path();
        }
    }
    throw std::runtime_error("hfi1 has no port");
}

std::string card_name() {
    return std::filesystem::directory_iterator(management_port() / "device/infiniband")->path().filename();
}

class LocalPort {
public:
    LocalPort() {
        ib_user_mad_reg_req request{};
        request.mgmt_class = kDirectedRouteClass;
        request.mgmt_class_version = kOpaVersion;
        check_call(ioctl(file_.descriptor(), IB_USER_MAD_ENABLE_PKEY), "enabling P_Key indices");
        check_call(ioctl(file_.descriptor(), IB_USER_MAD_REGISTER_AGENT, &request), "registering an agent");
        agent_ = request.id;
    }

    template <typename Data>
    Data call(Method method, Attribute attribute, Data data = {}, uint32_t modifier = kOnePort) {
        Smp smp{.method = method,
                .transaction = htobe64(++transactions_),
                .attribute = htobe16(static_cast<uint16_t>(attribute)),
                .modifier = htobe32(modifier)};
        std::memcpy(smp.data.data(), &data, sizeof(data));
        smp = exchange(smp);
        std::memcpy(static_cast<void*>(&data), smp.data.data(), sizeof(data));
        return data;
    }

    PortStates states() { return call<PortStates>(Method::kGet, Attribute::kPortState); }

    void request(State state, uint32_t modifier = kOnePort) {
        call(Method::kSet, Attribute::kPortState, PortStates{.states = static_cast<uint8_t>(state)},
             modifier);
    }

private:
    Smp exchange(const Smp& smp) {
        struct {
            ib_user_mad_hdr header;
            Smp smp;
        } message{{}, smp};
        message.header.id = agent_;
        message.header.timeout_ms = 60'000;
        message.header.lid = kPermissiveLid;
        message.header.pkey_index = kLimitedManagementKeyIndex;
        check_call(write(file_.descriptor(), &message, sizeof(message)), "sending an SMP");
        check_call(read(file_.descriptor(), &message, sizeof(message)), "receiving an SMP");
        if (message.header.status != 0 || (be16toh(message.smp.status) & ~kDirectionBit) != 0) {
            throw std::runtime_error("the port refused attribute " + std::to_string(be16toh(smp.attribute)));
        }
        return message.smp;
    }

    verbs::File file_ = verbs::File::open("/dev/infiniband" / management_port().filename(), O_RDWR);
    uint32_t agent_ = 0;
    uint64_t transactions_ = 0;
};

void wait_until(auto is_done, const std::string& what) {
    for (int tries = 0; !is_done(); ++tries) {
        if (tries == 6000) {
            throw std::runtime_error("the port did not reach " + what);
        }
        std::this_thread::sleep_for(10ms);
    }
}

void address(LocalPort& port, uint16_t lid, uint16_t key) {
    auto info = port.call<PortInfo>(Method::kGet, Attribute::kPortInfo);
    info.lid = htobe32(lid);
    // An ACTIVE port insists on a manager's LID, and the driver logs a warning whenever that changes.
    if (info.states.logical() == State::kActive) {
        info.manager_lid = htobe32(hfi1::kDistantLid);
    }
    info.states.states = static_cast<uint8_t>(State::kUnchanged);
    port.call(Method::kSet, Attribute::kPortInfo, info);

    const std::array<uint16_t, 3> keys{htobe16(key), htobe16(0x7fff), htobe16(0xffff)};
    port.call(Method::kSet, Attribute::kKeys, keys);
}

void configure(LocalPort& port) {
    address(port, hfi1::kLocalLid, hfi1::kApplicationKey);

    BufferControl credits{};
    for (const size_t lane : {0, 1, 2, 3, 4, 5, 6, 7, 15}) {
        credits.lanes[lane].dedicated = htobe16(256);
    }
    port.call(Method::kSet, Attribute::kBufferControl, credits);
}

void bring_up() {
    // Only now: a link that comes up before stock hfi1 has registered its device crashes it.
    devices::omnipath::Probe(card_name()).set(devices::omnipath::Setting::kCable, 1);
    LocalPort port;
    wait_until([&] { return port.states().logical() == State::kInit; }, "INIT");
    configure(port);
    port.request(State::kArmed, kOnePort | kStartConfiguration);
    // The driver takes ACTIVE only once a work item has seen the neighbour's word that it is ARMED too.
    wait_until([&] { return port.states().neighbour_is_normal(); }, "ARMED at both ends");
    port.request(State::kActive);
    wait_until([&] { return port.states().logical() == State::kActive; }, "ACTIVE");
}

}  // namespace

int main(int argc, char** argv) {
    try {
        if (argc == 3) {
            LocalPort port;
            address(port, std::stoul(argv[1], nullptr, 0), std::stoul(argv[2], nullptr, 0));
        } else {
            bring_up();
        }
        return 0;
    } catch (const std::exception& error) {
        std::println(stderr, "hfi1-bring-up: {}", error.what());
        return 1;
    }
}

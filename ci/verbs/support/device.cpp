// SPDX-License-Identifier: GPL-2.0
#include "verbs/support/device.hpp"

#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <format>
#include <span>
#include <stdexcept>
#include <string_view>

#include "verbs/support/host.hpp"

namespace verbs {
namespace {

ibv_context* open_device(size_t index, Device::Opener open) {
    int count = 0;
    const Handle<ibv_device*, ibv_free_device_list> list(
        check_created(ibv_get_device_list(&count), "ibv_get_device_list"));
    const std::span devices(list.get(), static_cast<size_t>(count));
    const auto name_of = [](ibv_device* device) { return std::string_view(ibv_get_device_name(device)); };
    std::ranges::sort(devices, {}, name_of);
    const std::optional<std::string> chosen = chosen_device();
    if (chosen) {
        index = std::ranges::find(devices, *chosen, name_of) - devices.begin();
    }
    if (index >= devices.size()) {
        throw_error(ENODEV, "libibverbs lists no RDMA device " + chosen.value_or(std::to_string(index)));
    }
    return check_created(open(devices[index]), "opening the RDMA device");
}

// A link-local GID has no route unless its interface has IPv6 up, so an IPv4 one comes first.
ibv_global_route own_route(ibv_context* context, uint8_t number, const ibv_port_attr& port) {
    std::optional<ibv_global_route> other;
    for (int index = 0; index < port.gid_tbl_len; ++index) {
        ibv_global_route route{};
        check_call(ibv_query_gid(context, number, index, &route.dgid), "ibv_query_gid");
        if (route.dgid.global.interface_id == 0) {
            continue;
        }
        route.sgid_index = static_cast<uint8_t>(index);
        route.hop_limit = 1;
        if (route.dgid.global.subnet_prefix == 0) {
            return route;
        }
        other = other.value_or(route);
    }
    if (!other) {
        throw_error(EADDRNOTAVAIL, "the port has no GID");
    }
    return *other;
}

}  // namespace

Device::Device(size_t index, Opener open) : context_(open_device(index, open)) {
    const auto number = static_cast<uint8_t>(chosen_port().value_or(kPort));
    ibv_port_attr port{};
    check_status(ibv_query_port(get(), number, &port), "ibv_query_port");
    mtu_ = port.active_mtu;
    address_.port_num = number;
    address_.dlid = port.lid;
    if (port.link_layer == IBV_LINK_LAYER_ETHERNET || (port.flags & IBV_QPF_GRH_REQUIRED) != 0) {
        address_.is_global = 1;
        address_.grh = own_route(get(), number, port);
    }
}

ibv_device_attr_ex Device::attributes() const {
    ibv_device_attr_ex attributes{};
    check_status(ibv_query_device_ex(get(), nullptr, &attributes), "ibv_query_device_ex");
    return attributes;
}

CompletionQueue::CompletionQueue(const Device& device, uint32_t depth, Waiting waiting)
    : channel_(waiting == Waiting::kSleep
                   ? check_created(ibv_create_comp_channel(device.get()), "ibv_create_comp_channel")
                   : nullptr),
      queue_(check_created(ibv_create_cq(device.get(), static_cast<int>(depth), nullptr, channel_.get(), 0),
                           "ibv_create_cq")) {}

std::optional<ibv_wc> CompletionQueue::poll() const {
    ibv_wc completion{};
    if (check_call(ibv_poll_cq(get(), 1, &completion), "ibv_poll_cq") == 0) {
        return std::nullopt;
    }
    return completion;
}

std::optional<ibv_wc> CompletionQueue::wait_for(std::chrono::milliseconds limit) const {
    using Clock = std::chrono::steady_clock;
    if (const auto completion = poll()) {
        return completion;
    }
    const auto deadline = Clock::now() + limit;
    while (true) {
        if (channel_) {
            check_status(ibv_req_notify_cq(get(), 0), "ibv_req_notify_cq");
        }
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
        if (const auto completion = poll(); completion || left.count() <= 0) {
            return completion;
        }
        if (channel_) {
            sleep_until_event(left);
        } else {
            sched_yield();
        }
        if (const auto completion = poll()) {
            return completion;
        }
    }
}

void CompletionQueue::sleep_until_event(std::chrono::milliseconds limit) const {
    pollfd channel{.fd = channel_->fd, .events = POLLIN, .revents = 0};
    if (::poll(&channel, 1, static_cast<int>(limit.count())) > 0) {
        ibv_cq* queue = nullptr;
        void* context = nullptr;
        check_call(ibv_get_cq_event(channel_.get(), &queue, &context), "ibv_get_cq_event");
        ibv_ack_cq_events(queue, 1);
    }
}

ibv_wc CompletionQueue::wait() const {
    if (const auto completion = wait_for(kPatience)) {
        return *completion;
    }
    throw_error(ETIMEDOUT, "waiting for a completion");
}

void CompletionQueue::wait_for_successes(size_t count) const {
    for (size_t done = 0; done < count; ++done) {
        const ibv_wc completion = wait();
        if (completion.status != IBV_WC_SUCCESS) {
            throw std::runtime_error(std::format("work request {} failed: {}", completion.wr_id,
                                                 ibv_wc_status_str(completion.status)));
        }
    }
}

}  // namespace verbs

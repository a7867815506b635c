// SPDX-License-Identifier: GPL-2.0
#include "stress/channel.hpp"

#include <stdexcept>

namespace stress {
namespace {

using verbs::Request;

// Under the sanitizers each fault outlasts Soft-RoCE's brief wait, and the rest of its message is sent again.
// A long message then takes seconds by itself, and a dozen threads share the guest.
constexpr std::chrono::minutes kLongestWait{10};

ibv_wc_status next_status(const verbs::CompletionQueue& queue) {
    if (const std::optional<ibv_wc> completion = queue.wait_for(kLongestWait)) {
        return completion->status;
    }
    throw std::runtime_error("a request never completed");
}

void expect_success(ibv_wc_status status) {
    if (status != IBV_WC_SUCCESS) {
        throw std::runtime_error(std::string("a sound request failed: ") + ibv_wc_status_str(status));
    }
}

}  // namespace

Channel::Channel(const verbs::ProtectionDomain& domain, const verbs::QueueOptions& options)
    : domain_(domain), options_(options), pinned_(domain, verbs::RegionKind::kPinned, buffer_) {
    renew(false);
}

void Channel::post_write(Dice& dice, Bytes part_of_buffer, const verbs::Region& region, Bytes bytes) {
    post(dice.percent(50) ? Request::write({local(part_of_buffer)}, region.remote(bytes))
                          : Request::read({region.local(bytes)}, pinned_.remote(part_of_buffer)));
}

void Channel::post_read(Dice& dice, Bytes part_of_buffer, const verbs::Region& region, Bytes bytes) {
    post(dice.percent(50) ? Request::read({local(part_of_buffer)}, region.remote(bytes))
                          : Request::write({region.local(bytes)}, pinned_.remote(part_of_buffer)));
}

void Channel::post(const Request& request) {
    link_->post(request);
    ++posted_;
}

void Channel::send(verbs::Segments from, verbs::Segments to) {
    link_->post_receive(std::move(to));
    post(Request::send(std::move(from)));
    expect_success(next_status(link_->received()));
    finish_well();
}

ibv_wc_status Channel::finish() {
    ibv_wc_status status = IBV_WC_SUCCESS;
    for (; posted_ > 0 && status == IBV_WC_SUCCESS; --posted_) {
        status = next_status(link_->sent());
    }
    if (status != IBV_WC_SUCCESS) {
        link_->reconnect();
        posted_ = 0;
    }
    return status;
}

void Channel::finish_well() {
    expect_success(finish());
}

void Channel::renew(bool shared_receives) {
    link_.reset();
    posted_ = 0;
    shared_ = shared_receives ? std::make_unique<verbs::SharedReceiveQueue>(domain_) : nullptr;
    link_ = std::make_unique<verbs::Link>(domain_, verbs::Transport::kRc, options_, shared_.get());
}

}  // namespace stress

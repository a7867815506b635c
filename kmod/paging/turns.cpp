// SPDX-License-Identifier: GPL-2.0
#include "paging/turns.hpp"

#include <pager/node.h>

namespace pager::paging {
namespace {

constexpr u32 kGreed = 3;
constexpr u32 kFewestWorkersOnNode = 8;

}  // namespace

// An unbound workqueue deals its workers out to the nodes by their CPUs, and a device's faults may all be
// queued on one node.
u32 Turns::sure_workers(u32 workers) {
    return std::max(workers * pager_cpus_on_smallest_node() / pager_cpus(), kFewestWorkersOnNode);
}

bool Turns::take(Share& share) {
    const Guard guard(lock_);
    return grant(share);
}

Turns::Outcome Turns::take_or_wait(Share& share, Waiter& waiter) {
    const Guard guard(lock_);
    if (grant(share)) {
        return Outcome::kTaken;
    }
    if (share.waiting_ + waiter.weight > most_waiting_in_share_ ||
        waiting_ + waiter.weight > kFullShares * most_waiting_in_share_) {
        return Outcome::kRefused;
    }
    if (!share.linked()) {
        hungry_.push_back(share);
    }
    share.waiters_.push_back(waiter);
    share.waiting_ += waiter.weight;
    waiting_ += waiter.weight;
    return Outcome::kWaiting;
}

Turns::Waiter* Turns::take_back(Share& share) {
    const Guard guard(lock_);
    if (--share.running_ > 0) {
        --lent_;
    }
    return grant_to_a_waiter();
}

Turns::Waiter* Turns::next() {
    const Guard guard(lock_);
    return grant_to_a_waiter();
}

Turns::Waiter* Turns::grant_to_a_waiter() {
    Share* share = hungry_.find([this](Share& hungry) { return grant(hungry); });
    if (share == nullptr) {
        return nullptr;
    }
    share->unlink();
    hungry_.push_back(*share);
    Waiter* waiter = share->waiters_.front();
    remove(*share, *waiter);
    return waiter;
}

bool Turns::stop_waiting(Share& share, Waiter& waiter) {
    const Guard guard(lock_);
    if (!waiter.linked()) {
        return false;
    }
    remove(share, waiter);
    return true;
}

bool Turns::grant(Share& share) {
    if (share.running_ > 0) {
        if (share.running_ > kGreed * (pool_ - lent_)) {
            return false;
        }
        ++lent_;
    }
    ++share.running_;
    return true;
}

void Turns::remove(Share& share, Waiter& waiter) {
    waiter.unlink();
    if (share.waiters_.empty()) {
        share.unlink();
    }
    share.waiting_ -= waiter.weight;
    waiting_ -= waiter.weight;
}

}  // namespace pager::paging

// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/sender.hpp"

#include <algorithm>
#include <format>

#include "hfi1/stress/gather.hpp"
#include "hfi1/stress/ledger.hpp"
#include "verbs/support/error.hpp"

namespace hfi1::stress {
namespace {

constexpr size_t kMostIovecs = 8;

}  // namespace

Sender::Sender(size_t index, Dice dice, const Area* common, const Options& options)
    : slot_(2 * index), dice_(dice), own_(one_area_of_each_kind(dice_, options.dma_buf)) {
    for (const auto& area : own_) {
        sources_.push_back(area.get());
    }
    if (common != nullptr) {
        sources_.push_back(common);
    }
}

void Sender::step(Context& context) {
    Gather gather(sources_, kMostIovecs, dice_);
    const Request request = gather.request();
    const EncodedRequest encoded = context.encode(request, slot_);
    verbs::check_status(context.submit(encoded), "writev");
    gather.note_submission();

    OwnArea& area = *dice_.one_of(own_);
    if (dice_.one_in(2)) {
        ledger()[Deed::kChangeUnderSend] += context.is_queued(encoded) ? 1 : 0;
        std::vector<const Area*> others = sources_;
        std::erase(others, &area);
        area.change(dice_, [&](const Segment& absent) { expect_refusal(context, absent, others); });
    }

    verbs::check_status(context.wait(encoded), "a send's completion");
    const Message wire = context.arrived(encoded);
    if (wire.size() < request.length()) {
        throw std::runtime_error(std::format("{} bytes arrived of {}", wire.size(), request.length()));
    }
    gather.check_prefix(wire);
    ++ledger()[Deed::kSend];
    ledger()[Deed::kByte] += wire.size();
    ledger()[Deed::kDmaBufIovec] +=
        std::ranges::count(request.data, HFI1_MEMINFO_TYPE_DMABUF, &Segment::type);

    if (dice_.one_in(4)) {
        area.rewrite(area.some_pages(dice_));
        ++ledger()[Deed::kRewrite];
    }
}

void Sender::expect_refusal(Context& context, const Segment& absent, std::span<const Area* const> others) {
    Gather gather(others, kMostIovecs - 1, dice_);
    Request request = gather.request();
    request.data.push_back(absent);
    const EncodedRequest encoded = context.encode(request, slot_ + 1);
    const int error = context.submit(encoded);
    gather.note_submission();
    if (error != EFAULT) {
        verbs::throw_error(error, "a send from absent memory ought to give EFAULT");
    }
    gather.check_prefix(context.arrived(encoded));
    ++ledger()[Deed::kRefusal];
}

void Sender::abandon(Context& context) {
    const Request request = Gather(sources_, kMostIovecs, dice_).request();
    verbs::check_status(context.submit(context.encode(request, slot_)), "writev");
}

}  // namespace hfi1::stress

// SPDX-License-Identifier: GPL-2.0
#include "stress/worker.hpp"

#include <cstring>
#include <format>
#include <thread>

namespace stress {
namespace {

using verbs::address_of;
using verbs::kPage;

constexpr size_t kStepsRemembered = 24;

}  // namespace

Worker::Worker(Site& site, Plot& plot, uint32_t seed)
    : site_(site),
      plot_(plot),
      dice_(seed),
      pattern_{.seed = seed},
      channel_(site.domain, site.settings.queues) {
    register_anew();
}

void Worker::step() {
    static constexpr std::array kSteps{
        &Worker::device_write, &Worker::device_write, &Worker::device_write, &Worker::device_read,
        &Worker::device_read,  &Worker::device_read,  &Worker::send,         &Worker::atomic,
        &Worker::stream,       &Worker::cpu_write,    &Worker::cpu_write,    &Worker::prefetch,
        &Worker::quiet_upset,  &Worker::quiet_upset,  &Worker::race,         &Worker::race,
    };
    (this->*dice_.one_of(kSteps))();
}

void Worker::rest() {
    plot_.replace(Plot::Backing::kSmallPages);
    did("emptied leaf");
    std::this_thread::sleep_for(std::chrono::milliseconds(dice_.between(1800, 2400)));
}

void Worker::device_write() {
    const Bytes bytes = plot_.pick(dice_, Channel::kLongest);
    did("device write", bytes);
    write_checked(bytes);
}

void Worker::write_checked(Bytes bytes) {
    const Bytes buffer = channel_.buffer(bytes.size());
    next_generation().fill(buffer);
    channel_.post_write(dice_, buffer, some_region(), bytes);
    channel_.finish_well();
    plot_.ledger().note(bytes, pattern_);
    // Otherwise only the device has touched the pages, and only the driver can have marked them dirty.
    if (dice_.percent(50)) {
        check_memory(verbs::whole_pages_of(bytes));
    }
}

void Worker::device_read() {
    const Bytes bytes = plot_.pick(dice_, Channel::kLongest);
    did("device read", bytes);
    read_checked(bytes, bytes);
}

void Worker::read_checked(Bytes bytes, Bytes known_as) {
    const Bytes buffer = channel_.buffer(bytes.size());
    next_generation().fill(buffer);
    channel_.post_read(dice_, buffer, some_region(), bytes);
    channel_.finish_well();
    check("the device's read", bytes, buffer, {expected(known_as)});
}

void Worker::expect_refusal(Bytes bytes, bool write) {
    did("refusal", bytes);
    const Bytes buffer = channel_.buffer(std::min(bytes.size(), kPage));
    next_generation().fill(buffer);
    (channel_.*(write ? &Channel::post_write : &Channel::post_read))(dice_, buffer, some_region(),
                                                                     bytes.first(buffer.size()));
    if (channel_.finish() == IBV_WC_SUCCESS) {
        throw std::runtime_error(std::format("the device {} {:#x}, which the CPU may not",
                                             write ? "wrote" : "read", address_of(bytes)));
    }
}

// From one half of the plot to the other, in two segments on each side.
void Worker::send() {
    const Bytes from = plot_.pick(dice_, Channel::kLongest);
    const size_t opposite = (from.data() - plot_.bytes().data() + Plot::kSize / 2) % Plot::kSize;
    const Bytes to = plot_.bytes().subspan(std::min(opposite, Plot::kSize - from.size()), from.size());
    const auto halves = [this](Bytes bytes) {
        const size_t cut = dice_.below(bytes.size());
        verbs::Segments segments{some_region().local(bytes.first(cut + 1))};
        if (cut + 1 < bytes.size()) {
            segments.push_back(some_region().local(bytes.subspan(cut + 1)));
        }
        return segments;
    };
    did("send", from);
    verbs::Segments source = halves(from);
    channel_.send(std::move(source), halves(to));
    plot_.ledger().note_copy(from, to);
    check_memory(verbs::whole_pages_of(to));
}

void Worker::atomic() {
    constexpr size_t kWord = sizeof(uint64_t);
    const Bytes picked = plot_.pick(dice_, 1);
    const Bytes word(picked.data() - address_of(picked) % kWord, kWord);
    const Bytes old_value = channel_.buffer(kWord);
    did("atomic", word);
    std::array<uint64_t, 2> operands{};
    plot_.ledger().render(word, std::as_writable_bytes(std::span(operands)).first(kWord));
    next_generation().fill(std::as_writable_bytes(std::span(operands)).last(kWord));
    channel_.post(verbs::Request::compare_and_swap(channel_.local(old_value), some_region().remote(word),
                                                   operands[0], operands[1]));
    channel_.finish_well();
    check("an atomic's result", word, old_value, {expected(word)});
    plot_.ledger().note(word, pattern_);
    check_memory(word);
}

// Long enough to start read-ahead.
void Worker::stream() {
    const size_t message = dice_.between(1, 3) * kPage;
    const size_t count = dice_.between(4, 12);
    const Bytes bytes = plot_.bytes().subspan(dice_.below(Plot::kSize - count * message), count * message);
    const bool backwards = dice_.percent(30);
    const bool write = dice_.percent(50);
    did("stream", bytes);
    for (size_t index = 0; index < count; ++index) {
        const Bytes piece = bytes.subspan((backwards ? count - 1 - index : index) * message, message);
        write ? write_checked(piece) : read_checked(piece, piece);
    }
}

void Worker::cpu_write() {
    const Bytes bytes = plot_.pick(dice_, Channel::kLongest);
    did("CPU write", bytes);
    check_memory(bytes);
    next_generation().fill(bytes);
    plot_.ledger().note(bytes, pattern_);
}

void Worker::prefetch() {
    constexpr std::array kAdvice{IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
                                 IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT};
    const Bytes bytes = plot_.pick(dice_, Plot::kSize / 2);
    const ibv_advise_mr_advice advice = dice_.one_of(kAdvice);
    const uint32_t flags = dice_.percent(50) ? verbs::kAdviseAndWait : verbs::kAdviseInBackground;
    did("prefetch", bytes);
    const int error = verbs::advise(site_.domain, advice, {some_region().local(bytes)}, flags);
    // Stock passes a lost race with an invalidation on to the program.
    if (!site_.settings.stock) {
        verbs::check_status(error, "ibv_advise_mr");
    }
}

void Worker::did(Deed deed, ConstBytes bytes) {
    site_.tally.count(deed);
    history_.emplace_back(deed, bytes);
    if (history_.size() > kStepsRemembered) {
        history_.pop_front();
    }
}

std::string Worker::history() const {
    std::string text = std::format("  backing {}, after:", std::to_underlying(plot_.backing()));
    for (const auto& [deed, bytes] : history_) {
        text += std::format("\n    {} {:#x} + {:#x}", kDeeds[deed.index], address_of(bytes), bytes.size());
    }
    return text;
}

std::vector<std::byte> Worker::expected(ConstBytes bytes) const {
    std::vector<std::byte> copy(bytes.size());
    plot_.ledger().render(bytes, copy);
    return copy;
}

void Worker::check(const char* what, ConstBytes place, ConstBytes actual,
                   std::initializer_list<ConstBytes> allowed) {
    site_.tally.bytes_checked += actual.size();
    const auto is_all = [&](ConstBytes one) {
        return std::memcmp(one.data(), actual.data(), one.size()) == 0;
    };
    if (std::ranges::any_of(allowed, is_all)) {
        return;
    }
    for (size_t index = 0; index < actual.size(); ++index) {
        const std::byte found = actual[index];
        if (std::ranges::none_of(allowed, [&](ConstBytes one) { return one[index] == found; })) {
            throw std::runtime_error(std::format("wrong byte in {} at {:#x}: {:#04x}, not {:#04x}", what,
                                                 address_of(place) + index, std::to_underlying(found),
                                                 std::to_underlying((*allowed.begin())[index])));
        }
    }
}

}  // namespace stress

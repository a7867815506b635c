// SPDX-License-Identifier: GPL-2.0
// The CPU's time for user SDMA, for ci/bench/run and `rdma-pager bench`. Every send loops back, and its bytes
// are checked off the clock.
#include <sched.h>

#include <chrono>
#include <cstring>
#include <print>

#include "devices/omnipath/probe.hpp"
#include "hfi1/support/buffers.hpp"
#include "hfi1/support/context.hpp"
#include "hfi1/support/pins.hpp"
#include "verbs/support/error.hpp"
#include "verbs/support/host.hpp"

namespace hfi1 {
namespace {

using devices::omnipath::Counter;
using devices::omnipath::Probe;
using std::chrono::nanoseconds;
using verbs::Bytes;
using verbs::kHugePage;
using verbs::kKiB;
using verbs::kMiB;
using verbs::Mapping;

enum class Pages : uint8_t { kSmall, kHuge };

// Enough sends of each size that timer ticks and deferred IOMMU flushes weigh as they would in the long run.
constexpr size_t kBytesPerRow = 32 * kMiB;

nanoseconds time_of(auto action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::steady_clock::now() - start;
}

Mapping buffer_of(Pages pages, size_t size) {
    return pages == Pages::kHuge ? filled_huge(size) : filled(size);
}

// From writev() to the completion.
nanoseconds timed_send(Context& context, Bytes bytes) {
    const EncodedRequest request = context.encode(Request::of(bytes));
    const nanoseconds time = time_of([&] {
        verbs::check_status(context.submit(request), "writev");
        verbs::check_status(context.wait(request), "a completion");
    });
    const Message arrived = context.arrived(request);
    if (arrived.size() != bytes.size() || std::memcmp(arrived.data(), bytes.data(), bytes.size()) != 0) {
        throw std::runtime_error("the wrong bytes arrived");
    }
    return time;
}

// Sends each piece of a resident buffer once, and then once more.
void measure_sends(const std::string& name, size_t length, Pages pages, size_t bytes) {
    const Mapping memory = buffer_of(pages, bytes);
    const Mapping warm_up = filled(length);
    const auto probe = verbs::in_test_guest() ? std::make_optional<Probe>("hfi1_0") : std::nullopt;
    Context context;
    timed_send(context, warm_up);

    const size_t sends = memory.size() / length;
    for (const char* cache : {"cold", "warm"}) {
        const Probe::Snapshot before = probe ? probe->snapshot() : Probe::Snapshot{};
        nanoseconds total{};
        for (size_t i = 0; i < sends; ++i) {
            total += timed_send(context, memory.slice(i * length, length));
        }
        std::string card;
        if (probe) {
            const Probe::Snapshot counts = probe->snapshot() - before;
            card = std::format(" descriptors={} interrupts={}", counts[Counter::kDescriptors] / sends,
                               counts[Counter::kInterrupts] / sends);
        }
        std::println("measured {}-{} time_ns={}{}", name, cache, total.count() / sends, card);
    }
}

// What a cached MiB adds to an mprotect(), up to the moment that its pages are unpinned.
void measure_invalidation(const std::string& name, Pages pages) {
    const Mapping memory = buffer_of(pages, 2 * kBytesPerRow);
    Context context;
    const auto timed_change = [](Bytes piece) {
        const nanoseconds time = time_of([&] {
            verbs::protect(piece, PROT_READ);
            sched_yield();  // Stock unpins from a worker.
        });
        if (charged_pages() != 0) {
            throw std::runtime_error("pages were still pinned when the clock stopped");
        }
        verbs::protect(piece, verbs::kReadWrite);
        return time;
    };

    const size_t changes = memory.size() / kHugePage;
    nanoseconds total{};
    for (size_t i = 0; i < changes; ++i) {
        const Bytes piece = memory.slice(i * kHugePage, kHugePage);
        timed_change(piece);
        total -= timed_change(piece);
        timed_send(context, piece.first(kMiB));
        total += timed_change(piece);
    }
    std::println("measured {} time_ns={}", name, total.count() / static_cast<int64_t>(changes));
}

}  // namespace
}  // namespace hfi1

int main(int argc, char** argv) {
    using hfi1::kKiB, hfi1::kMiB, hfi1::Pages;
    try {
        const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
        const size_t bytes = quick ? hfi1::kHugePage : hfi1::kBytesPerRow;
        const bool in_guest = verbs::in_test_guest();
        if (!in_guest) {
            verbs::confine_to_a_host();
        }
        hfi1::measure_sends("1M", kMiB, Pages::kSmall, bytes);
        if (in_guest || hfi1::has_huge_pages()) {
            hfi1::measure_sends("1M-huge", kMiB, Pages::kHuge, bytes);
        }
        hfi1::measure_sends("64K", 64 * kKiB, Pages::kSmall, bytes);
        hfi1::measure_sends("8K", 8 * kKiB, Pages::kSmall, bytes);
        // Only with a single CPU does stock's worker run within the time.
        if (in_guest) {
            hfi1::measure_invalidation("invalidate", Pages::kSmall);
            hfi1::measure_invalidation("invalidate-huge", Pages::kHuge);
        }
        return 0;
    } catch (const std::exception& error) {
        std::println(stderr, "hfi1-bench: {}", error.what());
        return 1;
    }
}

// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/worker.hpp"

#include <thread>

#include "hfi1/support/child.hpp"
#include "hfi1/support/pins.hpp"
#include "verbs/support/error.hpp"

namespace hfi1::stress {
namespace {

using namespace std::chrono_literals;

constexpr size_t kCommonPages = 64;
constexpr uint64_t kTightLockLimit = 256;  // In pages.

// A killed worker's context lasts for as long as a child that it forked.
std::unique_ptr<Context> open_context() {
    std::unique_ptr<Context> context;
    while (const int error = verbs::error_of([&] { context = std::make_unique<Context>(); })) {
        if (error != EBUSY) {
            verbs::throw_error(error, "opening a context");
        }
        std::this_thread::sleep_for(10ms);
    }
    return context;
}

class Worker {
public:
    Worker(Dice dice, const Options& options, Pulses& pulses) : dice_(dice), pulses_(pulses) {
        for (size_t index = 0; index < kSendersEach; ++index) {
            senders_.emplace_back(index, dice_.offspring(), options.common_area ? &common_ : nullptr,
                                  options);
        }
    }

    void use_one_context() {
        const auto limit = dice_.one_in(3) ? std::make_unique<LockLimit>(kTightLockLimit) : nullptr;
        run_senders(*open_context());
        ++ledger()[Deed::kContextClose];
        if (const uint64_t pages = charged_pages(); pages != 0) {
            throw std::runtime_error(std::to_string(pages) + " pages are in VmPin after the context's close");
        }
    }

private:
    void run_senders(Context& context) {
        std::vector<std::jthread> threads;
        threads.reserve(kSendersEach);
        for (size_t index = 0; index < kSendersEach; ++index) {
            threads.emplace_back([&, index](const std::stop_token& stop) {
                or_exit([&] { send_until(stop, context, index); });
            });
        }
        for (size_t left = dice_.between(20, 400); left != 0 && !ledger().stopping; --left) {
            disturb();
            ++pulses_.back();
            std::this_thread::sleep_for(std::chrono::microseconds(dice_.up_to(40'000)));
        }
    }

    void send_until(const std::stop_token& stop, Context& context, size_t index) {
        do {
            senders_[index].step(context);
            ++pulses_[index];
        } while (!stop.stop_requested());
        senders_[index].abandon(context);
    }

    // Nothing here changes the bytes of a sender's own areas.
    void disturb() {
        if (dice_.one_in(40)) {
            fork_briefly();
        } else if (dice_.one_in(4)) {
            page_out(*dice_.one_of(dice_.one_of(senders_).areas()));
        } else {
            common_.move_over(common_.some_pages(dice_));
        }
    }

    // While the child lives, each page that a sender writes is copied.
    void fork_briefly() {
        const std::chrono::milliseconds life(dice_.up_to(50));
        const pid_t child = start_child([life] {
            std::this_thread::sleep_for(life);
            return 0;
        });
        if (wait_for_child(child) != 0) {
            throw std::runtime_error("a forked child failed");
        }
        ++ledger()[Deed::kFork];
    }

    // It fails if the area's owner has just made a hole there.
    void page_out(const Area& area) {
        const verbs::Bytes where = area.bytes(area.some_pages(dice_));
        ledger()[Deed::kPageOut] += madvise(where.data(), where.size(), MADV_PAGEOUT) == 0 ? 1 : 0;
    }

    Dice dice_;
    Pulses& pulses_;
    Area common_{"the common area", kCommonPages, dice_};
    std::vector<Sender> senders_;
};

}  // namespace

void work(Dice dice, const Options& options, Pulses& pulses) {
    Worker worker(dice, options, pulses);
    do {
        worker.use_one_context();
    } while (!ledger().stopping);
}

}  // namespace hfi1::stress

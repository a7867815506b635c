// SPDX-License-Identifier: GPL-2.0
// Seeded verbs traffic from several processes, against all that can happen to their memory and their objects.
//
// The seed fixes what each thread does. How the threads interleave is up to the machine.
#include <gflags/gflags.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <print>
#include <thread>

#include "stress/meddler.hpp"
#include "stress/worker.hpp"
#include "verbs/support/system.hpp"

DEFINE_uint32(seconds, 60, "how long to run; it goes on until everything has been done at least once");
DEFINE_uint32(seed, 1, "chooses every step");
DEFINE_uint32(overtime, 300, "the most seconds that it may go on for");
DEFINE_uint32(ack_timeout, 20,
              "the queue pairs' timeout, as a power of two; a short one makes requests come twice");
DEFINE_uint32(processes, 3, "how many run at once");

namespace stress {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kPoll{100};
// For a thread that has failed to print its last steps, before its process is killed.
constexpr std::chrono::seconds kTimeToReport{10};

// Runs `body` on a thread of its own. An exception ends the whole run.
std::jthread guarded(Tally& tally, uint32_t seed, const auto& body, const auto& describe) {
    return std::jthread([=, &tally] {
        try {
            body();
        } catch (const std::exception& error) {
            tally.fail(error.what());
            std::println(stderr, "FAILED in the thread with seed {}: {}\n{}", seed, error.what(), describe());
            _exit(1);
        }
    });
}

struct Life {
    uint32_t seed;
    size_t steps;  // of all its workers together
    bool killed;   // at the end, in mid-traffic
};

void live(const Settings& settings, Tally& tally, Life life) {
    Site site(settings, tally);
    Dice seeds(life.seed);
    std::atomic<size_t> steps = 0;
    std::atomic<bool> over = false;
    std::vector<std::jthread> threads;
    for (Plot& plot : site.plots) {
        const uint32_t seed = seeds.word();
        const auto worker = std::make_shared<Worker>(site, plot, seed);
        const bool lonely = &plot == &site.plots.back();
        const auto work = [=, &steps, &over] {
            for (size_t own_steps = 1; !over; ++own_steps, ++steps) {
                lonely&& own_steps % 8 == 0 ? worker->rest() : worker->step();
            }
            worker->check_everything();
        };
        threads.push_back(guarded(tally, seed, work, [=] { return worker->history(); }));
    }
    const uint32_t seed = seeds.word();
    const auto meddle_to_the_end = [=, &site, &over] {
        for (Dice dice(seed); !over; std::this_thread::sleep_for(milliseconds(dice.below(100)))) {
            meddle(site, dice);
        }
    };
    threads.push_back(guarded(tally, seed, meddle_to_the_end, [] { return "  while meddling"; }));

    while (steps < life.steps) {
        std::this_thread::sleep_for(kPoll);
    }
    if (life.killed) {
        raise(SIGKILL);
    }
    over = true;
}

// A place for one process after another.
class Seat {
public:
    Seat(const Settings& settings, Tally& tally, uint32_t seed, size_t longest_life)
        : settings_(settings), tally_(tally), dice_(seed), longest_life_(longest_life) {}

    // Returns whether a process is still here.
    bool tend(bool closing) {
        if (process_ == 0 && !closing) {
            start();
        } else if (process_ != 0 && closing) {
            kill(process_, SIGKILL);
        }
        if (int status = 0; process_ != 0 && waitpid(process_, &status, WNOHANG) != 0) {
            bury(status, closing || doomed_);
        }
        return process_ != 0;
    }

private:
    void start() {
        doomed_ = !doomed_;
        const Life life{dice_.word(), dice_.below(longest_life_), doomed_};
        process_ = verbs::check_call(fork(), "fork");
        if (process_ == 0) {
            live(settings_, tally_, life);
            _exit(0);
        }
    }

    void bury(int status, bool killed) {
        process_ = 0;
        if (status == 0) {
            tally_.count("exit");
        } else if (killed && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
            tally_.count("SIGKILL");
        } else {
            tally_.fail(std::format("a process ended with wait status {:#x}", status));
        }
    }

    const Settings& settings_;
    Tally& tally_;
    Dice dice_;
    const size_t longest_life_;
    pid_t process_ = 0;
    bool doomed_ = true;
};

int run() {
    const verbs::ScratchFileSystem disk(verbs::guest_option("DISK"));
    const Settings settings{disk.path_of(""),
                            verbs::guest_option("DRIVER") == "stock",
                            {.timeout_exponent = static_cast<uint8_t>(FLAGS_ack_timeout)}};
    const verbs::Mapping shared = verbs::Mapping::of_file(verbs::File::in_memory(verbs::kPage), verbs::kPage);
    Tally& tally = *new (shared.data()) Tally;

    // Otherwise most of the time would go on faulting in the buffers that bytes are compared with.
    mallopt(M_MMAP_THRESHOLD, 2 * Plot::kSize);
    mallopt(M_TRIM_THRESHOLD, 8 * Plot::kSize);

    Dice seeds(FLAGS_seed);
    std::deque<Seat> seats;
    while (seats.size() < FLAGS_processes) {
        seats.emplace_back(settings, tally, seeds.word(), seats.empty() ? 100 : 10'000);
    }
    const Clock::time_point start = Clock::now();
    bool failure_seen = false;
    for (bool running = true; running; std::this_thread::sleep_for(kPoll)) {
        const auto over = Clock::now() - start - std::chrono::seconds(FLAGS_seconds);
        const bool closing =
            tally.failed || over > std::chrono::seconds(tally.has_every_deed() ? 0 : FLAGS_overtime);
        if (tally.failed && !std::exchange(failure_seen, true)) {
            std::this_thread::sleep_for(kTimeToReport);
        }
        running = !closing;
        for (Seat& seat : seats) {
            running |= seat.tend(closing);
        }
    }

    if (!tally.has_every_deed()) {
        tally.fail("something was never done");
    }
    for (size_t index = 0; index < kDeeds.size(); ++index) {
        std::println("{:>10} {}", tally.deeds[index].load(), kDeeds[index]);
    }
    std::println("seed {}: {} MiB checked in {}: {}", FLAGS_seed, tally.bytes_checked / verbs::kMiB,
                 std::chrono::floor<std::chrono::seconds>(Clock::now() - start),
                 tally.failed ? std::format("FAILED: {}", tally.reason.data()) : "ok");
    return tally.failed ? 1 : 0;
}

}  // namespace
}  // namespace stress

int main(int count, char** arguments) {
    gflags::SetUsageMessage("stresses on-demand paging; run it through ci/stress/run");
    gflags::ParseCommandLineFlags(&count, &arguments, true);
    return stress::run();
}

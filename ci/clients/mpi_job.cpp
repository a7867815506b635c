// SPDX-License-Identifier: GPL-2.0
// An MPI job for two ranks or more that checks every byte that it moves. MPI's own errors are fatal.
//
// When all is done, rank 0 says so and waits for the end of its standard input. Until then the job's regions
// stay registered, for `rdma stat show mr`.
#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <iostream>
#include <limits>
#include <numeric>
#include <print>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "verbs/support/mapping.hpp"
#include "verbs/support/pattern.hpp"

namespace {

using verbs::Bytes;
using verbs::ConstBytes;
using verbs::Mapping;
using verbs::Pattern;

constexpr size_t kKiB = 1024;
constexpr size_t kLarge = 1024 * kKiB;
constexpr int kRounds = 4;

void require(bool holds, std::string_view what) {
    if (!holds) {
        throw std::runtime_error(std::format("{} gave the wrong result", what));
    }
}

int count_of(const auto& items) {
    return static_cast<int>(items.size());
}

// The ranks form a ring. Each transfer has a generation of its own, so that stale bytes show.
class Job {
public:
    Job() {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
        if (ranks_ < 2) {
            throw std::invalid_argument("start two ranks or more, with mpirun");
        }
    }

    void run() {
        step("small messages", &Job::small_messages);
        step("large messages", &Job::large_messages);
        step("broadcast", &Job::broadcast);
        step("reduction", &Job::reduction);
        step("all to all", &Job::all_to_all);
        step("put and get", &Job::put_and_get);
        step("atomics", &Job::atomics);
        step("freed and allocated again", &Job::reallocated_buffers);
        step("new pages at the same address", &Job::remapped_buffers);
        if (rank_ == 0) {
            std::cout << "all results are right" << '\n' << std::flush;
            std::cin.ignore(std::numeric_limits<std::streamsize>::max());
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }

private:
    void step(std::string_view name, void (Job::*action)()) {
        (this->*action)();
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank_ == 0) {
            std::cout << "checked: " << name << '\n' << std::flush;
        }
    }

    [[nodiscard]] int next() const { return (rank_ + 1) % ranks_; }
    [[nodiscard]] int previous() const { return (rank_ + ranks_ - 1) % ranks_; }
    [[nodiscard]] Pattern pattern_of(int rank) const {
        return {static_cast<uint32_t>(rank) + 1, generation_};
    }

    void fill_anew(Bytes bytes) {
        ++generation_;
        pattern_of(rank_).fill(bytes);
    }

    static void check(ConstBytes bytes, const Pattern& expected, std::string_view what) {
        if (const auto offset = expected.first_mismatch(bytes)) {
            throw std::runtime_error(std::format("{}: byte {} of {} is wrong", what, *offset, bytes.size()));
        }
    }

    void pass_round(Bytes out, Bytes in) {
        fill_anew(out);
        MPI_Sendrecv(out.data(), count_of(out), MPI_BYTE, next(), 0, in.data(), count_of(in), MPI_BYTE,
                     previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check(in, pattern_of(previous()), "a message");
    }

    // Many in flight at once, of 1 byte to 16 KiB.
    void small_messages() {
        constexpr int kMessages = 60;
        constexpr size_t kSlot = 16 * kKiB;
        const auto out = Mapping::anonymous(kMessages * kSlot);
        const auto in = Mapping::anonymous(kMessages * kSlot);
        const auto size_of = [](int message) { return 1 << message % 15; };
        fill_anew(out);
        std::vector<MPI_Request> requests;
        for (int i = 0; i < kMessages; ++i) {
            MPI_Irecv(in.data() + i * kSlot, size_of(i), MPI_BYTE, previous(), i, MPI_COMM_WORLD,
                      &requests.emplace_back());
            MPI_Isend(out.data() + i * kSlot, size_of(i), MPI_BYTE, next(), i, MPI_COMM_WORLD,
                      &requests.emplace_back());
        }
        MPI_Waitall(count_of(requests), requests.data(), MPI_STATUSES_IGNORE);
        for (int i = 0; i < kMessages; ++i) {
            check(in.slice(i * kSlot, size_of(i)), pattern_of(previous()).from(i * kSlot), "a small message");
        }
    }

    // Off the page boundaries, into untouched memory and then into the same again.
    void large_messages() {
        constexpr size_t kOffset = 123;
        for (const size_t size : {64 * kKiB + 1, kLarge - 1, 4 * kLarge}) {
            const auto out = Mapping::anonymous(5 * kLarge);
            const auto in = Mapping::anonymous(5 * kLarge);
            pass_round(out.slice(kOffset, size), in.slice(2 * kOffset, size));
            pass_round(out.slice(kOffset, size), in.slice(2 * kOffset, size));
        }
    }

    void broadcast() {
        for (int root = 0; root < ranks_; ++root) {
            const auto buffer = Mapping::anonymous(kLarge);
            ++generation_;
            if (rank_ == root) {
                pattern_of(root).fill(buffer);
            }
            MPI_Bcast(buffer.data(), count_of(buffer), MPI_BYTE, root, MPI_COMM_WORLD);
            check(buffer, pattern_of(root), "a broadcast");
        }
    }

    void reduction() {
        std::vector<int64_t> terms(kLarge / sizeof(int64_t));
        std::vector<int64_t> sums(terms.size());
        std::ranges::iota(terms, rank_);
        MPI_Allreduce(terms.data(), sums.data(), count_of(terms), MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        for (int64_t i = 0; i < count_of(sums); ++i) {
            require(sums[i] == i * ranks_ + ranks_ * (ranks_ - 1) / 2, "a reduction");
        }
    }

    void all_to_all() {
        constexpr size_t kShare = 256 * kKiB;
        const auto out = Mapping::anonymous(ranks_ * kShare);
        const auto in = Mapping::anonymous(ranks_ * kShare);
        fill_anew(out);
        MPI_Alltoall(out.data(), kShare, MPI_BYTE, in.data(), kShare, MPI_BYTE, MPI_COMM_WORLD);
        for (int sender = 0; sender < ranks_; ++sender) {
            check(in.slice(sender * kShare, kShare), pattern_of(sender).from(rank_ * kShare), "all to all");
        }
    }

    static MPI_Win expose(Bytes bytes) {
        MPI_Win window = MPI_WIN_NULL;
        MPI_Win_create(bytes.data(), count_of(bytes), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        return window;
    }

    void put_and_get() {
        const auto exposed = Mapping::anonymous(kLarge);
        const auto out = Mapping::anonymous(kLarge);
        const auto in = Mapping::anonymous(kLarge);
        MPI_Win window = expose(exposed);
        fill_anew(out);
        MPI_Win_fence(0, window);
        MPI_Put(out.data(), kLarge, MPI_BYTE, next(), 0, kLarge, MPI_BYTE, window);
        MPI_Win_fence(0, window);
        check(exposed, pattern_of(previous()), "a put");

        fill_anew(exposed);
        MPI_Win_fence(0, window);
        MPI_Get(in.data(), kLarge, MPI_BYTE, next(), 0, kLarge, MPI_BYTE, window);
        MPI_Win_fence(0, window);
        check(in, pattern_of(next()), "a get");
        MPI_Win_free(&window);
    }

    // Every rank draws tickets from a counter at rank 0. Each number must come up once.
    void atomics() {
        const auto counter = Mapping::anonymous(verbs::kPage);
        MPI_Win window = expose(counter);
        const int64_t one = 1;
        std::array<int64_t, kRounds> drawn{};
        for (int64_t& ticket : drawn) {
            MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
            MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM, window);
            MPI_Win_unlock(0, window);
        }
        std::vector<int64_t> tickets(drawn.size() * ranks_);
        MPI_Allgather(drawn.data(), kRounds, MPI_INT64_T, tickets.data(), kRounds, MPI_INT64_T,
                      MPI_COMM_WORLD);
        std::ranges::sort(tickets);
        for (int64_t i = 0; i < count_of(tickets); ++i) {
            require(tickets[i] == i, "fetch and add");
        }
        MPI_Win_free(&window);
    }

    void reallocated_buffers() {
        // Otherwise malloc learns to keep blocks of this size, and their pages never go back to the kernel.
        mallopt(M_MMAP_THRESHOLD, kLarge / 2);
        for (int round = 0; round < kRounds; ++round) {
            std::vector<std::byte> out(kLarge);
            std::vector<std::byte> in(kLarge);
            pass_round(out, in);
        }
    }

    void remapped_buffers() {
        const auto out = Mapping::anonymous(kLarge);
        const auto in = Mapping::anonymous(kLarge);
        for (int round = 0; round < kRounds; ++round) {
            pass_round(out, in);
            verbs::map_anonymous(out);
            verbs::map_anonymous(in);
        }
    }

    int rank_ = 0;
    int ranks_ = 0;
    uint32_t generation_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    try {
        Job().run();
    } catch (const std::exception& error) {
        std::println(stderr, "mpi-job: {}", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}

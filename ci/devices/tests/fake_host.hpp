// SPDX-License-Identifier: GPL-2.0
// A machine for unit tests: flat memory whose pages can be taken away, and a clock that the test moves.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "card.hpp"
#include "host.hpp"

namespace devices {

class FakeHost final : public Host {
public:
    static constexpr std::uint64_t kPage = 4096;
    static constexpr std::uint64_t kMemorySize = 4 << 20;

    bool dma_read(std::uint64_t address, std::span<std::uint8_t> into) override {
        if (!all_allowed(address, into.size(), Direction::kRead)) {
            return false;
        }
        std::ranges::copy(bytes(address, into.size()), into.begin());
        return true;
    }

    bool dma_write(std::uint64_t address, std::span<const std::uint8_t> from) override {
        if (!all_allowed(address, from.size(), Direction::kWrite)) {
            return false;
        }
        std::ranges::copy(from, bytes(address, from.size()).begin());
        return true;
    }

    bool dma_allowed(std::uint64_t address, Direction direction) override {
        return bus_master && address < kMemorySize && !unmapped_.contains(address / kPage) &&
               (direction == Direction::kRead || !read_only_.contains(address / kPage));
    }

    bool masters_bus() override { return bus_master; }
    Memory& add_dma_function(std::uint16_t, std::span<const std::uint8_t>) override { return *this; }
    void interrupt(unsigned msix_vector) override { interrupts.push_back(msix_vector); }
    Time now() override { return now_; }
    void wake_at(Time when) override { alarm_ = when; }
    void report_breach(const std::string& what) override { breaches.push_back(what); }

    // Zeroed, and aligned to a page.
    std::uint64_t allocate(std::uint64_t size) {
        return std::exchange(next_free_, next_free_ + (size + kPage - 1) / kPage * kPage);
    }
    std::span<std::uint8_t> bytes(std::uint64_t address, std::size_t size) {
        return std::span(memory_).subspan(address, size);
    }
    void unmap(std::uint64_t address) { unmapped_.insert(address / kPage); }
    void make_read_only(std::uint64_t address) { read_only_.insert(address / kPage); }

    // Moves the clock on, waking the card on the way, until `done` holds or `limit` has passed.
    template <typename Condition>
    bool run_until(Card& card, Time limit, Condition done) {
        const Time end = now_ + limit;
        while (!done()) {
            if (!alarm_ || *alarm_ > end) {
                now_ = end;
                return false;
            }
            now_ = std::max(now_, *alarm_);
            alarm_.reset();
            card.wake();
        }
        return true;
    }

    void run_for(Card& card, Time duration) {
        run_until(card, duration, [] { return false; });
    }

    bool bus_master = true;
    std::vector<unsigned> interrupts;
    std::vector<std::string> breaches;

private:
    bool all_allowed(std::uint64_t address, std::size_t size, Direction direction) {
        for (std::uint64_t page = address / kPage * kPage; page < address + size; page += kPage) {
            if (!dma_allowed(page, direction)) {
                return false;
            }
        }
        return true;
    }

    std::vector<std::uint8_t> memory_ = std::vector<std::uint8_t>(kMemorySize);
    std::uint64_t next_free_ = kPage;
    std::set<std::uint64_t> unmapped_;
    std::set<std::uint64_t> read_only_;
    Time now_{};
    std::optional<Time> alarm_;
};

}  // namespace devices

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <vector>

#include "stress/channel.hpp"
#include "stress/site.hpp"

namespace stress {

// One thread's traffic on one plot, and its own changes to that plot. A wrong byte throws.
class Worker {
public:
    Worker(Site& site, Plot& plot, uint32_t seed);

    void step();
    // Leaves the plot's leaf empty for about as long as the driver keeps one.
    void rest();
    void check_everything() { check_memory(plot_.bytes()); }
    // The last few steps, for a report.
    [[nodiscard]] std::string history() const;

private:
    // Traffic whose result is certain, in worker.cpp.
    void device_write();
    void device_read();
    void send();
    void atomic();
    void stream();
    void cpu_write();
    void prefetch();
    void write_checked(Bytes bytes);
    void read_checked(Bytes bytes, Bytes known_as);
    void expect_refusal(Bytes bytes, bool write);

    // What pulls the ground from under traffic, in upsets.cpp. A quiet one checks the device as it goes.
    void quiet_upset();
    void race();
    void upset(Bytes pages, bool quiet);
    void change_memory(Bytes pages, bool quiet);
    void change_backing();
    void register_anew();
    void reregister();

    void did(Deed deed, ConstBytes bytes = {});
    Pattern next_generation() { return pattern_ = pattern_.next_generation(); }
    const verbs::Region& some_region() { return dice_.percent(50) ? site_.common : own_.value(); }
    [[nodiscard]] std::vector<std::byte> expected(ConstBytes bytes) const;
    void check_memory(ConstBytes bytes) { check("memory", bytes, bytes, {expected(bytes)}); }
    // Each byte of `actual` must be the one at its place in any of `allowed`.
    void check(const char* what, ConstBytes place, ConstBytes actual,
               std::initializer_list<ConstBytes> allowed);

    Site& site_;
    Plot& plot_;
    Dice dice_;
    Pattern pattern_;
    std::optional<verbs::Region> own_;
    Channel channel_;
    std::deque<std::pair<Deed, ConstBytes>> history_;
};

}  // namespace stress

// SPDX-License-Identifier: GPL-2.0
// What the kernel and rdma_pager say about pinned pages.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <string>
#include <utility>

namespace hfi1 {

[[nodiscard]] uint64_t number_after(const std::string& label, const std::string& text);

// VmPin: the pages that drivers have charged to this process.
[[nodiscard]] uint64_t charged_pages();
// A line of /proc/vmstat.
[[nodiscard]] uint64_t vm_statistic(const std::string& name);
// The pins that the whole system holds, by the memory manager's own count.
[[nodiscard]] uint64_t system_pins();

// One of rdma_pager's counters, from now on.
class Tally {
public:
    explicit Tally(std::string name) : name_(std::move(name)) {}

    [[nodiscard]] uint64_t operator()() const { return total() - start_; }

private:
    [[nodiscard]] uint64_t total() const;

    std::string name_;
    uint64_t start_ = total();
};

// Holds this thread, and those that it starts, to an RLIMIT_MEMLOCK for as long as it lives.
class LockLimit {
public:
    explicit LockLimit(uint64_t pages);
    LockLimit(const LockLimit&) = delete;
    LockLimit& operator=(const LockLimit&) = delete;
    ~LockLimit();

private:
    rlimit before_{};
};

// Sets a parameter of the hfi1 module for as long as it lives.
class DriverParameter {
public:
    DriverParameter(const std::string& name, uint64_t value) : DriverParameter(name, value, read(name)) {}
    DriverParameter(const std::string& name, uint64_t value, uint64_t afterwards);
    DriverParameter(const DriverParameter&) = delete;
    DriverParameter& operator=(const DriverParameter&) = delete;
    ~DriverParameter();

    [[nodiscard]] static uint64_t read(const std::string& name);

private:
    std::string name_;
    uint64_t afterwards_;
};

}  // namespace hfi1

// SPDX-License-Identifier: GPL-2.0
#include "hfi1/support/pins.hpp"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <stdexcept>

#include "verbs/support/error.hpp"
#include "verbs/support/file.hpp"

namespace hfi1 {
namespace {

long allow_any_lock(bool allowed) {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    if (syscall(SYS_capget, &header, sets.data()) != 0) {
        return -1;
    }
    uint32_t& effective = sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective;
    effective = allowed ? effective | CAP_TO_MASK(CAP_IPC_LOCK) : effective & ~CAP_TO_MASK(CAP_IPC_LOCK);
    return syscall(SYS_capset, &header, sets.data());
}

std::string parameter_path(const std::string& name) {
    return "/sys/module/hfi1/parameters/" + name;
}

}  // namespace

uint64_t number_after(const std::string& label, const std::string& text) {
    const size_t position = text.find(label);
    if (position == std::string::npos) {
        throw std::runtime_error("the kernel does not report " + label);
    }
    return std::stoull(text.substr(position + label.size()));
}

uint64_t charged_pages() {
    return number_after("VmPin:", verbs::read_text("/proc/self/status")) * verbs::kKiB / verbs::kPage;
}

uint64_t vm_statistic(const std::string& name) {
    return number_after("\n" + name + " ", verbs::read_text("/proc/vmstat"));
}

uint64_t system_pins() {
    verbs::write_text("/proc/sys/vm/stat_refresh", "1");
    const std::string text = verbs::read_text("/proc/vmstat");
    return number_after("nr_foll_pin_acquired", text) - number_after("nr_foll_pin_released", text);
}

uint64_t Tally::total() const {
    return std::stoull(verbs::read_text("/sys/module/rdma_pager/counters/" + name_));
}

LockLimit::LockLimit(uint64_t pages) {
    verbs::check_call(getrlimit(RLIMIT_MEMLOCK, &before_), "getrlimit");
    const rlimit lowered{pages * verbs::kPage, before_.rlim_max};
    verbs::check_call(setrlimit(RLIMIT_MEMLOCK, &lowered), "setrlimit");
    verbs::check_call(allow_any_lock(false), "dropping CAP_IPC_LOCK");
}

LockLimit::~LockLimit() {
    allow_any_lock(true);
    setrlimit(RLIMIT_MEMLOCK, &before_);
}

DriverParameter::DriverParameter(const std::string& name, uint64_t value, uint64_t afterwards)
    : name_(name), afterwards_(afterwards) {
    verbs::write_text(parameter_path(name), std::to_string(value));
}

DriverParameter::~DriverParameter() {
    std::ofstream(parameter_path(name_)) << afterwards_;
}

uint64_t DriverParameter::read(const std::string& name) {
    return std::stoull(verbs::read_text(parameter_path(name)), nullptr, 0);
}

}  // namespace hfi1

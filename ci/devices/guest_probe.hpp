// SPDX-License-Identifier: GPL-2.0
// The guest's side of a model's probe. Needs root.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "probe_layout.hpp"

namespace devices {

// Counter and Setting are a model's enumerations; each ends in kCount.
template <typename Counter, typename Setting>
class GuestProbe {
public:
    static constexpr auto kCounterCount = static_cast<std::size_t>(Counter::kCount);

    // Every counter at one moment. Subtract two to count what happened in between.
    struct Snapshot {
        std::array<std::uint64_t, kCounterCount> values{};

        std::uint64_t operator[](Counter counter) const { return values[std::to_underlying(counter)]; }

        friend Snapshot operator-(Snapshot later, const Snapshot& earlier) {
            for (std::size_t i = 0; i < kCounterCount; ++i) {
                later.values[i] -= earlier.values[i];
            }
            return later;
        }
    };

    // Changes a setting for as long as it lives.
    class Override {
    public:
        Override(GuestProbe& probe, Setting setting, std::uint64_t value)
            : probe_(probe), setting_(setting), before_(probe.get(setting)) {
            probe.set(setting, value);
        }
        ~Override() { probe_.at(kProbeSettings, setting_) = before_; }
        Override(const Override&) = delete;
        Override& operator=(const Override&) = delete;

    private:
        GuestProbe& probe_;
        Setting setting_;
        std::uint64_t before_;
    };

    // rdma_device is the card's name in /sys/class/infiniband, such as mlx5_0. A card that has no driver
    // can be named by its PCI address. The probe outlasts the card's driver, and the card.
    explicit GuestProbe(const std::string& rdma_device) : registers_(map(path_of(rdma_device))) {}

    [[nodiscard]] std::uint64_t read(Counter counter) const { return at(kProbeCounters, counter); }
    void clear(Counter counter) { at(kProbeCounters, counter) = 0; }

    [[nodiscard]] Snapshot snapshot() const {
        Snapshot all;
        for (std::size_t i = 0; i < kCounterCount; ++i) {
            all.values[i] = read(static_cast<Counter>(i));
        }
        return all;
    }

    [[nodiscard]] std::uint64_t get(Setting setting) const { return at(kProbeSettings, setting); }

    void set(Setting setting, std::uint64_t value) {
        at(kProbeSettings, setting) = value;
        if (get(setting) != value) {
            throw std::invalid_argument("the model refuses " + std::to_string(value) +
                                        ": it is out of range, or the setting is fixed at boot");
        }
    }

private:
    struct Unmap {
        void operator()(void* registers) const { munmap(registers, kProbeSize); }
    };

    static std::string path_of(const std::string& rdma_device) {
        std::string function = "/sys/bus/pci/devices/" + rdma_device;
        if (!rdma_device.contains(':')) {
            function = std::filesystem::canonical("/sys/class/infiniband/" + rdma_device + "/device");
        }
        function.back() = '1';
        return function + "/resource0";
    }

    static void* map(const std::string& path) {
        const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
        if (file < 0) {
            throw std::system_error(errno, std::generic_category(), path);
        }
        void* registers = mmap(nullptr, kProbeSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        const int error = errno;
        close(file);
        if (registers == MAP_FAILED) {
            throw std::system_error(error, std::generic_category(), path);
        }
        return registers;
    }

    template <typename Index>
    [[nodiscard]] volatile std::uint64_t& at(std::size_t bank, Index index) const {
        auto* registers = static_cast<volatile std::uint64_t*>(registers_.get());
        return registers[bank / kProbeRegisterSize + static_cast<std::size_t>(index)];
    }

    std::unique_ptr<void, Unmap> registers_;
};

}  // namespace devices

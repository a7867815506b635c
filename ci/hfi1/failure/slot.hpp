// SPDX-License-Identifier: GPL-2.0
// The PCI function behind hfi1_0, as an administrator handles it.
#pragma once

#include <filesystem>
#include <string>

namespace hfi1 {

class PciSlot {
public:
    void unbind() const;
    void bind() const;
    // A function-level reset, of which hfi1 is not told.
    void reset() const;
    // What a hotplug driver does when a card has gone, and when one has come.
    void remove() const;
    static void rescan();

    // Whether the card is there, and is allowed DMA.
    [[nodiscard]] bool masters_bus() const;

private:
    std::filesystem::path path_ = std::filesystem::canonical("/sys/class/infiniband/hfi1_0/device");
};

}  // namespace hfi1

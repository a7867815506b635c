// SPDX-License-Identifier: GPL-2.0
#include "hfi1/failure/slot.hpp"

#include <fcntl.h>
#include <linux/pci_regs.h>

#include "verbs/support/file.hpp"

namespace hfi1 {

using verbs::write_text;

void PciSlot::unbind() const {
    write_text("/sys/bus/pci/drivers/hfi1/unbind", path_.filename());
}

void PciSlot::bind() const {
    write_text("/sys/bus/pci/drivers/hfi1/bind", path_.filename());
}

void PciSlot::reset() const {
    write_text(path_ / "reset", "1");
}

void PciSlot::remove() const {
    write_text(path_ / "remove", "1");
}

void PciSlot::rescan() {
    write_text("/sys/bus/pci/rescan", "1");
}

bool PciSlot::masters_bus() const {
    uint16_t command = 0;
    verbs::File::open(path_ / "config", O_RDONLY)
        .read(PCI_COMMAND, std::as_writable_bytes(std::span(&command, 1)));
    return command != UINT16_MAX && (command & PCI_COMMAND_MASTER) != 0;
}

}  // namespace hfi1

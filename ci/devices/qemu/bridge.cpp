// SPDX-License-Identifier: GPL-2.0
// Joins a Card to its QEMU device.
#include "bridge.h"

#include <exception>
#include <iostream>
#include <map>
#include <optional>
#include <string>

#include "../card.hpp"

namespace {

struct CardType {
    devices::CardFactory factory;
    unsigned cards_made = 0;
};

std::map<std::string, CardType>& card_types() {
    static std::map<std::string, CardType> types;
    return types;
}

// Interface is Memory, or Host.
template <typename Interface>
class QemuMemory : public Interface {
public:
    explicit QemuMemory(PCIDevice* function) : function_(function) {}

    bool dma_read(std::uint64_t address, std::span<std::uint8_t> into) override {
        return qemu_dma_read(function_, address, into.data(), into.size());
    }
    bool dma_write(std::uint64_t address, std::span<const std::uint8_t> from) override {
        return qemu_dma_write(function_, address, from.data(), from.size());
    }
    bool dma_allowed(std::uint64_t address, devices::Direction direction) override {
        return qemu_dma_allowed(function_, address, direction == devices::Direction::kWrite);
    }
    bool masters_bus() override { return qemu_masters_bus(function_); }

private:
    PCIDevice* function_;
};

class QemuHost final : public QemuMemory<devices::Host> {
public:
    QemuHost(QemuCard* device, std::string name)
        : QemuMemory(qemu_card_function(device)), device_(device), name_(std::move(name)) {}

    devices::Memory& add_dma_function(std::uint16_t device_id,
                                      std::span<const std::uint8_t> product_data) override {
        return dma_function_.emplace(
            qemu_card_add_dma_function(device_, device_id, product_data.data(), product_data.size()));
    }
    void set_plugged(bool plugged) { qemu_card_set_plugged(device_, plugged); }
    void interrupt(unsigned msix_vector) override { qemu_card_interrupt(device_, msix_vector); }
    devices::Time now() override { return devices::Time(qemu_card_now()); }
    void wake_at(devices::Time when) override { qemu_card_wake_at(device_, when.count()); }

    void report_breach(const std::string& what) override {
        if (++breaches_ <= kMaxBreachLines) {
            std::cerr << "BREACH: " + name_ + ": " + what + "\n";
        }
    }

private:
    // The first few tell the story; one bad table can cause millions more.
    static constexpr std::uint64_t kMaxBreachLines = 50;

    QemuCard* device_;
    std::string name_;
    std::optional<QemuMemory<devices::Memory>> dma_function_;
    std::uint64_t breaches_ = 0;
};

}  // namespace

struct Model {
    QemuHost host;
    std::unique_ptr<devices::Card> card;
};

devices::CardRegistration::CardRegistration(const PciIdentity& identity, CardFactory factory) noexcept {
    card_types().emplace(identity.name, CardType{factory});
    qemu_card_register(&identity);
}

const std::uint16_t kModelProbeVendorId = devices::kProbeVendorId;
const std::uint16_t kModelProbeDeviceId = devices::kProbeDeviceId;
const std::uint64_t kModelProbeSize = devices::kProbeSize;

Model* model_create(QemuCard* card, const char* name, const char* settings) try {
    CardType& type = card_types().at(name);
    const unsigned index = type.cards_made++;
    auto model = std::make_unique<Model>(Model{{card, name + (" " + std::to_string(index))}, nullptr});
    model->card = type.factory(model->host, settings, index);
    return model.release();
} catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    return nullptr;
}

std::uint64_t model_read(Model* model, std::uint64_t offset, unsigned size) {
    return model->card->read(offset, size);
}

void model_write(Model* model, std::uint64_t offset, std::uint64_t value, unsigned size) {
    model->card->write(offset, value, size);
}

std::uint64_t model_probe_read(Model* model, std::uint64_t offset) {
    return model->card->panel().read_register(offset);
}

void model_probe_write(Model* model, std::uint64_t offset, std::uint64_t value) {
    if (model->card->panel().write_register(offset, value)) {
        model->host.set_plugged(model->card->plugged_in());
        model->card->settings_changed();
    }
}

void model_wake(Model* model) {
    model->card->wake();
}

void model_reset(Model* model) {
    model->card->reset();
}

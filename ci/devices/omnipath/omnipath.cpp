// SPDX-License-Identifier: GPL-2.0
#include "omnipath/omnipath.hpp"

#include <algorithm>
#include <utility>

namespace devices::omnipath {

OmniPath::OmniPath(Host& host, std::string_view settings, unsigned index)
    : chip_(host, settings), board_(chip_, index) {
    for (unsigned engine = 0; engine < kEngines; ++engine) {
        engines_.emplace_back(chip_, receiver_, engine);
    }
    reset();
}

void OmniPath::reset() {
    chip_.agenda.clear();
    chip_.clear_registers();
    board_.reset();
    link_.reset();
    receiver_.reset();
    pio_.reset();
    for (Engine& engine : engines_) {
        engine.reset();
    }
}

std::uint64_t OmniPath::read(std::uint64_t offset, unsigned /*size*/) {
    if (offset >= Pio::kBuffers) {
        return 0;
    }
    if (offset == ASIC_EEP_DATA) {
        return board_.read_eprom();
    }
    const std::uint64_t byte = offset % kRegisterSize;
    return chip_[offset - byte] >> (byte * 8);
}

void OmniPath::write(std::uint64_t offset, std::uint64_t value, unsigned size) {
    if (offset >= Pio::kBuffers) {
        pio_.write_buffer(offset - Pio::kBuffers, bytes_of(value).first(size));
        return;
    }
    const unsigned byte = offset % kRegisterSize;
    std::uint64_t& target = chip_[offset - byte];
    const std::uint64_t before = target;
    target = size == kRegisterSize ? value : BitField{byte * 8, size * 8}.with(value, before);
    chip_.agenda.run([&] { written({.offset = offset - byte, .value = target, .before = before}); });
}

void OmniPath::written(const Write& write) {
    if (const std::uint64_t index = (write.offset - SEND_DMA_CTRL) / kKernelStride; index < kEngines) {
        engines_[index].written({write.offset - index * kKernelStride, write.value, write.before});
        return;
    }
    chip_.written(write);
    board_.written(write);
    link_.written(write);
    receiver_.written(write);
    pio_.written(write);
    if (write.offset == CCE_CTRL && (write.value & CCE_CTRL_SPC_UNFREEZE_SMASK) != 0) {
        for (Engine& engine : engines_) {
            engine.rewind();
        }
    }
}

void OmniPath::settings_changed() {
    chip_.agenda.run([this] {
        const auto failure = static_cast<Failure>(chip_.panel[Setting::kFailure]);
        if (std::exchange(last_failure_, failure) != failure) {
            suffer(failure);
        }
        link_.look_for_neighbour();
        std::ranges::for_each(engines_, &Engine::kick);
    });
}

void OmniPath::suffer(Failure failure) {
    switch (failure) {
    case Failure::kNone:
        break;
    case Failure::kHalt:
        std::ranges::for_each(engines_, &Engine::fail);
        break;
    case Failure::kFreeze:
        board_.freeze();
        break;
    case Failure::kWedge:
        std::ranges::for_each(engines_, &Engine::wedge);
        break;
    }
}

}  // namespace devices::omnipath

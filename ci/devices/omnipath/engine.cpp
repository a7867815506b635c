// SPDX-License-Identifier: GPL-2.0
#include "omnipath/engine.hpp"

#include <algorithm>
#include <bit>
#include <format>

namespace devices::omnipath {
namespace {

using namespace std::chrono_literals;
using namespace descriptor;

// The published costs: 1 µs to start on an idle ring, then 100 Gb/s.
constexpr Time kStartCost = 1us;
constexpr std::int64_t kBitsPerNanosecond = 100;

constexpr BitField kRingGroups{SEND_DMA_LEN_GEN_LENGTH_SHIFT, 10};
constexpr std::uint64_t kRingGroup = 64;
constexpr BitField kFirstGeneration{SEND_DMA_LEN_GEN_GENERATION_SHIFT, 2};

constexpr unsigned zero_is_sixteen(std::uint64_t field) {
    return field == 0 ? 16 : field;
}

void apply_edit(std::span<std::uint32_t> header, std::uint32_t edit) {
    if (kEditEnabled.is_set(edit)) {
        const BitField field{static_cast<unsigned>(kEditShift.of(edit)),
                             zero_is_sixteen(kEditWidth.of(edit))};
        std::uint32_t& dword = header[kEditDword.of(edit)];
        dword = field.with(kEditValue.of(edit), dword);
    }
}

// How many ring entries after a packet's first descriptor hold edits to its header.
unsigned entries_of_edits(const Descriptor& first) {
    const auto one_edit = static_cast<std::uint64_t>(HeaderMode::kOneEdit);
    return std::max(kHeaderMode.of(first.control), one_edit) - one_edit;
}

}  // namespace

void Engine::written(const Write& write) {
    switch (write.offset) {
    case SEND_DMA_CTRL:
        control(write);
        break;
    case SEND_DMA_LEN_GEN:
        state_.laps = kFirstGeneration.of(write.value);
        break;
    case SEND_DMA_TAIL:
        // A reset takes the ring away, and does not tell the driver.
        require(write.value < ring_entries() || ring_entries() == 0, "the tail is beyond the ring");
        kick();
        break;
    case SEND_DMA_ENG_ERR_CLEAR:
        own(SEND_DMA_ENG_ERR_STATUS) &= ~write.value;
        break;
    default:
        break;
    }
}

void Engine::control(const Write& write) {
    if (state_.wedged) {
        return;
    }
    if (is_running(write.before) && !is_running(write.value)) {
        expect_ring_mapped();
    }
    if (write.sets(SEND_DMA_CTRL_SDMA_ENABLE_SMASK)) {
        own(SEND_DMA_STATUS) = 0;
    }
    // Even a halt that the driver asked for is reported as an error, and the driver waits for that.
    if ((write.value & SEND_DMA_CTRL_SDMA_HALT_SMASK) != 0) {
        halt(SEND_DMA_ENG_ERR_STATUS_SDMA_HALT_ERR_SMASK);
    }
    if ((write.value & SEND_DMA_CTRL_SDMA_CLEANUP_SMASK) != 0) {
        own(SEND_DMA_STATUS) |= SEND_DMA_STATUS_ENG_CLEANED_UP_SMASK;
        own(SEND_DMA_HEAD) = 0;
        own(SEND_DMA_TAIL) = 0;
    }
}

void Engine::fail() {
    if (is_running(own(SEND_DMA_CTRL))) {
        expect_ring_mapped();
        halt(SEND_DMA_ENG_ERR_STATUS_SDMA_MEM_READ_ERR_SMASK);
    }
}

void Engine::halt(std::uint64_t cause) {
    own(SEND_DMA_STATUS) = SEND_DMA_STATUS_ENG_HALTED_SMASK;
    own(SEND_DMA_ENG_ERR_STATUS) |= cause;
    chip_.raise(source::kEngineError + index_);
}

// The engine is stopping, and until now could have read through any descriptor that waits.
void Engine::expect_ring_mapped() {
    const std::uint64_t entries = ring_entries();
    const std::uint64_t waiting = entries == 0 ? 0 : (own(SEND_DMA_TAIL) - own(SEND_DMA_HEAD)) % entries;
    for (std::uint64_t ahead = 0; ahead < waiting; ++ahead) {
        const Descriptor entry = read_entry((own(SEND_DMA_HEAD) + ahead) % entries);
        if (kLength.of(entry.buffer) != 0) {
            chip_.bus.expect_mapped(kAddress.of(entry.buffer), "an SDMA descriptor's buffer");
        }
        ahead += kFirst.is_set(entry.buffer) ? entries_of_edits(entry) : 0;
    }
}

void Engine::kick() {
    if (!state_.busy && has_work()) {
        state_.busy = true;
        chip_.agenda.after(chip_.panel.is(Setting::kCosts, Costs::kFree) ? 0ns : kStartCost,
                           [this] { step(); });
    }
}

bool Engine::is_running(std::uint64_t control) {
    const std::uint64_t mode = control & (SEND_DMA_CTRL_SDMA_ENABLE_SMASK | SEND_DMA_CTRL_SDMA_HALT_SMASK);
    return mode == SEND_DMA_CTRL_SDMA_ENABLE_SMASK && !state_.wedged &&
           (own(SEND_DMA_STATUS) & SEND_DMA_STATUS_ENG_HALTED_SMASK) == 0;
}

bool Engine::has_work() {
    return is_running(own(SEND_DMA_CTRL)) && !chip_.is_frozen() && chip_.panel[Setting::kHoldSdma] == 0 &&
           own(SEND_DMA_HEAD) != own(SEND_DMA_TAIL) && own(SEND_DMA_TAIL) < ring_entries();
}

// Sends one packet. Its memory is read only now, so a page that the driver let go too early shows.
void Engine::step() {
    state_.busy = has_work();
    if (!state_.busy) {
        return;
    }
    std::vector<std::uint8_t> frame;
    Descriptor last{};
    const unsigned descriptors = gather(frame, last);
    const bool whole =
        frame.size() >= pbc::kSize && pbc::kDwords.of(frame[1] << 8U | frame[0]) * kDword == frame.size();
    require(whole, "a packet's descriptors do not add up to the length in its PBC");
    if (whole) {
        ++chip_.panel[Counter::kSdmaPackets];
        chip_.panel[Counter::kSdmaBytes] += frame.size() - pbc::kSize;
        receiver_.deliver(frame);
    }
    report_progress(last, descriptors);

    const Time on_wire{std::ssize(frame) * 8 / kBitsPerNanosecond};
    chip_.agenda.after(chip_.panel.is(Setting::kCosts, Costs::kFree) ? 0ns : on_wire, [this] { step(); });
}

void Engine::report_progress(const Descriptor& last, unsigned descriptors) {
    chip_.panel[Counter::kDescriptors] += descriptors;
    if (kWriteHead.is_set(last.control)) {
        write_head();
    }
    if (kInterrupt.is_set(last.control)) {
        chip_.raise(source::kEngineRequested + index_);
    }
    // The driver sets a countdown of descriptors, so that a ring that never empties still makes progress.
    std::uint64_t& countdown = own(SEND_DMA_DESC_CNT);
    const bool expired = countdown != 0 && countdown <= descriptors;
    countdown -= std::min<std::uint64_t>(countdown, descriptors);
    if (own(SEND_DMA_HEAD) == own(SEND_DMA_TAIL)) {
        chip_.raise(source::kEngineIdle + index_);
    } else if (expired && !chip_.panel.is(Setting::kCosts, Costs::kFree)) {
        // With free costs the ring empties in this same instant, and one interrupt tells of both.
        chip_.raise(source::kEngineProgress + index_);
    }
}

void Engine::write_head() {
    chip_.bus.write(own(SEND_DMA_HEAD_ADDR), bytes_of(own(SEND_DMA_HEAD)), "an SDMA engine's head");
}

unsigned Engine::gather(std::vector<std::uint8_t>& frame, Descriptor& last) {
    const Descriptor first = take_descriptor();
    require(kFirst.is_set(first.buffer), "a packet starts with a descriptor that is not marked first");
    unsigned taken = generate_header(first, frame);
    for (last = first;; last = take_descriptor(), ++taken) {
        const std::size_t length = kLength.of(last.buffer);
        // One that only edits a header has no bytes of its own.
        require(length != 0 || (kFirst.is_set(last.buffer) && !frame.empty()), "a descriptor is empty");
        frame.resize(frame.size() + length);
        chip_.bus.read(kAddress.of(last.buffer), std::span(frame).last(length),
                       "an SDMA descriptor's buffer");
        if (kLast.is_set(last.buffer) || own(SEND_DMA_HEAD) == own(SEND_DMA_TAIL)) {
            break;
        }
    }
    require(kLast.is_set(last.buffer), "the tail is in the middle of a packet");
    require(taken <= kMaxPerPacket, "a packet has too many descriptors");

    if (static_cast<HeaderMode>(kHeaderMode.of(first.control)) == HeaderMode::kKeep) {
        const auto kept = bytes_of(state_.headers[kHeaderSlot.of(first.control)]);
        std::copy_n(frame.begin(), std::min(frame.size(), kept.size()), kept.begin());
    }
    return taken;
}

unsigned Engine::generate_header(const Descriptor& first, std::vector<std::uint8_t>& frame) {
    const auto mode = static_cast<HeaderMode>(kHeaderMode.of(first.control));
    if (mode < HeaderMode::kOneEdit) {
        return 1;
    }
    require(mode <= HeaderMode::kNineEdits, "a descriptor has an unknown header mode");
    Header header = state_.headers[kHeaderSlot.of(first.control)];
    apply_edit(header, kFirstEdit.of(first.control));
    const unsigned entries = entries_of_edits(first);
    for (unsigned i = 0; i < entries; ++i) {
        for (const std::uint32_t edit : std::bit_cast<std::array<std::uint32_t, 4>>(take_entry())) {
            apply_edit(header, edit);
        }
    }
    const auto bytes = bytes_of(header).first(zero_is_sixteen(kHeaderDwords.of(first.control)) * kDword);
    frame.assign(bytes.begin(), bytes.end());
    return 1 + entries;
}

Descriptor Engine::read_entry(std::uint64_t position) {
    Descriptor entry{};
    chip_.bus.read(own(SEND_DMA_BASE_ADDR) + position * sizeof(entry), bytes_of(entry), "an SDMA ring");
    return entry;
}

Descriptor Engine::take_entry() {
    std::uint64_t& head = own(SEND_DMA_HEAD);
    const Descriptor entry = read_entry(head);
    if (++head >= ring_entries()) {
        head = 0;
        ++state_.laps;
    }
    return entry;
}

Descriptor Engine::take_descriptor() {
    const std::uint64_t generation = kGeneration.with(state_.laps);
    const Descriptor taken = take_entry();
    require((taken.control & kGeneration.mask()) == generation,
            "a descriptor is from another lap of the ring");
    return taken;
}

void Engine::require(bool condition, const char* otherwise) {
    if (!condition) {
        chip_.bus.breach(std::format("SDMA engine {}: {}", index_, otherwise));
    }
}

std::uint64_t Engine::ring_entries() {
    return kRingGroups.of(own(SEND_DMA_LEN_GEN)) * kRingGroup;
}

}  // namespace devices::omnipath

// SPDX-License-Identifier: GPL-2.0
#include "mlx5/key.hpp"

#include <pager/key.h>

#include <bit>

#include "base/log.hpp"
#include "mlx5/formats.hpp"

namespace pager::mlx5 {
namespace {

// UMR writes 64 bytes at a time.
constexpr u64 kUpdateUnit = 8;
// The driver's cache has keys for each power of two up to this. Above it, rounding up would waste too much.
constexpr u64 kLargestCached = u64{1} << 22;
// For each size. The cache would take back any number, and keep their tables for minutes at nobody's charge.
constexpr u64 kMostCachedBytes = 16 * kMiB;
constexpr u64 kLargeKeyUnit = u64{1} << 18;
constexpr u32 kVariantMask = 0xff;
// The card's context for a key, and our record of it and the driver's.
constexpr u64 kKeyOverhead = 2 * kKiB;

KeyShape rounded_up(KeyShape shape) {
    shape.entries = shape.entries <= kLargestCached ? std::bit_ceil(std::max(shape.entries, kUpdateUnit))
                                                    : Entry{shape.entries}.align_up(kLargeKeyUnit).value;
    return shape;
}

class Blanks final : public Filler {
public:
    void fill(void* table, EntryRange entries) const override {
        __builtin_memset(table, 0, entries.size() * sizeof(PageEntry));
    }
};

}  // namespace

u64 KeyShape::host_bytes() const {
    return kKeyOverhead + rounded_up(*this).entries * (indirect ? sizeof(DataSegment) : sizeof(PageEntry));
}

Key::Key(const Driver& driver, Fence& fence, const KeyShape& shape)
    : driver_(driver), fence_(fence), shape_(rounded_up(shape)) {
    key_.access = shape_.fixed_access;
    key_.entry_shift = shape_.entry_shift;
    key_.capacity = shape_.entries;
    key_.indirect = shape_.indirect;
}

void Key::give_back() {
    const bool keep = driver_.calls.cached_like(loan_) * shape_.host_bytes() < kMostCachedBytes;
    log_if_failed(
        insist(kTriesForDestroy, [&] { return driver_.calls.return_key(loan_, key_.number, keep); }),
        "cannot return a key");
    loan_ = nullptr;
}

Key::~Key() {
    if (loan_ != nullptr) {
        give_back();
    } else if (created_) {
        driver_.destroy_key(key_.number);
    }
}

Result<> Key::open() {
    if (!shape_.indirect && shape_.entries <= kLargestCached) {
        loan_ = driver_.calls.borrow_key(driver_.dev, &key_);
    }
    // The cache may lend a longer key. An unbounded leaf would reach its last owner's entries in the tail.
    if (std::exchange(key_.capacity, shape_.entries) != shape_.entries) {
        give_back();
    }
    if (loan_ == nullptr) {
        TRY(check(driver_.calls.create_key(driver_.dev, &key_)));
        created_ = true;
    }
    return {};
}

Result<EntryRange> Key::enable(const Binding& binding, EntryRange entries, const Filler& filler) {
    const u32 next_variant = (key_.number / PAGER_KEY_STEP + 1) * PAGER_KEY_STEP & kVariantMask;
    key_.number = (key_.number & ~kVariantMask) | next_variant;
    key_.domain = binding.domain;
    key_.access = binding.access;
    key_.start = binding.start.value;
    key_.length = binding.length;

    const EntryRange used = EntryRange::of({0}, binding.entries).align_out(kUpdateUnit);
    entries = hull(entries, hull(stale_, {blank_end_, used.end})) & used;
    // Only an update can enable a key.
    entries = (entries.empty() ? EntryRange::of({0}, 1) : entries).align_out(kUpdateUnit);
    blank_end_ = used.contains(stale_) ? std::max(blank_end_, used.end) : used.end;
    stale_ = {};

    enabled_ = true;
    TRY(update(entries, true, filler));
    return entries;
}

Result<> Key::write(EntryRange entries, const Filler& filler) {
    return enabled_ ? update(entries.align_out(kUpdateUnit), false, filler) : watch(Error::kIo);
}

Result<> Key::update(EntryRange entries, bool enable, const Filler& filler) {
    const pager_mlx5_update update{
        .first = entries.first.value,
        .count = entries.size(),
        .enable = enable,
        .fill =
            [](const void* context, void* table, u64 first, u64 count) {
                static_cast<const Filler*>(context)->fill(table, EntryRange::of({first}, count));
            },
        .context = &filler,
    };
    return watch(
        insist(kTriesForUpdate, [&] { return driver_.calls.update_key(driver_.dev, &key_, &update); }));
}

Result<> Key::rebind(u32 domain, u32 access) {
    if (!enabled_) {
        return Error::kIo;
    }
    pager_mlx5_key changed = key_;
    changed.domain = domain;
    changed.access = access;
    return watch(check(driver_.calls.rebind_key(driver_.dev, &changed)));
}

Result<> Key::disable() {
    if (!enabled_.exchange(false)) {
        return {};
    }
    Result<> stopped =
        watch(insist(kTriesForUpdate, [this] { return driver_.calls.revoke_key(driver_.dev, &key_); }));
    if (fence_.needed()) {
        suspect_ = true;
        stopped = fence_.raise();
    }
    enabled_ = !stopped.ok();
    return stopped;
}

Result<> Key::blank(const Binding& binding) {
    if (blank_end_.value >= binding.entries) {
        return {};
    }
    const Result<EntryRange> written = enable(binding, {}, Blanks());
    TRY(disable());
    return written.ok() ? Result<>{} : written.error();
}

Result<> Key::watch(Result<> result) {
    if (!result.ok()) {
        suspect_ = true;
    }
    return result;
}

}  // namespace pager::mlx5

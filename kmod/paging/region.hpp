// SPDX-License-Identifier: GPL-2.0
// What a program registered, and the way into the paging engine.
//
// The cast:
//   Region   turns iovas into pages, and makes, finds and gives back its leaves.
//   Leaf     keeps a stretch's Mirror and device Table in step with the CPU's page table.
//   Loader   gets pages into a leaf; asks the read-ahead policy what else to get.
//   Device   and Table are the driver's.
//
// A fault: the driver holds the region and calls fault(). That holds each leaf in turn, and a Loader brings
// in the needed pages, joins or starts read-ahead, and writes the table. The driver then answers the device.
//
// Locks, outermost first:
//   Region::leaves_lock_    making and dropping leaves. May enter reclaim.
//   mmap_lock               never held across a wait for I/O or for the device, but in an invalidation.
//   Leaf::state_            taken by invalidation, so nothing under it enters reclaim.
//   Region::holders_lock_   a spinlock.
#pragma once

#include "base/work.hpp"
#include "paging/loader.hpp"
#include "paging/region_spec.hpp"
#include "paging/retry.hpp"

namespace pager::paging {

struct Fault {
    Iova start;
    u64 length = 0;
    Intent intent = Intent::kRead;
    // Bytes on either side that the device would like too.
    u64 hint_before = 0;
    u64 hint_after = 0;
};

enum class Advice { kRead, kWrite, kNoFault };

class Region : Immovable {
public:
    // In the calling process. The spec has passed validate().
    Region(Device& device, const RegionSpec& spec);
    // No call may be in progress. The device can reach none of the pages afterwards.
    ~Region();

    // Maps what is resident, unless the region is vast.
    Result<> open();
    // Cuts calls in progress short, with kCancelled.
    void begin_closing() { closing_.store(true); }

    // Returns when the device last gained an entry near the bytes. kAgain and kNoMemory are worth a retry.
    Result<Instant> fault(const Fault& fault);
    // Returns how many pages the bytes span. kNoEntry: it was `given` to an earlier owner of the region's
    // key.
    Result<u64> prefetch(Iova start, u64 length, Advice advice, Instant given = now());

    // For a device that is the CPU, whose regions are one leaf: calls `Result<> use(FrameBytes)` for each
    // page's share of the bytes, which are within the region. The page cannot be invalidated meanwhile.
    // kAgain: one of them needs a fault.
    template <typename Use>
    Result<> reach(Iova start, u64 length, Access access, Use use) {
        for (const Iova end = start + length; start < end;) {
            const u64 offset = start.value % kPageSize;
            const u64 count = std::min(kPageSize - offset, end - start);
            TRY(only_leaf_->reach(spec_.page_at(start), access,
                                  [&](Frame frame) { return use(FrameBytes{frame, offset, count}); }));
            start = start + count;
        }
        return {};
    }

    [[nodiscard]] const RegionSpec& spec() const { return spec_; }
    [[nodiscard]] Device& device() const { return device_; }
    [[nodiscard]] bool closing() const { return closing_.load(std::memory_order_relaxed); }
    [[nodiscard]] bool orphaned() const { return !space_.is_in_use(); }
    [[nodiscard]] bool translated() const { return translated_; }
    void note_idle_leaf();

private:
    template <typename Function>
    Result<> for_each_leaf(const Visit& visit, PageRange pages, bool only_resident, Function function);
    Leaf* hold_existing(u64 index);
    Result<Leaf*> hold(const Visit& visit, Page page, bool must_be_mapped);
    void let_go(Leaf& leaf);
    Result<> make_leaf(const Visit& visit, u64 index);
    void drop_idle_leaves();

    Device& device_;
    const RegionSpec spec_;
    const bool translated_;
    const AddressSpace space_;
    const Instant made_ = now();
    std::atomic<bool> closing_ = false;
    Mutex<Region> leaves_lock_{"pager_leaves"};
    SpinLock<Region> holders_lock_{"pager_holders"};
    SparseArray<Leaf> leaves_;   // stored to under leaves_lock_; erased from under both
    Leaf* only_leaf_ = nullptr;  // if the region is one leaf
    Work<&Region::drop_idle_leaves> sweep_{*this};
};

}  // namespace pager::paging

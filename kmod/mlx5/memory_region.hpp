// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mlx5/early_key.hpp"
#include "mlx5/leaf_table.hpp"
#include "mlx5/registration.hpp"
#include "paging/turns.hpp"

// The name by which C knows it.
struct pager_mlx5_region {};  // NOLINT(readability-identifier-naming)

namespace pager::mlx5 {

// An on-demand region of a card: the engine's Region, and the keys behind it.
class MemoryRegion final : public pager_mlx5_region, paging::Device {
public:
    // `mr` is the driver's record of the region, which outlives it.
    static Result<Owned<MemoryRegion>> create(const Driver& driver, KeyPool& pool, mlx5_ib_mr* mr,
                                              const Registration& request, const Caller& caller = {});
    static MemoryRegion& from(pager_mlx5_region* handle) { return *static_cast<MemoryRegion*>(handle); }

    MemoryRegion(const Driver& driver, KeyPool& pool, mlx5_ib_mr* mr, const Registration& request,
                 const paging::RegionSpec& spec);

    [[nodiscard]] u32 number() const { return one_leaf() ? only_leaf_->key().number() : directory_.number(); }
    [[nodiscard]] u32 domain() const { return domain_.load(); }
    paging::Region& pages() { return region_; }

    // Before anyone else can find the region.
    void prepare_first_leaf(WorkQueue& workers);

    Result<pager_mlx5_rereg> reregister(u32 flags, u32 old_access, Registration& request);

    paging::Turns::ShareRef share;  // set before anyone else can find the region

private:
    Result<paging::Table*> make_table(const paging::LeafSpec& leaf) override;
    void count_invalidated(u64 pages) override;

    Result<> open_directory();
    [[nodiscard]] bool one_leaf() const { return region_.spec().leaf_shift == 0; }
    [[nodiscard]] KeyShape shape(bool indirect, unsigned entry_shift) const;
    [[nodiscard]] Binding binding(Range<Iova> bytes) const;

    const Driver& driver_;
    mlx5_ib_mr* const mr_;
    const Registration registration_;
    std::atomic<u32> domain_;
    TableQuota quota_;  // outlives the keys
    const KeySource keys_;
    LeafTable* only_leaf_ = nullptr;
    std::optional<EarlyKey> early_key_;
    Directory directory_;  // outlives the leaves
    paging::Region region_;
};

}  // namespace pager::mlx5

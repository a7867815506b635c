// SPDX-License-Identifier: GPL-2.0
// Hides kmod's header of this name, and with it the paging engine: a fault ends where it enters a region.
#pragma once

#include "paging/region.hpp"
#include "paging/turns.hpp"

struct pager_mlx5_region {};  // NOLINT(readability-identifier-naming)

namespace pager::mlx5 {

class MemoryRegion : public pager_mlx5_region {
public:
    static MemoryRegion& from(pager_mlx5_region* handle) { return *static_cast<MemoryRegion*>(handle); }

    MemoryRegion& pages() { return *this; }

    [[nodiscard]] virtual u32 domain() const = 0;
    [[nodiscard]] virtual const paging::RegionSpec& spec() const = 0;
    virtual Result<Instant> fault(const paging::Fault& fault) = 0;

    paging::Turns::ShareRef share;

protected:
    ~MemoryRegion() = default;
};

}  // namespace pager::mlx5

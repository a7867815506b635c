// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "mlx5/faults.hpp"
#include "mlx5/memory_region.hpp"
#include "paging/advisor.hpp"

// The name by which C knows it.
struct pager_mlx5_card {};  // NOLINT(readability-identifier-naming)

namespace pager::mlx5 {

// All that rdma_pager keeps for one card. Cards share nothing.
class Card final : public pager_mlx5_card, paging::AdviceTarget {
public:
    static Result<Owned<Card>> create(const Driver& driver);
    static Card& from(pager_mlx5_card* handle) { return *static_cast<Card*>(handle); }

    explicit Card(const Driver& driver) : driver_(driver) {}

    Result<Owned<MemoryRegion>> add_region(mlx5_ib_mr* mr, const Registration& request,
                                           const Caller& caller = {});

    KeyPool& keys() { return keys_; }
    Faults& faults() { return faults_; }
    paging::Advisor& advisor() { return advisor_; }

private:
    Result<> check(u64 domain, u32 key, paging::Advice advice) override;
    Result<> prefetch(u64 domain, const paging::AdviceSegment& segment, paging::Advice advice,
                      Instant given) override;

    const Driver driver_;
    KeyPool keys_{driver_};
    Faults faults_{driver_};
    paging::Advisor advisor_{*this};
};

}  // namespace pager::mlx5

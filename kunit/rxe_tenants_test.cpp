// SPDX-License-Identifier: GPL-2.0
// How processes share Soft-RoCE's room for parked packets.
#include "kunit/test.hpp"
#include "rxe/tenant.hpp"

namespace pager::test::rxe_tenants {
namespace {

void parked_bytes_are_bounded_for_each_process_and_in_all() {
    rxe::Tenants tenants;
    rxe::Tenant first(nullptr);
    EXPECT_EQ(tenants.claim(first, 0, 10 * kMiB), 10 * kMiB);
    EXPECT_EQ(tenants.claim(first, 0, kGiB), 6 * kMiB);
    const auto newcomer = [&] {
        rxe::Tenant tenant(nullptr);
        return tenants.claim(tenant, 0, kGiB);
    };
    for (int index = 0; index < 2 + 16; ++index) {
        EXPECT_EQ(newcomer(), index < 2 ? 16 * kMiB : kMiB);
    }
    EXPECT_EQ(newcomer(), 0);
    // What is held is not taken away, and what is given back can be had.
    EXPECT_EQ(tenants.claim(first, 10 * kMiB, 11 * kMiB), 10 * kMiB);
    EXPECT_EQ(tenants.claim(first, 10 * kMiB, 0), 0);
    EXPECT_EQ(newcomer(), kMiB);
}

}  // namespace

SUITE(rxe_tenants, CASE(parked_bytes_are_bounded_for_each_process_and_in_all));

}  // namespace pager::test::rxe_tenants

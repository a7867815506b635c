// SPDX-License-Identifier: GPL-2.0
#include "base/counters.hpp"
#include "kunit/test.hpp"

namespace pager::test::counters {
namespace {

u64 number_in(const char* text) {
    u64 number = 0;
    for (; *text != '\0'; ++text) {
        number = number * 10 + (*text - '0');
    }
    return number;
}

void each_latency_file_is_named_for_its_bound() {
    const size_t last = kLatencyNames.size() - 1;
    for (size_t bucket = 0; bucket < last; ++bucket) {
        const u64 bound = number_in(kLatencyNames[bucket]) * kMicrosecond;
        EXPECT_EQ(latency_bucket(bound - 1), bucket);
        EXPECT_EQ(latency_bucket(bound), bucket + 1);
    }
    EXPECT_EQ(latency_bucket(0), 0);
    EXPECT_EQ(latency_bucket(~u64{0}), last);
}

}  // namespace

SUITE(counters, CASE(each_latency_file_is_named_for_its_bound));

}  // namespace pager::test::counters

// SPDX-License-Identifier: GPL-2.0
// What programs take for granted about a region's key.
#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

IMPLICIT_SUITE(PagerKeys, VerbsTest);

// UCX 1.13 crashes at exit on an odd one. Many, since mlx5 uses a key again and rxe draws one at random.
TEST_P(PagerKeys, AreEven) {
    for (int round = 0; round < 16; ++round) {
        const Buffer buffer = untouched(kPage);
        EXPECT_EQ(buffer.region.local(buffer.memory).lkey % 2, 0);
        peer.write(buffer.region, buffer.memory);
    }
}

}  // namespace
}  // namespace verbs

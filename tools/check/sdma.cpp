// SPDX-License-Identifier: GPL-2.0
// The tests of ci/hfi1 that are fit for a production host. They need no model and no root, change no
// parameter, and send only to their own context.
#include "hfi1/support/buffers.hpp"
#include "hfi1/support/context.hpp"
#include "tools/check/selection.hpp"

namespace check {
namespace {

constexpr size_t kLargestPacket = 10'240;

Patterns safe_tests() {
    return {
        "Wire.EveryLengthAtEveryAlignment",
        "Wire.EveryPacketSize",
        "Wire.AShortFirstPacket",
        "Wire.EightIovecsInOnePacket",
        "Wire.OnlyTheBytesThatThePacketsHoldNeedBeMapped",
        "Wire.HugePages",
        "Wire.ReadOnlyUntouchedAndFileMemory",
        "Wire.ABufferThatIsRewrittenInPlace",
        "Wire.SeveralRequestsInOneCall",
        "Remap.MappedOver",
        "Remap.OnePageAtEitherEndOrInTheMiddle",
        "Remap.GivenBack",
        "Remap.ReplacedByPagesThatMoved",
        "Remap.AHolePunchedInAFile",
        "Remap.TheZeroPageWrittenTo",
        "Remap.PartOfAHugePage",
        "Remap.WrittenAfterAFork",
    };
}

Selection select() {
    // Fails once, and in plain words, where every test would.
    hfi1::Context context;
    context.send(hfi1::Request::of(hfi1::filled(hfi1::kPacketBytes)));
    return {
        safe_tests(),
        {},
        {
            {{"*.EveryPacketSize"}, hfi1::own_port().mtu >= kLargestPacket, "the port's MTU is under 10 KiB"},
            {{"*HugePage*"}, hfi1::has_huge_pages(), "the host gives no huge pages"},
        },
    };
}

}  // namespace
}  // namespace check

int main(int argc, char** argv) {
    return check::run(argc, argv, check::select);
}

// SPDX-License-Identifier: GPL-2.0
// Requests that are wrong. Each must fail with nothing sent, pinned or logged.
#include <fcntl.h>

#include <cstring>

#include "hfi1/tests/fixture.hpp"

namespace hfi1 {
namespace {

class BadInput : public Hfi1Test {
protected:
    [[nodiscard]] std::vector<Segment> pages(size_t count) const {
        return {Segment::of(memory_.pages(0, count))};
    }

    const Mapping memory_ = filled(kMiB);
};

TEST_F(BadInput, AHeaderThatClaimsMoreThanTheIovecsHold) {
    // An earlier request in the same slot leaves iovecs behind, which a walk with no bound would go on into.
    const Request eight{.data = std::vector(8, Segment::of(memory_.pages(9)))};
    for (int slot = 0; slot < 128; ++slot) {
        ASSERT_TRUE(delivers(eight));
    }
    EXPECT_TRUE(refuses({.data = pages(1), .first_packet_bytes = kPage + 4}, EFAULT));
    EXPECT_TRUE(refuses({.data = {Segment::of(memory_.slice(0, 10))}}, EFAULT));
    EXPECT_TRUE(refuses(
        {.data = std::vector(8, Segment::of(memory_.slice(0, 64))), .first_packet_bytes = 8192}, EFAULT));
}

TEST_F(BadInput, AHeaderThatClaimsMoreThanAFewBytesOrNone) {
    EXPECT_TRUE(refuses({.first_packet_bytes = 4}, EFAULT));
    for (const size_t length : {1, 3}) {
        EXPECT_TRUE(
            refuses({.data = {Segment::of(memory_.slice(0, length))}, .first_packet_bytes = 8}, EFAULT))
            << length;
    }
}

TEST_F(BadInput, ASlotOutsideTheRing) {
    const Request request{.data = pages(1)};
    Envelope envelope = context().encode(request).envelope();
    for (const uint16_t slot : {128, 65'535}) {
        envelope.slot = slot;
        EXPECT_EQ(context().submit({request, own_port(), envelope}), EINVAL);
    }
    EXPECT_TRUE(delivers(request));
}

TEST_F(BadInput, MorePacketsThanTheIovecsFill) {
    EXPECT_TRUE(refuses({.data = pages(2), .packets = 2}, EFAULT));
    EXPECT_TRUE(refuses({.data = pages(200), .packets = 65'535}, EFAULT));
}

TEST_F(BadInput, MorePacketsThanAnExpectedSendFills) {
    const Mapping target = filled(8 * kPage, {.seed = 2});
    EXPECT_TRUE(refuses({.data = pages(2), .tids = context().expect(target), .packets = 5}, EFAULT));
    EXPECT_TRUE(Pattern{.seed = 2}.matches(target));
}

TEST_F(BadInput, AHeaderThatClaimsLessThanItself) {
    for (const int payload : {0, -4, -60}) {
        EXPECT_TRUE(refuses({.data = pages(1), .first_packet_bytes = payload}, EINVAL)) << payload;
    }
}

TEST_F(BadInput, NoPackets) {
    EXPECT_TRUE(refuses({.data = pages(1), .packets = 0}, EINVAL));
}

TEST_F(BadInput, APacketTooLongForTheCard) {
    EXPECT_TRUE(refuses({.data = pages(8), .packet_bytes = 16'384}, EMSGSIZE));
    // Padded to a dword, its second packet would wrap the length in the PBC.
    EXPECT_TRUE(refuses({.data = {Segment::of(memory_.slice(0, 64 + 16'317))},
                         .packet_bytes = 16'320,
                         .packets = 2,
                         .first_packet_bytes = 64},
                        EMSGSIZE));
}

TEST_F(BadInput, TooManyIovecs) {
    for (const size_t count : {9, 17, 126}) {
        for (const bool meminfo : {false, true}) {
            EXPECT_TRUE(refuses({.data = std::vector(count, pages(1)[0]), .meminfo = meminfo}, EINVAL))
                << count;
        }
    }
}

TEST_F(BadInput, AWrongCountOfIovecs) {
    EXPECT_TRUE(refuses({.data = pages(1), .iovec_count = 0}, EINVAL));
    EXPECT_TRUE(refuses({.data = pages(1), .iovec_count = 3}, EINVAL));
    EXPECT_TRUE(refuses({.tids = {1}}, EINVAL));
}

TEST_F(BadInput, AnEmptyIovec) {
    EXPECT_TRUE(refuses({.data = {pages(1)[0], pages(0)[0], pages(1)[0]}}, EINVAL));
}

TEST_F(BadInput, AShortHeadOrMeminfo) {
    EXPECT_TRUE(refuses({.data = pages(1), .head_bytes = 71}, EINVAL));
    for (const size_t bytes : {72, 144, 207}) {
        EXPECT_TRUE(refuses({.data = pages(1), .meminfo = true, .head_bytes = bytes}, EINVAL)) << bytes;
    }
}

TEST_F(BadInput, AHeadThatRunsIntoAHole) {
    const EncodedRequest good = context().encode({.data = pages(1), .meminfo = true});
    const Mapping copy = filled(2 * kPage);
    verbs::make_inaccessible(copy.pages(1));
    for (const size_t mapped : {4, 100, 200}) {
        std::array iovecs{good.iovecs()[0], good.iovecs()[1]};
        iovecs[0].iov_base = std::memcpy(copy.data() + kPage - mapped, iovecs[0].iov_base, mapped);
        EXPECT_EQ(writev(context().descriptor(), iovecs.data(), iovecs.size()), -1);
        EXPECT_EQ(errno, EFAULT);
    }
    EXPECT_TRUE(delivers(memory_));
}

TEST_F(BadInput, AnUnregisteredType) {
    for (uint8_t type = 1; type < HFI1_MEMINFO_TYPE_DMABUF; ++type) {
        Request request{.data = {pages(100)[0], pages(1)[0]}};
        request.data[1].type = type;
        EXPECT_TRUE(refuses(request, EINVAL)) << int{type};
    }
}

TEST_F(BadInput, APartlyUnmappedBuffer) {
    for (const size_t hole : {0, 1, 200, 255}) {
        verbs::make_inaccessible(memory_.pages(hole));
        const uint64_t pins = system_pins();
        EXPECT_TRUE(refuses(Request::of(memory_), EFAULT)) << hole;
        EXPECT_TRUE(eventually([&] { return charged_pages() == 0 && system_pins() == pins; }));
        map_anew(memory_.pages(hole), {.generation = 1});
    }
    EXPECT_TRUE(delivers(memory_));
}

TEST_F(BadInput, ACachedBufferThatIsThenUnmappedOrProtected) {
    ASSERT_TRUE(delivers(memory_));
    verbs::protect(memory_.pages(7), PROT_NONE);
    EXPECT_TRUE(refuses(Request::of(memory_), EFAULT));
    ASSERT_TRUE(delivers(memory_.pages(100, 4)));
    verbs::make_inaccessible(memory_.pages(103));
    EXPECT_TRUE(refuses(Request::of(memory_.pages(100, 4)), EFAULT));
}

// Packets leave as they are built, so those before a bad iovec may be out already.
TEST_F(BadInput, AnUnmappedIovecAfterAGoodOneSendsAtMostAPrefix) {
    const Mapping hole = Mapping::reserve(kPage);
    const EncodedRequest request = context().encode({.data = {pages(41)[0], Segment::of(hole)}});
    EXPECT_EQ(context().submit(request), EFAULT);
    EXPECT_EQ(context().wait(request), EFAULT);
    const Message prefix = context().arrived(request);
    EXPECT_LE(prefix.size(), 40 * kPage);
    EXPECT_TRUE(Pattern{}.matches(prefix));
    verbs::make_inaccessible(memory_);
    EXPECT_EQ(charged_pages(), 0U);
}

TEST_F(BadInput, AnAddressOutsideTheProcess) {
    for (const uint64_t address :
         {uint64_t{0}, uint64_t{1} << 47, uint64_t{1} << 57 | pages(1)[0].address, ~uint64_t{0} - 100}) {
        EXPECT_TRUE(refuses({.data = {{address, kPage}}}, EFAULT)) << address;
    }
}

TEST_F(BadInput, AForkedChildOnTheInheritedDescriptor) {
    ASSERT_TRUE(delivers(memory_.pages(0, 4)));
    const DmaBuf buffer(kPage);
    const uint64_t packets = probe().read(Counter::kSdmaPackets);
    for (const Request& request : {Request{.data = pages(4)}, Request::of(memory_.pages(50)),
                                   Request{.data = {buffer.segment(0, kPage)}}, Request{}}) {
        const EncodedRequest encoded = context().encode(request);
        EXPECT_EQ(wait_for_child(start_child([&] { return context().submit(encoded); })), EPERM);
    }
    EXPECT_EQ(probe().read(Counter::kSdmaPackets), packets);
    EXPECT_TRUE(delivers(memory_));
}

// A PCI BAR stands in for a GPU's memory mapped into the process.
TEST_F(BadInput, DeviceMemoryWithNoType) {
    constexpr uint64_t kVendorsGpuCapability = uint64_t{1} << 63;
    EXPECT_EQ(context().capabilities() & kVendorsGpuCapability, 0U);

    std::string function = std::filesystem::canonical("/sys/class/infiniband/hfi1_0/device");
    function.back() = '1';
    const Mapping mixed = filled(2 * kPage);
    verbs::map_file(mixed.pages(1), verbs::File::open(function + "/resource0", O_RDWR));

    EXPECT_TRUE(refuses(Request::of(mixed.pages(1)), EFAULT));
    EXPECT_TRUE(refuses(Request::of(mixed), EFAULT));
    EXPECT_EQ(verbs::error_of([&] { context().expect(mixed.pages(1)); }), EFAULT);
    EXPECT_EQ(charged_pages(), 0U);
}

}  // namespace
}  // namespace hfi1

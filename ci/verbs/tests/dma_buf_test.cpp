// SPDX-License-Identifier: GPL-2.0
// dma-buf regions: udmabuf, which stays put, also through data direct; and an exporter that moves.
#include "verbs/fixtures/verbs_test.hpp"

#include <sys/ioctl.h>

#include "kunit/moving_exporter.h"
#include "verbs/support/method.hpp"
#include "verbs/support/udmabuf.hpp"

namespace verbs {
namespace {

constexpr size_t kSize = MOVING_EXPORTER_BYTES;

// Pages of a memfd, exported by udmabuf.
class DmaBufTest : public CardTest {
public:
    [[nodiscard]] File export_pages() const { return export_as_dma_buf(pages_, kSize); }
    [[nodiscard]] Mapping view() const { return Mapping::of_file(pages_, kSize); }

    void read_beside_cold_pages(ibv_sge exported, ConstBytes view) {
        const Buffer cold = untouched(kSize);
        const Buffer whole = pinned(2 * kSize);
        const Pattern pattern = scribble(whole.memory);
        peer.link().run(Request::read({exported, cold.local()}, whole.remote()));
        EXPECT_TRUE(holds(view, pattern));
        EXPECT_TRUE(holds(cold.memory, pattern.from(kSize)));
    }

private:
    File pages_ = File::in_memory(kSize, MFD_ALLOW_SEALING);
};

VERBS_SUITE(CardDmaBuf, DmaBufTest);

TEST_P(CardDmaBuf, SharesARequestWithColdPages) {
    const Mapping memory = view();
    const Region exported = Region::of_dma_buf(domain, export_pages(), 0, memory, kGiB);
    read_beside_cold_pages(exported.local(memory), memory);
}

EXPLICIT_SUITE(CardDmaBufAlone, DmaBufTest);

TEST_P(CardDmaBufAlone, KeepsItsOffsetAndBounds) {
    constexpr size_t kOffset = 2 * kPage + 40;
    const Mapping memory = view();
    const Bytes part = memory.slice(kOffset, 5 * kPage);
    const Region region = Region::of_dma_buf(domain, export_pages(), kOffset, part, kGiB + 40);
    EXPECT_TRUE(peer.shares(region, part));
    EXPECT_TRUE(peer.cannot_write(region.remote(part.last(1)), 2));
    EXPECT_TRUE(is_zero(memory.slice(0, kOffset)));
    EXPECT_TRUE(is_zero(memory.bytes().subspan(kOffset + part.size())));
}

TEST_P(CardDmaBufAlone, TakesAdvice) {
    const Mapping memory = view();
    const Region region = Region::of_dma_buf(domain, export_pages(), 0, memory, 0);
    EXPECT_EQ(advise(domain, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, {region.local(memory)}), 0);
    EXPECT_EQ(advise(domain, IBV_ADVISE_MR_ADVICE_PREFETCH, {region.local(memory)}, kAdviseInBackground), 0);
    EXPECT_TRUE(peer.shares(region, memory));
}

EXPLICIT_SUITE(PagerCardDmaBuf, DmaBufTest);

// The driver's cache hands the same key out again, so a program can name it before it is enabled.
TEST_P(PagerCardDmaBuf, TakesNoAdviceWhileItIsBeingRegistered) {
    const Mapping memory = view();
    const File exported = export_pages();
    const ibv_sge foreseen = Region::of_dma_buf(domain, exported, 0, memory, 0).local(memory);
    std::optional<Task> registering;
    std::optional<Task> advising;
    const Probe::Override hold(probe, Setting::kHoldUpdates, 1);
    registering.emplace(
        [&] { EXPECT_EQ(Region::of_dma_buf(domain, exported, 0, memory, 0).get()->lkey, foreseen.lkey); });
    ASSERT_TRUE(reaches(Counter::kUpdatesHeld, 1));
    advising.emplace([&] { EXPECT_EQ(advise(domain, IBV_ADVISE_MR_ADVICE_PREFETCH, {foreseen}), ENOENT); });
    EXPECT_TRUE(advising->finishes());
}

// A dma-buf that the card reaches through its data-direct function.
class DataDirectRegion {
public:
    // `view` is where the CPU sees the buffer from `offset` on.
    DataDirectRegion(const ProtectionDomain& domain, const File& buffer, size_t offset, ConstBytes view,
                     uint64_t iova, unsigned access = kFullAccess)
        : context_(domain.device().get()), iova_shift_(iova - address_of(view)) {
        // Newer than Debian 12's headers: MLX5_IB_ATTR_REG_DMABUF_MR_ACCESS_FLAGS and its one flag.
        constexpr uint16_t kDriverFlags = 1U << UVERBS_ID_NS_SHIFT;
        constexpr uint32_t kDataDirect = 1;
        std::array attributes{
            attribute(UVERBS_ATTR_REG_DMABUF_MR_HANDLE, 0, 0),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, 0, domain.get()->handle),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_OFFSET, sizeof(offset), offset),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_LENGTH, sizeof(size_t), view.size()),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_IOVA, sizeof(iova), iova),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_FD, sizeof(int), buffer.descriptor()),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, sizeof(access), access),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, sizeof(lkey_),
                      reinterpret_cast<uintptr_t>(&lkey_)),
            attribute(UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, sizeof(rkey_),
                      reinterpret_cast<uintptr_t>(&rkey_)),
            attribute(kDriverFlags, sizeof(kDataDirect), kDataDirect),
        };
        check_status(call_region_method(*context_, RDMA_DRIVER_MLX5, UVERBS_METHOD_REG_DMABUF_MR, attributes),
                     "registering through data direct");
        handle_ = attributes.front().data;
    }
    DataDirectRegion(const DataDirectRegion&) = delete;
    DataDirectRegion& operator=(const DataDirectRegion&) = delete;
    ~DataDirectRegion() {
        std::array attributes{attribute(UVERBS_ATTR_DESTROY_MR_HANDLE, 0, handle_)};
        EXPECT_EQ(call_region_method(*context_, RDMA_DRIVER_MLX5, UVERBS_METHOD_MR_DESTROY, attributes), 0);
    }

    [[nodiscard]] ibv_sge local(ConstBytes bytes) const {
        return {address_of(bytes) + iova_shift_, static_cast<uint32_t>(bytes.size()), lkey_};
    }
    [[nodiscard]] Remote remote(ConstBytes bytes) const { return {address_of(bytes) + iova_shift_, rkey_}; }

private:
    const ibv_context* context_;
    uint64_t iova_shift_;
    uint64_t handle_ = 0;
    uint32_t lkey_ = 0;
    uint32_t rkey_ = 0;
};

VERBS_SUITE(CardDataDirect, DmaBufTest);

TEST_P(CardDataDirect, SharesARequestWithColdPages) {
    const Mapping memory = view();
    const DataDirectRegion exported(domain, export_pages(), 0, memory, kGiB);
    read_beside_cold_pages(exported.local(memory), memory);
}

EXPLICIT_SUITE(CardDataDirectAlone, DmaBufTest);

TEST_P(CardDataDirectAlone, KeepsItsOffsetAndBoundsAndTakesNoFault) {
    constexpr size_t kOffset = 2 * kPage;
    const Mapping memory = view();
    const Bytes part = memory.slice(kOffset, 5 * kPage + 40);
    const DataDirectRegion region(domain, export_pages(), kOffset, part, kGiB);
    EXPECT_TRUE(peer.writes(region.remote(part), part));
    scribble(part);
    EXPECT_TRUE(peer.reads(region.remote(part.subspan(kPage + 1)), part.subspan(kPage + 1)));
    EXPECT_TRUE(peer.cannot_write(region.remote(part.last(1)), 2));
    EXPECT_TRUE(is_zero(memory.slice(0, kOffset)));
    EXPECT_TRUE(is_zero(memory.bytes().subspan(kOffset + part.size())));
    EXPECT_EQ(since_start(Counter::kFaults), 0);
}

TEST_P(CardDataDirectAlone, KeepsItsAccessAndEndsWithDeregistration) {
    const Mapping memory = view();
    const Pattern pattern = scribble(memory);
    ibv_sge stale{};
    {
        const DataDirectRegion region(domain, export_pages(), 0, memory, 0, kReadOnlyAccess);
        EXPECT_TRUE(peer.reads(region.remote(memory), memory));
        EXPECT_TRUE(peer.cannot_write(region.remote(memory), kPage));
        stale = region.local(memory);
    }
    EXPECT_TRUE(peer.cannot_use(stale));
    EXPECT_TRUE(holds(memory, pattern));
}

// An ordinary dma-buf region takes this iova, so the refusal also shows that the flag is heard.
TEST_P(CardDataDirectAlone, RefusesAnIovaWithinAPage) {
    const Mapping memory = view();
    const Bytes part = memory.slice(40, kPage);
    EXPECT_EQ(error_of([&] { const DataDirectRegion region(domain, export_pages(), 40, part, 40); }),
              EOPNOTSUPP);
}

class MovingBufferTest : public CardTest {
public:
    static void SetUpTestSuite() {
        run_program({"insmod", guest_option("CHECKOUT") + "/build/modules/debug/out/moving_exporter.ko"});
    }
    static void TearDownTestSuite() { run_program({"rmmod", "moving_exporter"}); }

    void move() const {
        check_call(ioctl(exporter_.descriptor(), MOVING_EXPORTER_MOVE), "moving the buffer");
    }

    // Its iova starts at zero.
    [[nodiscard]] Region import() const {
        const File exported(check_call(ioctl(exporter_.descriptor(), MOVING_EXPORTER_EXPORT), "exporting"));
        return Region::of_dma_buf(domain, exported, 0, copy, 0);
    }

    [[nodiscard]] ConstBytes contents() const {
        exporter_.read(0, copy);
        return copy;
    }

    Mapping copy = Mapping::small_pages(kSize);

private:
    File exporter_ = File::open("/dev/moving_exporter", O_RDONLY);
};

EXPLICIT_SUITE(CardDebugMovingBuffer, MovingBufferTest);

TEST_P(CardDebugMovingBuffer, IsFollowedAtTheCostOfAFault) {
    const Region region = import();
    const Pattern first = peer.write(region, copy);
    EXPECT_EQ(since_start(Counter::kFaults), 0);
    move();
    EXPECT_TRUE(holds(peer.read(region, copy), first));
    move();
    const Pattern second = peer.write(region, copy);
    EXPECT_TRUE(holds(contents(), second));
    EXPECT_EQ(since_start(Counter::kFaults), 2);
}

TEST_P(CardDebugMovingBuffer, IsMappedAgainByAdvice) {
    const Region region = import();
    move();
    ASSERT_EQ(advise(domain, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, {region.local(copy)}), 0);
    const Pattern pattern = peer.write(region, copy);
    EXPECT_TRUE(holds(contents(), pattern));
    EXPECT_EQ(since_start(Counter::kFaults), 0);
}

TEST_P(CardDebugMovingBuffer, LosesNoWriteWhileItMoves) {
    for (int round = 0; round < 8; ++round) {
        // Not during the import: mlx5_ib's own lockdep assertion crashes on a move in mid-attachment.
        const Region region = import();
        const Repeater mover([&] { move(); });
        const Pattern pattern = peer.write(region, copy.pages(3));
        mover.wait_for_rounds(1);
        ASSERT_TRUE(holds(peer.read(region, copy.pages(3)), pattern));
    }
}

}  // namespace
}  // namespace verbs

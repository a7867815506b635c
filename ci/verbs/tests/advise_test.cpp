// SPDX-License-Identifier: GPL-2.0
// ibv_advise_mr.
#include "verbs/fixtures/verbs_test.hpp"

#include "verbs/fixtures/stalled_file.hpp"

namespace verbs {
namespace {

constexpr size_t kPages = 40;
constexpr size_t kSize = kPages * kPage;
constexpr auto kForRead = IBV_ADVISE_MR_ADVICE_PREFETCH;
constexpr auto kForWrite = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
constexpr auto kNoFault = IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT;
constexpr std::array kEveryAdvice{kForRead, kForWrite, kNoFault};

VERBS_SUITE(Advise, VerbsTest);

TEST_P(Advise, ForWriteBringsInJustThePagesNamed) {
    const Buffer buffer = untouched(4 * kSize);
    const Bytes first = buffer.memory.slice(kPage + 1, kSize);
    const Bytes second = buffer.memory.pages(3 * kPages, 2);
    ASSERT_EQ(advise(domain, kForWrite, {buffer.region.local(first), buffer.region.local(second)}), 0);
    EXPECT_EQ(census_of(first).private_copy, kPages + 1);
    EXPECT_EQ(census_of(second).private_copy, 2);
    EXPECT_EQ(resident_pages(buffer.memory), kPages + 3);
    EXPECT_TRUE(peer.shares(buffer.region, first));
}

TEST_P(Advise, ForReadCopiesNothing) {
    const File file = File::in_memory(kSize);
    scribble(file, kSize);
    const Buffer buffer = on_demand(Mapping::of_file(file, kSize, MAP_PRIVATE));
    ASSERT_EQ(advise(domain, kForRead, {buffer.local()}), 0);
    EXPECT_EQ(census_of(buffer.memory).file_backed, kPages);
    EXPECT_TRUE(peer.reads(buffer.region, buffer.memory));
    EXPECT_EQ(census_of(buffer.memory).file_backed, kPages);
    EXPECT_TRUE(peer.writes(buffer.region, buffer.memory));
}

TEST_P(Advise, NoFaultLeavesResidencyAlone) {
    const Buffer buffer = untouched(kSize);
    scribble(buffer.memory.pages(7, 3));
    ASSERT_EQ(advise(domain, kNoFault, {buffer.local()}), 0);
    EXPECT_EQ(resident_pages(buffer.memory), 3);
    EXPECT_TRUE(peer.shares(buffer.region, buffer.memory));
}

TEST_P(Advise, InTheBackground) {
    const Buffer buffer = untouched(2 * kSize);
    const Bytes read = buffer.memory.slice(0, kSize);
    const Bytes written = buffer.memory.slice(kSize, kSize);
    ASSERT_EQ(advise(domain, kForRead, {buffer.region.local(read)}, kAdviseInBackground), 0);
    ASSERT_EQ(advise(domain, kForWrite, {buffer.region.local(written)}, kAdviseInBackground), 0);
    EXPECT_TRUE(eventually([&] { return census_of(buffer.memory).present == 2 * kPages; }));
    EXPECT_EQ(census_of(read).private_copy, 0);
    EXPECT_EQ(census_of(written).private_copy, kPages);
}

TEST_P(Advise, AcrossLeaves) {
    const Buffer buffer = on_demand(straddling(kGiB, kSize));
    ASSERT_EQ(advise(domain, kForWrite, {buffer.local()}), 0);
    EXPECT_EQ(resident_pages(buffer.memory), kPages);
    EXPECT_TRUE(peer.shares(buffer.region, buffer.memory));
}

void expect_error_either_way(const ProtectionDomain& domain, ibv_advise_mr_advice advice,
                             const Segments& segments, int error) {
    EXPECT_EQ(advise(domain, advice, segments, kAdviseAndWait), error) << advice;
    EXPECT_EQ(advise(domain, advice, segments, kAdviseInBackground), error) << advice;
}

TEST_P(Advise, AnUnknownKeyIsEnoent) {
    Buffer buffer = untouched(kPage);
    const Buffer fixed = pinned(kPage);
    const ibv_sge good = buffer.local();
    for (const auto advice : kEveryAdvice) {
        expect_error_either_way(domain, advice, {good, {good.addr, good.length, ibv_inc_rkey(good.lkey)}},
                                ENOENT);
        expect_error_either_way(domain, advice, {fixed.local()}, ENOENT);
    }
    buffer.region.deregister();
    expect_error_either_way(domain, kForRead, {good}, ENOENT);
}

TEST_P(Advise, AnotherDomainIsEperm) {
    const Buffer buffer = untouched(kPage);
    const ProtectionDomain other(device);
    for (const auto advice : kEveryAdvice) {
        expect_error_either_way(other, advice, {buffer.local()}, EPERM);
    }
    EXPECT_EQ(resident_pages(buffer.memory), 0);
}

TEST_P(Advise, ForWriteOnAReadOnlyRegionIsEperm) {
    const Buffer buffer = untouched(kPage, kReadOnlyAccess);
    expect_error_either_way(domain, kForWrite, {buffer.local()}, EPERM);
    EXPECT_EQ(advise(domain, kForRead, {buffer.local()}), 0);
}

TEST_P(Advise, OutsideTheRegionIsEfault) {
    const Buffer buffer = untouched(kPage);
    for (const auto advice : kEveryAdvice) {
        for (const uint64_t address : {uint64_t{1} << 60, UINT64_MAX - 9}) {
            EXPECT_EQ(advise(domain, advice, {{address, kPage, buffer.local().lkey}}), EFAULT) << advice;
            // Nobody waits to hear of it.
            EXPECT_EQ(advise(domain, advice, {{address, kPage, buffer.local().lkey}}, kAdviseInBackground),
                      0);
        }
    }
}

TEST_P(Advise, AHoleIsEfaultAndProtectedMemoryEperm) {
    const Buffer buffer = untouched(3 * kPage);
    protect(buffer.memory.pages(0), PROT_READ);
    unmap(buffer.memory.pages(2));
    EXPECT_EQ(advise(domain, kForWrite, {buffer.region.local(buffer.memory.pages(0))}), EPERM);
    EXPECT_EQ(advise(domain, kForRead, {buffer.region.local(buffer.memory.pages(0))}), 0);
    EXPECT_EQ(advise(domain, kForRead, {buffer.local()}), EFAULT);
    EXPECT_EQ(advise(domain, kNoFault, {buffer.local()}), 0);
}

TEST_P(Advise, UnknownAdviceOrFlagsAreRefused) {
    const Buffer buffer = untouched(kPage);
    EXPECT_EQ(advise(domain, static_cast<ibv_advise_mr_advice>(3), {buffer.local()}), EOPNOTSUPP);
    EXPECT_EQ(advise(domain, kForRead, {buffer.local()}, 2), EINVAL);
    EXPECT_EQ(advise(domain, kForRead, {}), EINVAL);
}

EXPLICIT_SUITE(ExplicitAdvise, VerbsTest);

TEST_P(ExplicitAdvise, GoesByTheIovaAndStopsAtTheBounds) {
    const Mapping memory = Mapping::small_pages(kSize);
    const Region region(domain, kind(), memory.pages(8, 8), kFullAccess, kGiB);
    EXPECT_EQ(advise(domain, kForWrite, {region.local(memory.pages(7, 2))}), EFAULT);
    EXPECT_EQ(advise(domain, kForWrite, {region.local(memory.pages(15, 2))}), EFAULT);
    EXPECT_EQ(advise(domain, kForWrite, {region.local(memory.pages(10))}), 0);
    EXPECT_EQ(resident_pages(memory.pages(10)), 1);
    EXPECT_EQ(resident_pages(memory), 1);
}

VERBS_SUITE(CardAdvise, CardTest);

TEST_P(CardAdvise, ForWriteSparesEveryFault) {
    const Buffer buffer = untouched(kSize);
    ASSERT_EQ(advise(domain, kForWrite, {buffer.local()}), 0);
    EXPECT_TRUE(peer.shares(buffer.region, buffer.memory));
    EXPECT_EQ(since_start(Counter::kFaults), 0);
}

TEST_P(CardAdvise, ForReadSparesReadsTheirFaults) {
    const Buffer buffer = untouched(kSize);
    ASSERT_EQ(advise(domain, kForRead, {buffer.local()}), 0);
    EXPECT_TRUE(peer.reads(buffer.region, buffer.memory));
    EXPECT_EQ(since_start(Counter::kFaults), 0);
}

TEST_P(CardAdvise, NoFaultMapsWhatIsResident) {
    for (const uint32_t flags : {kAdviseAndWait, kAdviseInBackground}) {
        const Buffer buffer = untouched(2 * kSize);
        const Bytes resident = buffer.memory.pages(3, kPages);
        // Makes the leaf, or the card could have the pages a moment before it has the way to them.
        ASSERT_EQ(advise(domain, kForWrite, {buffer.region.local(buffer.memory.pages(0))}), 0);
        scribble(resident);
        const uint64_t mapped = probe.read(Counter::kPagesMapped);
        ASSERT_EQ(advise(domain, kNoFault, {buffer.local()}, flags), 0);
        ASSERT_TRUE(reaches(Counter::kPagesMapped, mapped + kPages));
        EXPECT_TRUE(peer.shares(buffer.region, resident));
    }
    EXPECT_EQ(since_start(Counter::kFaults), 0);
}

IMPLICIT_SUITE(DiskPagerAdvise, VerbsTest);

TEST_P(DiskPagerAdvise, ThatWaitsForADiskHoldsUpNoOtherProcess) {
    constexpr size_t kMoreThanTheWorkers = 200;
    StalledFile file(kPage);
    Child greedy([&] {
        const Device own_device;
        const ProtectionDomain own_domain(own_device);
        const Buffer slow(own_domain, kind(), file.map());
        for (size_t count = 0; count < kMoreThanTheWorkers; ++count) {
            EXPECT_EQ(advise(own_domain, kForRead, {slow.local()}, kAdviseInBackground), 0);
        }
        Child::pause();
    });
    greedy.wait_for_pause();
    const Buffer buffer = untouched(kSize);
    EXPECT_EQ(advise(domain, kForWrite, {buffer.local()}, kAdviseInBackground), 0);
    EXPECT_TRUE(eventually([&] { return resident_pages(buffer.memory) == kPages; }));
    file.resume();
    EXPECT_TRUE(greedy.succeeds());
}

}  // namespace
}  // namespace verbs

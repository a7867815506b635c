// SPDX-License-Identifier: GPL-2.0
// What Soft-RoCE has and a ConnectX has not, and what only a device that is the CPU can get wrong.
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <sys/syscall.h>

#include <cstring>
#include <sstream>

#include "verbs/fixtures/verbs_test.hpp"

namespace verbs {
namespace {

void set_read_depth(const QueuePair& responder, uint8_t depth) {
    ibv_qp_attr attributes{};
    attributes.max_dest_rd_atomic = depth;
    check_status(ibv_modify_qp(responder.get(), &attributes, IBV_QP_MAX_DEST_RD_ATOMIC), "ibv_modify_qp");
}

VERBS_SUITE(RxePagerOperations, VerbsTest);

TEST_P(RxePagerOperations, AtEveryPathMtu) {
    const Buffer buffer = untouched(16 * kPage);
    const Bytes from = buffer.memory.slice(77, 3 * kPage + 5);
    const Bytes to = buffer.memory.slice(8 * kPage - 3, from.size());
    for (const ibv_mtu mtu : {IBV_MTU_256, IBV_MTU_512, IBV_MTU_1024, IBV_MTU_2048, IBV_MTU_4096}) {
        SCOPED_TRACE(testing::Message() << "MTU code " << mtu);
        const auto moves = [&](Transport transport, const Request& request, bool takes_receive) {
            const Link link(domain, transport, {.mtu = mtu});
            map_small_pages(buffer.memory);
            const Pattern pattern = scribble(from);
            link.post_receive({buffer.region.local(to)});
            link.run(request);
            link.received().wait_for_successes(takes_receive ? 1 : 0);
            return holds(to, pattern);
        };
        const Request write = Request::write({buffer.region.local(from)}, buffer.region.remote(to));
        for (const Transport transport : {Transport::kRc, Transport::kUc}) {
            EXPECT_TRUE(moves(transport, Request::send({buffer.region.local(from)}), true));
            EXPECT_TRUE(moves(transport, write.with_immediate(1), true));
        }
        EXPECT_TRUE(moves(Transport::kRc,
                          Request::read({buffer.region.local(to)}, buffer.region.remote(from)), false));
    }
}

TEST_P(RxePagerOperations, ABadKeyRangeOrPermissionIsARemoteAccessError) {
    const Buffer buffer = untouched(2 * kPage);
    const Buffer read_only = untouched(kPage, kReadOnlyAccess);
    make_inaccessible(buffer.memory.pages(1));
    for (const Remote target : {Remote{buffer.remote().address, buffer.remote().key ^ 1}, read_only.remote(),
                                buffer.region.remote(buffer.memory.pages(1))}) {
        EXPECT_EQ(peer.attempt(Request::write({peer.stage(8, {})}, target)), IBV_WC_REM_ACCESS_ERR);
    }
    EXPECT_TRUE(is_zero(buffer.memory.pages(0)));
    EXPECT_TRUE(is_zero(read_only.memory));
}

TEST_P(RxePagerOperations, AHoleOnThisSideIsALocalProtectionError) {
    const Buffer buffer = untouched(kPage);
    const Buffer other = pinned(kPage);
    make_inaccessible(buffer.memory);
    EXPECT_EQ(peer.attempt(Request::write({buffer.local()}, other.remote())), IBV_WC_LOC_PROT_ERR);
    EXPECT_EQ(peer.attempt(Request::read({buffer.local()}, other.remote())), IBV_WC_LOC_PROT_ERR);
}

// A requester that starts again from the same packet number looks like one that has lost every answer.
// The repeated write is acknowledged with the atomic's number, ahead of the atomic's own answer.
TEST_P(RxePagerOperations, AnAtomicThatComesAgainBehindAWriteReturnsItsValue) {
    const Buffer buffer = untouched(kPage);
    const Bytes word = buffer.memory.slice(0, sizeof(uint64_t));
    const Bytes result = buffer.memory.slice(word.size(), word.size());
    const Request write = Request::write({}, buffer.remote());
    const Request add = Request::fetch_and_add(buffer.region.local(result), buffer.region.remote(word), 1);
    const CompletionQueue completions(device);
    QueuePair requester(domain, IBV_QPT_RC, completions);
    QueuePair responder(domain, IBV_QPT_RC, completions);
    responder.connect_to(requester);
    const Pattern first_value = scribble(word);
    for (int round = 0; round < 20; ++round) {
        scribble(result);
        requester.move_to(IBV_QPS_RESET);
        requester.connect_to(responder);
        ibv_send_wr second = add.native();
        ibv_send_wr first = write.native();
        first.next = &second;
        ibv_send_wr* refused = nullptr;
        ASSERT_EQ(ibv_post_send(requester.get(), &first, &refused), 0);
        completions.wait_for_successes(2);
        ASSERT_TRUE(holds(result, first_value));
    }
}

// The driver stops the responder meanwhile, and forgets what would have woken it. Nothing is sent again on
// UC.
TEST_P(RxePagerOperations, NoWakeIsLostToAChangeOfTheReadDepth) {
    const Buffer buffer = untouched(kPage);
    const Link link(domain, Transport::kUc);
    const std::jthread changer([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            set_read_depth(link.responder(), 1);
        }
    });
    for (int round = 0; round < 200; ++round) {
        advise_kernel(buffer.memory, MADV_DONTNEED);
        const Pattern pattern = fresh_pattern();
        link.post_receive({});
        link.run(Request::write({peer.stage(8, pattern)}, buffer.remote()).with_immediate(0));
        link.received().wait_for_successes();
        ASSERT_TRUE(holds(buffer.memory.slice(0, 8), pattern));
    }
}

// The kernel has no mapping of its own for these pages.
TEST_P(RxePagerOperations, SecretMemoryIsRefused) {
    const File secret(check_call(static_cast<int>(syscall(SYS_memfd_secret, 0)), "memfd_secret"));
    secret.resize(kPage);
    Mapping memory = Mapping::small_pages(2 * kPage);
    map_file(memory.pages(1), secret);
    const Pattern pattern = scribble(memory);
    const Buffer buffer = on_demand(std::move(memory));
    EXPECT_TRUE(peer.reads(buffer.region, buffer.memory.pages(0)));
    EXPECT_TRUE(peer.cannot_use(buffer.region.local(buffer.memory.pages(1))));
    EXPECT_TRUE(holds(buffer.memory, pattern));
}

TEST_P(RxePagerOperations, ReregistrationChangesTheDomainAndTheAccess) {
    const ProtectionDomain other(device);
    Peer other_peer(other);
    Buffer buffer = warm(Mapping::small_pages(kPage));
    buffer.region.change_domain(other);
    EXPECT_TRUE(peer.cannot_use(buffer.local()));
    EXPECT_TRUE(other_peer.shares(buffer.region, buffer.memory));
    buffer.region.change_access(kReadOnlyAccess | IBV_ACCESS_ON_DEMAND);
    EXPECT_TRUE(other_peer.reads(buffer.region, buffer.memory));
    EXPECT_TRUE(other_peer.cannot_write(buffer.remote(), kPage));
    EXPECT_EQ(advise(other, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, {buffer.local()}), EPERM);
    EXPECT_EQ(error_of([&] { buffer.region.change_access(kFullAccess); }), EOPNOTSUPP);
}

class ExtendedRequestTest : public VerbsTest {
public:
    static constexpr unsigned kFlushAccess = 3 << 8;
    static constexpr uint8_t kGlobal = 1;
    static constexpr uint8_t kPersistent = 2;

    ExtendedRequestTest() { allow_flushes(); }

    [[nodiscard]] ibv_wc_status atomic_write(Remote word, uint64_t value) {
        return run([&](ibv_qp_ex* pair) { ibv_wr_atomic_write(pair, word.key, word.address, &value); });
    }

    // Debian's provider library cannot post one. So this rewrites an RDMA write before the kernel is told of
    // it.
    [[nodiscard]] ibv_wc_status flush(Remote start, uint32_t length, uint8_t type) {
        const Flush fields{start.address, length, start.key, type, 0};
        return run([&](ibv_qp_ex* pair) {
            ibv_wr_rdma_write(pair, start.key, start.address);
            rxe_send_wqe& request = find_in_rings(pair->wr_id);
            request.wr.opcode = kFlushOpcode;
            request.dma.length = request.dma.resid = length;
            std::memcpy(&request.wr.wr, &fields, sizeof(fields));
        });
    }

    // Takes the requester back to the first packet number, like one that has lost every answer.
    void rewind_requester() const {
        ibv_qp_attr attributes{};
        check_status(ibv_modify_qp(link_.requester().get(), &attributes, IBV_QP_SQ_PSN), "ibv_modify_qp");
    }
    [[nodiscard]] const Link& link() const { return link_; }

private:
    static constexpr uint32_t kFlushOpcode = 14;

    struct Flush {
        uint64_t address;
        uint32_t length;
        uint32_t key;
        uint8_t type;
        uint8_t level;
    };

    void allow_flushes() const {
        ibv_qp_attr attributes{};
        attributes.qp_access_flags = kRemoteAccess | kFlushAccess;
        check_status(ibv_modify_qp(link_.responder().get(), &attributes, IBV_QP_ACCESS_FLAGS),
                     "ibv_modify_qp");
    }

    static rxe_send_wqe& find_in_rings(uint64_t id) {
        std::istringstream maps(read_text("/proc/self/maps"));
        for (std::string line; std::getline(maps, line);) {
            if (!line.contains("/dev/infiniband/uverbs")) {
                continue;
            }
            const uint64_t first = std::stoull(line, nullptr, 16);
            const uint64_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
            if (void* found = memmem(std::bit_cast<void*>(first), end - first, &id, sizeof(id))) {
                return *static_cast<rxe_send_wqe*>(found);
            }
        }
        throw std::runtime_error("the request is in no ring");
    }

    ibv_wc_status run(const std::function<void(ibv_qp_ex*)>& build) {
        ibv_qp_ex* const pair = ibv_qp_to_qp_ex(link_.requester().get());
        ibv_wr_start(pair);
        pair->wr_id = ++last_id_;
        pair->wr_flags = IBV_SEND_SIGNALED;
        build(pair);
        check_status(ibv_wr_complete(pair), "ibv_wr_complete");
        const ibv_wc_status status = link_.sent().wait().status;
        if (status != IBV_WC_SUCCESS) {
            link_.reconnect();
            allow_flushes();
        }
        return status;
    }

    Link link_{domain,
               Transport::kRc,
               {.extended_operations = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_ATOMIC_WRITE}};
    uint64_t last_id_ = 0x5eed'1d00'0000'0000;
};

VERBS_SUITE(RxePagerExtendedRequests, ExtendedRequestTest);

TEST_P(RxePagerExtendedRequests, AreAdvertised) {
    constexpr uint32_t kFlushAndAtomicWrite = 3 << 6;
    EXPECT_EQ(device.attributes().odp_caps.per_transport_caps.rc_odp_caps & kFlushAndAtomicWrite,
              kFlushAndAtomicWrite);
}

TEST_P(RxePagerExtendedRequests, AnAtomicWriteReachesAColdPage) {
    constexpr uint64_t kValue = 0x0102030405060708;
    const Buffer buffer = untouched(2 * kPage);
    const Bytes word = buffer.memory.slice(kPage - sizeof(kValue), sizeof(kValue));
    EXPECT_EQ(atomic_write(buffer.region.remote(word), kValue), IBV_WC_SUCCESS);
    EXPECT_EQ(std::memcmp(word.data(), &kValue, sizeof(kValue)), 0);

    EXPECT_EQ(atomic_write(buffer.region.remote(word.subspan(4)), 0), IBV_WC_REM_INV_REQ_ERR);
    protect(buffer.memory, PROT_READ);
    EXPECT_EQ(atomic_write(buffer.region.remote(word), 0), IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(std::memcmp(word.data(), &kValue, sizeof(kValue)), 0);
}

TEST_P(RxePagerExtendedRequests, OrdinaryMemoryCanBeFlushedButNotMadePersistent) {
    const Buffer buffer = untouched(kPage, kFullAccess | kFlushAccess);
    scribble(buffer.memory);
    EXPECT_EQ(flush(buffer.remote(), kPage, kGlobal), IBV_WC_SUCCESS);
    EXPECT_EQ(flush(buffer.remote(), kPage, kPersistent), IBV_WC_REM_ACCESS_ERR);
}

TEST_P(RxePagerExtendedRequests, AFlushThatComesAgainIsAnswered) {
    const Buffer buffer = untouched(kPage, kFullAccess | kFlushAccess);
    for (int round = 0; round < 2; ++round) {
        rewind_requester();
        link().run(Request::write({}, buffer.remote()));
        EXPECT_EQ(flush(buffer.remote(), kPage, kGlobal), IBV_WC_SUCCESS);
    }
}

TEST_P(RxePagerExtendedRequests, AFlushNeedsAResponderResource) {
    const Buffer buffer = untouched(kPage, kFullAccess | kFlushAccess);
    set_read_depth(link().responder(), 0);
    EXPECT_EQ(flush(buffer.remote(), kPage, kGlobal), IBV_WC_REM_INV_REQ_ERR);
}

VERBS_SUITE(RxePagerPmemExtendedRequests, ExtendedRequestTest);

TEST_P(RxePagerPmemExtendedRequests, AFlushWalksColdPersistentMemory) {
    constexpr size_t kSize = 5 * kMiB;
    const ScratchFileSystem disk(guest_option("PMEM"), "dax");
    const File file = File::create(disk.path_of("data"), kSize);
    scribble(file, kSize - 2 * kPage);
    const Buffer buffer = on_demand(Mapping::of_file(file, kSize), kFullAccess | kFlushAccess);
    EXPECT_EQ(flush(buffer.remote(), kSize, kPersistent), IBV_WC_SUCCESS);
    EXPECT_EQ(census_of(buffer.memory).present, kSize / kPage);

    make_inaccessible(buffer.memory.bytes().last(kPage));
    EXPECT_EQ(flush(buffer.remote(), kSize, kPersistent), IBV_WC_REM_ACCESS_ERR);
}

}  // namespace
}  // namespace verbs

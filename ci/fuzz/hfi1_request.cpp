// SPDX-License-Identifier: GPL-2.0
// A user SDMA request, from its iovecs to its descriptors. No byte is read from the program twice, so it
// cannot matter what the program writes meanwhile. Just the requests that docs/hfi1.md allows are taken, and
// their packets carry the iovecs' bytes end to end, each under a reference to its own pin.
#include <algorithm>
#include <bit>
#include <bitset>
#include <cstring>
#include <vector>

#include "pinning/request.hpp"
#include "support/fuzzer.hpp"
#include "support/sdma_sender.hpp"

namespace pager::fuzz {
namespace {

using pinning::Segment;

constexpr size_t kMostDataIovecs = 8;
// writev() cuts its iovecs down to this, and refuses addresses that are not a program's.
constexpr u64 kLongestWrite = 0x7fff'f000;
constexpr u64 kHighestAddress = (u64{1} << 57) - 1;
// What the length in a header counts besides the payload.
constexpr u64 kOverhead = 60;
constexpr u16 kMeminfoBit = 0x8000;

// The first iovec, as docs/hfi1.md lays it out.
struct Info {
    u16 control;
    u16 packets;
    u16 packet_bytes;
    u16 slot;
};
struct Meminfo {
    u64 types;
    std::array<u64, 16> context;
};
using Header = std::array<u8, 64>;

// What a program passes to writev().
struct Submission {
    explicit Submission(Choices& choices) {
        const u16 count = choices.rarely() ? choices.up_to(127) : 1 + choices.up_to(kMostDataIovecs + 2);
        const u16 low_byte = choices.rarely() ? choices.bits<u8>() : choices.one_of<u16>({0x11, 0x01});
        info = {static_cast<u16>(count << 8 | low_byte | (choices.flag() ? kMeminfoBit : 0)),
                choices.flag() ? choices.number<u16>() : static_cast<u16>(1 + choices.up_to(7)),
                choices.number<u16>(), choices.bits<u8>()};
        const u16 dwords = choices.flag() ? choices.number<u16>() : choices.near<u16>(kOverhead / 4 + 1);
        std::ranges::generate(header, [byte = choices.bits<u8>()] mutable { return byte++; });
        header[PAGER_HFI1_HEADER_LENGTH_OFFSET] = dwords >> 8;
        header[PAGER_HFI1_HEADER_LENGTH_OFFSET + 1] = dwords;
        meminfo.types = has_meminfo() ? choices.bits<u64>() : 0;
        std::ranges::generate(meminfo.context, [word = choices.number<u64>()] mutable { return word++; });

        readable = choices.rarely() ? choices.bits<u8>() : head().size();
        const u64 head_bytes =
            choices.rarely() ? choices.near<u64>(choices.one_of({72, 208})) : head().size();
        iovecs.push_back({choices.number<u64>() & kHighestAddress, head_bytes});
        u64 room = kLongestWrite - head_bytes;
        for (const size_t given = choices.rarely() ? choices.up_to(129) : count; iovecs.size() < given;) {
            iovecs.push_back(
                {choices.number<u64>() & kHighestAddress, std::min<u64>(choices.number<u32>() + 1U, room)});
            room -= iovecs.back().length;
        }
    }

    [[nodiscard]] bool has_meminfo() const { return info.control >= kMeminfoBit; }
    [[nodiscard]] bool is_expected() const { return (info.control & 0xf0) == 0; }
    [[nodiscard]] size_t iovec_count() const { return info.control >> 8 & 0x7f; }

    [[nodiscard]] std::vector<u8> head() const {
        std::vector<u8> bytes;
        bytes.append_range(std::bit_cast<std::array<u8, sizeof(Info)>>(info));
        if (has_meminfo()) {
            bytes.append_range(std::bit_cast<std::array<u8, sizeof(Meminfo)>>(meminfo));
        }
        bytes.append_range(header);
        return bytes;
    }

    Info info{};
    Meminfo meminfo{};
    Header header{};
    size_t readable = 0;  // how much of the head is mapped
    std::vector<pager_iovec> iovecs;
};

// The program's memory, for as long as one request is being read.
class Program {
public:
    static Result<> submit(const Submission& submission, pinning::Request& request) {
        Program program(submission);
        current = &program;
        const Finally leave([] { current = nullptr; });
        // A copy, so that the request cannot go on pointing into it.
        return request.read(std::vector(submission.iovecs), [](void* to, u64 from, size_t bytes) {
            return current->copy(to, from, bytes).code();
        });
    }

private:
    explicit Program(const Submission& submission) : submission_(submission), head_(submission.head()) {}

    Result<> copy(void* to, u64 from, size_t bytes) {
        const pager_iovec& iovec = submission_.iovecs.front();
        const u64 offset = from - iovec.address;
        CHECK(Wide{offset} + bytes <= std::min<u64>(iovec.length, head_.size()));
        for (u64 byte = offset; byte < offset + bytes; ++byte) {
            CHECK(!was_read_[byte]);
            was_read_.set(byte);
        }
        if (offset + bytes > submission_.readable) {
            return Error::kFault;
        }
        std::memcpy(to, &head_[offset], bytes);
        return {};
    }

    static inline Program* current = nullptr;

    const Submission& submission_;
    const std::vector<u8> head_;
    std::bitset<sizeof(Info) + sizeof(Meminfo) + sizeof(Header)> was_read_;
};

// What a submission comes to, worked out as the driver would build its packets.
struct Reference {
    explicit Reference(const Submission& submission) : info(submission.info) {
        const size_t others = submission.is_expected() ? 2 : 1;
        const size_t count = submission.iovec_count();
        unreadable = submission.readable < submission.head().size();
        invalid = submission.iovecs.front().length < submission.head().size() || info.packets == 0 ||
                  count < others + (submission.is_expected() ? 1 : 0) || count > others + kMostDataIovecs ||
                  count > submission.iovecs.size();
        if (invalid) {
            return;
        }
        for (size_t i = 0; i < count - others; ++i) {
            const pager_iovec& iovec = submission.iovecs[i + 1];
            segments.push_back({iovec.address, iovec.length,
                                submission.has_meminfo() ? submission.meminfo.context[i] : 0,
                                static_cast<unsigned>(submission.meminfo.types >> 4 * i & 0xf)});
            data_bytes += iovec.length;
            invalid |= iovec.length == 0;
        }
        plan_packets(submission);
    }

    [[nodiscard]] bool allows(const Result<>& verdict) const {
        if (verdict.ok()) {
            return !invalid && !unreadable && !overclaims;
        }
        // The driver refuses a packet size of zero, if nobody has before it.
        return verdict.is(Error::kInvalid)
                   ? invalid || info.packet_bytes == 0
                   : verdict.is(Error::kFault) && (unreadable || overclaims || info.packet_bytes == 0);
    }

    Info info;
    bool invalid = false;
    bool unreadable = false;
    bool overclaims = false;
    u64 data_bytes = 0;
    u64 first_packet = 0;
    std::vector<Segment> segments;  // cut to what the packets can carry

private:
    void plan_packets(const Submission& submission) {
        const u64 claimed = big_endian(submission.header, PAGER_HFI1_HEADER_LENGTH_OFFSET, 2) * 4;
        if (data_bytes < 4) {
            first_packet = data_bytes;
            overclaims = claimed > kOverhead + (data_bytes + 3) / 4 * 4;
        } else if (claimed <= kOverhead) {
            invalid = true;
        } else {
            first_packet = claimed - kOverhead;
            overclaims = first_packet > data_bytes;
        }
        u64 room = first_packet + u64{info.packet_bytes} * (info.packets - 1);
        // The last packet of an eager send must not be empty.
        overclaims |= !submission.is_expected() && data_bytes != 0 && info.packets > 1 &&
                      room - info.packet_bytes >= data_bytes;
        for (Segment& segment : segments) {
            segment.length = std::min(segment.length, room);
            room -= segment.length;
        }
    }
};

bool same(const Segment& a, const Segment& b) {
    return a.address == b.address && a.length == b.length && a.context == b.context && a.type == b.type;
}

void check_request(const pinning::Request& request, const Submission& submission, const Reference& want) {
    const pager_hfi1_request& got = request.for_driver();
    const unsigned driver_iovecs = (submission.is_expected() ? 2 : 1) + (want.segments.empty() ? 0 : 1);
    const pager_iovec tids =
        submission.is_expected() ? submission.iovecs[submission.iovec_count() - 1] : pager_iovec{};
    CHECK(request.iovecs_used() == submission.iovec_count());
    CHECK(std::ranges::equal(request.segments(), want.segments, same));
    CHECK(got.control == (driver_iovecs << 8 | (want.info.control & 0xff)) && got.slot == want.info.slot);
    CHECK(got.packets == want.info.packets && got.packet_bytes == want.info.packet_bytes);
    CHECK(got.data_bytes == want.data_bytes && std::ranges::equal(got.header, submission.header));
    CHECK(got.tids.address == tids.address && got.tids.length == tids.length);
}

// As the driver does, but that it may give up early, and may ask once for more than there is.
void send_packets(Choices& choices, const pinning::Request& request, const Submission& submission,
                  const Reference& plan) {
    constexpr u32 kMostPackets = 64;
    SdmaSender sender(choices, request.segments());
    u64 left = plan.data_bytes;
    for (u32 packet = 0; packet < std::min<u32>(plan.info.packets, kMostPackets); ++packet) {
        const u64 shortfall = submission.is_expected() ? choices.up_to(plan.info.packet_bytes - 1) : 0;
        const u64 bytes =
            packet == 0 ? plan.first_packet : std::min(left, plan.info.packet_bytes - shortfall);
        if (!sender.send(bytes)) {
            return;
        }
        left -= bytes;
    }
    sender.send(choices.number<u16>());
}

}  // namespace

void try_input(Choices& choices) {
    const Submission submission(choices);
    const Reference reference(submission);
    pinning::Request request;
    // The kernel leaves it unset too.
    std::memset(static_cast<void*>(&request), choices.bits<u8>(), sizeof(request));
    const Result<> verdict = Program::submit(submission, request);
    CHECK(reference.allows(verdict));
    if (verdict.ok() && reference.info.packet_bytes != 0) {
        check_request(request, submission, reference);
        send_packets(choices, request, submission, reference);
    }
}

}  // namespace pager::fuzz

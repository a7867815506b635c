// SPDX-License-Identifier: GPL-2.0
// A user context of own_port(), driven as libpsm2 drives it. It sends to itself, so that what it receives is
// what was on the wire. Any number of threads may share one.
#pragma once

#include <rdma/hfi/hfi1_user.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "hfi1/support/request.hpp"
#include "verbs/support/file.hpp"

namespace hfi1 {

using Message = std::vector<std::byte>;

class Context {
public:
    Context();

    [[nodiscard]] int descriptor() const { return file_.descriptor(); }
    [[nodiscard]] uint64_t capabilities() const { return info_.runtime_flags; }

    // Gives the request the next message number and, unless one is named, the next slot.
    [[nodiscard]] EncodedRequest encode(const Request& request, std::optional<uint16_t> slot = {});
    // Each of these returns zero or an error number.
    [[nodiscard]] int submit(const EncodedRequest& request) const;
    [[nodiscard]] int wait(const EncodedRequest& request) const;
    [[nodiscard]] int try_send(const Request& request);

    [[nodiscard]] bool is_queued(const EncodedRequest& request) const;

    // Sends, waits, and returns the eager payloads that arrived. Throws on any error.
    Message send(const Request& request);
    // The eager payloads of one request so far. Throws if a packet is out of place.
    [[nodiscard]] Message arrived(const EncodedRequest& request);
    // The packets that have arrived and that nobody has asked for.
    [[nodiscard]] size_t unclaimed_packets();

    // Offers memory for an expected receive, and returns its TIDs. Throws if the driver refuses any of it.
    std::vector<uint32_t> expect(verbs::Bytes target);

private:
    struct Unmap {
        size_t size;
        void operator()(std::byte* start) const;
    };
    using Window = std::unique_ptr<std::byte, Unmap>;
    struct Arrival {
        Message payload;
        uint32_t packets = 0;
    };

    [[nodiscard]] Window map(uint64_t token, size_t size, int protection) const;
    [[nodiscard]] volatile hfi1_sdma_comp_entry& completion(const EncodedRequest& request) const;
    void set_register(hfi1_ureg index, uint64_t value) const;
    void await_packets(const EncodedRequest& request);
    bool receive_one();
    void record(const hfi1_pkt_header& header, verbs::ConstBytes payload);

    Port port_ = own_port();
    verbs::File file_;
    hfi1_ctxt_info info_{};
    hfi1_base_info base_{};
    Window headers_;
    Window eager_;
    Window completions_;
    Window registers_;
    std::atomic<uint32_t> messages_ = 0;

    std::mutex receive_lock_;
    uint64_t entries_read_ = 0;
    std::map<uint32_t, Arrival> arrivals_;
};

}  // namespace hfi1

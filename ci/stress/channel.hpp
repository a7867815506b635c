// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <memory>

#include "verbs/support/dice.hpp"
#include "verbs/support/link.hpp"
#include "verbs/support/mapping.hpp"

namespace stress {

using verbs::Bytes;
using verbs::Dice;

// A worker's way to the device: a link, and a pinned buffer from which to write and into which to read.
class Channel {
public:
    static constexpr size_t kLongest = 512 * verbs::kKiB;

    Channel(const verbs::ProtectionDomain& domain, const verbs::QueueOptions& options);

    [[nodiscard]] Bytes buffer(size_t size) const { return buffer_.slice(0, size); }
    [[nodiscard]] ibv_sge local(Bytes part_of_buffer) const { return pinned_.local(part_of_buffer); }

    // These two give the device `bytes` as a peer's memory or as the requester's own, as the dice say.
    void post_write(Dice& dice, Bytes part_of_buffer, const verbs::Region& region, Bytes bytes);
    void post_read(Dice& dice, Bytes part_of_buffer, const verbs::Region& region, Bytes bytes);
    void post(const verbs::Request& request);
    void send(verbs::Segments from, verbs::Segments to);

    // Waits for all that was posted. After an error, nothing is in flight and the link works again.
    [[nodiscard]] ibv_wc_status finish();
    void finish_well();
    // Destroys the queue pairs, whatever they are doing, and makes others.
    void renew(bool shared_receives);

private:
    const verbs::ProtectionDomain& domain_;
    const verbs::QueueOptions& options_;
    const verbs::Mapping buffer_ = verbs::Mapping::small_pages(kLongest);
    const verbs::Region pinned_;
    std::unique_ptr<verbs::SharedReceiveQueue> shared_;
    std::unique_ptr<verbs::Link> link_;
    size_t posted_ = 0;
};

}  // namespace stress

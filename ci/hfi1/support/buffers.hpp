// SPDX-License-Identifier: GPL-2.0
// Memory to send from.
#pragma once

#include "hfi1/support/request.hpp"
#include "verbs/support/mapping.hpp"
#include "verbs/support/pattern.hpp"

namespace hfi1 {

// Small pages, of which neighbours are not physically adjacent but by chance.
verbs::Mapping filled(size_t size, verbs::Pattern pattern = {});
// Transparent huge pages. Throws if the kernel gives small ones.
verbs::Mapping filled_huge(size_t size, verbs::Pattern pattern = {});
[[nodiscard]] bool has_huge_pages();

// A udmabuf that holds `pattern`.
class DmaBuf {
public:
    explicit DmaBuf(size_t size, verbs::Pattern pattern = {});

    [[nodiscard]] int descriptor() const { return buffer_.descriptor(); }
    [[nodiscard]] const verbs::File& pages() const { return pages_; }
    [[nodiscard]] Segment segment(uint64_t offset, size_t length) const {
        return Segment::of_dma_buf(descriptor(), offset, length);
    }

private:
    verbs::File pages_;
    verbs::File buffer_{-1};
};

}  // namespace hfi1

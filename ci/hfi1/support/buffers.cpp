// SPDX-License-Identifier: GPL-2.0
#include "hfi1/support/buffers.hpp"

#include <linux/mman.h>

#include <vector>

#include "verbs/support/error.hpp"
#include "verbs/support/udmabuf.hpp"

namespace hfi1 {

using verbs::Mapping;

// Touched in order, they would come from the allocator in order.
Mapping filled(size_t size, verbs::Pattern pattern) {
    Mapping memory = Mapping::small_pages(size);
    for (size_t offset = 0; offset < size; offset += 2 * verbs::kPage) {
        memory.data()[offset] = std::byte{1};
    }
    pattern.fill(memory);
    return memory;
}

Mapping filled_huge(size_t size, verbs::Pattern pattern) {
    Mapping memory = Mapping::anonymous(size);
    verbs::advise_kernel(memory, MADV_HUGEPAGE);
    pattern.fill(memory);
    verbs::advise_kernel(memory, MADV_COLLAPSE);
    return memory;
}

bool has_huge_pages() {
    return verbs::error_of([] { filled_huge(verbs::kHugePage); }) == 0;
}

DmaBuf::DmaBuf(size_t size, verbs::Pattern pattern)
    : pages_(verbs::File::in_memory(size, MFD_ALLOW_SEALING)) {
    std::vector<std::byte> bytes(size);
    pattern.fill(bytes);
    pages_.write(0, bytes);
    buffer_ = verbs::export_as_dma_buf(pages_, size);
}

}  // namespace hfi1

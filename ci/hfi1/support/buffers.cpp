// SPDX-License-Identifier: GPL-2.0
#include "hfi1/support/buffers.hpp"

#include <fcntl.h>
#include <linux/mman.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>

#include "verbs/support/error.hpp"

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

DmaBuf::DmaBuf(size_t size, verbs::Pattern pattern)
    : pages_(verbs::File::in_memory(size, MFD_ALLOW_SEALING)) {
    std::vector<std::byte> bytes(size);
    pattern.fill(bytes);
    pages_.write(0, bytes);
    verbs::check_call(fcntl(pages_.descriptor(), F_ADD_SEALS, F_SEAL_SHRINK), "sealing");
    udmabuf_create wanted{
        .memfd = static_cast<uint32_t>(pages_.descriptor()), .flags = 0, .offset = 0, .size = size};
    const auto maker = verbs::File::open("/dev/udmabuf", O_RDWR);
    buffer_ = verbs::File(
        verbs::check_call(ioctl(maker.descriptor(), UDMABUF_CREATE, &wanted), "making a udmabuf"));
}

}  // namespace hfi1

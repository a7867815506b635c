// SPDX-License-Identifier: GPL-2.0
#include "verbs/support/udmabuf.hpp"

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>

#include "verbs/support/error.hpp"

namespace verbs {

File export_as_dma_buf(const File& pages, size_t size) {
    check_call(fcntl(pages.descriptor(), F_ADD_SEALS, F_SEAL_SHRINK), "sealing");
    udmabuf_create request{static_cast<uint32_t>(pages.descriptor()), UDMABUF_FLAGS_CLOEXEC, 0, size};
    const File maker = File::open("/dev/udmabuf", O_RDWR);
    return File(check_call(ioctl(maker.descriptor(), UDMABUF_CREATE, &request), "making a udmabuf"));
}

}  // namespace verbs

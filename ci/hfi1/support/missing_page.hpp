// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "verbs/support/error.hpp"
#include "verbs/support/mapping.hpp"

namespace hfi1 {

// A page that is not there, so that whoever pins it waits until the test says.
class MissingPage {
public:
    explicit MissingPage(verbs::Bytes page)
        : page_(page),
          handler_(static_cast<int>(verbs::check_call(syscall(SYS_userfaultfd, O_CLOEXEC), "userfaultfd"))) {
        verbs::advise_kernel(page, MADV_DONTNEED);
        uffdio_api api{.api = UFFD_API, .features = 0, .ioctls = 0};
        verbs::check_call(ioctl(handler_.descriptor(), UFFDIO_API, &api), "UFFDIO_API");
        uffdio_register range{{verbs::address_of(page), verbs::kPage}, UFFDIO_REGISTER_MODE_MISSING, 0};
        verbs::check_call(ioctl(handler_.descriptor(), UFFDIO_REGISTER, &range), "UFFDIO_REGISTER");
    }

    void wait_for_fault() const {
        uffd_msg fault{};
        verbs::check_call(read(handler_.descriptor(), &fault, sizeof(fault)), "reading a fault");
    }

    void supply(verbs::ConstBytes bytes) const {
        uffdio_copy copy{verbs::address_of(page_), verbs::address_of(bytes), verbs::kPage, 0, 0};
        verbs::check_call(ioctl(handler_.descriptor(), UFFDIO_COPY, &copy), "UFFDIO_COPY");
    }

private:
    verbs::Bytes page_;
    verbs::File handler_;
};

}  // namespace hfi1

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "verbs/support/file.hpp"

namespace verbs {

// A dma-buf of the first `size` bytes of a memfd that allows sealing.
[[nodiscard]] File export_as_dma_buf(const File& pages, size_t size);

}  // namespace verbs

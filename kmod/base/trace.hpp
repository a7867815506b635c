// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <pager/trace.h>

#include "base/range.hpp"

namespace pager {

// Tracepoints give ranges in bytes, as a program knows them.
constexpr pager_span traced(PageRange pages) {
    return {pages.first.value * kPageSize, pages.size() * kPageSize};
}

}  // namespace pager

// SPDX-License-Identifier: GPL-2.0
#include "verbs/support/mapping.hpp"

#include <fcntl.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "verbs/support/error.hpp"

namespace verbs {
namespace {

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// Bits of a pagemap entry.
constexpr uint64_t kPresent = uint64_t{1} << 63;
constexpr uint64_t kSwapped = uint64_t{1} << 62;
constexpr uint64_t kFileBacked = uint64_t{1} << 61;
constexpr uint64_t kExclusive = uint64_t{1} << 56;
constexpr uint64_t kFrameMask = (uint64_t{1} << 55) - 1;

std::byte* pointer_to(uint64_t address) {
    return reinterpret_cast<std::byte*>(address);
}

std::byte* check_mapped(void* result, const char* what) {
    return static_cast<std::byte*>(check_created(result == MAP_FAILED ? nullptr : result, what));
}

Bytes with_guards(Bytes bytes) {
    return {bytes.data() - kPage, round_up(bytes.size(), kPage) + 2 * kPage};
}

std::vector<uint64_t> page_table_of(ConstBytes bytes) {
    const Bytes pages = whole_pages_of(bytes);
    std::vector<uint64_t> entries(pages.size() / kPage);
    File::open("/proc/self/pagemap", O_RDONLY)
        .read(address_of(pages) / kPage * sizeof(uint64_t), std::as_writable_bytes(std::span(entries)));
    return entries;
}

}  // namespace

Mapping Mapping::reserve(size_t size, size_t alignment) {
    const size_t padded = round_up(size, kPage) + alignment + 3 * kPage;
    const Bytes area(check_mapped(mmap(nullptr, padded, PROT_NONE, kAnonymous, -1, 0), "mmap"), padded);
    const Bytes bytes(pointer_to(round_up(address_of(area) + 2 * kPage, alignment)), size);
    const Bytes kept = with_guards(bytes);
    unmap({area.data(), kept.data()});
    unmap({kept.data() + kept.size(), area.data() + area.size()});
    return Mapping(bytes);
}

Mapping Mapping::reserve_at(uint64_t address, size_t size) {
    const Bytes bytes(pointer_to(address), size);
    const Bytes area = with_guards(bytes);
    check_mapped(mmap(area.data(), area.size(), PROT_NONE, kAnonymous | MAP_FIXED_NOREPLACE, -1, 0), "mmap");
    return Mapping(bytes);
}

Mapping Mapping::anonymous(size_t size, size_t alignment) {
    Mapping mapping = reserve(size, alignment);
    map_anonymous(mapping);
    return mapping;
}

Mapping Mapping::small_pages(size_t size, size_t alignment) {
    Mapping mapping = reserve(size, alignment);
    map_small_pages(mapping);
    return mapping;
}

Mapping Mapping::of_file(const File& file, size_t size, int flags, int protection) {
    Mapping mapping = reserve(size);
    map_file(mapping, file, 0, flags, protection);
    return mapping;
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
}

Mapping::~Mapping() {
    if (bytes_.data() != nullptr) {
        const Bytes area = with_guards(bytes_);
        munmap(area.data(), area.size());
    }
}

Bytes Mapping::slice(size_t offset, size_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) {
        throw std::out_of_range("slice outside its mapping");
    }
    return bytes_.subspan(offset, size);
}

Bytes whole_pages_of(ConstBytes bytes) {
    const uint64_t start = round_down(address_of(bytes), kPage);
    return {pointer_to(start), round_up(address_of(bytes) + bytes.size(), kPage) - start};
}

void map_anonymous(Bytes where, int extra_flags) {
    check_mapped(mmap(where.data(), where.size(), kReadWrite, kAnonymous | MAP_FIXED | extra_flags, -1, 0),
                 "mmap");
}

void map_small_pages(Bytes where) {
    map_anonymous(where);
    advise_kernel(where, MADV_NOHUGEPAGE);
}

void map_file(Bytes where, const File& file, size_t offset, int flags, int protection) {
    check_mapped(mmap(where.data(), where.size(), protection, flags | MAP_FIXED, file.descriptor(),
                      static_cast<off_t>(offset)),
                 "mmap");
}

void unmap(Bytes where) {
    check_call(munmap(where.data(), where.size()), "munmap");
}

void make_inaccessible(Bytes where) {
    check_mapped(mmap(where.data(), where.size(), PROT_NONE, kAnonymous | MAP_FIXED, -1, 0), "mmap");
}

void move_pages_to(Bytes from, Bytes to) {
    check_mapped(mremap(from.data(), from.size(), to.size(), MREMAP_MAYMOVE | MREMAP_FIXED, to.data()),
                 "mremap");
}

void protect(Bytes where, int protection) {
    check_call(mprotect(where.data(), where.size(), protection), "mprotect");
}

void advise_kernel(Bytes where, int advice) {
    check_call(madvise(where.data(), where.size(), advice), "madvise");
}

void sync_to_file(Bytes where) {
    check_call(msync(where.data(), where.size(), MS_SYNC), "msync");
}

size_t resident_pages(ConstBytes bytes) {
    const Bytes pages = whole_pages_of(bytes);
    std::vector<unsigned char> flags(pages.size() / kPage);
    check_call(mincore(pages.data(), pages.size(), flags.data()), "mincore");
    return static_cast<size_t>(
        std::ranges::count_if(flags, [](unsigned char flag) { return (flag & 1) != 0; }));
}

PageCensus census_of(ConstBytes bytes) {
    PageCensus census;
    for (const uint64_t entry : page_table_of(bytes)) {
        const auto one_if = [entry](uint64_t set, uint64_t clear = 0) {
            return (entry & (set | clear)) == set ? 1U : 0U;
        };
        census.present += one_if(kPresent);
        census.swapped += one_if(kSwapped);
        census.file_backed += one_if(kPresent | kFileBacked);
        census.private_copy += one_if(kPresent | kExclusive, kFileBacked);
    }
    return census;
}

uint64_t frame_of(ConstBytes bytes) {
    const uint64_t entry = page_table_of(bytes.first(1)).front();
    return (entry & kPresent) != 0 ? entry & kFrameMask : 0;
}

}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/mman.h>

#include <utility>

#include "verbs/support/bytes.hpp"
#include "verbs/support/file.hpp"

namespace verbs {

inline constexpr int kReadWrite = PROT_READ | PROT_WRITE;

// Owns an aligned stretch of address space, between two inaccessible pages that keep the kernel from
// merging it with a neighbour. It converts to Bytes. No factory touches the memory.
class Mapping {
public:
    // Inaccessible until something is mapped over it.
    static Mapping reserve(size_t size, size_t alignment = kHugePage);
    static Mapping reserve_at(uint64_t address, size_t size);
    // Private memory, in huge pages or not as the system chooses.
    static Mapping anonymous(size_t size, size_t alignment = kHugePage);
    // Private memory in which a touch brings in one page.
    static Mapping small_pages(size_t size, size_t alignment = kHugePage);
    static Mapping of_file(const File& file, size_t size, int flags = MAP_SHARED,
                           int protection = kReadWrite);

    Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    Mapping& operator=(Mapping&& other) noexcept;
    ~Mapping();

    [[nodiscard]] std::byte* data() const { return bytes_.data(); }
    [[nodiscard]] size_t size() const { return bytes_.size(); }
    [[nodiscard]] std::byte* begin() const { return data(); }
    [[nodiscard]] std::byte* end() const { return data() + size(); }

    [[nodiscard]] Bytes bytes() const { return bytes_; }
    [[nodiscard]] Bytes slice(size_t offset, size_t size) const;
    [[nodiscard]] Bytes pages(size_t first, size_t count = 1) const {
        return slice(first * kPage, count * kPage);
    }

private:
    explicit Mapping(Bytes bytes) : bytes_(bytes) {}

    Bytes bytes_;
};

[[nodiscard]] Bytes whole_pages_of(ConstBytes bytes);

// Each of these replaces or changes whole pages within a Mapping.
void map_anonymous(Bytes where, int extra_flags = 0);
void map_small_pages(Bytes where);
void map_file(Bytes where, const File& file, size_t offset = 0, int flags = MAP_SHARED,
              int protection = kReadWrite);
// Leaves a hole that any later mmap in the process may take. Prefer make_inaccessible() beside threads.
void unmap(Bytes where);
void make_inaccessible(Bytes where);
void move_pages_to(Bytes from, Bytes to);
void protect(Bytes where, int protection);
void advise_kernel(Bytes where, int advice);
void sync_to_file(Bytes where);

// The pages of `bytes` that are in memory, mapped here or not (mincore).
[[nodiscard]] size_t resident_pages(ConstBytes bytes);

// The pages of `bytes` in each state, by this process's page table (pagemap).
struct PageCensus {
    size_t present = 0;
    size_t swapped = 0;
    size_t file_backed = 0;   // Present, and in the page cache or shared.
    size_t private_copy = 0;  // Present, anonymous and ours alone; not the zero page.
};
[[nodiscard]] PageCensus census_of(ConstBytes bytes);

// The physical page behind the first byte, or zero if there is none.
[[nodiscard]] uint64_t frame_of(ConstBytes bytes);

}  // namespace verbs

// SPDX-License-Identifier: GPL-2.0
// The card's layouts that the C++ reads or writes. Sizes and offsets are checked against the kernel's own.
#pragma once

#include <array>
#include <cstddef>

#include "base/endian.hpp"

namespace pager::mlx5 {

// Work requests are made of these, and so are the tables of indirect keys.
inline constexpr u32 kOctoword = 16;

struct WorkRequestFault {
    Be32 bytes_committed;
    Be16 reserved0;
    Be16 index;
    Be16 reserved1;
    Be16 packet_length;
    Be32 token;
    Be64 reserved2;
    Be32 type_and_queue;
};

struct RdmaFault {
    Be32 bytes_committed;
    Be32 key;
    Be16 reserved;
    Be16 packet_length;
    Be32 length;
    Be64 address;
    Be32 type_and_token;
};

struct MemoryFault {
    u8 flags;
    u8 reserved;
    Be16 pages_after;
    Be16 pages_before;
    Be16 token_high;
    Be32 token_low;
    Be32 length;  // the low 12 bits are reserved
    Be32 key;
    Be64 address;
};

struct EventEntry {
    u8 reserved0;
    u8 type;
    u8 reserved1;
    u8 subtype;
    std::array<u8, 28> reserved2;
    std::array<u8, 28> body;
    std::array<u8, 4> trailer;
};

struct ControlSegment {
    Be32 index_and_opcode;
    Be32 queue_and_size;
    Be64 rest;
};

// The first octoword of one.
struct AddressVector {
    Be64 key;
    Be32 destination;
    Be32 rest;
};

// Also an entry of an indirect key's table.
struct DataSegment {
    Be32 length;
    Be32 key;
    Be64 address;
};

// The table of an interleaved key is this and then its entries, which are gone through again and again.
struct RepeatHeader {
    Be32 bytes_in_round;
    Be32 operation;
    Be32 rounds;
    Be16 reserved;
    Be16 entries;
};

struct RepeatEntry {
    Be16 stride;  // by which the address moves on in each round
    Be16 length;
    Be32 key;
    Be64 address;
};

// A DMA address with the permission in its low bits. Zero is not present.
using PageEntry = Be64;
inline constexpr u64 kPageReadable = 1;
inline constexpr u64 kPageWritable = 2;

static_assert(sizeof(EventEntry) == PAGER_MLX5_EVENT_BYTES);
static_assert(offsetof(EventEntry, body) == PAGER_MLX5_EVENT_BODY_AT);
static_assert(offsetof(WorkRequestFault, type_and_queue) == PAGER_MLX5_FAULT_QUEUE_AT);
static_assert(offsetof(RdmaFault, address) == PAGER_MLX5_FAULT_RDMA_ADDRESS_AT);
static_assert(offsetof(MemoryFault, address) == PAGER_MLX5_FAULT_MEMORY_ADDRESS_AT);
static_assert(offsetof(AddressVector, destination) == PAGER_MLX5_DESTINATION_AT);
static_assert(sizeof(ControlSegment) == kOctoword && sizeof(DataSegment) == kOctoword);

}  // namespace pager::mlx5

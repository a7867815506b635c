// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include "stress/ledger.hpp"
#include "verbs/support/dice.hpp"
#include "verbs/support/mapping.hpp"

namespace stress {

using verbs::Dice;

// The memory of one worker, which alone may change what it holds. Each change keeps the ledger right.
class Plot {
public:
    static constexpr size_t kSize = 2 * verbs::kHugePage;
    // A plot is followed by as much unmapped space, into which its pages are moved.
    static constexpr size_t kSpan = 2 * kSize;

    enum class Backing { kSmallPages, kHugePages, kSharedMemory, kSharedFile, kPrivateFile, kCount };
    using Action = std::function<void()>;

    // `directory` is on a disk.
    Plot(uint64_t address, std::string directory);

    [[nodiscard]] Bytes bytes() const { return bytes_; }
    [[nodiscard]] Ledger& ledger() { return ledger_; }
    [[nodiscard]] Backing backing() const { return backing_; }
    [[nodiscard]] bool is_shared() const {
        return backing_ == Backing::kSharedMemory || backing_ == Backing::kSharedFile;
    }
    [[nodiscard]] bool has_file() const { return is_shared() || backing_ == Backing::kPrivateFile; }

    // Another thread holds this to keep every page mapped, writable and of one backing.
    [[nodiscard]] std::unique_lock<std::mutex> hold_shape() { return std::unique_lock(shape_); }

    // From one to `longest` bytes, mostly where the last ones were: a stale entry shows only when it is used.
    [[nodiscard]] Bytes pick(Dice& dice, size_t longest);
    // The aligned `size` bytes that the worker is busy with. For any thread.
    [[nodiscard]] Bytes hot(size_t size) const {
        return bytes_.subspan(verbs::round_down(focus_, size), size);
    }

    void replace(Backing backing);
    void discard(Bytes pages);
    // These put the mapping back after `meanwhile`.
    void unmap(Bytes pages, const Action& meanwhile);
    void write_protect(Bytes pages, const Action& meanwhile);
    void truncate_at(Bytes pages, const Action& meanwhile);
    // False if the pages are in more than one mapping, which the kernel cannot move.
    bool move(Bytes pages, const std::function<void(Bytes moved)>& meanwhile);

private:
    [[nodiscard]] size_t offset_of(ConstBytes part) const { return part.data() - bytes_.data(); }
    void map(Bytes pages);

    const Bytes bytes_;
    const std::string directory_;
    std::mutex shape_;
    Backing backing_ = Backing::kSmallPages;
    verbs::File file_{-1};
    Ledger ledger_;
    std::atomic<size_t> focus_ = 0;
};

}  // namespace stress

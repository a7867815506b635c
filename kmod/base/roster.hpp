// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <atomic>

#include "base/lock.hpp"
#include "base/sparse_array.hpp"

namespace pager {

// One T for each number that is in use, such as a process's or a user's. It lasts as long as any Ref to it.
template <typename T>
class Roster : Immovable {
    struct Entry {
        Entry(Roster& in, u64 under) : roster(in), number(under) {}

        Roster& roster;
        const u64 number;
        std::atomic<u32> refs = 1;
        T value;
    };

public:
    // Can be copied anywhere. Dropping one may sleep.
    class Ref {
    public:
        constexpr Ref() = default;
        Ref(const Ref& other) : entry_(other.entry_) {
            if (entry_ != nullptr) {
                ++entry_->refs;
            }
        }
        Ref(Ref&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
        Ref& operator=(Ref other) noexcept {
            std::swap(entry_, other.entry_);
            return *this;
        }
        ~Ref() {
            if (entry_ != nullptr && --entry_->refs == 0) {
                entry_->roster.remove(Owned<Entry>(entry_));
            }
        }

        explicit operator bool() const { return entry_ != nullptr; }
        T& operator*() const { return entry_->value; }

    private:
        friend Roster;
        explicit Ref(Entry* entry) : entry_(entry) {}

        Entry* entry_ = nullptr;
    };

    Result<Ref> find_or_add(u64 number) {
        const auto entries = entries_.lock();
        if (Entry* entry = entries->at(number)) {
            // One with no Ref is on its way out, and a new one takes its place.
            for (u32 refs = entry->refs; refs != 0;) {
                if (entry->refs.compare_exchange_weak(refs, refs + 1)) {
                    return Ref(entry);
                }
            }
        }
        Owned<Entry> entry = TRY(make<Entry, kForHost>(*this, number));
        TRY(entries->reserve(number));
        TRY(entries->store(number, *entry));
        return Ref(entry.release());
    }

private:
    void remove(Owned<Entry> entry) {
        const auto entries = entries_.lock();
        if (entries->at(entry->number) == entry.get()) {
            entries->erase(entry->number);
        }
    }

    Locked<SparseArray<Entry>> entries_{"pager_roster"};
};

}  // namespace pager

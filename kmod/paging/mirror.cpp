// SPDX-License-Identifier: GPL-2.0
#include "paging/mirror.hpp"

namespace pager::paging {
namespace {

// Rewriting this many entries takes a card about as long as starting another update does.
constexpr u64 kGapWorthSkipping = 512;

template <typename T>
Result<Owned<T>> spare_or_new(Owned<T>& spare) {
    if (spare) {
        return std::move(spare);
    }
    return make<T, kForProgramNoWait>();
}

}  // namespace

std::pair<PageRange, Block*> Mirror::first_block(PageRange pages) const {
    if (pages.empty()) {
        return {};
    }
    if (Block* block = recent_over(pages.first)) {
        return {block->pages & pages, block};
    }
    unsigned long index = index_of(pages.first);
    Block* block = blocks_.find(index, index_of(pages.last()));
    return {block_around(pages_.first + index * kBlockPages) & pages, block};
}

std::span<Block*> Mirror::blocks_in(PageRange pages, std::span<Block*> room) const {
    pages = pages & pages_;
    return pages.empty() ? room.first(0)
                         : blocks_.extract(index_of(pages.first), index_of(pages.last()), room);
}

PageRange Mirror::missing(PageRange pages, Access access) const {
    PageRange gap;
    for (const PageRange part : by_block(pages)) {
        const Block* block = block_at(part.first);
        gap = hull(gap, block != nullptr ? (~block->allowing(access)).hull_in(part) : part);
    }
    return gap;
}

PageRange Mirror::extent(PageRange pages, Choice choice) const {
    PageRange found;
    for_each_block(pages,
                   [&](PageRange part, Block& block) { found = hull(found, choice(block).hull_in(part)); });
    return found;
}

PageRange Mirror::first_update(PageRange pages, Choice choice) const {
    PageRange update;
    pages = pages & pages_;
    for (auto [part, block] = first_block(pages); block != nullptr;) {
        const PageRange chosen = choice(*block).hull_in(part);
        const Page next = chosen.empty() ? part.end : chosen.first;
        if (!update.empty() && next - update.end > kGapWorthSkipping) {
            break;
        }
        update = hull(update, chosen);
        std::tie(part, block) = first_block({part.end, pages.end});
    }
    return update;
}

Result<u64> Mirror::add(const Snapshot& snapshot, const PageSet& wanted, bool may_write, bool by_fault,
                        Spares& spares) {
    if (wanted.empty()) {
        return 0;
    }
    const Page page = snapshot.pages().first;
    Block& block = *TRY(block_for(page, spares));
    recent_.store(&block, std::memory_order_relaxed);
    const Result<> outcome = add_runs(block, snapshot, wanted - block.held, spares);

    // A page can become writable with no invalidation, and then it is still the same page.
    const PageSet writable = may_write ? snapshot.allowing(Access::kWrite) & wanted & block.held : PageSet();
    const PageSet gained = (block.held - block.present) | (writable - block.writable);
    block.present = block.held;
    block.writable |= writable;
    block.unsent |= gained;
    if (by_fault) {
        block.faulted |= gained;
    }
    drop_if_empty(page, block);
    return outcome.ok() ? Result<u64>(gained.count()) : outcome.error();
}

Result<Block*> Mirror::block_for(Page page, Spares& spares) {
    if (Block* block = block_at(page)) {
        return block;
    }
    Owned<Block> block = TRY(spare_or_new(spares.block));
    block->pages = block_around(page) & pages_;
    TRY(blocks_.store(index_of(page), *block));
    ++block_count_;
    return block.release();
}

[[gnu::always_inline]] inline Result<> Mirror::add_run(Block& block, PageRange pages, Frame frame) const {
    block.run_at(pages.first) = {frame, TRY(dma_.map(frame, pages.end - pages.first))};
    block.starts.add(pages.first);
    return {};
}

// The pages are consecutive in memory and lie in one word. Each folio among them becomes a run.
Result<> Mirror::add_contiguous(Block& block, PageRange pages, Frame frame) const {
    const u64 count = pages.size();
    const u64 heads = (~tails_among(frame, count) | 1) & (~u64{0} >> (PageSet::kWordBits - count));
    if (!dma_.is_physical()) {
        for (u64 bits = heads; bits != 0;) {
            const u64 first = std::countr_zero(bits);
            bits &= bits - 1;
            const PageRange run{pages.first + first,
                                pages.first + std::min<u64>(std::countr_zero(bits), count)};
            TRY(add_run(block, run, frame + first));
            block.held.add(run);
        }
        return {};
    }
    const DmaAddress address = TRY(dma_.map(frame, count));
    Run* const runs = &block.run_at(pages.first);
    for (u64 i = 0; i < count; ++i) {
        runs[i] = {frame + i, address + i * kPageSize};
    }
    block.starts.add_bits(pages.first, heads);
    block.held.add(pages);
    return {};
}

Result<> Mirror::add_runs(Block& block, const Snapshot& snapshot, const PageSet& fresh, Spares& spares) {
    const Page limit = snapshot.pages().end;
    for (Page page = fresh.first_in(snapshot.pages()); page < limit; page = fresh.first_in({page, limit})) {
        const bool huge = snapshot.huge();
        if (!block.has_slice(page) && !(huge && page == block_around(page).first)) {
            block.add_slice(page, TRY(spare_or_new(spares.slices[PageSet::word_index(page)])));
        }
        const Page end = fresh.first_outside(huge ? PageRange{page, limit} : *by_word({page, limit}));
        while (page < end) {
            const PageRange next{page, snapshot.contiguous_end({page, end})};
            if (next.end == page + 1) {
                TRY(add_run(block, next, snapshot.frame(page)));
                block.held.add(page);
            } else if (huge) {
                TRY(add_run(block, next, snapshot.frame(page)));
                block.held.add(next);
            } else {
                TRY(add_contiguous(block, next, snapshot.frame(page)));
            }
            page = next.end;
        }
    }
    return {};
}

Result<> Mirror::stock(Spares& spares, Page page) const {
    spares.block = TRY(make<Block>());
    for (Owned<Block::Slice>& slice : spares.slices) {
        slice = TRY(make<Block::Slice>());
    }
    return blocks_.reserve(index_of(page));
}

void Mirror::mark_sent(PageRange pages) {
    const Instant time = now();
    for_each_block(pages, [&](PageRange part, Block& block) {
        if (block.unsent.any_in(part)) {
            block.unsent -= PageSet(part);
            block.sent_at = time;
        }
    });
}

u64 Mirror::withdraw(PageRange pages, Choice choice) {
    u64 count = 0;
    for_each_block(pages, [&](PageRange part, Block& block) {
        const PageSet chosen = choice(block) & block.present;
        PageSet going;
        for (Page page = chosen.first_in(part); page < part.end; page = chosen.first_in({page, part.end})) {
            const Page end = chosen.first_outside({page, part.end});
            going.add(hull(block.run_around(page), block.run_around(end - 1)));
            page = end;
        }
        block.present -= going;
        count += going.count();
    });
    return count;
}

template <typename Dispose>
void Mirror::remove_withdrawn(PageRange pages, Dispose dispose) {
    for_each_block(pages.align_out(kBlockPages), [&](PageRange part, Block& block) {
        const PageSet going = withdrawn(block);
        const auto remove = [dispose](Run run, u64 count, bool writable) {
            if (writable) {
                mark_dirty(run.frame);
            }
            dispose(run, count);
        };
        block.for_each_run(
            going, part, [remove](Page, Run run, bool writable) { remove(run, 1, writable); },
            [remove, &block](PageRange whole, Run run) {
                remove(run, whole.size(), block.writable.any_in(whole));
            });
        for (PageSet* set : {&block.held, &block.starts, &block.writable, &block.unsent, &block.faulted}) {
            *set -= going;
        }
        drop_if_empty(part.first, block);
        yield();
    });
}

void Mirror::release(PageRange pages) {
    remove_withdrawn(pages, [dma = dma_](const Run& run, u64 count) { dma.unmap(run.address, count); });
}

void Mirror::abandon(PageRange pages) {
    remove_withdrawn(pages, [](const Run& run, u64 count) {
        // A huge entry of DAX memory spans many folios.
        for (Frame frame = run.frame; frame < run.frame + count; frame = folio_end(frame)) {
            leak(frame);
        }
    });
}

void Mirror::drop_if_empty(Page page, Block& block) {
    if (block.held.empty()) {
        blocks_.erase(index_of(page));
        --block_count_;
        recent_.store(nullptr, std::memory_order_relaxed);
        const Owned<Block> dropped(&block);
    }
}

}  // namespace pager::paging

// SPDX-License-Identifier: GPL-2.0
#include "hfi1/stress/backings.hpp"

#include "hfi1/stress/ledger.hpp"
#include "hfi1/support/buffers.hpp"

namespace hfi1::stress {
namespace {

using verbs::Bytes;
using verbs::kPage;

class AnonymousArea : public OwnArea {
public:
    using OwnArea::OwnArea;

    void change(Dice& dice, const WhileAbsent& while_absent) override {
        const Pages pages = some_pages(dice);
        const Bytes where = bytes(pages);
        switch (dice.below(5)) {
        case 0:
            move_over(pages);
            return;
        case 1:
            verbs::protect(where, PROT_NONE);
            while_absent(Segment::of(where));
            verbs::protect(where, verbs::kReadWrite);
            ++ledger()[Deed::kMprotect];
            return;
        case 2:
            verbs::unmap(where);
            while_absent(Segment::of(where));
            verbs::map_small_pages(where);
            ++ledger()[Deed::kMunmap];
            break;
        case 3:
            verbs::map_small_pages(where);
            ++ledger()[Deed::kMapOver];
            break;
        default:
            verbs::advise_kernel(where, MADV_DONTNEED);
            ++ledger()[Deed::kDontNeed];
        }
        refill(pages, dice);
    }
};

// The changes to its parts split it, so now and then it starts afresh.
class HugeArea final : public AnonymousArea {
public:
    explicit HugeArea(Dice& dice) : AnonymousArea("a huge page", verbs::kHugePage / kPage, dice) { renew(); }

    void change(Dice& dice, const WhileAbsent& while_absent) override {
        if (dice.one_in(6)) {
            renew();
        } else {
            AnonymousArea::change(dice, while_absent);
        }
    }

private:
    void renew() {
        verbs::map_anonymous(bytes(all()));
        verbs::advise_kernel(bytes(all()), MADV_HUGEPAGE);
        rewrite(all());
        ++ledger()[Deed::kHugePage];
    }
};

class FileArea final : public OwnArea {
public:
    explicit FileArea(Dice& dice) : OwnArea("a shared file", 48, dice) {
        verbs::map_file(bytes(all()), file_);
        rewrite(all());
    }

    void change(Dice& dice, const WhileAbsent& while_absent) override {
        Pages pages = some_pages(dice);
        if (dice.one_in(2)) {
            file_.punch_hole(pages.first * kPage, pages.count * kPage);
            ++ledger()[Deed::kHolePunch];
        } else {
            pages.first = all().count - pages.count;
            file_.resize(pages.first * kPage);
            while_absent(Segment::of(bytes(pages)));
            file_.resize(size());
            ++ledger()[Deed::kTruncation];
        }
        refill(pages, dice);
    }

private:
    verbs::File file_ = verbs::File::in_memory(size());
};

// The program writes to it through a mapping of the same pages.
class DmaBufArea final : public OwnArea {
public:
    explicit DmaBufArea(Dice& dice) : OwnArea("a dma-buf", 32, dice) { renew(); }

    [[nodiscard]] Segment segment(size_t offset, size_t length) const override {
        return buffer_->segment(offset, length);
    }

    // The new buffer often gets the old one's descriptor.
    void change(Dice& /*dice*/, const WhileAbsent& while_absent) override {
        while_absent(segment(size(), kPage));
        buffer_.reset();
        ++ledger()[Deed::kDmaBufClose];
        renew();
    }

private:
    void renew() {
        buffer_ = std::make_unique<DmaBuf>(size());
        verbs::map_file(bytes(all()), buffer_->pages());
        rewrite(all());
    }

    std::unique_ptr<DmaBuf> buffer_;
};

}  // namespace

void OwnArea::refill(Pages pages, Dice& dice) {
    if (dice.one_in(4)) {
        note_zeros(pages);
    } else {
        rewrite(pages);
    }
}

OwnAreas one_area_of_each_kind(Dice& dice, bool with_dma_buf) {
    OwnAreas areas;
    areas.push_back(std::make_unique<AnonymousArea>("small pages", 96, dice));
    areas.push_back(std::make_unique<HugeArea>(dice));
    areas.push_back(std::make_unique<FileArea>(dice));
    if (with_dma_buf) {
        areas.push_back(std::make_unique<DmaBufArea>(dice));
    }
    return areas;
}

}  // namespace hfi1::stress

// SPDX-License-Identifier: GPL-2.0
// Faults, invalidations, leaves and deregistration against one another, through the calls that mlx5_ib makes.
#include "kunit/fake_card.hpp"
#include "kunit/orderings.hpp"

namespace pager::test::order_paging {
namespace {

constexpr PageRange kPages = PageRange::of(kArena, 3);
constexpr PageRange kNextLeafPages = PageRange::of(kArena + FakeCard::kLeafPages, 1);
// Long enough for an empty leaf to be given back, and too short for a spare key.
constexpr u64 kIdleTime = 4 * kSecond;

// One region of one card.
class World {
public:
    struct Setting {
        bool implicit = false;
        bool writable = true;
        bool memory_scheme = false;
        pager_test_memory memory = PAGER_TEST_ANONYMOUS;
    };

    explicit World(const Setting& setting) : setting_(setting) {}

    Result<> open() {
        mlx5::Driver driver = fake_.stepping_driver();
        driver.features.dma_device = pager_test_device();
        driver.features.memory_scheme = setting_.memory_scheme;
        pager_mlx5_caps caps;
        return check(pager_mlx5_attach(&driver.calls, driver.dev, &driver.features, &caps, &card_));
    }

    void close() {
        pager_mlx5_return_keys(card_);
        pager_mlx5_detach(card_);
        EXPECT_EQ(fake_.keys_live, 0);
    }

    void begin() {
        // Otherwise the same fault in one ordering after another would be taken for a loop.
        pager_test_pass_time(kIdleTime);
        fake_.raised = fake_.consumed = 0;
        map(kPages, setting_.memory);
        register_region();
        pager_test_run_work();
        wanted_ = {};
    }

    void end() {
        pager_test_run_work();
        EXPECT(fake_.is_within_cpu());
        if (region_.region != nullptr) {
            expect_region_to_work();
            deregister();
        }
        for (u32 token = 0; token < fake_.raised; ++token) {
            EXPECT_EQ(fake_.answers[token].exchange(0), 1);
        }
        EXPECT_EQ(fake_.errors.load(), 0);
        EXPECT_EQ(fake_.keys_enabled(), 0);
    }

    void fault() { fault_at(kPages.first); }
    void fault_on_neighbour() { fault_at(kPages.last()); }
    void fault_in_next_leaf() { fault_at(kNextLeafPages.first); }

    void prefetch() {
        const paging::AdviceSegment all{
            {kPages.first.value * kPageSize}, kPages.size() * kPageSize, region_.number};
        const Result<> result =
            check(pager_mlx5_advise(card_, 0, PAGER_IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE,
                                    PAGER_IB_UVERBS_ADVISE_MR_FLAG_FLUSH, &all, 1));
        EXPECT(result.ok() || (result.is(Error::kNoEntry) && region_.region == nullptr));
    }

    // Under mmap_lock, held for writing.
    void remap() {
        changed_ = true;
        map(kPages, setting_.memory);
        EXPECT(fake_.is_within_cpu());
    }

    // With no mmap_lock, as reclaim and truncation are.
    void punch_hole() {
        changed_ = true;
        pager_test_punch_hole(kPages.first.value, kPages.size());
        EXPECT(fake_.is_within_cpu());
    }

    void release_idle_leaves() { pager_test_pass_time(kIdleTime); }

    void register_region() {
        const u64 start = setting_.implicit ? 0 : kPages.first.value * kPageSize;
        const pager_mlx5_registration request{start, setting_.implicit ? ~u64{0} : kPages.size() * kPageSize,
                                              start, setting_.writable ? PAGER_IB_ACCESS_LOCAL_WRITE : 0U,
                                              FakeMlx5::kDomain};
        const pager_mlx5_caller caller{};
        REQUIRE(pager_mlx5_register(card_, nullptr, &request, &caller, &region_) == 0);
        listed_ = fake_.list({.kind = PAGER_MLX5_REGION, .number = region_.number, .region = region_.region});
    }

    void deregister() {
        pager_mlx5_region* region = std::exchange(region_.region, nullptr);
        pager_mlx5_begin_deregister(region);
        fake_.unlist(listed_);
        pager_mlx5_deregister(region);
        EXPECT_EQ(fake_.keys_enabled(), 0);
    }

    void with_resident_pages() { fill(kPages); }

    void with_pages_and_no_region() {
        deregister();
        fill(kPages);
    }

    // The card has the zero page, so that a write fault is itself an invalidation.
    void with_pages_to_copy() {
        deregister();
        pager_test_touch(kPages.first.value, false);
        register_region();
    }

    void with_mapped_pages() {
        fault();
        wanted_ = {};
    }

    void with_idle_leaf() {
        map(kNextLeafPages);
        fault();
        remap();
        wanted_ = {};
        changed_ = false;
    }

private:
    // Raises the event, takes the interrupt and is the worker.
    void fault_at(Page page) {
        wanted_ = page;
        const u32 token = fake_.raised;
        const Be64 address(page.value * kPageSize);
        mlx5::EventEntry& event = fake_.events[token];
        using Body = decltype(event.body);
        if (setting_.memory_scheme) {
            constexpr u8 kLast = 0x80;
            const Be32 key(fake_.innermost_key(region_.number, page));
            event.subtype = PAGER_MLX5_PFAULT_SUBTYPE_MEMORY;
            event.body = std::bit_cast<Body>(
                mlx5::MemoryFault{kLast, 0, {}, {}, {}, Be32(token), Be32(kPageSize), key, address});
        } else {
            const u32 type = setting_.writable ? 6 : 4;
            event.subtype = PAGER_MLX5_PFAULT_SUBTYPE_RDMA;
            event.body = std::bit_cast<Body>(mlx5::RdmaFault{
                {}, Be32(region_.number), {}, Be16(8), Be32(8), address, Be32((type << 24) | token)});
        }
        ++fake_.raised;
        pager_mlx5_interrupt(card_);
        pager_test_run_work();
    }

    // Whatever happened, the card gets its page, loses it again, and an empty leaf is given back.
    void expect_region_to_work() {
        const Page page = wanted_.value_or(kPages.first);
        // Under the memory scheme a fault may name the key of a leaf that has gone, and then the card asks
        // again.
        if (std::exchange(changed_, false) || !wanted_ || setting_.memory_scheme) {
            fault_at(page);
        }
        EXPECT(fake_.reaches(region_.number, page, setting_.writable));
        pager_test_unmap(kArena.value, 2 * FakeCard::kLeafPages);
        EXPECT(fake_.is_within_cpu());
        release_idle_leaves();
        EXPECT_EQ(fake_.keys_enabled(), 1);
    }

    const Setting setting_;
    FakeCard fake_;
    pager_mlx5_card* card_ = nullptr;
    pager_mlx5_registered region_{};
    mlx5_ib_mkey* listed_ = nullptr;
    std::optional<Page> wanted_;  // by the race's last fault
    bool changed_ = false;        // by an invalidation in the race
};

using W = World;
constexpr auto kCheck = Orderings<World>::expect_all_sound;

constexpr World::Setting kExplicit{};
constexpr World::Setting kImplicit{.implicit = true};
constexpr World::Setting kFile{.memory = PAGER_TEST_SHARED_FILE};
constexpr World::Setting kImplicitFile{.implicit = true, .memory = PAGER_TEST_SHARED_FILE};
constexpr World::Setting kMemoryScheme{.implicit = true, .memory_scheme = true};

// Read-only, so that when it is run without the sequence check nothing marks a freed page dirty.
constexpr Race<World> kFaultAgainstRemap{{.writable = false}, &W::with_resident_pages, &W::fault, &W::remap};

void fault_against_remap() {
    kCheck(40, kFaultAgainstRemap);
}

void fault_against_hole_punch() {
    kCheck(40, {kFile, &W::with_resident_pages, &W::fault, &W::punch_hole});
}

void copy_on_write_against_remap() {
    kCheck(50, {kExplicit, &W::with_pages_to_copy, &W::fault, &W::remap});
}

void prefetch_against_hole_punch() {
    kCheck(30, {kFile, nullptr, &W::prefetch, &W::punch_hole});
}

void registration_against_hole_punch() {
    kCheck(25, {kFile, &W::with_pages_and_no_region, &W::register_region, &W::punch_hole});
}

void leaf_creation_against_hole_punch() {
    kCheck(50, {kImplicitFile, &W::with_resident_pages, &W::fault, &W::punch_hole});
}

void leaf_creation_against_itself() {
    kCheck(100, {kImplicit, nullptr, &W::fault, &W::fault_on_neighbour});
}

void leaf_release_against_a_fault_in_it() {
    kCheck(45, {kImplicit, &W::with_idle_leaf, &W::release_idle_leaves, &W::fault});
}

void leaf_release_against_a_fault_that_names_its_key() {
    kCheck(45, {kMemoryScheme, &W::with_idle_leaf, &W::release_idle_leaves, &W::fault});
}

void leaf_release_against_creation_of_another() {
    kCheck(60, {kImplicit, &W::with_idle_leaf, &W::release_idle_leaves, &W::fault_in_next_leaf});
}

void leaf_release_against_remap() {
    kCheck(15, {kImplicit, &W::with_idle_leaf, &W::release_idle_leaves, &W::remap});
}

void deregistration_against_fault() {
    kCheck(45, {kExplicit, &W::with_resident_pages, &W::deregister, &W::fault});
}

void deregistration_against_prefetch() {
    kCheck(35, {kExplicit, nullptr, &W::deregister, &W::prefetch});
}

void deregistration_against_leaf_creation() {
    kCheck(60, {kMemoryScheme, nullptr, &W::deregister, &W::fault});
}

void deregistration_against_leaf_release() {
    kCheck(30, {kImplicit, &W::with_idle_leaf, &W::deregister, &W::release_idle_leaves});
}

void deregistration_against_remap() {
    kCheck(30, {kImplicit, &W::with_mapped_pages, &W::deregister, &W::remap});
}

void a_missing_sequence_check_is_found() {
    Orderings<World>::expect_to_find(PAGER_TEST_NO_SEQUENCE_CHECK, kFaultAgainstRemap);
}

}  // namespace

SUITE(order_paging, CASE(fault_against_remap), CASE(fault_against_hole_punch),
      CASE(copy_on_write_against_remap), CASE(prefetch_against_hole_punch),
      CASE(registration_against_hole_punch), CASE(leaf_creation_against_hole_punch),
      CASE(leaf_creation_against_itself), CASE(leaf_release_against_a_fault_in_it),
      CASE(leaf_release_against_a_fault_that_names_its_key), CASE(leaf_release_against_creation_of_another),
      CASE(leaf_release_against_remap), CASE(deregistration_against_fault),
      CASE(deregistration_against_prefetch), CASE(deregistration_against_leaf_creation),
      CASE(deregistration_against_leaf_release), CASE(deregistration_against_remap),
      CASE(a_missing_sequence_check_is_found));

}  // namespace pager::test::order_paging

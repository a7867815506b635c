// SPDX-License-Identifier: GPL-2.0
#include "stand_ins/kernel.hpp"

#include <pager/caller.h>
#include <pager/counter.h>
#include <pager/frame.h>
#include <pager/memory.h>
#include <pager/node.h>
#include <pager/task.h>
#include <pager/trace.h>
#include <pager/xarray.h>

#include <cstdlib>
#include <utility>

#include "support/fuzzer.hpp"

namespace pager::fuzz {

Kernel kernel;

void Kernel::run_work() {
    while (!work.empty()) {
        const pager_work* next = work.front();
        work.pop_front();
        next->run(next->context);
    }
}

}  // namespace pager::fuzz

using pager::fuzz::kernel;

namespace {

void* allocate(size_t bytes) {
    ++kernel.allocations;
    return std::calloc(1, bytes);
}

void take_lock(u64& held) {
    CHECK(std::exchange(held, 1) == 0);
    ++kernel.locks_held;
}

void drop_lock(u64& held) {
    CHECK(std::exchange(held, 0) == 1);
    --kernel.locks_held;
}

}  // namespace

void* pager_alloc_charged(size_t bytes) {
    return kernel.out_of_memory ? nullptr : allocate(bytes);
}

void* pager_alloc(size_t bytes) {
    return pager_alloc_charged(bytes);
}

void pager_free(const void* memory) {
    kernel.allocations -= memory != nullptr ? 1 : 0;
    std::free(const_cast<void*>(memory));
}

struct pager_reserve {
    size_t bytes;
};

pager_reserve* pager_reserve_create(int /*count*/, size_t bytes) {
    return new pager_reserve{bytes};
}

void pager_reserve_destroy(pager_reserve* reserve) {
    delete reserve;
}

void* pager_reserve_take(pager_reserve* reserve) {
    return allocate(reserve->bytes);
}

void* pager_reserve_take_atomic(pager_reserve* reserve) {
    return allocate(reserve->bytes);
}

void pager_reserve_give(pager_reserve* /*reserve*/, void* memory) {
    pager_free(memory);
}

void pager_mutex_init(pager_mutex* /*mutex*/, const char* /*name*/, pager_lock_class* /*key*/) {}

void pager_mutex_lock(pager_mutex* mutex) {
    take_lock(mutex->opaque[0]);
}

void pager_mutex_unlock(pager_mutex* mutex) {
    drop_lock(mutex->opaque[0]);
}

void pager_spin_init(pager_spinlock* /*lock*/, const char* /*name*/, pager_lock_class* /*key*/) {}

unsigned long pager_spin_lock_irqsave(pager_spinlock* lock) {
    take_lock(lock->opaque[0]);
    return 0;
}

void pager_spin_unlock_irqrestore(pager_spinlock* lock, unsigned long /*flags*/) {
    drop_lock(lock->opaque[0]);
}

// Nothing is ever stored: no region here belongs to a process.
void pager_xarray_init(pager_xarray* /*array*/) {}

void pager_xarray_destroy(pager_xarray* /*array*/) {}

void* pager_xarray_load(pager_xarray* /*array*/, unsigned long /*index*/) {
    return nullptr;
}

void pager_xarray_erase(pager_xarray* /*array*/, unsigned long /*index*/) {}

u32 pager_cpus() {
    return 1;
}

u32 pager_cpus_on_smallest_node() {
    return 1;
}

struct workqueue_struct {};

workqueue_struct* pager_workqueue_create_urgent(const char* /*name*/, int /*max_active*/) {
    return new workqueue_struct;
}

void pager_workqueue_destroy(workqueue_struct* queue) {
    kernel.run_work();
    delete queue;
}

void pager_work_init(pager_work* /*work*/, pager_lock_class* /*key*/) {}

void pager_work_queue(workqueue_struct* /*queue*/, pager_work* work) {
    kernel.work.push_back(work);
}

u64 pager_now_ns() {
    return kernel.time;
}

void pager_sleep_ns(u64 /*ns*/) {
    CHECK(kernel.locks_held == 0);
}

void pager_yield() {
    CHECK(kernel.locks_held == 0);
    ++kernel.yields;
}

void pager_counter_add(unsigned counter, u64 /*amount*/) {
    CHECK(counter < PAGER_MOST_COUNTERS);
}

void pager_trace_fault(const char* /*driver*/, u32 /*key*/, const pager_span* /*wanted*/,
                       const char* /*access*/, const char* /*outcome*/, u64 /*ns*/) {}

void pager_trace_read_ahead(const pager_span* /*needed*/, const pager_span* /*window*/,
                            const char* /*pattern*/, const char* /*bring_in*/, u64 /*pages*/,
                            u64 /*brought_in*/) {}

void pager_trace_invalidate(const pager_span* /*changed*/, const char* /*cause*/, u64 /*pages*/) {}

bool pager_module_get(module* /*module*/) {
    return true;
}

void pager_module_put(module* /*module*/) {}

bool pager_dma_is_direct(device* /*device*/) {
    return true;
}

// SPDX-License-Identifier: GPL-2.0
#include "pinning/entry.hpp"

#include "pinning/built_in.hpp"
#include "pinning/queue.hpp"
#include "pinning/watchdog.hpp"

namespace pager::pinning {
namespace {

constinit Registry* the_registry = nullptr;

Queue& queue_of(pager_hfi1_queue* queue) {
    return *reinterpret_cast<Queue*>(queue);
}

Send& send_of(pager_hfi1_send* send) {
    return *reinterpret_cast<Send*>(send);
}

}  // namespace

Result<> start() {
    Owned<Registry> registry = TRY(make<Registry, kForHost>());
    TRY(registry->add(PAGER_HFI1_MEMINFO_TYPE_SYSTEM, kSystemMemory));
    TRY(registry->add(PAGER_HFI1_MEMINFO_TYPE_DMABUF, kDmaBufMemory));
    the_registry = registry.release();
    return {};
}

void stop() {
    const Owned<Registry> registry(std::exchange(the_registry, nullptr));
}

extern "C" {

int rdma_pager_register_memory_type(unsigned number, const MemoryType* type) {
    return the_registry->add(number, *type).code();
}

void rdma_pager_unregister_memory_type(const MemoryType* type) {
    the_registry->remove(*type);
}

int pager_hfi1_open(const rdma_pager_queue* info, u32 slots, const pager_hfi1_driver* driver,
                    pager_hfi1_queue** queue) {
    Result<Owned<Queue>> opened = Queue::open(*the_registry, *info, slots, *driver);
    *queue = reinterpret_cast<pager_hfi1_queue*>(opened->release());
    return opened.code();
}

void pager_hfi1_close(pager_hfi1_queue* queue) {
    const Owned<Queue> closed(&queue_of(queue));
}

[[gnu::flatten]] int pager_hfi1_write(pager_hfi1_queue* queue, void* file, const pager_iovec* iovecs,
                                      size_t count, unsigned long* used) {
    const Result<size_t> written = queue_of(queue).write(file, {iovecs, count});
    *used += *written;
    return written.code();
}

PacketBuffer* pager_hfi1_take_buffer(pager_hfi1_send* send) {
    return send_of(send).take_buffer();
}

void pager_hfi1_give_buffer(pager_hfi1_queue* queue, PacketBuffer* buffer) {
    queue_of(queue).give(*buffer);
}

[[gnu::flatten]] int pager_hfi1_fill(pager_hfi1_send* send, void* packet, u32 bytes) {
    return send_of(send).fill(packet, bytes).code();
}

void pager_hfi1_wait(const pager_hfi1_card* card, void* waiter) {
    wait_for_packets(*card, waiter);
}

}  // extern "C"

}  // namespace pager::pinning

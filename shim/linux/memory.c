// SPDX-License-Identifier: GPL-2.0
#include <linux/mempool.h>
#include <linux/slab.h>
#include <pager/injection.h>
#include <pager/memory.h>

void *pager_alloc(size_t bytes)
{
	if (pager_injected(ALLOCATE))
		return NULL;
	return kvzalloc(bytes, GFP_KERNEL | __GFP_NOWARN);
}

void *pager_alloc_charged(size_t bytes)
{
	if (pager_injected(ALLOCATE))
		return NULL;
	return kvzalloc(bytes, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
}

void *pager_alloc_charged_nowait(size_t bytes)
{
	if (pager_injected(ALLOCATE))
		return NULL;
	return kzalloc(bytes, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);
}

void pager_free(const void *memory)
{
	kvfree(memory);
}

/* What a reserve tries first. When this fails, it hands out its own stock. */
static void *alloc_for_reserve(gfp_t flags, void *bytes)
{
	return pager_injected(ALLOCATE) ? NULL : kmalloc((size_t)bytes, flags);
}

struct pager_reserve *pager_reserve_create(int count, size_t bytes)
{
	return (struct pager_reserve *)mempool_create(count, alloc_for_reserve, mempool_kfree, (void *)bytes);
}

void pager_reserve_destroy(struct pager_reserve *reserve)
{
	mempool_destroy((mempool_t *)reserve);
}

void *pager_reserve_take(struct pager_reserve *reserve)
{
	return mempool_alloc((mempool_t *)reserve, GFP_KERNEL);
}

void *pager_reserve_take_atomic(struct pager_reserve *reserve)
{
	return mempool_alloc((mempool_t *)reserve, GFP_ATOMIC);
}

void pager_reserve_give(struct pager_reserve *reserve, void *memory)
{
	mempool_free(memory, (mempool_t *)reserve);
}

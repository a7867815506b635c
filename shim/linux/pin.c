// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/scatterlist.h>
#include <linux/sched/signal.h>
#include <linux/user_namespace.h>
#include <pager/injection.h>
#include <pager/pin.h>
#include <shim/compat/linux.h>

u64 pager_pin_limit(void)
{
	return rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
}

bool pager_pin_limit_waived(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK);
}

u64 pager_pin_charged(struct mm_struct *mm)
{
	return atomic64_read(&mm->pinned_vm);
}

bool pager_pin_charge(struct mm_struct *mm, u64 count, u64 limit)
{
	s64 charged = atomic64_read(&mm->pinned_vm);

	do {
		if (charged + count > limit)
			return false;
	} while (!atomic64_try_cmpxchg(&mm->pinned_vm, &charged, charged + count));
	return true;
}

void pager_pin_uncharge(struct mm_struct *mm, u64 count)
{
	atomic64_sub(count, &mm->pinned_vm);
}

int pager_pin_pages(u64 first, u32 count, struct page **pages)
{
	int pinned = pager_injected(PAGE) ?:
		     pin_user_pages_fast(first << PAGE_SHIFT, count, FOLL_LONGTERM, pages);

	if (pinned == count)
		return 0;
	if (pinned < 0)
		return pinned;
	unpin_user_pages(pages, pinned);
	return -EFAULT;
}

void pager_unpin_pages(struct page **pages, u32 count)
{
	unpin_user_pages(pages, count);
}

const size_t pager_sg_entry_bytes = sizeof(struct scatterlist);

static bool ends_stretch(struct page *const *page, struct page *const *end)
{
	return page + 1 == end || page[1] != nth_page(page[0], 1);
}

u32 pager_sg_entries_for(struct page *const *pages, u32 count)
{
	struct page *const *end = pages + count;
	u32 entries = 0;

	for (; pages != end; pages++)
		entries += ends_stretch(pages, end);
	return entries;
}

/* sg_alloc_table_from_pages() does this too, at several times the cost and with an allocation of its own. */
void pager_sg_fill(void *entries, struct page *const *pages, u32 count)
{
	struct page *const *end = pages + count, *const *first = pages;
	struct scatterlist *list = entries;
	u32 used = 0;

	for (; pages != end; pages++) {
		if (ends_stretch(pages, end)) {
			sg_set_page(&list[used++], *first, (pages + 1 - first) << PAGE_SHIFT, 0);
			first = pages + 1;
		}
	}
	sg_init_marker(list, used);
}

void pager_sg_table_of(struct pager_sg_table *table, void *entries, u32 count)
{
	*(struct sg_table *)table = (struct sg_table){ .sgl = entries, .orig_nents = count };
}

void pager_sg_unpin(struct pager_sg_table *table)
{
	struct scatterlist *segment;
	unsigned int i;

	for_each_sgtable_sg(((struct sg_table *)table), segment, i)
		unpin_user_page_range_dirty_lock(sg_page(segment), segment->length >> PAGE_SHIFT, false);
}

int pager_sg_map(struct device *device, struct pager_sg_table *table)
{
	return pager_injected(MAP) ?:
	       dma_map_sgtable(device, (struct sg_table *)table, DMA_TO_DEVICE, DMA_ATTR_NO_WARN);
}

void pager_sg_unmap(struct device *device, struct pager_sg_table *table)
{
	dma_unmap_sgtable(device, (struct sg_table *)table, DMA_TO_DEVICE, DMA_ATTR_SKIP_CPU_SYNC);
}

bool pager_sg_needs_sync(struct device *device, const struct pager_sg_table *table)
{
	struct scatterlist *segment;
	unsigned int i;

	if (!dma_dev_need_sync(device))
		return false;
	for_each_sgtable_dma_sg(((const struct sg_table *)table), segment, i)
		if (dma_need_sync(device, sg_dma_address(segment)))
			return true;
	return false;
}

void pager_sg_sync(struct device *device, struct pager_sg_table *table)
{
	dma_sync_sgtable_for_device(device, (struct sg_table *)table, DMA_TO_DEVICE);
}

u32 pager_sg_mapped_count(const struct pager_sg_table *table)
{
	return ((const struct sg_table *)table)->nents;
}

void pager_sg_read(const struct pager_sg_table *table, struct rdma_pager_run *runs)
{
	struct scatterlist *segment;
	unsigned int i;

	for_each_sgtable_dma_sg(((const struct sg_table *)table), segment, i) {
		runs[i].dma_address = sg_dma_address(segment);
		runs[i].length = sg_dma_len(segment);
	}
}

int pager_buffer_map(struct device *device, void *buffer, size_t bytes, u64 *address)
{
	if (pager_injected(MAP))
		return -ENOMEM;
	*address = dma_map_single_attrs(device, buffer, bytes, DMA_TO_DEVICE, DMA_ATTR_NO_WARN);
	return dma_mapping_error(device, *address);
}

void pager_buffer_unmap(struct device *device, u64 address, size_t bytes)
{
	dma_unmap_single(device, address, bytes, DMA_TO_DEVICE);
}

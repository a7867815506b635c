// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-map-ops.h>
#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/libnvdimm.h>
#include <linux/mem_encrypt.h>
#include <linux/mm.h>
#include <linux/swiotlb.h>
#include <pager/frame.h>
#include <pager/injection.h>
#include <shim/compat/linux.h>

u64 pager_frame_folio_end(u64 frame)
{
	struct folio *folio = pfn_folio(frame);

	return folio_pfn(folio) + folio_nr_pages(folio);
}

u64 pager_frame_tails(u64 frame, u64 count)
{
	u64 tails = 0;

	while (count--)
		tails = tails * 2 + PageTail(pfn_to_page(frame + count));
	return tails;
}

void pager_frame_mark_dirty(u64 frame)
{
	struct folio *folio = pfn_folio(frame);

	/* An anonymous folio has no state for this but the flag. */
	if (!folio_test_anon(folio) || !folio_test_dirty(folio))
		folio_mark_dirty(folio);
}

void pager_frame_get(u64 frame)
{
	folio_get(pfn_folio(frame));
}

u8 *pager_frame_bytes(u64 frame)
{
	return pfn_to_kaddr(frame);
}

void pager_frame_read(u64 frame, u64 offset, void *to, size_t count)
{
	memcpy(to, pager_frame_bytes(frame) + offset, count);
}

void pager_frame_write(u64 frame, u64 offset, const void *from, size_t count)
{
	memcpy(pager_frame_bytes(frame) + offset, from, count);
}

bool pager_frame_is_zero_page(u64 frame)
{
	return is_zero_pfn(frame);
}

static bool lies_in(u64 frame, unsigned long kind)
{
	return region_intersects(PFN_PHYS(frame), PAGE_SIZE, IORESOURCE_MEM, kind) == REGION_INTERSECTS;
}

bool pager_frame_is_persistent(u64 frame)
{
	return lies_in(frame, IORES_DESC_PERSISTENT_MEMORY) ||
	       lies_in(frame, IORES_DESC_PERSISTENT_MEMORY_LEGACY);
}

void pager_write_back(u8 *bytes, size_t count)
{
	arch_wb_cache_pmem(bytes, count);
}

bool pager_dma_is_direct(struct device *device)
{
	return dev_is_dma_coherent(device) && !dma_addressing_limited(device) &&
	       !is_swiotlb_force_bounce(device);
}

bool pager_dma_is_translated(struct device *device)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(device);

	return domain && domain->type != IOMMU_DOMAIN_IDENTITY;
}

bool pager_dma_is_physical(struct device *device)
{
	return !IS_ENABLED(CONFIG_DMA_API_DEBUG) && !get_dma_ops(device) && !use_dma_iommu(device) &&
	       !device->dma_range_map && !device->bus_dma_limit && !__sme_set(0) &&
	       dma_get_mask(device) == DMA_BIT_MASK(64);
}

int pager_dma_map(struct device *device, u64 frame, u64 count, u64 *address)
{
	if (pager_injected(MAP))
		return -ENOMEM;
	*address = dma_map_page_attrs(device, pfn_to_page(frame), 0, count << PAGE_SHIFT,
				      DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN);
	return dma_mapping_error(device, *address);
}

void pager_dma_unmap(struct device *device, u64 address, u64 count)
{
	dma_unmap_page_attrs(device, address, count << PAGE_SHIFT, DMA_BIDIRECTIONAL,
			     DMA_ATTR_SKIP_CPU_SYNC);
}

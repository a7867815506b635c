// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/module.h>
#include <pager/dma_buf.h>
#include <pager/injection.h>

MODULE_IMPORT_NS(DMA_BUF);

int pager_dma_buf_get(int descriptor, struct dma_buf **buffer)
{
	*buffer = dma_buf_get(descriptor);
	return PTR_ERR_OR_ZERO(*buffer);
}

void pager_dma_buf_put(struct dma_buf *buffer)
{
	dma_buf_put(buffer);
}

u64 pager_dma_buf_size(const struct dma_buf *buffer)
{
	return buffer->size;
}

bool pager_dma_buf_is_readable(const struct dma_buf *buffer)
{
	return buffer->file->f_mode & FMODE_READ;
}

u64 pager_dma_buf_references(const struct dma_buf *buffer)
{
	return file_count(buffer->file);
}

bool pager_dma_buf_wait(struct dma_buf *buffer, u64 ns)
{
	return dma_resv_wait_timeout(buffer->resv, dma_resv_usage_rw(false), false,
				     nsecs_to_jiffies(ns) + 1) > 0;
}

/* Only a dynamic importer may reach a GPU's own memory, and it must have this. A pinned buffer stays put. */
static void ignore_move(struct dma_buf_attachment *attachment)
{
}

static const struct dma_buf_attach_ops importer = {
	.allow_peer2peer = true,
	.move_notify = ignore_move,
};

u64 pager_dma_buf_importers(struct dma_buf *buffer)
{
	struct dma_buf_attachment *attachment;
	u64 count = 0;

	dma_resv_lock(buffer->resv, NULL);
	list_for_each_entry(attachment, &buffer->attachments, node)
		count += attachment->importer_ops == &importer;
	dma_resv_unlock(buffer->resv);
	return count;
}

static struct sg_table *pin_and_map(struct dma_buf_attachment *attachment)
{
	int error = pager_injected(PAGE) ?: dma_buf_pin(attachment);
	struct sg_table *table;

	if (error)
		return ERR_PTR(error);
	table = ERR_PTR(pager_injected(MAP)) ?: dma_buf_map_attachment(attachment, DMA_TO_DEVICE);
	if (IS_ERR(table))
		dma_buf_unpin(attachment);
	return table;
}

int pager_dma_buf_map(struct dma_buf *buffer, struct device *device, struct pager_dma_buf_mapping *mapping)
{
	struct dma_buf_attachment *attachment = ERR_PTR(pager_injected(ALLOCATE)) ?:
						dma_buf_dynamic_attach(buffer, device, &importer, NULL);
	struct sg_table *table;

	if (IS_ERR(attachment))
		return PTR_ERR(attachment);
	dma_resv_lock(buffer->resv, NULL);
	table = pin_and_map(attachment);
	dma_resv_unlock(buffer->resv);
	if (IS_ERR(table)) {
		dma_buf_detach(buffer, attachment);
		return PTR_ERR(table);
	}
	get_dma_buf(buffer);
	mapping->attachment = attachment;
	mapping->table = (struct pager_sg_table *)table;
	return 0;
}

void pager_dma_buf_unmap(struct pager_dma_buf_mapping *mapping)
{
	struct dma_buf *buffer = mapping->attachment->dmabuf;

	dma_resv_lock(buffer->resv, NULL);
	dma_buf_unmap_attachment(mapping->attachment, (struct sg_table *)mapping->table, DMA_TO_DEVICE);
	dma_buf_unpin(mapping->attachment);
	dma_resv_unlock(buffer->resv);
	dma_buf_detach(buffer, mapping->attachment);
	dma_buf_put(buffer);
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/pagemap.h>
#include <pager/file.h>
#include <pager/injection.h>
#include <shim/compat/linux.h>

void pager_file_get(struct file *file)
{
	get_file(file);
}

void pager_file_put(struct file *file)
{
	/* A worker's plain fput() is put off, and would make an unmount right after the traffic fail. */
	if (current->flags & PF_KTHREAD)
		__fput_sync(file);
	else
		fput(file);
}

bool pager_file_page_is_ready(struct file *file, u64 page)
{
	struct folio *folio = filemap_get_folio(file->f_mapping, page);
	bool ready;

	if (IS_ERR_OR_NULL(folio))
		return false;
	ready = folio_test_uptodate(folio) && !folio_test_locked(folio) &&
		!folio_test_writeback(folio);
	folio_put(folio);
	return ready;
}

bool pager_file_reports_holes(struct file *file)
{
	return (file_inode(file)->i_sb->s_type->fs_flags & (FS_REQUIRES_DEV | FS_HAS_SUBTYPE)) ==
		       FS_REQUIRES_DEV &&
	       file->f_op->llseek != generic_file_llseek;
}

bool pager_file_is_leased(struct file *file)
{
	struct file_lock_context *locks = locks_inode_context(file_inode(file));

	return locks && !list_empty_careful(&locks->flc_lease);
}

u64 pager_file_next_hole(struct file *file, u64 page)
{
	/* Seeking moves the file position, and this one's belongs to the program. */
	struct file *own = ERR_PTR(pager_injected(ALLOCATE)) ?:
			   kernel_file_open(&file->f_path,
					    O_RDONLY | O_LARGEFILE | O_NONBLOCK | __FMODE_NONOTIFY,
					    file->f_cred);
	loff_t hole;

	if (IS_ERR(own))
		return page;
	hole = vfs_llseek(own, page << PAGE_SHIFT, SEEK_HOLE);
	pager_file_put(own);
	return hole < 0 ? page : hole >> PAGE_SHIFT;
}

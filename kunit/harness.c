// SPDX-License-Identifier: GPL-2.0
#include <kunit/device.h>
#include <kunit/test.h>
#include <kunit/test-bug.h>
#include <linux/dma-mapping.h>
#include <linux/falloc.h>
#include <linux/file.h>
#include <linux/glob.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/shmem_fs.h>
#include <linux/uaccess.h>
#include <pager/module.h>

#include "harness.h"

static char *cases = "*";
module_param(cases, charp, 0);
MODULE_PARM_DESC(cases, "Run only the cases whose names match this glob");

static atomic_t failures;
static bool failures_excused;

void pager_test_fail(const char *file, int line, const char *claim, u64 left, u64 right)
{
	struct kunit *test = kunit_get_current_test();

	atomic_inc(&failures);
	if (failures_excused)
		kunit_info(test, "as intended, not so: %s\n", claim);
	else
		KUNIT_FAIL(test, "%s:%d: not so: %s (%#llx, %#llx)", kbasename(file), line, claim, left, right);
}

u32 pager_test_failures(void)
{
	return atomic_read(&failures);
}

void pager_test_excuse_failures(bool excuse)
{
	failures_excused = excuse;
}

struct device *pager_test_device(void)
{
	struct kunit *test = kunit_get_current_test();
	struct device *device = kunit_device_register(test, "rdma_pager_test");

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, device);
	KUNIT_ASSERT_EQ(test, 0, dma_coerce_mask_and_coherent(device, DMA_BIT_MASK(64)));
#ifdef CONFIG_ARCH_HAS_SYNC_DMA_FOR_DEVICE
	device->dma_coherent = true;
#endif
	return device;
}

void pager_test_map(u64 page, u64 count, enum pager_test_memory kind)
{
	unsigned long address = page << PAGE_SHIFT, bytes = count << PAGE_SHIFT;
	unsigned long protection = kind == PAGER_TEST_READ_ONLY ? PROT_READ : PROT_READ | PROT_WRITE;
	struct kunit *test = kunit_get_current_test();
	struct file *file = NULL;

	if (kind == PAGER_TEST_SHARED_FILE) {
		file = shmem_file_setup("test", bytes, 0);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, file);
	}
	KUNIT_EXPECT_EQ(test, address,
			vm_mmap(file, address, bytes, protection,
				MAP_FIXED | (file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS), 0));
	if (file)
		fput(file);
}

void pager_test_unmap(u64 page, u64 count)
{
	KUNIT_EXPECT_EQ(kunit_get_current_test(), 0, vm_munmap(page << PAGE_SHIFT, count << PAGE_SHIFT));
}

void pager_test_punch_hole(u64 page, u64 count)
{
	struct vm_area_struct *vma;
	struct file *file;
	u64 first;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, page << PAGE_SHIFT);
	file = get_file(vma->vm_file);
	first = vma->vm_pgoff + page - (vma->vm_start >> PAGE_SHIFT);
	mmap_read_unlock(current->mm);
	KUNIT_EXPECT_EQ(kunit_get_current_test(), 0,
			vfs_fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first << PAGE_SHIFT,
				      count << PAGE_SHIFT));
	fput(file);
}

void pager_test_touch(u64 page, bool write)
{
	char __user *byte = (char __user *)(page << PAGE_SHIFT);
	char value = 1;

	KUNIT_EXPECT_EQ(kunit_get_current_test(), 0, write ? put_user(value, byte) : get_user(value, byte));
}

u64 pager_test_frame(u64 page, bool write)
{
	struct page *found;
	long count;

	mmap_read_lock(current->mm);
	count = get_user_pages(page << PAGE_SHIFT, 1, FOLL_NOFAULT | (write ? FOLL_WRITE : 0), &found);
	mmap_read_unlock(current->mm);
	if (count != 1)
		return 0;
	put_page(found);
	return page_to_pfn(found);
}

bool pager_test_frame_is_dirty(u64 frame)
{
	return folio_test_dirty(pfn_folio(frame));
}

void pager_test_frame_clean(u64 frame)
{
	folio_clear_dirty(pfn_folio(frame));
}

u32 pager_test_fail_allocation(u32 nth)
{
	return xchg(&current->fail_nth, nth);
}

static void run_case(struct kunit *test)
{
	/* The first mapping gives the thread its address space. */
	kunit_vm_mmap(test, NULL, 0, PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, 0);
	KUNIT_ASSERT_NOT_NULL(test, current->mm);
	((const struct pager_test_case *)test->param_value)->run();
}

static const void *next_case(const struct pager_test_case *first, const struct pager_test_case *previous,
			     char *name)
{
	const struct pager_test_case *next = previous ? previous + 1 : first;

	while (next->name && !glob_match(cases, next->name))
		next++;
	if (!next->name)
		return NULL;
	strscpy(name, next->name, KUNIT_PARAM_DESC_SIZE);
	return next;
}

/* This module has its own copy of the C++, which starts and stops as the real one does. */
static int start(struct kunit_suite *suite)
{
	return pager_start();
}

static void stop(struct kunit_suite *suite)
{
	pager_stop();
}

/* Kbuild sets PAGER_SUITES to a call of this for each kunit/NAME_test.cpp. */
#define PAGER_SUITE(NAME)								\
	PAGER_DECLARE_SUITE(NAME);							\
	static const void *next_##NAME(const void *previous, char *name)		\
	{										\
		return next_case(pager_tests_##NAME, previous, name);			\
	}										\
	static struct kunit_case cases_##NAME[] = {					\
		KUNIT_CASE_PARAM_ATTR(run_case, next_##NAME,				\
				      { .speed = KUNIT_SPEED_SLOW }), {}		\
	};										\
	static struct kunit_suite suite_##NAME = {					\
		.name = "rdma_pager_" #NAME,						\
		.suite_init = start,							\
		.suite_exit = stop,							\
		.test_cases = cases_##NAME,						\
	};										\
	kunit_test_suite(suite_##NAME)

PAGER_SUITES

MODULE_DESCRIPTION("KUnit suites for rdma_pager");
MODULE_LICENSE("GPL");

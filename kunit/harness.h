/* SPDX-License-Identifier: GPL-2.0 */
/* Between the C++ suites and KUnit. Each case runs in a thread of its own, with an empty address space. */
#ifndef PAGER_KUNIT_HARNESS_H
#define PAGER_KUNIT_HARNESS_H

#include <pager/types.h>

PAGER_BEGIN_C

/* A suite is an array of these that ends with a null name. */
struct pager_test_case {
	const char *name;
	void (*run)(void);
};

#define PAGER_DECLARE_SUITE(NAME) extern const struct pager_test_case pager_tests_##NAME[]

enum pager_test_memory {
	PAGER_TEST_ANONYMOUS,
	PAGER_TEST_READ_ONLY,
	PAGER_TEST_SHARED_FILE,
};

struct device;

void pager_test_fail(const char *file, int line, const char *claim, u64 left, u64 right);
/* Counts every call of pager_test_fail(), also those that were excused and so failed no case. */
u32 pager_test_failures(void);
void pager_test_excuse_failures(bool excuse);
/* Lasts to the end of the case. Its DMA addresses are physical ones. */
struct device *pager_test_device(void);

/* Replaces whatever was mapped there. */
void pager_test_map(u64 page, u64 count, enum pager_test_memory kind);
void pager_test_unmap(u64 page, u64 count);
/* Frees pages of a shared file, and leaves them mapped. */
void pager_test_punch_hole(u64 page, u64 count);
void pager_test_touch(u64 page, bool write);
/* The frame that the CPU has for the page with this permission, or zero. Brings nothing in. */
u64 pager_test_frame(u64 page, bool write);
bool pager_test_frame_is_dirty(u64 frame);
void pager_test_frame_clean(u64 frame);
/* The nth allocation from now fails; zero for none. Returns how many were still to go. */
u32 pager_test_fail_allocation(u32 nth);

PAGER_END_C

#endif

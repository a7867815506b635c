// SPDX-License-Identifier: GPL-2.0
#include <linux/xarray.h>
#include <pager/injection.h>
#include <pager/xarray.h>

void pager_xarray_init(struct pager_xarray *array)
{
	xa_init_flags((struct xarray *)array, XA_FLAGS_ACCOUNT);
}

void pager_xarray_destroy(struct pager_xarray *array)
{
	xa_destroy((struct xarray *)array);
}

void *pager_xarray_load(struct pager_xarray *array, unsigned long index)
{
	return xa_load((struct xarray *)array, index);
}

void *pager_xarray_find(struct pager_xarray *array, unsigned long *index, unsigned long last)
{
	return xa_find((struct xarray *)array, index, last, XA_PRESENT);
}

u32 pager_xarray_extract(struct pager_xarray *array, void **entries, u32 room, unsigned long first,
			 unsigned long last)
{
	return xa_extract((struct xarray *)array, entries, first, last, room, XA_PRESENT);
}

int pager_xarray_reserve(struct pager_xarray *array, unsigned long index)
{
	return pager_injected(ALLOCATE) ?:
	       xa_reserve((struct xarray *)array, index, GFP_KERNEL | __GFP_NOWARN);
}

/* Neither filled nor reserved, so that a store may need memory. */
static bool is_vacant(struct pager_xarray *array, unsigned long index)
{
	XA_STATE(state, (struct xarray *)array, index);

	guard(rcu)();
	return !xas_load(&state);
}

int pager_xarray_store_nowait(struct pager_xarray *array, unsigned long index, void *entry)
{
	if (IS_ENABLED(CONFIG_FAULT_INJECTION) && is_vacant(array, index) && pager_injected(ALLOCATE))
		return -ENOMEM;
	return xa_err(xa_store((struct xarray *)array, index, entry, GFP_NOWAIT | __GFP_NOWARN));
}

void pager_xarray_erase(struct pager_xarray *array, unsigned long index)
{
	xa_erase((struct xarray *)array, index);
}

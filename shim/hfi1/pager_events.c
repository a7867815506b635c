// SPDX-License-Identifier: GPL-2.0
/*
 * hfi1 starts its link before it registers its IB device, and stops it after that has gone. The IB core
 * cannot take an event at those times. The linker sends the driver's calls here.
 */
#include "pager_hooks.h"

#include "mad.h"

void __wrap_ib_dispatch_event(const struct ib_event *event)
{
	if (!ib_device_try_get(event->device))
		return;
	__real_ib_dispatch_event(event);
	ib_device_put(event->device);
}

int __wrap_hfi1_register_ib_device(struct hfi1_devdata *dd)
{
	int error = __real_hfi1_register_ib_device(dd);

	/* The link may have come up, unheard, after the core had read the table. */
	if (!error)
		hfi1_event_pkey_change(dd, dd->pport->port);
	return error;
}

// SPDX-License-Identifier: GPL-2.0
/* Exports come from C, where genksyms can read the prototypes. */
#include <linux/export.h>
#include <pager/rxe.h>

EXPORT_SYMBOL_GPL(pager_rxe_attach);
EXPORT_SYMBOL_GPL(pager_rxe_detach);
EXPORT_SYMBOL_GPL(pager_rxe_advise);
EXPORT_SYMBOL_GPL(pager_rxe_register);
EXPORT_SYMBOL_GPL(pager_rxe_check_new_access);
EXPORT_SYMBOL_GPL(pager_rxe_hold);
EXPORT_SYMBOL_GPL(pager_rxe_deregister);
EXPORT_SYMBOL_GPL(pager_rxe_copy);
EXPORT_SYMBOL_GPL(pager_rxe_modify);
EXPORT_SYMBOL_GPL(pager_rxe_walk);
EXPORT_SYMBOL_GPL(pager_rxe_open_gate);
EXPORT_SYMBOL_GPL(pager_rxe_close_gate);
EXPORT_SYMBOL_GPL(pager_rxe_put_gate);
EXPORT_SYMBOL_GPL(pager_rxe_reset_gate);
EXPORT_SYMBOL_GPL(pager_rxe_missed);
EXPORT_SYMBOL_GPL(pager_rxe_persist);
EXPORT_SYMBOL_GPL(pager_rxe_must_wait);
EXPORT_SYMBOL_GPL(pager_rxe_park);
EXPORT_SYMBOL_GPL(pager_rxe_is_waiting);
EXPORT_SYMBOL_GPL(pager_rxe_excuses_timeout);

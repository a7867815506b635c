// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/swapops.h>
#include <pager/page_table.h>
#include <shim/compat/linux.h>

/*
 * Reads the middle-level entry for an address, and how far that answer reaches. Interrupts must be off,
 * which keeps the tables from being freed, as it does for the fast path of get_user_pages().
 */
static pmd_t read_pmd(struct mm_struct *mm, unsigned long address, unsigned long *reach)
{
	pgd_t *pgdp = pgd_offset(mm, address);
	pgd_t pgd = pgdp_get(pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	*reach = PGDIR_SIZE;
	if (pgd_none(pgd))
		return __pmd(0);
	*reach = P4D_SIZE;
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = p4dp_get(p4dp);
	if (p4d_none(p4d))
		return __pmd(0);
	*reach = PUD_SIZE;
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = pudp_get(pudp);
	if (!pud_present(pud) || pud_leaf(pud))
		return __pmd(pud_val(pud));
	*reach = PMD_SIZE;
	return pmdp_get_lockless(pmd_offset_lockless(pudp, pud, address));
}

u64 pager_page_table_skip_empty(struct mm_struct *mm, u64 page, u64 end)
{
	unsigned long reach, flags;
	pmd_t pmd;

	while (page < min_t(u64, end, TASK_SIZE_MAX >> PAGE_SHIFT)) {
		local_irq_save(flags);
		pmd = read_pmd(mm, page << PAGE_SHIFT, &reach);
		local_irq_restore(flags);
		if (!pmd_none(pmd))
			return page;
		page = round_up(page + 1, reach >> PAGE_SHIFT);
	}
	return end;
}

bool pager_page_table_is_away(struct mm_struct *mm, u64 page)
{
	unsigned long address = page << PAGE_SHIFT, reach, flags;
	pte_t pte = __pte(0);
	pmd_t pmd;

	local_irq_save(flags);
	pmd = read_pmd(mm, address, &reach);
	if (pmd_present(pmd) && !pmd_leaf(pmd))
		pte = ptep_get_lockless(pte_offset_kernel(&pmd, address));
	local_irq_restore(flags);
	return is_swap_pmd(pmd) || (is_swap_pte(pte) && non_swap_entry(pte_to_swp_entry(pte)));
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/hugetlb.h>
#include <linux/magic.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>
#include <linux/userfaultfd_k.h>
#include <pager/injection.h>
#include <pager/mm.h>

struct mm_struct *pager_mm_grab_current(void)
{
	mmgrab(current->mm);
	return current->mm;
}

void pager_mm_drop(struct mm_struct *mm)
{
	mmdrop(mm);
}

struct pid *pager_process_get_current(void)
{
	return get_pid(task_tgid(current));
}

void pager_process_put(struct pid *process)
{
	put_pid(process);
}

bool pager_process_lives_in(struct pid *process, struct mm_struct *mm)
{
	struct task_struct *leader;

	guard(rcu)();
	leader = pid_task(process, PIDTYPE_TGID);
	/* The first thread may end before the others, and then it has no memory. */
	return leader && !(READ_ONCE(leader->signal->flags) & SIGNAL_GROUP_EXIT) &&
	       (READ_ONCE(leader->mm) ?: mm) == mm;
}

u64 pager_mm_page_limit(void)
{
	return TASK_SIZE_MAX >> PAGE_SHIFT;
}

bool pager_mm_enter(struct mm_struct *mm, struct pager_visit *visit)
{
	if (!mmget_not_zero(mm))
		return false;
	visit->owner = get_mem_cgroup_from_mm(mm);
	visit->outer = set_active_memcg(visit->owner);
	return true;
}

void pager_mm_leave(struct mm_struct *mm, struct pager_visit *visit)
{
	set_active_memcg(visit->outer);
	mem_cgroup_put(visit->owner);
	/* The last user tears the process down, which may wait for the very key that we hold. */
	mmput_async(mm);
}

u64 pager_mm_room(const struct pager_visit *visit)
{
	long room = si_mem_available();
#ifdef CONFIG_MEMCG
	struct mem_cgroup *group;

	for (group = visit->owner; group; group = parent_mem_cgroup(group)) {
		long limit = min(READ_ONCE(group->memory.max), READ_ONCE(group->memory.high));

		room = min(room, limit - (long)page_counter_read(&group->memory));
	}
#endif
	return max(room, 0L);
}

void pager_mm_lock(struct mm_struct *mm)
{
	mmap_read_lock(mm);
}

void pager_mm_unlock(struct mm_struct *mm)
{
	mmap_read_unlock(mm);
}

bool pager_mm_find(struct mm_struct *mm, u64 page, struct pager_mapping *mapping)
{
	struct vm_area_struct *vma = find_vma(mm, page << PAGE_SHIFT);
	struct file *file;

	if (!vma)
		return false;
	file = vma->vm_file;
	*mapping = (struct pager_mapping) {
		.vma = vma,
		.file = file,
		.first = vma->vm_start >> PAGE_SHIFT,
		.end = vma->vm_end >> PAGE_SHIFT,
		.file_page = vma->vm_pgoff,
		.readable = (vma->vm_flags & (VM_READ | VM_IO | VM_PFNMAP)) == VM_READ,
		.writable = vma->vm_flags & VM_WRITE,
		.shared = vma->vm_flags & VM_MAYSHARE,
		.anonymous = vma_is_anonymous(vma),
		.shmem = file && shmem_mapping(file->f_mapping),
		.nameless = file && IS_PRIVATE(file_inode(file)),
		.regular_file = file && S_ISREG(file_inode(file)->i_mode),
		.dax = vma_is_dax(vma),
		.hugetlb = is_vm_hugetlb_page(vma),
		.random = vma->vm_flags & VM_RAND_READ,
		.userfault = userfaultfd_armed(vma),
		.secret = file && file_inode(file)->i_sb->s_magic == SECRETMEM_MAGIC,
	};
	return true;
}

enum pager_fault_result pager_mm_fault(struct vm_area_struct *vma, u64 page, bool write,
				       enum pager_fault_wait wait)
{
	static const unsigned int wait_flags[] = {
		[PAGER_WAIT_LOCKED] = 0,
		[PAGER_WAIT_UNLOCKED] = FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_KILLABLE,
		[PAGER_WAIT_AGAIN] = FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_KILLABLE | FAULT_FLAG_TRIED,
		[PAGER_WAIT_NEVER] = FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT,
	};
	unsigned int flags = FAULT_FLAG_REMOTE | wait_flags[wait] | (write ? FAULT_FLAG_WRITE : 0);
	vm_fault_t result = pager_injected(PAGE) ? VM_FAULT_OOM :
						   handle_mm_fault(vma, page << PAGE_SHIFT, flags, NULL);

	if (result & VM_FAULT_COMPLETED)
		return PAGER_FAULT_DONE_UNLOCKED;
	if (result & VM_FAULT_ERROR)
		return result & VM_FAULT_OOM ? PAGER_FAULT_NO_MEMORY : PAGER_FAULT_FAILED;
	return result & VM_FAULT_RETRY ? PAGER_FAULT_RETRY : PAGER_FAULT_DONE;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels from 5.10 on, and nothing else. */
#ifndef ELLIPSIS_KMOD_COMPAT_H
#define ELLIPSIS_KMOD_COMPAT_H

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/sched/rt.h>
#include <linux/security.h>
#include <linux/version.h>
#include <uapi/linux/sched/types.h>

#define ELL_SINCE(major, minor)	(LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

#if !ELL_SINCE(5, 10)
#error "Ellipsis needs Linux 5.10 or later"
#endif

#if ELL_SINCE(5, 11)
#include <crypto/sha2.h>
#else
#include <crypto/sha.h>
#endif

#if ELL_SINCE(6, 4)
#include <linux/hex.h>
#endif

#if ELL_SINCE(6, 12)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#define rt_or_dl_task_policy	task_is_realtime
#define rt_or_dl_task		rt_task
#endif

/* Until then, kauditd's retry queue has no limit, and its hooks are not told the error. */
#define ELL_PARKING_IS_LIMITED	(LINUX_VERSION_CODE >= KERNEL_VERSION(5, 10, 98))

/* What the security modules know a task or a file by. */
struct ell_subject_id {
#if ELL_SINCE(6, 13)
	struct lsm_prop id;
#else
	u32 id;
#endif
};

static __always_inline void ell_current_subject(struct ell_subject_id *subject)
{
#if ELL_SINCE(6, 13)
	memset(subject, 0, sizeof(*subject));
	security_current_getlsmprop_subj(&subject->id);
#elif ELL_SINCE(5, 17)
	security_current_getsecid_subj(&subject->id);
#elif ELL_SINCE(5, 13)
	security_task_getsecid_subj(current, &subject->id);
#else
	security_task_getsecid(current, &subject->id);
#endif
}

/* Return a reference to the current task's executable, or NULL. */
static inline struct file *ell_current_exe(void)
{
	struct file *exe;

	rcu_read_lock();
#if ELL_SINCE(6, 7)
	exe = get_file_rcu(&current->mm->exe_file);
#else
	exe = rcu_dereference(current->mm->exe_file);
	if (exe && !get_file_rcu(exe))
		exe = NULL;
#endif
	rcu_read_unlock();
	return exe;
}

/* Before 5.15 a module can give a thread no real-time priority of its choice but 1. */
static inline int ell_set_fifo(struct task_struct *task, unsigned int priority)
{
#if ELL_SINCE(5, 15)
	return sched_setattr_nocheck(task, &(struct sched_attr){
		.sched_policy = SCHED_FIFO,
		.sched_priority = priority,
	});
#else
	if (priority != 1)
		return -EINVAL;
	sched_set_fifo_low(task);
	return 0;
#endif
}

/* ftrace can divert a call only where it is entered before the function's prologue. */
#if (defined(CONFIG_ARM64) || defined(CONFIG_X86_64)) && \
	(defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS) || defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS))
#define ELL_FTRACE_DIVERTS

/*
 * How far into a function ftrace's call is. Given only its start, ftrace may
 * choose the call of a discarded weak function that lies after it.
 */
#ifdef CONFIG_ARM64
#define ELL_FTRACE_SITE			(IS_ENABLED(CONFIG_ARM64_BTI_KERNEL) ? 8 : 4)
#else
#define ELL_FTRACE_SITE			(IS_ENABLED(CONFIG_X86_KERNEL_IBT) ? 4 : 0)
#endif

#if ELL_SINCE(6, 2) && defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
#define ELL_FTRACE_FLAGS		0
#define ell_ftrace_argument		ftrace_regs_get_argument
#define ell_ftrace_divert		ftrace_regs_set_instruction_pointer
#elif ELL_SINCE(5, 11)
#define ELL_FTRACE_FLAGS		FTRACE_OPS_FL_SAVE_REGS
#define ell_ftrace_argument(regs, n)	regs_get_kernel_argument(ftrace_get_regs(regs), n)
#define ell_ftrace_divert(regs, ip)	instruction_pointer_set(ftrace_get_regs(regs), ip)
#else
#define ftrace_regs			pt_regs
#define ELL_FTRACE_FLAGS		(FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_RECURSION_SAFE)
#define ell_ftrace_argument		regs_get_kernel_argument
#define ell_ftrace_divert		instruction_pointer_set
#endif

#endif

#ifdef CONFIG_ARM
#define regs_get_kernel_argument(regs, n)	((regs)->uregs[n])
#endif

#endif

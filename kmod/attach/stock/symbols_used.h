/* SPDX-License-Identifier: GPL-2.0 */
/* It is included once for each meaning of ELL_SYMBOL(). */
ELL_SYMBOL(__audit_fd_pair);
ELL_SYMBOL(__audit_mmap_fd);
ELL_SYMBOL(__audit_ptrace);
ELL_SYMBOL(__audit_sockaddr);
ELL_SYMBOL(__audit_syscall_entry);
ELL_SYMBOL(__audit_syscall_exit);
ELL_SYMBOL(audit_filter);
ELL_SYMBOL(audit_log_lost);
ELL_SYMBOL(audit_receive);
ELL_SYMBOL(audit_serial);
ELL_SYMBOL(auditsc_get_stamp);
ELL_SYMBOL(kauditd_rehold_skb);
ELL_SYMBOL(kauditd_retry_skb);

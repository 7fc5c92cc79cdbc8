// SPDX-License-Identifier: GPL-2.0

#include <asm/syscall.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <net/netlink.h>

#include "fault.h"
#include "learn.h"
#include "queue.h"
#include "spare.h"
#include "symbols.h"

#define RESULT		(-ENOTRECOVERABLE)
/* The most words between the key and the socket address. */
#define MOST_COLLECTED	8

const char *const ell_context_field_names[ELL_CONTEXT_FIELDS] = {
	[ELL_IN_SYSCALL] = "in_syscall",
	[ELL_SERIAL] = "serial",
	[ELL_CTIME] = "ctime",
	[ELL_MAJOR] = "major",
	[ELL_ARGV] = "argv",
	[ELL_RETURN_CODE] = "return_code",
	[ELL_RETURN_VALID] = "return_valid",
	[ELL_NAMES_LIST] = "names_list",
	[ELL_FILTERKEY] = "filterkey",
	[ELL_SOCKADDR_DATA] = "sockaddr",
	[ELL_SOCKADDR_LEN] = "sockaddr_len",
	[ELL_ARCH] = "arch",
	[ELL_TARGET_PID] = "target_pid",
	[ELL_TYPE] = "type",
	[ELL_MMAP_FD] = "mmap",
	[ELL_FDS] = "fds",
	[ELL_TITLE] = "proctitle",
};

unsigned int ell_context_offsets[ELL_CONTEXT_FIELDS] __read_mostly;

static unsigned int *const offsets = ell_context_offsets;
static u32 serial;

u32 ell_learn_serial(void)
{
	return serial;
}

/* The field is the first place, from @from on, that has come to hold @value. */
static void find(enum ell_context_field field, const struct ell_snapshot *before,
		 const struct ell_snapshot *now, size_t from, const void *value, size_t size)
{
	size_t step = min(size, sizeof(long));

	for (size_t at = ALIGN(from, step); at + size <= sizeof(*now); at += step) {
		if (!memcmp((const u8 *)now + at, value, size) &&
		    memcmp((const u8 *)before + at, value, size)) {
			offsets[field] = at;
			return;
		}
	}
}

#define FIND(field, before, now, from, type, value) \
	find(field, before, now, from, &(type) { value }, sizeof(type))

/* An empty list points at itself. Audit's first is of names, and the key follows it. */
static void find_names(const struct ell_snapshot *now)
{
	const unsigned long *context = (const unsigned long *)audit_context();

	for (size_t i = 0; i + 2 < ARRAY_SIZE(now->words); i++) {
		if (now->words[i] == (unsigned long)&context[i] && now->words[i + 1] == now->words[i]) {
			offsets[ELL_NAMES_LIST] = i * sizeof(long);
			offsets[ELL_FILTERKEY] = offsets[ELL_NAMES_LIST] + sizeof(struct list_head);
			return;
		}
	}
}

/* Nothing that the buffer seems to point at is trusted before its header has been read. */
static int read_header(struct audit_buffer *buffer, s64 *seconds)
{
	struct sk_buff *skb = ell_fault_is_staged("buffer") ? NULL : ell_buffer_skb(buffer);
	char record[NLMSG_HDRLEN + 48] = "";
	unsigned int len, ms;
	u8 *data;

	if (copy_from_kernel_nofault(&data, &skb->data, sizeof(data)) ||
	    copy_from_kernel_nofault(&len, &skb->len, sizeof(len)) || len >= sizeof(record) ||
	    copy_from_kernel_nofault(record, data, len) ||
	    sscanf(record + NLMSG_HDRLEN, "audit(%lld.%u:%u): ", seconds, &ms, &serial) != 3)
		return ell_fault("an audit buffer does not begin with its record");
	return 0;
}

static void send_task(void *buffer)
{
	audit_log_task_info(buffer);
	audit_log_end(buffer);
}

/* A record within the syscall gives it a serial, and makes audit log it at its end. */
static int learn_from_record(const struct ell_snapshot *before, struct ell_snapshot *now)
{
	struct audit_buffer *buffer = audit_log_start(audit_context(), GFP_KERNEL, AUDIT_KERNEL);
	struct audit_context *numbered;
	s64 seconds;
	int err;

	if (!buffer)
		return ell_fault("audit refuses a record: its backlog is full");
	err = read_header(buffer, &seconds);
	ell_queues[ELL_MAIN_QUEUE] = ell_trial_intercept(send_task, buffer);
	ell_snapshot_take(now);
	numbered = kmemdup(now, sizeof(*now), GFP_KERNEL);
	if (!numbered)
		return -ENOMEM;
	ell_spare_init(numbered);
	if (err)
		return err;
	if (!ell_queues[ELL_MAIN_QUEUE] || ell_fault_is_staged("queue"))
		return ell_fault("a record does not reach audit's queue as one: there is a rate limit, or several security modules label tasks");

	FIND(ELL_CTIME, before, now, 0, s64, seconds);
	/* Before it lie four words of state, which are small numbers as a serial can be. */
	FIND(ELL_SERIAL, before, now, 4 * sizeof(int), u32, serial);
	return ell_spare_refill() ? 0 : ell_fault("audit has no buffers to spare: its backlog is full");
}

static void learn_from_collectors(const struct ell_snapshot *before, struct ell_snapshot *now)
{
	char address[] = ELL_TRIAL_ADDRESS;
	size_t from = offsets[ELL_FILTERKEY];

	unexported(__audit_sockaddr)(sizeof(address), address);
	unexported(__audit_fd_pair)(ELL_TRIAL_FD, ELL_TRIAL_FD + 1);
	unexported(__audit_mmap_fd)(ELL_TRIAL_MMAP_FD, ELL_TRIAL_MMAP_FLAGS);
	ell_snapshot_take(now);
	FIND(ELL_SOCKADDR_LEN, before, now, from, size_t, sizeof(address));
	FIND(ELL_FDS, before, now, from, int, ELL_TRIAL_FD);
	FIND(ELL_TYPE, before, now, from, int, AUDIT_MMAP);
	FIND(ELL_MMAP_FD, before, now, offsets[ELL_TYPE], int, ELL_TRIAL_MMAP_FD);
	if (offsets[ELL_SOCKADDR_LEN] > from &&
	    offsets[ELL_SOCKADDR_LEN] <= from + (MOST_COLLECTED + 2) * sizeof(long))
		offsets[ELL_SOCKADDR_DATA] = offsets[ELL_SOCKADDR_LEN] - sizeof(void *);

	unexported(__audit_ptrace)(current);
	ell_snapshot_take(now);
	FIND(ELL_TARGET_PID, before, now, offsets[ELL_ARCH], pid_t, task_tgid_nr(current));
}

static int learn_from_syscall(struct ell_trial *trial, struct ell_snapshot *before,
			      struct ell_snapshot *now)
{
	static const unsigned long argv[] = ELL_TRIAL_ARGV;
	int err;

	ell_snapshot_take(before);
	find_names(before);
	ell_trial_enter();
	ell_snapshot_take(now);
	FIND(ELL_IN_SYSCALL, before, now, sizeof(int), int, 1);
	FIND(ELL_MAJOR, before, now, 0, int, ELL_TRIAL_NR);
	find(ELL_ARGV, before, now, 0, argv, sizeof(argv));
	FIND(ELL_ARCH, before, now, offsets[ELL_FILTERKEY], int, syscall_get_arch(current));

	err = offsets[ELL_MAJOR] ? learn_from_record(before, now) :
	      ell_fault("auditing is disabled: boot with audit=1");
	if (!err)
		learn_from_collectors(before, now);
	trial->hold = err;
	ell_trial_leave(trial, RESULT);
	if (err)
		return err;
	if (!trial->syscall[0])
		return ell_fault("audit's records do not pass our probes");

	FIND(ELL_RETURN_CODE, before, &trial->at_exit, 0, long, RESULT);
	FIND(ELL_RETURN_VALID, before, &trial->at_exit, offsets[ELL_RETURN_CODE], int,
	     ELL_RETURNED_FAILURE);
	ell_snapshot_take(now);
	FIND(ELL_TITLE, &trial->at_exit, now, offsets[ELL_FDS], int, strlen(ELL_TRIAL_TITLE));
	return 0;
}

static void send_to_retry(void *skb)
{
	unexported(kauditd_retry_skb)(skb, 0);
}

static void send_to_hold(void *skb)
{
	unexported(kauditd_rehold_skb)(skb, 0);
}

/* If it gets past us, auditd ignores it. */
static int find_queue(int queue, void (*send)(void *skb))
{
	struct sk_buff *skb = nlmsg_new(0, GFP_KERNEL);

	if (!skb)
		return -ENOMEM;
	nlmsg_put(skb, 0, 0, AUDIT_EOE, 0, 0);
	ell_queues[queue] = ell_trial_intercept(send, skb);
	if (!ell_queues[queue] || ell_queues[queue] == ell_queues[queue - 1])
		return ell_fault("the queues where records wait for auditd cannot be found, or are full");
	return 0;
}

int ell_learn(struct ell_trial *trial)
{
	struct ell_snapshot *snapshots = kmalloc_array(2, sizeof(*snapshots), GFP_KERNEL);
	int err = snapshots ? learn_from_syscall(trial, &snapshots[0], &snapshots[1]) : -ENOMEM;

	kfree(snapshots);
	for (int field = 0; field < ELL_CONTEXT_FIELDS && !err; field++) {
		if (!offsets[field])
			err = ell_fault("an audit context's %s cannot be found",
					ell_context_field_names[field]);
		if (ell_fault_is_staged(ell_context_field_names[field]))
			offsets[field] += sizeof(long);
	}
	return err ?: find_queue(ELL_RETRY_QUEUE, send_to_retry) ?:
	       find_queue(ELL_HOLD_QUEUE, send_to_hold);
}

// SPDX-License-Identifier: GPL-2.0

#include <linux/audit.h>
#include <linux/net.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/workqueue.h>
#include <net/netlink.h>
#include <net/sock.h>

#include "fault.h"
#include "probe.h"
#include "queue.h"
#include "symbols.h"

#define ANSWER_TIMEOUT	(10 * HZ)
#define LEAST_RESERVE	2048U

struct sk_buff_head *ell_queues[ELL_QUEUES];
DEFINE_PER_CPU(atomic_long_t, ell_queue_bytes);

static struct task_struct *kauditd;
static u32 limit;
static bool waits, panics = true;

/* Audit's count is @lost_before and what we have seen of it. It has no part in @spared. */
static atomic_t lost_seen, spared;
static u32 lost_before;

static bool see_loss(unsigned long cause, unsigned long a1, unsigned long a2)
{
	atomic_inc(&lost_seen);
	return false;
}

static struct ell_probe loss_probe = { "audit_log_lost", see_loss };

u32 ell_queue_losses(void)
{
	return READ_ONCE(lost_before) + atomic_read(&lost_seen) + atomic_read(&spared);
}

void ell_queue_count_loss(const char *cause)
{
	if (READ_ONCE(panics))
		atomic_inc(&spared);
	else
		unexported(audit_log_lost)(cause);
}

/* As auditctl -s does. */
static int ask_audit(struct socket *socket, struct audit_status *status)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr to = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) }, from = {};
	struct {
		struct nlmsghdr header;
		struct audit_status status;
	} message = { { NLMSG_HDRLEN, AUDIT_GET, NLM_F_REQUEST } };
	struct kvec request = { &message, NLMSG_HDRLEN }, answer = { &message, sizeof(message) };
	int len;

	socket->sk->sk_rcvtimeo = ANSWER_TIMEOUT;
	len = kernel_sendmsg(socket, &to, &request, 1, request.iov_len);
	if (len >= 0)
		len = kernel_recvmsg(socket, &from, &answer, 1, answer.iov_len, 0);
	if (len < 0)
		return len;
	*status = message.status;
	return message.header.nlmsg_type == AUDIT_GET ? 0 : -EPROTO;
}

struct reading {
	struct work_struct work;
	int err;
};

static void read_settings(struct work_struct *work)
{
	static DEFINE_MUTEX(one_at_a_time);
	struct reading *reading = container_of(work, struct reading, work);
	struct audit_status status;
	struct socket *socket;
	u32 seen;

	reading->err = sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, NETLINK_AUDIT, &socket);
	if (reading->err)
		return;
	mutex_lock(&one_at_a_time);
	/* A loss in between is counted twice, which is better than never. */
	seen = atomic_read(&lost_seen);
	reading->err = ask_audit(socket, &status);
	if (!reading->err) {
		WRITE_ONCE(limit, status.backlog_limit);
		WRITE_ONCE(waits, status.backlog_wait_time);
		WRITE_ONCE(panics, status.failure == AUDIT_FAIL_PANIC);
		WRITE_ONCE(lost_before, status.lost - seen);
	}
	mutex_unlock(&one_at_a_time);
	sock_release(socket);
}

/* A kernel worker has the privileges that the caller may lack. */
int ell_queue_read_settings(void)
{
	struct reading reading;

	INIT_WORK_ONSTACK(&reading.work, read_settings);
	queue_work(system_long_wq, &reading.work);
	flush_work(&reading.work);
	destroy_work_on_stack(&reading.work);
	return reading.err;
}

void ell_queue_distrust_settings(void)
{
	WRITE_ONCE(panics, true);
}

static u32 length(int queue)
{
	return skb_queue_len_lockless(ell_queues[queue]);
}

bool ell_queue_is_below_limit(void)
{
	u32 most = READ_ONCE(limit);

	return !most || length(ELL_MAIN_QUEUE) < most - most / 8;
}

void ell_queue_look(struct ell_backlog *backlog)
{
	u32 held = length(ELL_HOLD_QUEUE);

	backlog->length = length(ELL_MAIN_QUEUE) + length(ELL_RETRY_QUEUE) + held;
	backlog->limit = READ_ONCE(limit);
	backlog->reserve = max(backlog->limit / 2, LEAST_RESERVE);
	backlog->waits = READ_ONCE(waits);
	backlog->deserted = held;
}

bool ell_queue_is_within_reserve(void)
{
	struct ell_backlog backlog;

	ell_queue_look(&backlog);
	return !backlog.limit || backlog.length <= (u64)backlog.limit + backlog.reserve;
}

int ell_queue_add(int type, const char *head, const char *text, size_t len, gfp_t gfp)
{
	size_t head_len = strlen(head);
	/* Audit prints a record that it cannot deliver as a string. */
	struct sk_buff *skb = nlmsg_new(head_len + len + 1, gfp | __GFP_NOWARN);

	if (!skb) {
		ell_queue_count_loss("out of memory for Ellipsis");
		return -ENOMEM;
	}
	/* auditd expects a length without the header's. */
	nlmsg_put(skb, 0, 0, type, 0, 0)->nlmsg_len = head_len + len;
	skb_put_data(skb, head, head_len);
	skb_put_data(skb, text, len);
	*skb_tail_pointer(skb) = '\0';
	ell_queue_count_bytes(skb);
	skb_queue_tail(ell_queues[ELL_MAIN_QUEUE], skb);
	wake_up_process(kauditd);
	return 0;
}

/* It never ends, and no program can pass for a kernel thread. */
static struct task_struct *find_kauditd(void)
{
	struct task_struct *task, *found = NULL;

	rcu_read_lock();
	for_each_process(task)
		if (task->flags & PF_KTHREAD && !strcmp(task->comm, "kauditd"))
			found = task;
	rcu_read_unlock();
	return ell_fault_is_staged("kauditd") ? NULL : found;
}

int ell_queue_init(void)
{
	int err;

	kauditd = find_kauditd();
	if (!kauditd)
		return ell_fault("there is no kauditd: the kernel was started with audit=0");
	err = ell_probe_attach(&loss_probe);
	if (err)
		return err;
	err = ell_queue_read_settings();
	return err ? ell_fault("audit does not tell its settings: error %d", -err) : 0;
}

void ell_queue_exit(void)
{
	ell_probe_detach(&loss_probe);
}

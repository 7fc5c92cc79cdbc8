// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>

#include "../../capture.h"
#include "names.h"
#include "probe.h"
#include "spare.h"
#include "symbols.h"
#include "trial.h"

enum { START, END, FILTER, COMMAND_LINE, QUEUE_TAIL, QUEUE_HEAD, PROBES };

static struct ell_probe probes[PROBES];
static struct task_struct *subject;

/* Only the subject touches these. */
static struct ell_trial *running;
static struct {
	bool on;
	void *own;	/* a buffer can have a queue of its own */
	int count;
	struct sk_buff_head *queue;
} interception;

size_t ell_context_size(void)
{
	return min_t(size_t, ksize(audit_context()), ELL_CONTEXT_MAX);
}

void ell_snapshot_take(struct ell_snapshot *snapshot)
{
	unsigned long *words = (unsigned long *)audit_context();
	size_t count = ell_context_size() / sizeof(long);

	memset(snapshot, 0, sizeof(*snapshot));
	/* Where the structure ends within its allocation is not known. */
	for (size_t i = 0; i < count; i++)
		snapshot->words[i] = READ_ONCE_NOCHECK(words[i]);
}

static bool is_subject(void)
{
	return current == READ_ONCE(subject) && in_task();
}

static bool diverts_record(unsigned long a0, unsigned long a1, unsigned long a2)
{
	return is_subject() && running;
}

static bool diverts_subject(unsigned long a0, unsigned long a1, unsigned long a2)
{
	return is_subject();
}

/* The one write to a place that is not proved. It is undone before audit reads anything else. */
static void swap_key(const char *from, const char *to)
{
	const char **key = ell_context_at(audit_context(), const char *, ELL_FILTERKEY);

	if (*key == from)
		*key = to;
}

static const char trial_key[] = ELL_TRIAL_KEY;

static struct audit_buffer *start_record(struct audit_context *context, gfp_t gfp, int type)
{
	struct ell_trial *trial = running;
	struct audit_buffer *buffer = NULL;
	struct ell_collected collected;

	if (trial->records < ARRAY_SIZE(trial->types))
		trial->types[trial->records++] = type;
	if (type != AUDIT_SYSCALL || !trial->hold)
		buffer = ell_spare_take(type);
	if (type == AUDIT_SYSCALL) {
		ell_snapshot_take(&trial->at_exit);
		if (trial->keyed && buffer)
			swap_key(NULL, trial_key);
		if (trial->keyed)
			trial->call = ell_context_call(context);
		trial->captured = trial->captures && ell_names_collect(context, &collected) &&
				  ell_capture_auxiliary(&trial->auxiliary, &collected);
	}
	ell_probe_leave(&probes[START]);
	return buffer;
}

static void end_record(struct audit_buffer *buffer)
{
	int type = buffer ? nlmsg_hdr(ell_buffer_skb(buffer))->nlmsg_type : 0;
	struct ell_trial *trial = running;

	if (type == AUDIT_SYSCALL) {
		if (trial->keyed)
			swap_key(trial_key, NULL);
		snprintf(trial->syscall, sizeof(trial->syscall), "%.*s",
			 (int)ell_buffer_len(buffer), ell_buffer_text(buffer));
	} else if (type == AUDIT_PROCTITLE) {
		snprintf(trial->title, sizeof(trial->title), "%.*s",
			 (int)ell_buffer_len(buffer), ell_buffer_text(buffer));
	} else if (buffer) {
		size_t len = strlen(trial->others);

		snprintf(trial->others + len, sizeof(trial->others) - len, "%.*s",
			 (int)ell_buffer_len(buffer), ell_buffer_text(buffer));
	}
	if (buffer)
		ell_spare_return(buffer);
	ell_probe_leave(&probes[END]);
}

/* No exclude rule may hide a trial's record. Some kernels filter before the body that we divert. */
static int filter(int type, unsigned int list)
{
	ell_probe_leave(&probes[FILTER]);
	return 1;
}

/* A kernel thread has no command line of its own. This one ends with a zero, as a real one does. */
static int command_line(struct task_struct *task, char *line, int size)
{
	int len = strscpy(line, ELL_TRIAL_TITLE, size) + 1;

	ell_probe_leave(&probes[COMMAND_LINE]);
	return len;
}

static bool diverts_queueing(unsigned long queue, unsigned long skb, unsigned long a2)
{
	return is_subject() && interception.on && queue != (unsigned long)interception.own;
}

static void intercept(struct sk_buff_head *queue, struct sk_buff *skb)
{
	interception.count++;
	interception.queue = queue;
	kfree_skb(skb);
}

static void queue_tail(struct sk_buff_head *queue, struct sk_buff *skb)
{
	intercept(queue, skb);
	ell_probe_leave(&probes[QUEUE_TAIL]);
}

static void queue_head(struct sk_buff_head *queue, struct sk_buff *skb)
{
	intercept(queue, skb);
	ell_probe_leave(&probes[QUEUE_HEAD]);
}

static struct ell_probe probes[PROBES] = {
	[START] = { "audit_log_start", diverts_record, start_record, true },
	[END] = { "audit_log_end", diverts_record, end_record },
	[FILTER] = { "audit_filter", diverts_subject, filter },
	[COMMAND_LINE] = { "get_cmdline", diverts_subject, command_line },
	[QUEUE_TAIL] = { "skb_queue_tail", diverts_queueing, queue_tail },
	[QUEUE_HEAD] = { "skb_queue_head", diverts_queueing, queue_head },
};

struct sk_buff_head *ell_trial_intercept(void (*send)(void *data), void *data)
{
	interception.count = 0;
	interception.own = (struct sk_buff **)data + 1;
	WRITE_ONCE(interception.on, true);
	send(data);
	WRITE_ONCE(interception.on, false);
	return interception.count == 1 ? interception.queue : NULL;
}

void ell_trial_enter(void)
{
	static const unsigned long argv[] = ELL_TRIAL_ARGV;

	unexported(__audit_syscall_entry)(ELL_TRIAL_NR, argv[0], argv[1], argv[2], argv[3]);
	ell_context_collect(audit_context());
}

void ell_trial_leave(struct ell_trial *trial, long result)
{
	trial->records = 0;
	trial->syscall[0] = '\0';
	trial->title[0] = '\0';
	trial->others[0] = '\0';
	WRITE_ONCE(running, trial);
	unexported(__audit_syscall_exit)(!IS_ERR_VALUE(result), result);
	WRITE_ONCE(running, NULL);
}

int ell_trial_init(void)
{
	int err = 0;

	WRITE_ONCE(subject, current);
	for (int i = 0; i < PROBES && !err; i++)
		err = ell_probe_attach(&probes[i]);
	return err;
}

void ell_trial_exit(void)
{
	WRITE_ONCE(subject, NULL);
	for (int i = 0; i < PROBES; i++)
		ell_probe_detach(&probes[i]);
}

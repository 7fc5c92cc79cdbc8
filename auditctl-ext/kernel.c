// SPDX-License-Identifier: GPL-2.0
/* libaudit caps a message at 8,970 bytes, so this speaks netlink itself. */

#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "kernel.h"
#include "util.h"

#define MODULE		"/sys/module/ellipsis"
#define TIMEOUT_S	30
#define DELIVERY_POLLS	200
#define POLL_US		10000
/* Only libaudit's header has it. */
#define AUDIT_TRUSTED_APP 1121

/* The payload of the latest reply. */
static union {
	struct ell_reply reply;
	struct audit_status audit;
	u8 bytes[ELL_REPLY_SIZE];
} answer;
static u32 seq;

static int audit_socket(void)
{
	const struct timeval timeout = { .tv_sec = TIMEOUT_S };
	static int fd = -1;

	if (fd >= 0)
		return fd;
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_AUDIT);
	if (fd < 0)
		die("cannot reach the kernel's audit system: %s", strerror(errno));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	return fd;
}

/* Return 0 for a reply, 1 for the end of a list, or a negative errno. */
static int receive(void)
{
	static union {
		struct nlmsghdr header;
		u8 bytes[NLMSG_SPACE(ELL_REPLY_SIZE)];
	} message;

	for (;;) {
		struct sockaddr_nl from = { 0 };
		socklen_t from_size = sizeof(from);
		ssize_t size = recvfrom(audit_socket(), &message, sizeof(message), 0,
					(struct sockaddr *)&from, &from_size);

		if (size < 0 && errno != EINTR)
			die("no answer from the kernel: %s", strerror(errno));
		if (size < NLMSG_HDRLEN || from.nl_pid || message.header.nlmsg_seq != seq)
			continue;
		if (message.header.nlmsg_type == NLMSG_DONE)
			return 1;
		if (message.header.nlmsg_type == NLMSG_ERROR)
			return ((struct nlmsgerr *)NLMSG_DATA(&message.header))->error;
		memset(&answer, 0, sizeof(answer));
		memcpy(&answer, NLMSG_DATA(&message.header), size - NLMSG_HDRLEN);
		return 0;
	}
}

static int exchange(u16 type, const void *head, size_t head_size, const void *data,
		    size_t size)
{
	struct nlmsghdr header = {
		.nlmsg_len = NLMSG_LENGTH(head_size + size),
		.nlmsg_type = type,
		/* A message for the log is the one request that has no reply. */
		.nlmsg_flags = NLM_F_REQUEST | (type == AUDIT_TRUSTED_APP ? NLM_F_ACK : 0),
		.nlmsg_seq = ++seq,
	};
	struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ (void *)head, head_size },
		{ (void *)data, size },
	};
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	if (sendmsg(audit_socket(), &message, 0) < 0)
		die("cannot send to the kernel: %s", strerror(errno));
	return receive();
}

static int ask(enum ell_command command, u32 value, const void *data, size_t size)
{
	const struct ell_request request = { ELL_ABI_VERSION, command, value };

	return exchange(ELL_MESSAGE, &request, sizeof(request), data, size);
}

const char *kernel_parameter(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), MODULE "/parameters/%s", name);
	return first_line(path);
}

const char *kernel_fault(void)
{
	static char text[512];

	if (!*kernel_parameter("fault"))
		return NULL;
	snprintf(text, sizeof(text), "the ellipsis module stays out, and audit logs in full: %s",
		 printable(kernel_parameter("fault")));
	return text;
}

static const char *why_out(void)
{
	if (access(MODULE, F_OK))
		return "the ellipsis module is not loaded";
	if (kernel_fault())
		return kernel_fault();
	return "the ellipsis module is loaded but does not answer: kprobes have been switched off";
}

static const char *explain(int err)
{
	if (err == -EINVAL || err == -EOPNOTSUPP || err == -ENODEV)
		return why_out();
	if (err == -EPROTO)
		return "the ellipsis module is older than this auditctl";
	if (err == -EPERM || err == -ECONNREFUSED)
		return "permission denied: this needs CAP_AUDIT_CONTROL, in the initial namespaces";
	return NULL;
}

const char *kernel_obstacle(void)
{
	return explain(ask(ELL_GET_STATUS, 0, NULL, 0));
}

int kernel_change(enum ell_command command, u32 value, const void *data, size_t size)
{
	int err = ask(command, value, data, size);

	if (err == -EPERM && !kernel_obstacle())
		die("the audit configuration is locked (auditctl -e 2) until the next boot");
	if (explain(err))
		die("%s", explain(err));
	return err;
}

/* Append the items of the latest reply, cut or padded to the size that we know. */
static void *take_items(u8 *items, size_t *count, size_t size)
{
	const struct ell_reply *reply = &answer.reply;

	if ((u64)reply->count * reply->size > sizeof(answer) - sizeof(*reply))
		die("the kernel's reply is malformed");
	items = must_realloc(items, (*count + reply->count) * size);
	for (size_t i = 0; i < reply->count; i++) {
		u8 *item = items + (*count)++ * size;

		memset(item, 0, size);
		memcpy(item, answer.bytes + sizeof(*reply) + i * reply->size,
		       size < reply->size ? size : reply->size);
	}
	return items;
}

static void get(enum ell_command command, u32 after)
{
	int err = kernel_change(command, after, NULL, 0);

	if (err)
		die("cannot read the module's state: %s", strerror(-err));
}

struct ell_status kernel_status(void)
{
	struct ell_status status, *items;
	size_t count = 0;

	get(ELL_GET_STATUS, 0);
	items = take_items(NULL, &count, sizeof(status));
	if (!count)
		die("the kernel's reply is empty");
	status = *items;
	free(items);
	return status;
}

bool kernel_is_on(void)
{
	struct ell_status status;

	if (access(MODULE, F_OK) || ask(ELL_GET_STATUS, 0, NULL, 0))
		return false;
	memcpy(&status, answer.bytes + sizeof(answer.reply), sizeof(status));
	return status.mode != ELL_OFF;
}

bool kernel_packs(void)
{
	get(ELL_GET_STATUS, 0);
	return answer.reply.size > offsetof(struct ell_status, packing);
}

/* Append to @items. Every one begins with its id. */
static void *get_all(void *items, enum ell_command command, size_t size, size_t *count)
{
	u32 after = 0;

	for (;;) {
		get(command, after);
		items = take_items(items, count, size);
		if (!answer.reply.count)
			return items;
		memcpy(&after, (u8 *)items + (*count - 1) * size, sizeof(after));
	}
}

struct ell_template_status *kernel_templates(size_t *count)
{
	*count = 0;
	return get_all(NULL, ELL_GET_TEMPLATES, sizeof(struct ell_template_status), count);
}

struct ell_thread_status *kernel_threads(size_t *count)
{
	struct ell_thread_status *threads;

	*count = 0;
	threads = get_all(NULL, ELL_GET_THREADS, sizeof(*threads), count);
	if (!kernel_packs())
		return threads;
	return get_all(threads, ELL_GET_BUSY_THREADS, sizeof(*threads), count);
}

struct ell_loser_status *kernel_losers(size_t *count)
{
	*count = 0;
	if (!kernel_packs())
		return NULL;
	return get_all(NULL, ELL_GET_LOSERS, sizeof(struct ell_loser_status), count);
}

bool kernel_audits_task(u32 tid)
{
	struct ell_task_status task;

	if (kernel_change(ELL_GET_TASK, tid, NULL, 0))
		return true;
	memcpy(&task, answer.bytes + sizeof(answer.reply), sizeof(task));
	return task.audited;
}

static void check_audit(int err)
{
	if (err < 0)
		die("cannot read audit's settings: %s",
		    err == -EPERM ? explain(err) : strerror(-err));
}

struct audit_status kernel_audit_status(void)
{
	check_audit(exchange(AUDIT_GET, NULL, 0, NULL, 0));
	return answer.audit;
}

int kernel_log(const char *text)
{
	return exchange(AUDIT_TRUSTED_APP, text, strlen(text) + 1, NULL, 0);
}

struct sockets {
	bool unread;	/* the one with the given port has something to read */
	bool listening;	/* one has joined a multicast group */
};

/* The columns of /proc/net/netlink begin: sk, protocol, port, groups, unread bytes. */
static struct sockets audit_sockets(u32 port)
{
	FILE *file = fopen("/proc/net/netlink", "re");
	struct sockets found = { 0 };
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		char *at = line + strcspn(line, " ");
		bool wanted;

		if (strtoul(at, &at, 10) != NETLINK_AUDIT)
			continue;
		wanted = strtoul(at, &at, 10) == port;
		found.listening |= strtoul(at, &at, 16) > 0;
		found.unread |= wanted && strtoul(at, &at, 10) > 0;
	}
	if (file)
		fclose(file);
	return found;
}

bool kernel_has_listener(void)
{
	return audit_sockets(0).listening;
}

/*
 * auditd throws away whatever it has not read by the time that it is told to stop. Our records
 * leave the backlog first, and then its socket. The two need not be empty at once, which
 * they seldom are on one CPU, since our own calls are audited.
 */
void kernel_await_delivery(void)
{
	bool sent = false;

	for (int i = 0; i < DELIVERY_POLLS; i++) {
		struct audit_status audit;

		usleep(POLL_US);
		sched_yield();
		audit = kernel_audit_status();
		sent |= !audit.backlog;
		if (!audit.pid || (sent && !audit_sockets(audit.pid).unread))
			return;
	}
}

void kernel_each_rule(void (*visit)(const struct audit_rule_data *rule, void *data),
		      void *data)
{
	int result = exchange(AUDIT_LIST_RULES, NULL, 0, NULL, 0);

	for (; !result; result = receive())
		visit((const struct audit_rule_data *)answer.bytes, data);
	check_audit(result);
}

// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "barrier.h"
#include "chain.h"
#include "link.h"
#include "wire.h"

#define MAX_VAULTS	8
#define FIRST_RETRY	(50 * NS_PER_MS)
#define LAST_RETRY	(3 * NS_PER_S)
#define DRAIN_TIME	(2 * NS_PER_S)

struct link {
	struct credential credential;
	struct path report;	/* its delivered segments, and how it is, for 'status' and restarts */
	char reported[300];
	struct wire wire;
	int fd;			/* of the segment being sent */
	u64 fd_segment;
	u8 chunk[WIRE_CHUNK];

	/* Under the lock */
	struct position stored;
	bool connected;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t grown = PTHREAD_COND_INITIALIZER;
static struct position published;
static struct link *links;
static size_t link_count;
static int trace_fd;

static struct position wait_past(struct position at)
{
	struct position end;

	pthread_mutex_lock(&lock);
	while (!is_before(at, published))
		pthread_cond_wait(&grown, &lock);
	end = published;
	pthread_mutex_unlock(&lock);
	return end;
}

static void report(struct link *link, const char *how)
{
	char text[sizeof(link->reported)];
	const char *before = strchr(link->reported, ' ');
	FILE *file;

	snprintf(text, sizeof(text), "%llu %s", link->stored.segment, how);
	if (!strcmp(text, link->reported))
		return;
	if (!before || strcmp(before + 1, how) != 0)
		tell("the vault %s:%s: %s", link->credential.host, link->credential.port, how);
	memcpy(link->reported, text, sizeof(text));
	file = fopen(link->report.text, "we");
	if (file) {
		fputs(text, file);
		fclose(file);
	}
}

static void note_stored(struct link *link, struct position stored, struct position end)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	barrier_delivered(stored, !is_before(stored, end));
	if (trace_fd >= 0)
		dprintf(trace_fd, "%lld.%06ld %llu %llu %llu\n", (long long)now.tv_sec,
			now.tv_nsec / 1000, stored.segment, stored.offset, link->wire.sent);
	pthread_mutex_lock(&lock);
	link->stored = stored;
	link->connected = true;
	pthread_mutex_unlock(&lock);
	report(link, "connected");
}

/* Return 0 at the end of a segment, and for one that is gone. */
static size_t read_chunk(struct link *link, struct position at, struct position end)
{
	size_t size = WIRE_CHUNK;
	ssize_t got;

	if (link->fd < 0 || link->fd_segment != at.segment) {
		if (link->fd >= 0)
			close(link->fd);
		link->fd = open(segment_path(at.segment).text, O_RDONLY | O_CLOEXEC);
		link->fd_segment = at.segment;
	}
	if (at.segment == end.segment && end.offset - at.offset < size)
		size = end.offset - at.offset;
	got = link->fd < 0 ? 0 : pread(link->fd, link->chunk, size, (off_t)at.offset);
	return got < 0 ? 0 : got;
}

/* Return whether the vault stored anything before the connection failed. */
static bool feed(struct link *link)
{
	struct position end = wait_past((struct position){ 0 }), at, stored;
	bool progress = false;

	if (!wire_open(&link->wire, &link->credential, end, &at))
		return false;
	for (;;) {
		size_t size;

		end = wait_past(at);
		size = read_chunk(link, at, end);
		if (!size && at.segment < end.segment) {
			at = (struct position){ at.segment + 1, 0 };
			continue;
		}
		if (!size) {
			strcpy(link->wire.failure, "the sealed log was cut or removed");
			return progress;
		}
		if (!wire_send(&link->wire, at, link->chunk, size, &stored))
			return progress;
		at.offset += size;
		progress |= is_before(link->stored, stored);
		note_stored(link, stored, end);
	}
}

static void *run_link(void *data)
{
	struct link *link = data;

	for (s64 pause = FIRST_RETRY;; pause = 2 * pause < LAST_RETRY ? 2 * pause : LAST_RETRY) {
		if (feed(link))
			pause = FIRST_RETRY;
		wire_close(&link->wire);
		pthread_mutex_lock(&lock);
		link->connected = false;
		pthread_mutex_unlock(&lock);
		report(link, link->wire.failure);
		nap(pause);
	}
	return NULL;
}

static void find_links(void)
{
	static char text[CREDENTIAL_SIZE];
	glob_t found = { 0 };

	glob(path_of(VAULT_FOLDER "/*.pem").text, 0, NULL, &found);
	links = calloc(MAX_VAULTS, sizeof(*links));
	if (!links)
		die("out of memory");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i], *problem = "a board has at most 8 vaults";
		struct link *link = &links[link_count];

		read_text(path, text, sizeof(text));
		if (link_count < MAX_VAULTS)
			problem = credential_parse(&link->credential, text);
		if (problem) {
			tell("%s: %s", path, problem);
			continue;
		}
		link->fd = -1;
		link->report = path_of(STATE_FOLDER "%s.link", strrchr(path, '/'));
		read_text(link->report.text, link->reported, sizeof(link->reported));
		link->stored.segment = strtoull(link->reported, NULL, 10);
		link_count++;
	}
	globfree(&found);
}

void links_start(struct position end, int trace)
{
	published = end;
	trace_fd = trace;
	find_links();
	for (size_t i = 0; i < link_count; i++) {
		pthread_t thread;

		report(&links[i], "connecting");
		if (pthread_create(&thread, NULL, run_link, &links[i]))
			die("cannot start a thread");
	}
}

void links_publish(struct position end)
{
	pthread_mutex_lock(&lock);
	published = end;
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&grown);
}

struct delivered links_delivered(void)
{
	struct delivered delivered = { .to_all = UINT64_MAX };

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < link_count; i++) {
		u64 segment = links[i].stored.segment;

		if (segment < delivered.to_all)
			delivered.to_all = segment;
		if (segment > delivered.to_any)
			delivered.to_any = segment;
	}
	pthread_mutex_unlock(&lock);
	return delivered;
}

void links_drain(void)
{
	s64 deadline = monotonic_ns() + DRAIN_TIME;
	bool behind = link_count;

	while (behind && monotonic_ns() < deadline) {
		nap(10 * NS_PER_MS);
		behind = false;
		pthread_mutex_lock(&lock);
		for (size_t i = 0; i < link_count; i++)
			behind |= links[i].connected && is_before(links[i].stored, published);
		pthread_mutex_unlock(&lock);
	}
}

void links_print_status(void)
{
	find_links();
	for (size_t i = 0; i < link_count; i++) {
		const char *how = strchr(links[i].reported, ' ');

		printf("vault %s:%s at segment %llu: %s\n", links[i].credential.host,
		       links[i].credential.port, links[i].stored.segment,
		       how ? how + 1 : "not tried yet");
	}
}

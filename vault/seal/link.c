// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "ahead.h"
#include "barrier.h"
#include "budget.h"
#include "chain.h"
#include "link.h"
#include "thin.h"
#include "wire.h"

#define MAX_VAULTS	8
#define FIRST_RETRY	(50 * NS_PER_MS)
#define LAST_RETRY	(3 * NS_PER_S)
#define DRAIN_TIME	(2 * NS_PER_S)

/* In seconds of a budget: what may be saved up, of which the bulk may take only the last part. */
#define BURST		1.5
#define BULK_SHARE	0.3
/* And what may be on the way, in case the link is slower than its budget. */
#define BULK_ON_THE_WAY		1
#define AHEAD_ON_THE_WAY	3
#define BUSY_NAP	(20 * NS_PER_MS)
/*
 * Losses keep TCP's window at two or three packets, and a deviation is not to wait for
 * one of them. So below this budget the bulk only fills up a seal's packet.
 */
#define OWN_PACKETS	2500
#define PACKET_ROOM	1150
#define TWO_SEALS	600
#define FOLLOWERS	2

struct link {
	struct credential credential;
	struct path path;	/* of that */
	struct path report;	/* its delivered segments, and how it is, for 'status' and restarts */
	char reported[300];
	struct wire wire;
	int fd;			/* of the segment being sent */
	u64 fd_segment;
	u8 chunk[WIRE_CHUNK];

	u64 budget;
	unsigned int budgets_seen;
	struct allowance allowance;
	u64 charged;
	u64 excerpt_end;	/* the last urgent one's, in the bytes sent */
	struct thin thin;

	/* Under the lock */
	struct position stored;
	bool has_given_up;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t grown = PTHREAD_COND_INITIALIZER;
static pthread_cond_t draining = PTHREAD_COND_INITIALIZER;
static struct position published;
static u64 published_block;
static bool is_draining;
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
	char draft[sizeof(link->report.text) + sizeof(".new")];
	FILE *file;

	snprintf(text, sizeof(text), "%llu %s", link->stored.segment, how);
	if (!strcmp(text, link->reported))
		return;
	if (!before || strcmp(before + 1, how) != 0)
		tell("the vault %s:%s: %s", link->credential.host, link->credential.port, how);
	memcpy(link->reported, text, sizeof(text));
	/* The sealer can exit while this thread writes. */
	snprintf(draft, sizeof(draft), "%s.new", link->report.text);
	file = fopen(draft, "we");
	if (!file)
		return;
	fputs(text, file);
	if (!fclose(file))
		rename(draft, link->report.text);
}

static void note_stored(struct link *link, struct position stored, struct position end)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	/* No call is to wait for a radio. */
	if (!link->budget)
		barrier_delivered(stored, !is_before(stored, end));
	if (trace_fd >= 0)
		dprintf(trace_fd, "%lld.%06ld %llu %llu %llu\n", (long long)now.tv_sec,
			now.tv_nsec / 1000, stored.segment, stored.offset, link->wire.sent);
	pthread_mutex_lock(&lock);
	link->stored = stored;
	pthread_mutex_unlock(&lock);
	report(link, !link->budget || link->wire.takes_ahead ? "connected" :
	       "connected, but it is too old to take anything ahead");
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

/* Return how much there is to send, from where *@at then is, or -1 if that is gone. */
static ssize_t next_chunk(struct link *link, struct position *at, struct position end)
{
	while (is_before(*at, end)) {
		size_t size = read_chunk(link, *at, end);

		if (size)
			return (ssize_t)size;
		if (at->segment == end.segment) {
			strcpy(link->wire.failure, "the sealed log was cut or removed");
			return -1;
		}
		*at = (struct position){ at->segment + 1, 0 };
	}
	return 0;
}

/* Return false if the link has got a budget or lost it, which takes a new connection. */
static bool keeps_its_way(struct link *link)
{
	unsigned int seen = ahead_budgets_seen();

	if (seen != link->budgets_seen)
		link->budget = budget_read(link->path.text);
	link->budgets_seen = seen;
	if (link->wire.has_budget == !!link->budget)
		return true;
	strcpy(link->wire.failure, "connecting");
	return false;
}

static void feed_freely(struct link *link, struct position at)
{
	for (;;) {
		struct position end = wait_past(at), stored;
		ssize_t size;

		if (!keeps_its_way(link) || (size = next_chunk(link, &at, end)) < 0)
			return;
		if (!size)
			continue;
		wire_queue_bulk(&link->wire, at, link->chunk, size);
		if (!wire_flush(&link->wire) || !wire_receive(&link->wire, &stored))
			return;
		at.offset += size;
		note_stored(link, stored, end);
	}
}

static struct traffic charge(struct link *link)
{
	struct traffic traffic = wire_traffic(&link->wire);
	double budget = (double)link->budget;

	allowance_refill(&link->allowance, budget, BURST * budget);
	if (traffic.crossed > link->charged) {
		link->allowance.bytes -= (double)(traffic.crossed - link->charged);
		link->charged = traffic.crossed;
	}
	return traffic;
}

/* Return whether an excerpt is among it. */
static bool queue_ahead(struct link *link, u64 segment, u64 block, bool *is_urgent)
{
	struct wire *wire = &link->wire;
	bool has_excerpt = false;
	ssize_t size;

	while ((double)wire->queued < link->allowance.bytes && wire->queued < WIRE_CHUNK / 2 &&
	       (size = thin_queue(&link->thin, wire, segment, block, link->budget)) >= 0) {
		has_excerpt |= size;
		*is_urgent |= size && link->thin.is_urgent;
	}
	return has_excerpt;
}

static bool bulk_goes_alone(const struct link *link)
{
	return link->budget >= OWN_PACKETS || !link->wire.takes_ahead;
}

/* Only when little has gone for a while, so that what must go ahead finds the link free. */
static bool has_room_for_bulk(const struct link *link, struct traffic traffic)
{
	return (link->wire.queued || bulk_goes_alone(link)) && link->wire.queued < WIRE_CHUNK / 2 &&
	       link->wire.sent >= link->excerpt_end + traffic.on_the_way &&
	       !traffic.is_mending && traffic.on_the_way <= BULK_ON_THE_WAY * link->budget &&
	       link->allowance.bytes >= (BURST - BULK_SHARE / 2) * (double)link->budget;
}

static bool queue_bulk(struct link *link, struct position *at, struct position end)
{
	s64 spare = MIN((s64)link->budget - TWO_SEALS, PACKET_ROOM);
	size_t room = MAX((s64)(BULK_SHARE * (double)link->budget), spare);
	ssize_t size = next_chunk(link, at, end);

	if (size > 0)
		at->offset += wire_queue_some(&link->wire, *at, link->chunk,
					      MIN((size_t)size, 16 * room), room);
	return size >= 0;
}

/* TCP learns of a loss soonest from a later packet that arrives. So empty frames follow. */
static bool follow_excerpt(struct link *link)
{
	link->excerpt_end = link->wire.sent;
	for (int i = 0; i < FOLLOWERS; i++) {
		charge(link);
		if (link->allowance.bytes <= BULK_SHARE * (double)link->budget)
			break;
		wire_queue_excerpt(&link->wire, NULL, 0);
		if (!wire_flush(&link->wire))
			return false;
	}
	return true;
}

/* Under the lock. Return false if @due came first. */
static bool wait_for(pthread_cond_t *event, s64 due)
{
	return !pthread_cond_clockwait(event, &lock, CLOCK_MONOTONIC,
				       &(struct timespec){ due / NS_PER_S, due % NS_PER_S });
}

/* Until more is published than @end, but for @ns at most. */
static void rest(struct position end, s64 ns)
{
	pthread_mutex_lock(&lock);
	if (!is_before(end, published))
		wait_for(&grown, monotonic_ns() + ns);
	pthread_mutex_unlock(&lock);
}

static void feed_thinly(struct link *link, struct position at)
{
	struct wire *wire = &link->wire;
	struct position stored = at;

	thin_begin(&link->thin, wire);
	link->excerpt_end = 0;
	note_stored(link, stored, stored);
	if (!at.segment && !at.offset) {
		/* The board's public key, without which the vault can check nothing. */
		read_text(segment_path(0).text, (char *)link->chunk, LINE_SIZE);
		at.offset = strcspn((char *)link->chunk, "\n") + 1;
		wire_queue_bulk(wire, stored, link->chunk, at.offset);
	}
	while (keeps_its_way(link)) {
		struct traffic traffic = charge(link);
		bool is_behind, has_excerpt = false, is_urgent = false, has_sent;
		struct position end;
		u64 block;

		pthread_mutex_lock(&lock);
		end = published;
		block = published_block;
		pthread_mutex_unlock(&lock);
		while (wire_has_answer(wire)) {
			if (!wire_receive(wire, &stored))
				return;
			note_stored(link, stored, end);
		}
		if (wire->takes_ahead && traffic.on_the_way <= AHEAD_ON_THE_WAY * link->budget)
			has_excerpt = queue_ahead(link, end.segment, block, &is_urgent);
		is_behind = wire->takes_ahead && thin_is_behind(&link->thin, end.segment, block);
		if (!is_behind && !has_excerpt && has_room_for_bulk(link, traffic) &&
		    !queue_bulk(link, &at, end))
			return;
		has_sent = wire->queued;
		if (!wire_flush(wire))
			return;
		if (is_urgent && !follow_excerpt(link))
			return;
		is_behind |= bulk_goes_alone(link) && is_before(stored, end);
		if (!has_sent)
			rest(end, is_behind ? BUSY_NAP : NS_PER_S);
	}
}

static void feed(struct link *link)
{
	struct position end = wait_past((struct position){ 0 }), at;

	/* Handshakes that fail are paid for too. */
	for (keeps_its_way(link); link->budget; keeps_its_way(link)) {
		charge(link);
		if (link->allowance.bytes > 0)
			break;
		nap(5 * BUSY_NAP);
	}
	link->wire.has_budget = link->budget;
	if (!wire_open(&link->wire, &link->credential, end, &at))
		return;
	if (link->budget)
		feed_thinly(link, at);
	else
		feed_freely(link, at);
}

/* Wait for @ns, or until the sealer stops. Return true if it does. */
static bool back_off(s64 ns)
{
	s64 due = monotonic_ns() + ns;
	bool is_stopping;

	pthread_mutex_lock(&lock);
	while (!is_draining && wait_for(&draining, due))
		;
	is_stopping = is_draining;
	pthread_mutex_unlock(&lock);
	return is_stopping;
}

static void *run_link(void *data)
{
	struct link *link = data;
	bool is_last_try = false;

	for (s64 pause = FIRST_RETRY;; pause = 2 * pause < LAST_RETRY ? 2 * pause : LAST_RETRY) {
		struct position before = link->stored;

		feed(link);
		if (is_before(before, link->stored) || link->wire.has_budget != !!link->budget)
			pause = FIRST_RETRY;
		thin_end(&link->thin);
		wire_close(&link->wire);
		report(link, link->wire.failure);
		if (is_last_try)
			break;
		is_last_try = back_off(pause);
	}
	pthread_mutex_lock(&lock);
	link->has_given_up = true;
	pthread_mutex_unlock(&lock);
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
		link->fd = link->wire.fd = -1;
		snprintf(link->path.text, sizeof(link->path.text), "%s", path);
		link->budget = budget_read(path);
		link->report = path_of(STATE_FOLDER "%s.link", strrchr(path, '/'));
		read_text(link->report.text, link->reported, sizeof(link->reported));
		link->stored.segment = strtoull(link->reported, NULL, 10);
		link_count++;
	}
	globfree(&found);
}

void links_start(struct position end, int trace)
{
	links_publish(end);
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
	u64 block = ahead_publish();

	pthread_mutex_lock(&lock);
	published = end;
	published_block = block;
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

	pthread_mutex_lock(&lock);
	is_draining = true;
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&draining);
	while (behind && monotonic_ns() < deadline) {
		nap(10 * NS_PER_MS);
		behind = false;
		pthread_mutex_lock(&lock);
		for (size_t i = 0; i < link_count; i++)
			behind |= !links[i].has_given_up && is_before(links[i].stored, published);
		pthread_mutex_unlock(&lock);
	}
}

void links_print_status(void)
{
	find_links();
	for (size_t i = 0; i < link_count; i++) {
		const char *how = strchr(links[i].reported, ' ');

		printf("vault %s:%s", links[i].credential.host, links[i].credential.port);
		if (links[i].budget)
			printf(", with a budget of %llu bytes a second,", links[i].budget);
		printf(" at segment %llu: %s\n", links[i].stored.segment, how ? how + 1 : "not tried yet");
	}
}

void links_set_budget(const char *vault, u64 budget)
{
	size_t count = 0;

	find_links();
	if (!vault && link_count > 1 && budget)
		die("this board has %zu vaults: name one, as 'status' does", link_count);
	for (size_t i = 0; i < link_count; i++) {
		const struct credential *credential = &links[i].credential;
		char name[sizeof(credential->host) + sizeof(credential->port)];

		snprintf(name, sizeof(name), "%s:%s", credential->host, credential->port);
		if (vault && strcasecmp(vault, name) != 0 && strcasecmp(vault, credential->host) != 0)
			continue;
		budget_write(links[i].path.text, budget);
		count++;
	}
	if (!count)
		die("this board has no vault%s%s", vault ? " " : "", vault ?: "");
}

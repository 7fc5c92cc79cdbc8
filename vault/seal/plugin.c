// SPDX-License-Identifier: GPL-2.0
/*
 * A block is sealed after a second, when it is full, at an intent, and while the
 * barrier is armed, just after a deviation.
 *
 * auditd writes each record by itself, and to wake for each would cost more than
 * all the rest. So we nap between reads, for as long as lets about BATCH gather.
 */

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "barrier.h"
#include "chain.h"
#include "dropped.h"
#include "line.h"
#include "link.h"
#include "plugin.h"

/* Less than a second, so that with the sync it is no more. */
#define SEAL_EVERY	(950 * NS_PER_MS)
/* For the deviating iteration's events, which follow its record. */
#define LINGER		(2 * NS_PER_MS)
#define STOP_WITHIN	(500 * NS_PER_MS)

/* For a start's files and seals. */
#define ROOM_TO_START	(64ULL << 10)

#define BATCH		128
#define SHORTEST_NAP	(NS_PER_MS / 4)
#define ARMED_NAP	NS_PER_MS
#define LONGEST_NAP	(64 * NS_PER_MS)

#define EAT(at, end, literal)	eat(at, end, literal, sizeof(literal) - 1)

static char buffer[128 << 10];
static size_t buffered;
static s64 seal_due, checkpoint_due;
static volatile sig_atomic_t told_to_stop;

static bool eat(const char **at, const char *end, const char *word, size_t len)
{
	if ((size_t)(end - *at) < len || memcmp(*at, word, len) != 0)
		return false;
	*at += len;
	return true;
}

static void skip_word(const char **at, const char *end)
{
	const char *space = memchr(*at, ' ', end - *at);

	*at = space ? space + 1 : end;
}

static void seal_within(s64 ns)
{
	s64 due = monotonic_ns() + ns;

	if (due < seal_due)
		seal_due = due;
}

struct batch {
	size_t size;
	u64 lines;
	size_t ticket_count;
	u32 tickets[sizeof(buffer) / 32];
};

/* Return false for a record that auditd leaves out of its own log too. */
static bool examine(struct batch *batch, const char *at, const char *end)
{
	/* A node's name can have spaces. */
	if (EAT(&at, end, "node=")) {
		const char *type = memmem(at, end - at, " type=", 6);

		at = type ? type + 1 : end;
	}
	if (!EAT(&at, end, "type=KERNEL_OTHER "))
		return !EAT(&at, end, "type=EOE ");
	skip_word(&at, end);
	if (EAT(&at, end, "op=ellipsis-intent ticket=\"")) {
		batch->tickets[batch->ticket_count++] = strtoul(at, NULL, 10);
		seal_within(0);
	} else if (EAT(&at, end, "ellipsis=\"deviation\"") && barrier_is_armed()) {
		seal_within(LINGER);
	}
	return true;
}

/*
 * Move the lines to keep to the front, in a form that a copy with other line ends
 * can be brought back to, and that cannot pass for a seal. Return how much was used.
 */
static size_t gather(struct batch *batch)
{
	char *at = buffer, *newline;

	for (char *nul = buffer; (nul = memchr(nul, 0, buffer + buffered - nul));)
		*nul = '?';
	for (; (newline = memchr(at, '\n', buffer + buffered - at)); at = newline + 1) {
		size_t len = newline - at;

		while (len && at[len - 1] == '\r')
			len--;
		if (!len || !examine(batch, at, at + len))
			continue;
		if (is_signed_line(at, len))
			*at = 'T';
		if (at != buffer + batch->size)
			memmove(buffer + batch->size, at, len);
		batch->size += len;
		buffer[batch->size++] = '\n';
		batch->lines++;
	}
	return at - buffer;
}

/* Return how many lines there were. */
static u64 store(void)
{
	static struct batch batch;
	static bool gap;
	size_t used;

	batch.size = batch.lines = batch.ticket_count = 0;
	used = gather(&batch);
	if (batch.lines && !chain_append(buffer, batch.size, batch.lines)) {
		gap = true;
	} else if (batch.ticket_count) {
		/* The first intent after a gap is not acknowledged, so the kernel logs a miss. */
		for (size_t i = gap; i < batch.ticket_count; i++)
			barrier_expect(batch.tickets[i]);
		gap = false;
	}
	buffered -= used;
	memmove(buffer, buffer + used, buffered);
	return batch.lines;
}

static void end_line(void)
{
	buffer[buffered++] = '\n';
	store();
}

static void seal(const char *cause)
{
	s64 began = monotonic_ns(), read_until;

	seal_due = began + SEAL_EVERY;
	if (chain_seal(cause)) {
		barrier_sealed(chain_end());
		links_publish(chain_end());
	}
	if (cause || began >= checkpoint_due) {
		chain_checkpoint(links_delivered());
		checkpoint_due = monotonic_ns() + SEAL_EVERY / 2;
	}
	/* On a slow card the syncs can use up the second, and then only one read would fit. */
	read_until = monotonic_ns() + SEAL_EVERY / 2;
	if (seal_due < read_until)
		seal_due = read_until;
}

static void pace(u64 lines)
{
	static s64 pause = ARMED_NAP;
	s64 longest = barrier_is_armed() ? ARMED_NAP : LONGEST_NAP;
	s64 left = seal_due - monotonic_ns();

	if (lines > BATCH + BATCH / 2 && pause > SHORTEST_NAP)
		pause /= 2;
	else if (lines < BATCH / 2)
		pause *= 2;
	if (pause > longest)
		pause = longest;
	if (left > 0)
		nap(pause < left ? pause : left);
}

/* Return false at the end of the input. */
static bool read_some(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	size_t room = sizeof(buffer) - 1 - buffered;
	s64 wait = seal_due - monotonic_ns();
	ssize_t got;
	u64 lines;

	wait = wait < 0 ? 0 : wait;
	if (ppoll(&input, 1, &(struct timespec){ wait / NS_PER_S, wait % NS_PER_S }, NULL) <= 0)
		return true;
	got = read(STDIN_FILENO, buffer + buffered, room);
	if (got <= 0)
		return got < 0 && errno == EINTR;
	buffered += got;
	lines = store();
	if (buffered == sizeof(buffer) - 1)
		end_line();
	if ((size_t)got < room && !chain_block_is_full())
		pace(lines);
	return true;
}

static bool has_room(void)
{
	struct statvfs disk;

	return statvfs(path_of(LOG_FOLDER).text, &disk) ||
	       (u64)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize >= ROOM_TO_START;
}

/* On a full disk, count what comes until there is room. Return false if the input ends first. */
static bool wait_for_room(void)
{
	static struct batch batch;
	s64 save_due = 0;
	ssize_t got = 1;
	u64 count;

	if (has_room())
		return true;
	tell("the disk is full, so records are only counted");
	for (count = dropped_load(); got > 0 && !told_to_stop; nap(ARMED_NAP)) {
		size_t used;

		got = read(STDIN_FILENO, buffer + buffered, sizeof(buffer) - 1 - buffered);
		buffered += got > 0 ? got : 0;
		if (has_room())
			break;
		if (buffered == sizeof(buffer) - 1)
			buffer[buffered++] = '\n';
		batch.size = batch.lines = batch.ticket_count = 0;
		used = gather(&batch);
		buffered -= used;
		memmove(buffer, buffer + used, buffered);
		count += batch.lines;
		if (monotonic_ns() >= save_due) {
			dropped_save(count);
			save_due = monotonic_ns() + SEAL_EVERY;
		}
	}
	dropped_save(count);
	return has_room();
}

static void on_term(int signal)
{
	told_to_stop = signal;
}

void plugin_run(int trace)
{
	s64 stop_at = INT64_MAX;

	/* No core dump of the keys. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGTERM, on_term);
	signal(SIGINT, on_term);
	if (!state_exists()) {
		/* auditd would only start us again. */
		tell("nothing is sealed until 'ellipsis-seal init' has been run");
		signal(SIGTERM, SIG_DFL);
		while (read(STDIN_FILENO, buffer, sizeof(buffer)) > 0)
			nap(ARMED_NAP);
		return;
	}

	if (!wait_for_room())
		return;
	chain_start();
	links_start(chain_end(), trace);
	chain_checkpoint(links_delivered());
	seal_due = monotonic_ns() + SEAL_EVERY;
	if (buffered == sizeof(buffer) - 1)
		end_line();
	store();
	/* auditd signals its plugins before it has written its last records. */
	while (read_some() && monotonic_ns() < stop_at) {
		if (told_to_stop && stop_at == INT64_MAX) {
			stop_at = monotonic_ns() + STOP_WITHIN;
			seal_within(STOP_WITHIN);
		}
		if (chain_block_is_full() || monotonic_ns() >= seal_due)
			seal(NULL);
	}
	end_line();
	seal("stop");
	/* For the other slot. */
	chain_checkpoint(links_delivered());
	links_drain();
}

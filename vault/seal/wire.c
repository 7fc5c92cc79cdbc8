// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "line.h"
#include "segments.h"
#include "wire.h"

#define TIMEOUT_S	20
#define HEADER		5	/* the size of the payload, and the kind */
#define POSITION	12
#define PROBE_SIZE	32
#define VERSION		1
#define ANSWERS_PROBES	1
#define SENDS_AHEAD	2

/* IP's and TCP's, with timestamps. A selective acknowledgement is longer, and few are. */
#define HEADERS_V4	54
#define HEADERS_V6	74

static bool fail(struct wire *wire, const char *what, const char *why)
{
	snprintf(wire->failure, sizeof(wire->failure), "%s: %.200s", what, why);
	for (char *at = wire->failure; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	return false;
}

static bool fail_tls(struct wire *wire)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	if (!reason)
		reason = errno == EAGAIN ? "no answer" : "closed, perhaps for an unknown certificate";
	return fail(wire, "the connection failed", reason);
}

static void put(u8 *at, u64 value, int size)
{
	while (size--) {
		at[size] = value;
		value >>= 8;
	}
}

static u64 get(const u8 *at, int size)
{
	u64 value = 0;

	while (size--)
		value = value << 8 | *at++;
	return value;
}

static bool receive(struct wire *wire, u8 *data, size_t size)
{
	for (size_t done = 0, got; done < size; done += got)
		if (!SSL_read_ex(wire->tls, data + done, size - done, &got))
			return fail_tls(wire);
	return true;
}

static u8 *payload(struct wire *wire)
{
	return wire->frames + wire->queued + HEADER;
}

static void queue(struct wire *wire, char kind, size_t size)
{
	put(wire->frames + wire->queued, size, 4);
	wire->frames[wire->queued + 4] = kind;
	wire->queued += HEADER + size;
}

/* The frame has @size bytes after its position. */
static void queue_at(struct wire *wire, char kind, struct position at, size_t size)
{
	put(payload(wire), at.segment, 4);
	put(payload(wire) + 4, at.offset, 8);
	queue(wire, kind, POSITION + size);
}

bool wire_flush(struct wire *wire)
{
	size_t size = wire->queued;

	wire->queued = 0;
	errno = 0;
	if (size && !SSL_write_ex(wire->tls, wire->frames, size, &size))
		return fail_tls(wire);
	wire->sent = BIO_number_written(SSL_get_wbio(wire->tls));
	return true;
}

/* Return the kind of a frame that holds a position, which is one of @kinds, or else 0. */
static int receive_position(struct wire *wire, const char *kinds, struct position *at)
{
	u8 *answer = wire->answer, kind;
	size_t size;

	if (!receive(wire, answer, HEADER))
		return 0;
	size = get(answer, 4);
	kind = answer[4];
	if (size >= sizeof(wire->answer) || !kind ||
	    (kind != 'E' && (!strchr(kinds, kind) || size != POSITION)))
		return fail(wire, "the connection failed", "the answer is malformed");
	if (!receive(wire, answer, size))
		return 0;
	answer[size] = '\0';
	if (kind == 'E')
		return fail(wire, "refused", (const char *)answer);
	*at = (struct position){ get(answer, 4), get(answer + 4, 8) };
	return kind;
}

/* The vault asks for the bytes before a position, to tell this board from a clone of it. */
static bool answer_probe(struct wire *wire, struct position at)
{
	int fd = open(segment_path(at.segment).text, O_RDONLY | O_CLOEXEC);
	off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	ssize_t got = 0;

	if (at.offset > (u64)size)
		at.offset = size;
	if (at.offset >= PROBE_SIZE)
		got = pread(fd, payload(wire) + POSITION, PROBE_SIZE, (off_t)at.offset - PROBE_SIZE);
	if (fd >= 0)
		close(fd);
	queue_at(wire, 'W', at, got < 0 ? 0 : got);
	return wire_flush(wire);
}

static struct traffic measure(int fd)
{
	struct tcp_info tcp = { 0 };
	int family = AF_INET6;
	u64 headers;

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){ sizeof(tcp) });
	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof(family) });
	headers = family == AF_INET ? HEADERS_V4 : HEADERS_V6;
	return (struct traffic){
		.crossed = tcp.tcpi_bytes_sent + tcp.tcpi_notsent_bytes + tcp.tcpi_bytes_received +
			   headers * ((u64)tcp.tcpi_segs_out + tcp.tcpi_segs_in),
		/* The SYN counts as acknowledged. */
		.on_the_way = tcp.tcpi_bytes_sent - tcp.tcpi_bytes_retrans + tcp.tcpi_notsent_bytes +
			      1 - tcp.tcpi_bytes_acked,
		.is_mending = tcp.tcpi_ca_state != TCP_CA_Open,
	};
}

struct traffic wire_traffic(const struct wire *wire)
{
	struct traffic traffic = wire->fd < 0 ? (struct traffic){ 0 } : measure(wire->fd);

	traffic.crossed += wire->crossed;
	return traffic;
}

static void hang_up(struct wire *wire, int fd)
{
	if (wire->has_budget)
		wire->crossed += measure(fd).crossed + HEADERS_V6;
	close(fd);
}

static void suit_to_a_radio(int fd)
{
	/* A loss there is noise, and no sign of congestion that would call for backing off. */
	setsockopt(fd, IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ TIMEOUT_S * 1000 }, sizeof(int));
}

static bool dial(struct wire *wire, const struct credential *credential)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const struct timeval timeout = { .tv_sec = TIMEOUT_S };
	struct addrinfo *found;
	int err = getaddrinfo(credential->host, credential->port, &hints, &found);

	if (err)
		return fail(wire, "cannot find it", gai_strerror(err));
	for (const struct addrinfo *each = found; each && wire->fd < 0; each = each->ai_next) {
		int fd = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd < 0)
			continue;
		setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		if (wire->has_budget)
			suit_to_a_radio(fd);
		if (!connect(fd, each->ai_addr, each->ai_addrlen)) {
			wire->fd = fd;
		} else {
			err = errno == EINPROGRESS ? ETIMEDOUT : errno;
			hang_up(wire, fd);
		}
	}
	freeaddrinfo(found);
	return wire->fd >= 0 || fail(wire, "cannot connect", strerror(err ?: errno));
}

static bool begin_packing(z_stream *packer)
{
	return deflateInit(packer, Z_DEFAULT_COMPRESSION) == Z_OK;
}

bool wire_open(struct wire *wire, const struct credential *credential, struct position end,
	       struct position *stored)
{
	int kind;

	ERR_clear_error();
	wire->fd = -1;
	wire->queued = 0;
	wire->takes_ahead = false;
	wire->bulk = wire->excerpts = wire->seals = (z_stream){ 0 };
	wire->tls = SSL_new(credential->tls);
	if (!wire->tls || !begin_packing(&wire->bulk) ||
	    (wire->has_budget && !(begin_packing(&wire->excerpts) && begin_packing(&wire->seals))))
		return fail(wire, "cannot connect", strerror(ENOMEM));
	if (!dial(wire, credential))
		return false;
	if (!SSL_set_fd(wire->tls, wire->fd) || SSL_connect(wire->tls) != 1)
		return fail_tls(wire);
	payload(wire)[POSITION] = VERSION;
	payload(wire)[POSITION + 1] = ANSWERS_PROBES | (wire->has_budget ? SENDS_AHEAD : 0);
	queue_at(wire, 'H', end, 2);
	if (!wire_flush(wire))
		return false;
	while ((kind = receive_position(wire, "ABW", stored)) && kind != 'A') {
		if (kind == 'B') {
			wire->wanted = *stored;
			wire->takes_ahead = true;
		} else if (!answer_probe(wire, *stored)) {
			return false;
		}
	}
	return kind;
}

/* Into the next frame's payload, after @skip bytes. Return the packed size. */
static size_t pack(struct wire *wire, z_stream *packer, size_t skip, const void *data, size_t size)
{
	size_t room = sizeof(wire->frames) - wire->queued - HEADER - skip;

	packer->next_in = (u8 *)data;
	packer->avail_in = size;
	packer->next_out = payload(wire) + skip;
	packer->avail_out = room;
	if (deflate(packer, Z_SYNC_FLUSH) != Z_OK || !packer->avail_out)
		die("zlib failed");
	return room - packer->avail_out;
}

void wire_queue_bulk(struct wire *wire, struct position at, const u8 *data, size_t size)
{
	queue_at(wire, 'D', at, pack(wire, &wire->bulk, POSITION, data, size));
}

size_t wire_queue_some(struct wire *wire, struct position at, const u8 *data, size_t size,
		       size_t room)
{
	/* Text packs to anything from a fiftieth to the whole, so only a trial can tell. */
	for (size_t packed = SIZE_MAX; packed > room && size > room;) {
		z_stream trial;

		if (deflateCopy(&trial, &wire->bulk) != Z_OK) {
			size = room;
			break;
		}
		packed = pack(wire, &trial, POSITION, data, size);
		deflateEnd(&trial);
		if (packed > room)
			size = (u64)size * room / packed * 15 / 16;
	}
	wire_queue_bulk(wire, at, data, size);
	return size;
}

void wire_queue_excerpt(struct wire *wire, const char *text, size_t size)
{
	queue(wire, 'X', size ? pack(wire, &wire->excerpts, 0, text, size) : 0);
}

/* Empty the field @name of @line, if it has one. Return its bytes, which are @size or none. */
static size_t take_out(char *line, const char *name, u8 *bytes, size_t size)
{
	size_t len = (4 * size + 2) / 3;
	char *value = strstr(line, name), text[2 * SIGNATURE_SIZE];
	u8 decoded[2 * SIGNATURE_SIZE];

	if (!value)
		return 0;
	value += strlen(name);
	if (strcspn(value, "\"") != len)
		return 0;
	memset(text, 'A', sizeof(text));
	for (size_t i = 0; i < len; i++)
		text[i] = (char)(value[i] == '-' ? '+' : value[i] == '_' ? '/' : value[i]);
	if (EVP_DecodeBlock(decoded, (u8 *)text, sizeof(text)) < 0)
		return 0;
	memcpy(bytes, decoded, size);
	memmove(value, value + len, strlen(value + len) + 1);
	return size;
}

void wire_queue_signed(struct wire *wire, const char *line)
{
	u8 *bytes = payload(wire) + 1, known[HASH_SIZE];
	char rest[LINE_SIZE];
	size_t size = 0;

	snprintf(rest, sizeof(rest), "%s", line);
	if (strstr(rest, " ellipsis=\"seal\"")) {
		take_out(rest, " prev=\"", known, HASH_SIZE);
		take_out(rest, " key=\"", known, KEY_SIZE);
	}
	size += take_out(rest, " hash=\"", bytes + size, HASH_SIZE);
	size += take_out(rest, " ahead=\"", bytes + size, HASH_SIZE);
	size += take_out(rest, " next=\"", bytes + size, KEY_SIZE);
	size += take_out(rest, " sig=\"", bytes + size, SIGNATURE_SIZE);
	*payload(wire) = size;
	queue(wire, 'S', 1 + size + pack(wire, &wire->seals, 1 + size, rest, strlen(rest)));
}

bool wire_has_answer(const struct wire *wire)
{
	struct pollfd answer = { .fd = wire->fd, .events = POLLIN };

	return SSL_has_pending(wire->tls) || ppoll(&answer, 1, &(struct timespec){ 0 }, NULL) > 0;
}

bool wire_receive(struct wire *wire, struct position *stored)
{
	return receive_position(wire, "A", stored);
}

void wire_close(struct wire *wire)
{
	deflateEnd(&wire->bulk);
	deflateEnd(&wire->excerpts);
	deflateEnd(&wire->seals);
	SSL_free(wire->tls);
	if (wire->fd < 0)
		return;
	/* Or the kernel would go on sending what is left, outside the budget. */
	if (wire->has_budget)
		setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
	hang_up(wire, wire->fd);
	wire->fd = -1;
}

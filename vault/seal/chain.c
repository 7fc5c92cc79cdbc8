// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chain.h"
#include "dropped.h"
#include "tpm.h"

#define FULL_BLOCK	(512UL << 10)
#define FULL_SEGMENT	(8ULL << 20)
#define SEGMENT_AGE	(3600 * NS_PER_S)

static struct state state;
static struct key block_key, segment_key;

static int segment_fd = -1;
static s64 opened_at;
static u64 oldest;		/* the first segment that has blocks */
static u64 stored;		/* sealed bytes, from there on */

static struct {
	EVP_MD_CTX *hash;
	u64 size, lines, dropped;
} block;

struct path segment_path(u64 segment)
{
	return path_of(LOG_FOLDER "/segment-%08llu.log", segment);
}

struct position chain_end(void)
{
	return state.end;
}

static void begin_block(void)
{
	block.hash = block.hash ?: EVP_MD_CTX_new();
	if (!block.hash || !EVP_DigestInit_ex(block.hash, sha256(), NULL))
		die("OpenSSL failed");
	block.size = block.lines = block.dropped = 0;
}

static void add_to_block(const char *text, size_t size, u64 lines)
{
	EVP_DigestUpdate(block.hash, text, size);
	block.size += size;
	block.lines += lines;
}

static void hash_block(u8 digest[HASH_SIZE])
{
	EVP_MD_CTX *copy = EVP_MD_CTX_new();

	if (!copy || !EVP_MD_CTX_copy_ex(copy, block.hash) || !EVP_DigestFinal_ex(copy, digest, NULL))
		die("OpenSSL failed");
	EVP_MD_CTX_free(copy);
}

static void pass_seal(const char *seal, size_t len, struct key *next)
{
	hash(seal, len, state.prev);
	state.block++;
	state.end.offset += block.size + len;
	stored += block.size + len;
	key_replace(&block_key, next);
	begin_block();
}

static void add_position(struct line *line)
{
	line_number(line, "block", state.block);
	line_bytes(line, "prev", state.prev, HASH_SIZE);
	line_bytes(line, "key", block_key.public, KEY_SIZE);
}

static void begin_opening(struct line *line, u64 segment, const struct key *next)
{
	line_begin(line, "segment");
	line_number(line, "version", 1);
	line_number(line, "segment", segment);
	add_position(line);
	line_bytes(line, "by", segment_key.public, KEY_SIZE);
	line_bytes(line, "next", next->public, KEY_SIZE);
}

static struct state *with_secrets(struct state *copy)
{
	*copy = state;
	memcpy(copy->block_secret, block_key.secret, KEY_SIZE);
	memcpy(copy->segment_secret, segment_key.secret, KEY_SIZE);
	return copy;
}

static void load_keys(void)
{
	key_load(&block_key, state.block_secret);
	key_load(&segment_key, state.segment_secret);
	OPENSSL_cleanse(state.block_secret, KEY_SIZE);
	OPENSSL_cleanse(state.segment_secret, KEY_SIZE);
}

/* Only the key of the next block can say that the log ends here. It is replaced in one sector. */
static void write_head(void)
{
	struct path path = path_of(LOG_FOLDER "/head.log");
	static int fd = -1;
	struct line head;

	line_begin(&head, "head");
	add_position(&head);
	line_sign(&head, &block_key);
	if (fd < 0 && replace_file(path.text, head.text, head.len, 0640))
		fd = open(path.text, O_WRONLY | O_CLOEXEC);
	else if (fd >= 0 && (!write_at(fd, head.text, head.len, 0) || ftruncate(fd, (off_t)head.len)))
		tell("%s: %s", path.text, strerror(errno));
}

void chain_create(u64 keep, const char *tpm)
{
	struct path first = segment_path(0), public = path_of(PUBLIC_FILE);
	const char *failure = NULL;
	struct line opening;
	struct state copy;
	struct key next;

	if (!access(first.text, F_OK))
		die("%s is of another key: move its folder away first", first.text);
	state.keep = keep;
	snprintf(state.tpm, sizeof(state.tpm), "%s", tpm);
	if (RAND_priv_bytes(state.block_secret, KEY_SIZE) != 1 ||
	    RAND_priv_bytes(state.segment_secret, KEY_SIZE) != 1 ||
	    RAND_bytes(state.prev, HASH_SIZE) != 1)
		die("OpenSSL has no randomness");
	load_keys();

	key_derive(&next, &segment_key);
	begin_opening(&opening, 0, &next);
	line_number(&opening, "keep", keep);
	if (*tpm) {
		failure = tpm_open(tpm) ?: tpm_describe(&opening);
		tpm_close();
	}
	if (failure)
		die("the TPM at %s: %s", tpm, failure);
	line_sign(&opening, &segment_key);
	key_replace(&segment_key, &next);
	state.end.offset = opening.len;

	make_folder(STATE_FOLDER);
	make_folder(LOG_FOLDER);
	if (!replace_file(public.text, opening.text, opening.len, 0644))
		die("%s: %s", public.text, strerror(errno));
	if (!replace_file(first.text, opening.text, opening.len, 0640))
		die("%s: %s", first.text, strerror(errno));
	write_head();
	state_create(with_secrets(&copy));
}

static void enter_segment(u64 segment, size_t opening_len)
{
	struct key next;

	key_derive(&next, &segment_key);
	key_replace(&segment_key, &next);
	state.end = (struct position){ segment, opening_len };
	stored += opening_len;
	opened_at = monotonic_ns();
	if (segment_fd >= 0)
		close(segment_fd);
	segment_fd = open(segment_path(segment).text, O_RDWR | O_CLOEXEC);
	if (segment_fd < 0)
		die("%s: %s", segment_path(segment).text, strerror(errno));
}

static bool open_segment(void)
{
	u64 segment = state.end.segment + 1;
	struct line opening;
	struct key next;

	key_derive(&next, &segment_key);
	begin_opening(&opening, segment, &next);
	key_erase(&next);
	line_sign(&opening, &segment_key);
	make_folder(LOG_FOLDER);
	if (!replace_file(segment_path(segment).text, opening.text, opening.len, 0640)) {
		/* If it is there after all, blocks must not go on in the one before. */
		if (!access(segment_path(segment).text, F_OK))
			die("%s: %s", segment_path(segment).text, strerror(errno));
		return false;
	}
	enter_segment(segment, opening.len);
	return true;
}

static bool append(const char *text, size_t size)
{
	u64 end = state.end.offset + block.size;

	if (write_at(segment_fd, text, size, end))
		return true;
	if (ftruncate(segment_fd, (off_t)end))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
	return false;
}

bool chain_append(const char *text, size_t size, u64 lines)
{
	bool fits = stored < 2 * state.keep && !chain_block_is_full() && append(text, size);

	if (fits)
		add_to_block(text, size, lines);
	else
		block.dropped += lines;
	return fits;
}

bool chain_block_is_full(void)
{
	return block.size >= FULL_BLOCK;
}

static void sync_segment(void)
{
	if (fdatasync(segment_fd))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
}

static void begin_seal(struct line *seal, const char *cause)
{
	u8 digest[HASH_SIZE];

	hash_block(digest);
	line_begin(seal, "seal");
	add_position(seal);
	line_number(seal, "lines", block.lines);
	line_bytes(seal, "hash", digest, HASH_SIZE);
	if (cause)
		line_word(seal, "cause", cause);
	if (block.dropped)
		line_number(seal, "dropped", block.dropped);
}

static bool end_seal(struct line *seal)
{
	struct key next;

	key_derive(&next, &block_key);
	line_bytes(seal, "next", next.public, KEY_SIZE);
	line_sign(seal, &block_key);
	if (!append(seal->text, seal->len)) {
		key_erase(&next);
		dropped_save(block.dropped);
		return false;
	}
	sync_segment();
	pass_seal(seal->text, seal->len, &next);
	/* A crash just before this counts them twice, which hides nothing. */
	dropped_save(0);
	return true;
}

bool chain_seal(const char *cause)
{
	u64 full = state.keep / 8 < FULL_SEGMENT ? state.keep / 8 : FULL_SEGMENT;
	struct line seal;

	begin_seal(&seal, cause);
	if (!end_seal(&seal))
		return false;
	if (!cause && (state.end.offset >= full || monotonic_ns() - opened_at > SEGMENT_AGE))
		open_segment();
	return true;
}

static size_t opening_length(u64 segment)
{
	char text[LINE_SIZE];

	return read_text(segment_path(segment).text, text, sizeof(text)) ?
	       strcspn(text, "\n") + 1 : 0;
}

static u64 segment_size(u64 segment)
{
	struct stat status;

	return stat(segment_path(segment).text, &status) ? 0 : status.st_size;
}

/* Pass the blocks that the key file has not heard of, and take any tail into the open block. */
static void catch_up(void)
{
	FILE *file = fdopen(dup(segment_fd), "r");
	size_t room = 0;
	char *text = NULL;
	ssize_t len;

	if (!file || fseeko(file, (off_t)state.end.offset, SEEK_SET))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
	while ((len = getline(&text, &room, file)) > 1 && text[len - 1] == '\n' &&
	       !memchr(text, 0, len)) {
		u8 digest[HASH_SIZE];
		struct key next;

		if (!is_signed_line(text, len)) {
			add_to_block(text, len, 1);
			continue;
		}
		hash_block(digest);
		if (!line_seals(text, len, &block_key, digest))
			break;
		key_derive(&next, &block_key);
		pass_seal(text, len, &next);
	}
	free(text);
	fclose(file);
	if (ftruncate(segment_fd, (off_t)(state.end.offset + block.size)))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
	sync_segment();
}

/* Return false if the log has less than the key file knows of. */
static bool recover(void)
{
	bool whole = segment_size(state.end.segment) >= state.end.offset;
	size_t len;

	segment_fd = open(segment_path(state.end.segment).text, O_RDWR | O_CLOEXEC);
	if (whole)
		catch_up();
	while ((len = opening_length(state.end.segment + 1))) {
		enter_segment(state.end.segment + 1, len);
		begin_block();
		if (whole)
			catch_up();
	}
	return whole;
}

static void measure(void)
{
	oldest = state.end.segment;
	stored = state.end.offset;
	while (oldest && segment_size(oldest - 1) > opening_length(oldest - 1))
		stored += segment_size(--oldest);
}

static void seal_start(void)
{
	const char *failure = NULL;
	struct line seal;

	begin_seal(&seal, "start");
	if (*state.tpm)
		failure = tpm_open(state.tpm) ?: tpm_attest(&seal, state.prev);
	if (!end_seal(&seal))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
	if (*state.tpm) {
		failure = failure ?: tpm_advance();
		tpm_close();
	}
	if (failure)
		tell("the TPM at %s: %s", state.tpm, failure);
}

void chain_start(void)
{
	bool whole, used;

	state_take(&state);
	load_keys();
	begin_block();
	whole = recover();
	block.dropped = dropped_load();
	if (!whole)
		tell("%s was cut or removed. Sealing goes on, and the hole will show",
		     segment_path(state.end.segment).text);
	if (block.size && !chain_seal("recovered"))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
	used = state.end.offset > opening_length(state.end.segment);
	opened_at = monotonic_ns();
	if ((!whole || used) && !open_segment())
		die("%s: %s", segment_path(state.end.segment + 1).text, strerror(errno));
	measure();
	seal_start();
}

/* A segment keeps its opening, which leads from the board's public key to the next. */
static void remove_oldest(u64 delivered, u64 keep)
{
	for (; oldest < delivered && oldest < state.end.segment; oldest++) {
		u64 size = segment_size(oldest);

		if (stored < keep + size)
			return;
		if (size && truncate(segment_path(oldest).text, (off_t)opening_length(oldest)))
			return;
		stored -= size;
		/* Or after a power cut a later one could be gone, and this one not. */
		sync_file(segment_path(oldest).text);
	}
}

void chain_checkpoint(struct delivered delivered)
{
	struct state copy;

	write_head();
	state_save(with_secrets(&copy));
	OPENSSL_cleanse(&copy, sizeof(copy));
	remove_oldest(delivered.to_all, state.keep);
	/* One vault that is gone must not keep new records from the others. */
	remove_oldest(delivered.to_any, state.keep + state.keep / 4);
}

// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <sys/param.h>
#include <unistd.h>

#include "ahead.h"
#include "chain.h"
#include "tally.h"
#include "tpm.h"

/* With its seal, it is what a vault takes. */
#define FULL_BLOCK	((1UL << 20) - LINE_SIZE)
#define FULL_SEGMENT	(8ULL << 20)
/* With a full segment before it, this stays within a vault's limit for one. */
#define MOST_UNSYNCED	(32ULL << 20)
#define SEGMENT_AGE	(3600 * NS_PER_S)

static struct state state;
static struct key block_key, segment_key;

static int segment_fd = -1;
static s64 opened_at;

static struct {
	EVP_MD_CTX *hash;
	u64 size, lines;
} block;

/* As of the last sync: to go back to if the next one fails. It has its secrets. */
static struct state durable;
static u64 unsynced_lines;	/* in the blocks that were sealed since */
static bool has_excess;		/* the file goes on past the open block */

static bool is_whole;		/* the log has all that the key file knew of */
static bool has_begun;		/* this run's first seal is durable */

struct position chain_end(void)
{
	return durable.end;
}

static void begin_block(void)
{
	block.hash = block.hash ?: EVP_MD_CTX_new();
	if (!block.hash || !EVP_DigestInit_ex(block.hash, sha256(), NULL))
		die("OpenSSL failed");
	block.size = block.lines = 0;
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
	segments_grow((s64)(block.size + len));
	unsynced_lines += block.lines;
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

static void note_durable(void)
{
	durable = state;
	memcpy(durable.block_secret, block_key.secret, KEY_SIZE);
	memcpy(durable.segment_secret, segment_key.secret, KEY_SIZE);
	unsynced_lines = 0;
}

static void load_keys(void)
{
	key_load(&block_key, state.block_secret);
	key_load(&segment_key, state.segment_secret);
	OPENSSL_cleanse(state.block_secret, KEY_SIZE);
	OPENSSL_cleanse(state.segment_secret, KEY_SIZE);
}

/* Only the key of the next block can say that the log ends here. */
static void sign_head(struct line *head)
{
	line_begin(head, "head");
	add_position(head);
	line_sign(head, &block_key);
}

/* It is replaced in one sector. */
static bool write_head(void)
{
	struct path path = path_of(LOG_FOLDER "/" HEAD_NAME);
	static int fd = -1;
	struct line head;

	sign_head(&head);
	if (fd >= 0)
		return write_at(fd, head.text, head.len, 0) && !ftruncate(fd, (off_t)head.len);
	if (replace_file(path.text, head.text, head.len, 0640))
		fd = open(path.text, O_WRONLY | O_CLOEXEC);
	return fd >= 0;
}

static void create_file(const char *folder, const char *name, const struct line *line, int mode)
{
	struct path path = path_of("%s/%s", folder, name);

	make_folder(folder);
	if (!replace_file(path.text, line->text, line->len, mode))
		die("%s: %s", path.text, strerror(errno));
}

void chain_create(u64 keep, const char *tpm)
{
	if (!access(segment_path(0).text, F_OK))
		die("%s is of another key: --replace sets that log aside", segment_path(0).text);
	chain_create_in(STATE_FOLDER, LOG_FOLDER, keep, tpm);
}

void chain_create_in(const char *state_folder, const char *log_folder, u64 keep, const char *tpm)
{
	const char *failure = NULL;
	struct line opening, head;
	struct key next;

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

	sign_head(&head);
	note_durable();

	make_folder(STATE_FOLDER);
	make_folder(LOG_FOLDER);
	create_file(state_folder, PUBLIC_NAME, &opening, 0644);
	create_file(log_folder, FIRST_SEGMENT, &opening, 0640);
	create_file(log_folder, HEAD_NAME, &head, 0640);
	state_create(state_folder, &durable);
}

static void enter_segment(u64 segment, size_t opening_len, struct key *next)
{
	key_replace(&segment_key, next);
	state.end = (struct position){ segment, opening_len };
	segments_grow((s64)opening_len);
	opened_at = monotonic_ns();
	has_excess = false;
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
	line_sign(&opening, &segment_key);
	make_folder(LOG_FOLDER);
	if (!replace_file(segment_path(segment).text, opening.text, opening.len, 0640)) {
		/* If it is there after all, blocks must not go on in the one before. */
		if (!access(segment_path(segment).text, F_OK))
			die("%s: %s", segment_path(segment).text, strerror(errno));
		key_erase(&next);
		return false;
	}
	enter_segment(segment, opening.len, &next);
	note_durable();
	return true;
}

static bool cut_excess(void)
{
	if (has_excess && !ftruncate(segment_fd, (off_t)(state.end.offset + block.size)))
		has_excess = false;
	return !has_excess;
}

/* Say when a trouble begins, and not each time that it is met. Return @done. */
static bool check(bool done, bool *failing, const char *path, const char *consequence)
{
	if (!done && !*failing)
		tell("%s: %s. %s", path_of("%s", path).text, strerror(errno), consequence);
	*failing = !done;
	return done;
}

static bool check_log(bool done)
{
	static bool failing;

	return check(done, &failing, LOG_FOLDER, "Records that cannot be stored are counted");
}

static bool append(const char *text, size_t size)
{
	int cause;

	if (cut_excess() && write_at(segment_fd, text, size, state.end.offset + block.size))
		return true;
	cause = errno;
	has_excess = true;
	cut_excess();
	errno = cause;
	return check_log(false);
}

bool chain_append(const char *text, size_t size, u64 lines)
{
	bool fits = has_begun && segments_stored() < 2 * state.keep && chain_block_takes(size) &&
		    append(text, size);

	if (fits)
		add_to_block(text, size, lines);
	else
		tally_drop(lines);
	return fits;
}

bool chain_block_takes(size_t size)
{
	return block.size + size <= FULL_BLOCK && block.size + size <= state.keep / 2;
}

/* After a sync that failed, the kernel takes the pages for written, so another proves nothing. */
static void take_back(void)
{
	u64 lost = unsynced_lines + block.lines;

	segments_grow(-(s64)(state.end.offset - durable.end.offset));
	key_erase(&block_key);
	key_erase(&segment_key);
	state = durable;
	load_keys();
	begin_block();
	unsynced_lines = 0;
	tally_settle(state.block);
	tally_drop(lost);
	ahead_take_back(state.block);
	has_excess = true;
	cut_excess();
}

static void begin_seal(struct line *seal)
{
	u8 digest[HASH_SIZE];

	hash_block(digest);
	line_begin(seal, "seal");
	add_position(seal);
	line_number(seal, "lines", block.lines);
	line_bytes(seal, "hash", digest, HASH_SIZE);
}

static bool end_seal(struct line *seal)
{
	struct key next;

	ahead_commit(seal, state.block);
	key_derive(&next, &block_key);
	line_bytes(seal, "next", next.public, KEY_SIZE);
	line_sign(seal, &block_key);
	if (!append(seal->text, seal->len)) {
		key_erase(&next);
		return false;
	}
	ahead_sealed(seal, state.end.segment);
	pass_seal(seal->text, seal->len, &next);
	return true;
}

/* End a seal that is synced at once. Only those tell of losses. */
static bool commit(struct line *seal, const char *cause)
{
	struct losses losses = tally_claim(state.block, cause && !strcmp(cause, "stop"));
	bool done;

	if (cause)
		line_word(seal, "cause", cause);
	if (losses.dropped)
		line_number(seal, "dropped", losses.dropped);
	if (losses.missed)
		line_number(seal, "missed", losses.missed);
	if (losses.late)
		line_number(seal, "late", losses.late);
	done = end_seal(seal);
	if (fdatasync(segment_fd)) {
		done = check_log(false);
		take_back();
	}
	note_durable();
	tally_settle(state.block);
	return done && check_log(true);
}

static u64 share_of_keep(u64 most)
{
	return MIN(state.keep / 8, most);
}

bool chain_end_block(void)
{
	struct line seal;

	if (!has_begun ||
	    state.end.offset + block.size - durable.end.offset >= share_of_keep(MOST_UNSYNCED))
		return false;
	begin_seal(&seal);
	return end_seal(&seal);
}

static bool seal_block(const char *cause)
{
	struct line seal;

	begin_seal(&seal);
	return commit(&seal, cause);
}

/* Pass the blocks that the key file has not heard of, and take any tail into the open block. */
static void catch_up(void)
{
	FILE *file = fdopen(dup(segment_fd), "r");
	u64 first = state.block;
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
			tally_recover(text, len);
			continue;
		}
		hash_block(digest);
		if (!line_seals(text, len, &block_key, digest))
			break;
		key_derive(&next, &block_key);
		pass_seal(text, len, &next);
	}
	has_excess = segment_size(state.end.segment) > state.end.offset + block.size;
	if (ferror(file))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
	free(text);
	fclose(file);
	cut_excess();
	if (state.block != first && fdatasync(segment_fd))
		die("%s: %s", segment_path(state.end.segment).text, strerror(errno));
}

/* Return false if the log has less than the key file knows of. */
static bool recover(void)
{
	bool whole = segment_size(state.end.segment) >= state.end.offset;
	size_t len;

	segment_fd = open(segment_path(state.end.segment).text, O_RDWR | O_CLOEXEC);
	if (whole)
		catch_up();
	while ((len = segment_opening_length(state.end.segment + 1))) {
		struct key next;

		key_derive(&next, &segment_key);
		enter_segment(state.end.segment + 1, len, &next);
		begin_block();
		if (whole)
			catch_up();
	}
	return whole;
}

static bool seal_start(void)
{
	const char *failure = NULL;
	struct line seal;
	bool done;

	begin_seal(&seal);
	if (*state.tpm)
		failure = tpm_open(state.tpm) ?: tpm_attest(&seal, state.prev);
	done = commit(&seal, "start");
	if (*state.tpm) {
		if (done)
			failure = failure ?: tpm_advance();
		tpm_close();
	}
	if (done && failure)
		tell("the TPM at %s: %s", state.tpm, failure);
	return done;
}

/* Each step that the disk refuses is tried again at the next call. */
static bool begin(void)
{
	bool is_fresh;

	if (block.size && !seal_block("recovered"))
		return false;
	is_fresh = is_whole && state.end.offset <= segment_opening_length(state.end.segment);
	if (!is_fresh && !(cut_excess() && open_segment()))
		return check_log(false);
	is_whole = true;
	opened_at = monotonic_ns();
	segments_measure(state.end);
	return seal_start();
}

void chain_start(void)
{
	state_take(&state);
	load_keys();
	begin_block();
	tally_open();
	is_whole = recover();
	note_durable();
	tally_settle(state.block);
	if (!is_whole)
		tell("%s was cut or removed. Sealing goes on, and the hole will show",
		     segment_path(state.end.segment).text);
	segments_measure(state.end);
	has_begun = begin();
}

bool chain_seal(const char *cause)
{
	has_begun = has_begun || begin();
	if (!has_begun) {
		/* For the next boot. */
		tally_claim(state.block, cause);
		tally_settle(state.block);
		return false;
	}
	if (!seal_block(cause))
		return false;
	if (!cause && (ahead_wants_segment() || state.end.offset >= share_of_keep(FULL_SEGMENT) ||
		       monotonic_ns() - opened_at > SEGMENT_AGE))
		open_segment();
	return true;
}

bool chain_needs_room(void)
{
	return segments_stored() >= state.keep + state.keep / 4;
}

void chain_checkpoint(struct delivered delivered)
{
	static bool head_failing, key_failing;

	check(write_head(), &head_failing, LOG_FOLDER "/" HEAD_NAME, "It is out of date");
	/* The next start needs the log from where the key file has got to. */
	if (!check(state_save(&durable), &key_failing, STATE_FOLDER "/" KEY_NAME,
		   "Sealing goes on, but an older key stays on the disk"))
		return;
	if (has_begun)
		tally_begin();
	segments_remove_before(MIN(delivered.to_all, state.end.segment), state.keep);
	/* One vault that is gone must not keep new records from the others. */
	segments_remove_before(MIN(delivered.to_any, state.end.segment), state.keep + state.keep / 4);
}

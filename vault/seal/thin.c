// SPDX-License-Identifier: GPL-2.0
/*
 * A seal can be checked only by all those before it, back to an opening. After a long
 * outage they would hold up what happens now, so the link asks for a new segment and
 * goes on from there.
 */

#include "ahead.h"
#include "segments.h"
#include "thin.h"

/* A link may be a block behind for each so many bytes of its budget: 10 s to catch up. */
#define BYTES_A_BLOCK	20

void thin_begin(struct thin *thin, const struct wire *wire)
{
	thin->segment = wire->wanted.segment;
	thin->block = wire->wanted.offset;
	thin->skipping = false;
}

void thin_end(struct thin *thin)
{
	if (thin->spool)
		fclose(thin->spool);
	thin->spool = NULL;
}

bool thin_is_behind(const struct thin *thin, u64 segment, u64 block)
{
	return thin->skipping || thin->segment < segment || thin->block < block;
}

static u64 block_of(const char *line)
{
	const char *field = strstr(line, " block=\"");

	return field ? strtoull(field + strlen(" block=\""), NULL, 10) : 0;
}

static bool vouches(const char *seal, const char *excerpt, size_t size)
{
	struct line field = { .len = 0 };
	u8 digest[HASH_SIZE];

	if (!size)
		return !strstr(seal, " ahead=\"");
	hash(excerpt, size, digest);
	line_bytes(&field, "ahead", digest, HASH_SIZE);
	return strstr(seal, field.text);
}

/* Return the size of the excerpt, which the seal follows, or -1 if the spool lacks them. */
static ssize_t read_spool(struct thin *thin)
{
	size_t size = 0;

	thin->spool = thin->spool ?: fopen(spool_path(thin->segment).text, "re");
	if (!thin->spool)
		return -1;
	clearerr(thin->spool);
	thin->is_urgent = false;
	while (size <= EXCERPT_SIZE &&
	       fgets(thin->text + size, (int)(sizeof(thin->text) - size), thin->spool)) {
		const char *line = thin->text + size;
		size_t len = strlen(line);

		if (!len || line[len - 1] != '\n')
			break;
		if (len == 1)
			thin->is_urgent = true;
		else if (!is_signed_line(line, len))
			size += len;
		else if (block_of(line) < thin->block)
			size = thin->is_urgent = false;
		else if (block_of(line) == thin->block && len < LINE_SIZE &&
			 vouches(line, thin->text, size))
			return (ssize_t)size;
		else
			break;
	}
	return -1;
}

static void queue_opening(struct thin *thin, struct wire *wire)
{
	char *newline;

	thin_end(thin);
	read_text(segment_path(++thin->segment).text, thin->text, LINE_SIZE);
	newline = strchr(thin->text, '\n');
	if (!newline)
		return;
	newline[1] = '\0';
	thin->block = block_of(thin->text);
	wire_queue_signed(wire, thin->text);
}

static void skip(struct thin *thin, u64 segment)
{
	thin->skipping = true;
	thin->skip_to = segment + 1;
	ahead_skip(thin->block);
}

ssize_t thin_queue(struct thin *thin, struct wire *wire, u64 segment, u64 block, u64 budget)
{
	ssize_t size = -1;

	if (!thin->skipping && block > thin->block + budget / BYTES_A_BLOCK)
		skip(thin, segment);
	if (thin->block < block && (!thin->skipping || !thin->spool))
		size = read_spool(thin);
	/* Of a segment that is skipped, the vault is told only whether the sealer started there. */
	if (thin->skipping && (size || !strstr(thin->text, " cause=\"start\"")))
		size = -1;
	if (size >= 0) {
		if (size)
			wire_queue_excerpt(wire, thin->text, size);
		wire_queue_signed(wire, thin->text + size);
		thin->block++;
	} else if (thin->segment < segment) {
		queue_opening(thin, wire);
		thin->skipping &= thin->segment < thin->skip_to;
		return 0;
	} else if (thin->block < block && !thin->skipping) {
		skip(thin, segment);
	}
	return size;
}

// SPDX-License-Identifier: GPL-2.0

#include <sys/stat.h>
#include <unistd.h>

#include "line.h"
#include "segments.h"

static u64 oldest;		/* the first segment that has blocks */
static u64 stored;		/* sealed bytes, from there on */

struct path segment_path(u64 segment)
{
	return path_of(LOG_FOLDER "/segment-%08llu.log", segment);
}

u64 segment_size(u64 segment)
{
	struct stat status;

	return stat(segment_path(segment).text, &status) ? 0 : status.st_size;
}

size_t segment_opening_length(u64 segment)
{
	char text[LINE_SIZE];

	return read_text(segment_path(segment).text, text, sizeof(text)) ?
	       strcspn(text, "\n") + 1 : 0;
}

void segments_measure(struct position end)
{
	oldest = end.segment;
	stored = end.offset;
	while (oldest && segment_size(oldest - 1) > segment_opening_length(oldest - 1))
		stored += segment_size(--oldest);
}

void segments_grow(s64 bytes)
{
	stored += bytes;
}

u64 segments_stored(void)
{
	return stored;
}

/* A segment keeps its opening, which leads from the board's public key to the next. */
void segments_remove_before(u64 segment, u64 keep)
{
	for (; oldest < segment; oldest++) {
		struct path path = segment_path(oldest);
		u64 size = segment_size(oldest);

		if (stored < keep + size)
			return;
		if (size && truncate(path.text, (off_t)segment_opening_length(oldest)))
			return;
		stored -= size;
		/* Or after a power cut a later one could be gone, and this one not. */
		sync_file(path.text);
	}
}

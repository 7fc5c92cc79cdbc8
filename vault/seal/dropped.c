// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <unistd.h>

#include "dropped.h"

#define FILE_NAME	STATE_FOLDER "/dropped"
/* The version, and the count at a fixed width. */
#define PREFIX		"1 "
#define LAYOUT		PREFIX "%020llu\n"

static u64 saved;

static void write_count(u64 count)
{
	char text[32];
	int len = snprintf(text, sizeof(text), LAYOUT, count);
	int fd = open(path_of(FILE_NAME).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && write_at(fd, text, len, 0) && !fdatasync(fd))
		saved = count;
	else
		tell("%s: %s", path_of(FILE_NAME).text, strerror(errno));
	if (fd >= 0)
		close(fd);
}

u64 dropped_load(void)
{
	char text[32];

	if (read_text(path_of(FILE_NAME).text, text, sizeof(text)) > strlen(PREFIX))
		saved = strtoull(text + strlen(PREFIX), NULL, 10);
	else
		write_count(0);
	return saved;
}

void dropped_save(u64 count)
{
	if (count != saved)
		write_count(count);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded, it notes in $SYNCED the inode and the size of each file that is
 * synced, so that a test can take away what a power cut could. It also makes a
 * sync slow, so that cuts often fall between a write and its sync, or as slow
 * as $SYNC_US says.
 */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int fsync(int fd)
{
	const char *path = getenv("SYNCED"), *slow = getenv("SYNC_US");
	struct stat file;
	int journal;

	if (!path || fstat(fd, &file))
		return -1;
	usleep(slow ? strtoul(slow, NULL, 10) : 2000);
	journal = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	dprintf(journal, "%llu %lld\n", (unsigned long long)file.st_ino, (long long)file.st_size);
	return close(journal);
}

int fdatasync(int fd)
{
	return fsync(fd);
}

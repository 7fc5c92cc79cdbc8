// SPDX-License-Identifier: GPL-2.0

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

const char *root = "";

struct path path_of(const char *format, ...)
{
	struct path path;
	size_t len = snprintf(path.text, sizeof(path.text) / 2, "%s", root);
	va_list args;

	if (len >= sizeof(path.text) / 2)
		die("the root's name is too long");
	va_start(args, format);
	vsnprintf(path.text + len, sizeof(path.text) - len, format, args);
	va_end(args);
	return path;
}

static __printf(1, 0) void tell_list(const char *format, va_list args)
{
	struct stat error, null;
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "ellipsis-seal: %s\n", text);
	if (!*root && !fstat(STDERR_FILENO, &error) && !stat("/dev/null", &null) &&
	    error.st_rdev == null.st_rdev)
		syslog(LOG_DAEMON | LOG_WARNING, "%s", text);
}

void tell(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell_list(format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tell_list(format, args);
	va_end(args);
	fflush(stdout);
	/* Other threads may be within OpenSSL, which exit() would tear down. */
	_exit(1);
}

s64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void nap(s64 ns)
{
	nanosleep(&(struct timespec){ ns / NS_PER_S, ns % NS_PER_S }, NULL);
}

bool sync_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool done;

	if (fd < 0)
		return false;
	done = !fsync(fd);
	close(fd);
	return done;
}

static bool sync_parent(const char *path)
{
	struct path copy;

	snprintf(copy.text, sizeof(copy.text), "%s", path);
	return sync_file(dirname(copy.text));
}

void make_folder(const char *folder)
{
	struct path path = path_of("%s/", folder);

	for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (!mkdir(path.text, slash[1] ? 0755 : 0750))
			sync_parent(path.text);
	}
}

bool write_at(int fd, const void *data, size_t size, u64 offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = pwrite(fd, (const u8 *)data + done, size - done,
				       (off_t)(offset + done));

		if (wrote < 0 && errno != EINTR)
			return false;
		done += wrote < 0 ? 0 : wrote;
	}
	return true;
}

bool replace_file(const char *path, const void *data, size_t size, unsigned int mode)
{
	const char *name = strrchr(path, '/');
	struct path partial;
	bool done;
	int fd;

	snprintf(partial.text, sizeof(partial.text), "%.*s/.partial", (int)(name - path), path);
	unlink(partial.text);
	fd = open(partial.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return false;
	done = write_at(fd, data, size, 0) && !fsync(fd);
	close(fd);
	return done && !rename(partial.text, path) && sync_parent(path);
}

size_t read_text(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");
	size_t len = 0;

	if (file) {
		len = fread(text, 1, size - 1, file);
		fclose(file);
	}
	text[len] = '\0';
	return len;
}

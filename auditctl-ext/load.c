// SPDX-License-Identifier: GPL-2.0

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../core/compiler/parse.h"
#include "../core/fit.h"
#include "kernel.h"
#include "load.h"
#include "util.h"

struct batch {
	size_t count, size;
	struct ell_template *templates[ELL_MAX_TEMPLATES];
	char *paths[ELL_MAX_TEMPLATES];
	u8 tables[ELL_MAX_LOAD];
};

/* One byte more than a template may have, so that the parser can tell. */
static u8 text[ELL_MAX_TEXT + 1];

static char *join(const char *folder, const char *name)
{
	char *path;

	if (asprintf(&path, "%s%s%s", folder, *name ? "/" : "", name) < 0)
		die("out of memory");
	return path;
}

static size_t read_all(int fd, const char *path)
{
	size_t size = 0;
	ssize_t got;

	while ((got = read(fd, text + size, sizeof(text) - size)) > 0)
		size += got;
	if (got < 0)
		die("%s: %s", printable(path), strerror(errno));
	return size;
}

/*
 * This runs with audit's privileges, so the caller's environment has no say in which program
 * starts, nor in what that loads or does. Return 0 or an error number.
 */
static int spawn_decompressor(pid_t *child, char *tool, const posix_spawn_file_actions_t *actions)
{
	static const char *const folders[] = { "/usr/bin", "/bin" };
	char *argv[] = { tool, "-dc", NULL }, *no_environment[] = { NULL };
	int err = ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(folders) && err == ENOENT; i++) {
		char *program = join(folders[i], tool);

		err = posix_spawn(child, program, actions, NULL, argv, no_environment);
		free(program);
	}
	return err;
}

static size_t read_through(char *tool, int fd, const char *path)
{
	posix_spawn_file_actions_t actions;
	int ends[2], status, err;
	size_t size;
	pid_t child;

	if (lseek(fd, 0, SEEK_SET) || pipe2(ends, O_CLOEXEC))
		die("%s: %s", printable(path), strerror(errno));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	err = spawn_decompressor(&child, tool, &actions);
	if (err == ENOENT)
		die("%s: it is compressed, and %s is not installed in /usr/bin or /bin",
		    printable(path), tool);
	if (err)
		die("%s: %s could not start: %s", printable(path), tool, strerror(err));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	size = read_all(ends[0], path);
	close(ends[0]);
	if (waitpid(child, &status, 0) < 0 || (status && size < sizeof(text)))
		die("%s: %s could not unpack it", printable(path), tool);
	return size;
}

static size_t read_text(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size;

	if (fd < 0)
		die("%s: %s", printable(path), strerror(errno));
	size = read_all(fd, path);
	if (size >= 4 && !memcmp(text, "\x1f\x8b", 2))
		size = read_through("gzip", fd, path);
	else if (size >= 4 && !memcmp(text, "\x28\xb5\x2f\xfd", 4))
		size = read_through("zstd", fd, path);
	close(fd);
	return size;
}

/* The batch takes over @path. */
static void add(struct batch *batch, char *path)
{
	static u8 table[ELL_MAX_TABLE];
	struct ell_template *tpl;
	struct ell_error error;
	int size = ell_template_compile(text, read_text(path), table, &error);

	if (size < 0)
		die("%s:%u: %s", printable(path), error.line, error.cause);
	if (ell_template_unpack(table, size, &tpl))
		die("%s: its table is not valid", printable(path));

	for (size_t i = 0; i < batch->count; i++) {
		if (!strcmp(tpl->name, batch->templates[i]->name))
			die("%s: the name '%s' is also in %s", printable(path), tpl->name,
			    printable(batch->paths[i]));
		if (ell_template_same_thread(tpl, batch->templates[i]))
			die("%s: %s is for the same thread", printable(path),
			    printable(batch->paths[i]));
	}
	if (batch->count == ELL_MAX_TEMPLATES ||
	    batch->size + sizeof(size) + size > sizeof(batch->tables))
		die("%s: one load is at most %d templates and %d bytes of tables",
		    printable(path), ELL_MAX_TEMPLATES, ELL_MAX_LOAD);

	batch->templates[batch->count] = tpl;
	batch->paths[batch->count++] = path;
	memcpy(batch->tables + batch->size, &size, sizeof(size));
	memcpy(batch->tables + batch->size + sizeof(size), table, size);
	batch->size += sizeof(size) + size;
}

static int is_template(const struct dirent *entry)
{
	static const char *const patterns[] = { "*.tpl", "*.tpl.gz", "*.tpl.zst" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], entry->d_name, FNM_CASEFOLD | FNM_PERIOD))
			return 1;
	return 0;
}

static void add_folder(struct batch *batch, const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_template, alphasort);

	if (count < 0)
		die("%s: %s", printable(folder), strerror(errno));
	if (!count)
		die("%s: no templates (*.tpl) are there", printable(folder));
	for (int i = 0; i < count; i++) {
		add(batch, join(folder, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
}

static void explain_clash(const struct batch *batch)
{
	size_t count;
	struct ell_template_status *loaded = kernel_templates(&count);

	for (size_t i = 0; i < batch->count; i++) {
		const struct ell_template *tpl = batch->templates[i];

		for (size_t j = 0; j < count; j++)
			if (loaded[j].arch == ell_abi_arch(tpl->abi) &&
			    !strcmp(loaded[j].comm, tpl->comm) &&
			    !strcmp(loaded[j].exe, tpl->exe) &&
			    strcmp(loaded[j].name, tpl->name) != 0)
				die("%s: its thread already has the template '%s'; unload that, or use its name",
				    printable(batch->paths[i]), loaded[j].name);
	}
	free(loaded);
}

void load_templates(const char *path)
{
	struct batch *batch = must_realloc(NULL, sizeof(*batch));
	struct stat status;
	int err;

	batch->count = 0;
	batch->size = 0;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		add_folder(batch, path);
	else
		add(batch, join(path, ""));

	err = kernel_change(ELL_LOAD, 0, batch->tables, batch->size);
	if (err == -EEXIST)
		explain_clash(batch);
	if (err == -ENOSPC)
		die("%s: the kernel holds at most %d templates", printable(path), ELL_MAX_TEMPLATES);
	if (err)
		die("%s: the kernel refused it: %s", printable(path), strerror(-err));

	for (size_t i = 0; i < batch->count; i++) {
		ell_free(batch->templates[i]);
		free(batch->paths[i]);
	}
	free(batch);
}

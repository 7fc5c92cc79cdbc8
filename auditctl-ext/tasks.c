// SPDX-License-Identifier: GPL-2.0

#include <elf.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "../core/syscalls.h"
#include "tasks.h"
#include "util.h"

/* An audit architecture is the ELF machine, with flags above it. */
static u32 arch_of(const char *exe)
{
	Elf32_Ehdr header = { 0 };

	read_start(exe, &header, sizeof(header));
	for (int abi = 0; abi < ELL_ABIS; abi++)
		if ((ell_abi_arch(abi) & 0xffff) == header.e_machine)
			return ell_abi_arch(abi);
	return 0;
}

/* @folder is /proc/PID/task/TID. */
static bool read_task(struct task *task, const char *folder, char exe[PATH_MAX])
{
	char comm[PATH_MAX];
	size_t len;

	*task = (struct task){
		.pid = strtoul(folder + strlen("/proc/"), NULL, 10),
		.tid = strtoul(strrchr(folder, '/') + 1, NULL, 10),
	};
	snprintf(comm, sizeof(comm), "%s/comm", folder);
	snprintf(exe, PATH_MAX, "%s/exe", folder);
	len = read_start(comm, task->comm, sizeof(task->comm) - 1);
	if (len)
		task->comm[len - 1] = '\0';
	return len && readlink(exe, task->exe, sizeof(task->exe) - 1) > 0;
}

struct task *tasks_like(const struct ell_template_status *templates, size_t template_count,
			size_t *count)
{
	struct task *tasks;
	glob_t found = { 0 };

	*count = 0;
	if (template_count)
		glob("/proc/[0-9]*/task/[0-9]*", 0, NULL, &found);
	tasks = must_realloc(NULL, found.gl_pathc * sizeof(*tasks));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct task *task = &tasks[*count];
		char exe[PATH_MAX];

		if (!read_task(task, found.gl_pathv[i], exe))
			continue;
		for (size_t j = 0; j < template_count; j++) {
			if (!strcmp(task->comm, templates[j].comm) ||
			    !strcmp(task->exe, templates[j].exe)) {
				task->arch = arch_of(exe);
				++*count;
				break;
			}
		}
	}
	globfree(&found);
	return tasks;
}

bool task_has(const struct task *task, const struct ell_template_status *tpl)
{
	return task->arch == tpl->arch && !strcmp(task->comm, tpl->comm) &&
	       !strcmp(task->exe, tpl->exe);
}

// SPDX-License-Identifier: GPL-2.0

#include <sys/utsname.h>
#include <unistd.h>

#include "../core/syscalls.h"
#include "advice.h"
#include "kernel.h"
#include "rules.h"
#include "util.h"

#define COMPLETE	"/usr/share/ellipsis/complete.rules"

struct coverage {
	bool wide, narrow;	/* some rule selects 64-bit calls, or 32-bit ones */
	bool skips_tasks;
	u32 everyone[ELL_ABIS][AUDIT_BITMASK_SIZE];	/* calls selected whoever makes them */
};

/* One of each kind of road that the complete rules watch. */
static const char *const roads[] = {
	"write", "pwrite64", "pwritev2", "ioctl", "sendmmsg", "splice", "io_submit",
	"io_uring_enter", "openat", "openat2", "fcntl", "pidfd_getfd", "mmap", "mmap2", "mount",
	"execve", "execveat", "kill", "ptrace", "process_vm_writev", "finit_module", "clock_settime",
};

static bool is_for_everyone(const struct audit_rule_data *rule, u32 arch)
{
	for (u32 i = 0; i < rule->field_count && i < AUDIT_MAX_FIELDS; i++) {
		bool fits = (rule->values[i] == arch) == (rule->fieldflags[i] == AUDIT_EQUAL);

		if (rule->fields[i] != AUDIT_FILTERKEY && !(rule->fields[i] == AUDIT_ARCH && fits))
			return false;
	}
	return true;
}

static void note_rule(const struct audit_rule_data *rule, void *data)
{
	u32 list = rule->flags & ~AUDIT_FILTER_PREPEND;
	struct coverage *coverage = data;
	bool wide = true, narrow = true;

	if (list == AUDIT_FILTER_TASK && rule->action == AUDIT_NEVER)
		coverage->skips_tasks = true;
	if ((list != AUDIT_FILTER_EXIT && list != AUDIT_FILTER_TASK) || rule->action != AUDIT_ALWAYS)
		return;
	for (u32 i = 0; i < rule->field_count && i < AUDIT_MAX_FIELDS; i++) {
		/* A watch on a file is no rule for a loop's calls. */
		if (rule->fields[i] == AUDIT_WATCH || rule->fields[i] == AUDIT_DIR)
			return;
		if (rule->fields[i] == AUDIT_ARCH) {
			wide = !!(rule->values[i] & __AUDIT_ARCH_64BIT) ==
			       (rule->fieldflags[i] == AUDIT_EQUAL);
			narrow = !wide;
		}
	}
	coverage->wide |= wide;
	coverage->narrow |= narrow;
	for (int abi = 0; abi < ELL_ABIS; abi++) {
		if (!is_for_everyone(rule, ell_abi_arch(abi)))
			continue;
		for (int word = 0; word < AUDIT_BITMASK_SIZE; word++)
			coverage->everyone[abi][word] |= list == AUDIT_FILTER_TASK ? ~0U : rule->mask[word];
	}
}

static bool runs_64_bit_programs(void)
{
	struct utsname name;

	return !uname(&name) && strstr(name.machine, "64");
}

static bool runs_32_bit_programs(void)
{
	struct utsname name;

	return (!uname(&name) && name.machine[0] == 'a') ||
	       !access("/proc/sys/abi/vsyscall32", F_OK);
}

static bool runs(enum ell_abi abi)
{
	struct utsname name;

	if (uname(&name))
		return false;
	return abi == ELL_ARM ? name.machine[0] == 'a' : !strcmp(name.machine, ell_abi_name(abi));
}

static bool misses(const struct coverage *coverage, const char *call)
{
	for (int abi = 0; abi < ELL_ABIS; abi++) {
		int nr = runs(abi) ? ell_syscall_find(abi, call) : -1;

		if (nr >= 0 && !(coverage->everyone[abi][AUDIT_WORD(nr)] & 1U << nr % 32))
			return true;
	}
	return false;
}

static void check_roads(const struct coverage *coverage)
{
	char missed[512] = "";
	size_t len = 0;

	for (size_t i = 0; i < ARRAY_SIZE(roads); i++)
		if (misses(coverage, roads[i]))
			len += snprintf(missed + len, sizeof(missed) - len, ", %s", roads[i]);
	if (len)
		say(NOTE, "some program could reach a motor or the autopilot unlogged, by calls such as%s\n  add the complete rules, which the packages have in " COMPLETE ", and learn the templates again",
		    missed + 1);
}

void check_rules(void)
{
	struct coverage coverage = { 0 };

	kernel_each_rule(note_rule, &coverage);
	if (!coverage.wide && !coverage.narrow)
		say(WARNING, "no rule selects any syscall, so there are no events");
	else if (!coverage.wide && runs_64_bit_programs())
		say(WARNING, "no rule selects the syscalls of 64-bit programs: add one with '-F arch=b64'");
	else if (!coverage.narrow && runs_32_bit_programs())
		say(WARNING, "no rule selects the syscalls of 32-bit programs, as ArduPilot's Navio2 build is: add one with '-F arch=b32'");
	else
		check_roads(&coverage);
	if (coverage.skips_tasks)
		say(WARNING, "a 'never,task' rule is loaded: the programs that it matches are never audited");
}

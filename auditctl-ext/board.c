// SPDX-License-Identifier: GPL-2.0

#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <strings.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "advice.h"
#include "board.h"
#include "kernel.h"
#include "util.h"

#define MARKER		"/usr/libexec/ellipsis/start"
#define OUTCOME		"/run/ellipsis/start"
#define SEALER		"/usr/sbin/ellipsis-seal"
#define RULES		"/etc/audit/rules.d/ellipsis.rules"
#define AUDITD_STATE	"/var/run/auditd.state"
/* Two hours in exact, or a minute that is logged in full. */
#define SOUND_LOGS_MB	256

static void check_start(void)
{
	struct utsname name;

	if (!uname(&name) && !strstr(name.version, "PREEMPT_RT"))
		say(WARNING, "Linux %s is not PREEMPT_RT: run 'ellipsis-boot try'", name.release);
	if (access(OUTCOME, F_OK))
		say(WARNING, "ellipsis.service has not run in this boot: enable it, and reboot");
	else if (*first_line(OUTCOME))
		say(WARNING, "ellipsis.service failed: %s", printable(first_line(OUTCOME)));
	if (access(RULES, F_OK))
		say(WARNING, RULES " is missing, so our rules do not load: run 'dpkg-reconfigure ellipsis-tools'");
	if (!strcmp(boot_option("ellipsis_boot"), "trial"))
		say(NOTE, "this boot began as a trial: 'ellipsis-boot keep' makes its kernel the default");
	if (kernel_has_listener())
		say(WARNING, "a program such as journald reads a copy of every record, and its reads can make more: mask systemd-journald-audit.socket");
}

/* The file that the running auditd has read. */
static void find_settings(u32 auditd, char path[PATH_MAX])
{
	char words[1024] = "";
	size_t size;

	snprintf(path, PATH_MAX, "/proc/%u/cmdline", auditd);
	size = read_start(path, words, sizeof(words) - 2);
	snprintf(path, PATH_MAX, "/etc/audit/auditd.conf");
	for (const char *word = words; word < words + size; word += strlen(word) + 1)
		if (!strcmp(word, "-c"))
			snprintf(path, PATH_MAX, "%s/auditd.conf", word + sizeof("-c"));
}

/* Valid until the next call. */
static char *setting(const char *path, const char *wanted, const char *otherwise)
{
	static char found[256];
	char line[512], name[64], value[256];
	FILE *file = fopen(path, "re");

	snprintf(found, sizeof(found), "%s", otherwise);
	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "%63s = %255s", name, value) == 2 && !strcasecmp(name, wanted))
			memcpy(found, value, sizeof(found));
	if (file)
		fclose(file);
	return found;
}

static bool is(const char *path, const char *name, const char *value)
{
	return !strcasecmp(setting(path, name, ""), value);
}

static u64 number(const char *path, const char *name)
{
	return strtoull(setting(path, name, "0"), NULL, 10);
}

static void check_disk(const char *path)
{
	u64 kept = number(path, "max_log_file") * number(path, "num_logs");
	u64 low = number(path, "space_left"), free_mb;
	struct statvfs disk;

	if (is(path, "max_log_file_action", "rotate") && kept < SOUND_LOGS_MB)
		say(WARNING, "%s: rotation keeps only %llu MB, which a flight can overrun", path, kept);
	if (statvfs(setting(path, "log_file", "/var/log/audit/audit.log"), &disk))
		return;
	free_mb = (u64)disk.f_bavail * disk.f_frsize >> 20;
	if (free_mb < low)
		say(WARNING, "the log's disk has only %llu MB free", free_mb);
}

/* SIGCONT makes auditd write its state. */
static void check_suspension(u32 auditd)
{
	unlink(AUDITD_STATE);
	if (kill((pid_t)auditd, SIGCONT))
		return;
	for (int tries = 0; tries < 200; tries++) {
		char state[4096] = "";

		usleep(10000);
		read_start(AUDITD_STATE, state, sizeof(state) - 1);
		if (strstr(state, "\nlogging suspended = yes"))
			say(WARNING, "auditd has stopped writing: make room or mend the card, and run 'auditctl --signal USR2'");
		if (*state)
			return;
	}
	say(WARNING, "auditd does not answer");
}

static void check_plugins(const char *path)
{
	char pattern[PATH_MAX];
	glob_t found = { 0 };

	snprintf(pattern, sizeof(pattern), "%s/*.conf", setting(path, "plugin_dir", "/etc/audit/plugins.d"));
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (is(found.gl_pathv[i], "active", "yes") && !is(found.gl_pathv[i], "path", SEALER))
			say(NOTE, "%s: this plugin's reads and writes are audited and sent to it again, without end, unless a 'never,exit' rule exempts it",
			    printable(found.gl_pathv[i]));
	globfree(&found);
}

static void check_auditd(u32 auditd)
{
	static const char *const actions[] = {
		"space_left_action", "admin_space_left_action", "disk_full_action",
		"disk_error_action", "overflow_action",
	};
	char path[PATH_MAX];

	find_settings(auditd, path);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (is(path, actions[i], "halt") || is(path, actions[i], "single"))
			say(WARNING, "%s: %s would stop the autopilot in the air", path, actions[i]);
	if (is(path, "flush", "none"))
		say(WARNING, "%s: without a flush, a power cut can cost 30 s of the log", path);
	else if (!is(path, "flush", "incremental_async"))
		say(WARNING, "%s: auditd waits for the card, and meanwhile the backlog fills. Set 'flush = INCREMENTAL_ASYNC'",
		    path);
	if (!is(path, "log_format", "raw"))
		say(NOTE, "%s: 'log_format = RAW' costs less", path);
	check_disk(path);
	check_suspension(auditd);
	check_plugins(path);
}

/* A kernel thread has no executable, which no program can pretend. */
static u32 kernel_thread(const char *name)
{
	char path[64];
	glob_t found = { 0 };
	u32 result = 0;

	glob("/proc/[0-9]*/comm", 0, NULL, &found);
	for (size_t i = 0; !result && i < found.gl_pathc; i++) {
		u32 pid = strtoul(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);

		snprintf(path, sizeof(path), "/proc/%u/exe", pid);
		if (!strcmp(first_line(found.gl_pathv[i]), name) && access(path, F_OK))
			result = pid;
	}
	globfree(&found);
	return result;
}

static int priority_of(u32 tid)
{
	struct sched_param param = { 0 };

	sched_getparam((pid_t)tid, &param);
	return param.sched_priority;
}

static int isolated_cpu_of(u32 tid)
{
	char *list = first_line("/sys/devices/system/cpu/isolated");
	cpu_set_t cpus;

	if (sched_getaffinity((pid_t)tid, sizeof(cpus), &cpus))
		return -1;
	for (char *range = strtok(list, ","); range; range = strtok(NULL, ",")) {
		long cpu = strtol(range, &range, 10);
		long last = *range == '-' ? strtol(range + 1, NULL, 10) : cpu;

		for (; cpu <= last; cpu++)
			if (CPU_ISSET(cpu, &cpus))
				return (int)cpu;
	}
	return -1;
}

static void check_helper(const char *name, u32 tid, const struct ell_thread_status *threads,
			 size_t count)
{
	int cpu;

	if (!tid)
		return;
	cpu = isolated_cpu_of(tid);
	if (cpu >= 0)
		say(WARNING, "%s may run on the isolated CPU %d: set CPUAffinity with 'systemctl edit auditd'",
		    name, cpu);
	for (size_t i = 0; i < count; i++) {
		int theirs = priority_of(threads[i].tid);

		if (theirs && priority_of(tid) >= theirs) {
			say(WARNING, "%s has the priority %d, and so can delay thread %u (%s), which has %d",
			    name, priority_of(tid), threads[i].tid, printable(threads[i].comm), theirs);
			return;
		}
	}
}

static void check_hardware(void)
{
	const char *governor = first_line("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");

	if (*governor && strcmp(governor, "performance") != 0)
		say(NOTE, "the governor is %s, so the loop's timing varies with the CPU's speed: see 'ellipsis-boot try --tune'",
		    governor);
	if (!*first_line("/sys/devices/system/cpu/isolated"))
		say(NOTE, "no CPU is isolated for the autopilot: see 'ellipsis-boot try --tune'");
	if (access("/sys/kernel/rcio", F_OK))
		say(NOTE, "the Navio2's RCIO driver is not loaded. Without it a Navio2 has no radio input and no PWM output, and ArduPilot does not start");
	else
		say(NOTE, "the Navio2's RCIO driver is loaded");
}

void check_board(u32 auditd, const struct ell_thread_status *threads, size_t count)
{
	if (access(MARKER, F_OK))
		return;
	check_start();
	if (auditd)
		check_auditd(auditd);
	check_helper("auditd", auditd, threads, count);
	check_helper("kauditd", kernel_thread("kauditd"), threads, count);
	check_helper("the Ellipsis worker", kernel_thread("ellipsis"), threads, count);
	check_hardware();
}

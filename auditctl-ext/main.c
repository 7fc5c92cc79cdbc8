// SPDX-License-Identifier: GPL-2.0
/*
 * A call that begins with an --ellipsis-* option is ours, and its options run
 * from left to right. Any other call is handed to the distribution's auditctl.
 *
 * The rules are listed in the log after a call that may have changed them, and as
 * the mode leaves off. In that mode the log is stock audit's, so we add nothing unasked.
 */

#include <signal.h>
#include <strings.h>
#include <sys/wait.h>

#include "barrier.h"
#include "doctor.h"
#include "kernel.h"
#include "listing.h"
#include "load.h"
#include "report.h"
#include "stock.h"
#include "util.h"

#define PREFIX	"--ellipsis-"

static void change(enum ell_command command, u32 value)
{
	bool switches_on = command == ELL_SET_MODE && value != ELL_OFF && !kernel_is_on();
	int err = kernel_change(command, value, NULL, 0);

	if (err)
		die("the kernel refused: %s", strerror(-err));
	if (switches_on)
		listing_write();
}

static void log_rules(void)
{
	if (!listing_write())
		exit(1);
}

static void unload(const char *name)
{
	int err;

	if (!strcmp(name, "all"))
		err = kernel_change(ELL_UNLOAD, 0, NULL, 0);
	else
		err = kernel_change(ELL_UNLOAD, 0, name, strlen(name));
	if (err == -ENOENT)
		die("no template named '%s' is loaded", printable(name));
	if (err)
		die("the kernel refused: %s", strerror(-err));
}

static void flush(void)
{
	change(ELL_FLUSH, 0);
	kernel_await_delivery();
}

static u32 read_mode(const char *text)
{
	for (u32 mode = 0; mode < ELL_MODES; mode++)
		if (!strcasecmp(text, ell_mode_name(mode)))
			return mode;
	die("the mode is off, profile, match, hp or exact, not '%s'", printable(text));
}

static u32 read_packing(const char *text)
{
	for (u32 packing = 0; packing < ELL_PACKINGS; packing++)
		if (!strcasecmp(text, ell_packing_name(packing)))
			return packing;
	die("pack is off, overload or all, not '%s'", printable(text));
}

static u32 read_number(const char *what, const char *text, u32 least, u32 most)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (*text < '0' || *text > '9' || *end || value < least || value > most)
		die("%s is a number from %u to %u, not '%s'", what, least, most, printable(text));
	return value;
}

static u32 read_shadow(const char *text)
{
	return read_number("shadow", text, 0, 1);
}

static u32 read_max_age(const char *text)
{
	return read_number("max-age, in ms,", text, ELL_MIN_AGE_MS, ELL_MAX_AGE_MS);
}

static u32 read_barrier_timeout(const char *text)
{
	return read_number("the barrier's timeout, in ms,", text, ELL_MIN_BARRIER_MS,
			   ELL_MAX_BARRIER_MS);
}

static void help(void);

/* An option acts without a value, acts on its value, or reads and sets it. */
static const struct option {
	const char *name, *value, *help;
	void (*act)(void);
	void (*act_on)(const char *value);
	void (*check)(const char *value);	/* before any option acts */
	u32 (*read)(const char *value);
	enum ell_command command;
} options[] = {
	{ "load", "FILE|DIR", "load templates, all or none", .act_on = load_templates },
	{ "unload", "NAME|all", "unload templates", .act_on = unload },
	{ "list", NULL, "list the templates", .act = report_templates },
	{ "status", NULL, "show the settings and the bound threads", .act = report_status },
	{ "mode", "MODE", "off, profile, match, hp or exact",
	  .read = read_mode, .command = ELL_SET_MODE },
	{ "pack", "WHAT", "besides the expected: off, overload or all",
	  .read = read_packing, .command = ELL_SET_PACKING },
	{ "shadow", "0|1", "also log reduced events in full",
	  .read = read_shadow, .command = ELL_SET_SHADOW },
	{ "max-age", "MS", "hold no event for longer",
	  .read = read_max_age, .command = ELL_SET_MAX_AGE },
	{ "barrier", "CALL,...", "make these wait for a vault: also default, or off",
	  .act_on = barrier_set, .check = barrier_check },
	{ "barrier-timeout", "MS", "let such a call go on after so long",
	  .read = read_barrier_timeout, .command = ELL_SET_BARRIER_TIMEOUT },
	{ "flush", NULL, "log all that is held, and wait for auditd to take it", .act = flush },
	{ "log-rules", NULL, "write the audit rules in force to the log", .act = log_rules },
	{ "doctor", NULL, "explain what is unbound, deviates, stalls or loses", .act = doctor },
	{ "help", NULL, "show this", .act = help },
};

static void help(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		printf(PREFIX "%-15s %-9s %s\n", options[i].name,
		       options[i].value ? options[i].value : "", options[i].help);
}

static bool is_ours(const char *argument)
{
	return !strncmp(argument, PREFIX, strlen(PREFIX));
}

static const struct option *find_option(const char *argument)
{
	const char *name = argument + strlen(PREFIX);

	if (!is_ours(argument))
		die("'%s' cannot be in the same call as " PREFIX "* options", printable(argument));
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		size_t len = strlen(options[i].name);

		if (!strncmp(name, options[i].name, len) &&
		    (!name[len] || (name[len] == '=' && options[i].value)))
			return &options[i];
	}
	die("unknown option '%s'; see " PREFIX "help", printable(argument));
}

static void run_options(char **argv, bool for_real)
{
	while (*argv) {
		const struct option *option = find_option(*argv);
		const char *value = strchr(*argv++, '=');

		if (!option->value) {
			if (for_real)
				option->act();
			continue;
		}

		value = value ? value + 1 : *argv++;
		if (!value || !*value)
			die(PREFIX "%s needs %s", option->name, option->value);
		if (option->read && for_real)
			change(option->command, option->read(value));
		else if (option->read)
			option->read(value);
		else if (for_real)
			option->act_on(value);
		else if (option->check)
			option->check(value);
	}
}

/* Short options can be joined. -e counts, since nothing is logged while auditing is disabled. */
static bool may_change_rules(char **arguments)
{
	for (; *arguments; arguments++)
		if ((*arguments)[0] == '-' && (*arguments)[1] != '-' && strpbrk(*arguments, "aAdDwWRe"))
			return true;
	return false;
}

static int hand_over(char **argv)
{
	int status;

	if (!may_change_rules(argv + 1) || !kernel_is_on())
		stock_exec(argv);
	/* A file of rules that fails has still loaded those before the error. */
	status = stock_wait(stock_start(argv));
	listing_write();
	if (WIFSIGNALED(status))
		raise(WTERMSIG(status));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		stock_exec(argv);
	if (!is_ours(argv[1]))
		return hand_over(argv);

	/* A slip anywhere on the line must change nothing. */
	run_options(argv + 1, false);
	run_options(argv + 1, true);
	if (fflush(stdout))
		die("cannot write: %s", strerror(errno));
	return 0;
}

// SPDX-License-Identifier: GPL-2.0

#include "../core/compiler/remedy.h"
#include "advice.h"
#include "board.h"
#include "doctor.h"
#include "kernel.h"
#include "rules.h"
#include "tasks.h"
#include "util.h"

#define SOUND_BACKLOG		8192
/* A thread keeps deviating if it has done so this often, and in this share. */
#define MANY_DEVIATIONS		5
#define MANY_PERCENT		5

static bool booted_with_audit(void)
{
	const char *value = boot_option("audit");

	return !strcmp(value, "1") || !strcmp(value, "on");
}

static void check_audit(void)
{
	struct audit_status audit = kernel_audit_status();

	if (!audit.enabled)
		say(WARNING, "auditing is disabled: run 'auditctl -e 1'");
	if (!audit.pid)
		say(WARNING, "auditd is not running, so records are dropped");
	if (!booted_with_audit())
		say(WARNING, "the kernel's command line lacks audit=1: a program that starts before auditd is never audited");
	if (audit.backlog_wait_time)
		say(WARNING, "backlog_wait_time is %u: on a full backlog, a real-time thread that has no template can be put to sleep. Set '--backlog_wait_time 0'",
		    audit.backlog_wait_time);
	if (audit.backlog_limit && audit.backlog_limit < SOUND_BACKLOG)
		say(WARNING, "the backlog holds only %u records, which one burst can fill. Set '-b %d' or more",
		    audit.backlog_limit, SOUND_BACKLOG);
	if (audit.rate_limit)
		say(WARNING, "records past %u a second are dropped. Set '-r 0'", audit.rate_limit);
	if (audit.failure == AUDIT_FAIL_PANIC)
		say(WARNING, "one lost record will panic the kernel. Set '-f 1'");
	if (audit.lost)
		say(WARNING, "audit has lost %u records", audit.lost);
}

static void explain_deviations(const struct ell_thread_status *thread, u64 deviations)
{
	struct ell_remedy remedy;

	ell_remedy_find(thread->costliest_deviation, &remedy);
	say(WARNING, "thread %u (%s) deviates from %s in %llu of %llu iterations\n  the costliest, with %llu events: %s\n  to accept it: %s\n  'ellipsis summary' ranks them all, and 'ellipsis profile --update' makes the changes",
	    thread->tid, printable(thread->comm), thread->template_name, deviations,
	    deviations + thread->matches, thread->costliest_events, remedy.cause, remedy.change);
}

static void check_thread(const struct ell_thread_status *thread)
{
	u64 deviations = 0;

	for (int reason = ELL_WHY_SYSCALL; reason < ELL_WHY_FLUSH; reason++)
		deviations += thread->deviations[reason];
	if (deviations >= MANY_DEVIATIONS &&
	    deviations * 100 >= MANY_PERCENT * (deviations + thread->matches))
		explain_deviations(thread, deviations);
	else if (*thread->template_name && !thread->matches && thread->events > ELL_MAX_LENGTH)
		say(WARNING, "thread %u (%s) has made %llu events without a boundary: name the call at which it waits with 'ellipsis profile --boundary'",
		    thread->tid, printable(thread->comm), thread->events);
	if (thread->lost)
		say(WARNING, "thread %u (%s) has lost %llu events to a full backlog", thread->tid,
		    printable(thread->comm), thread->lost);
}

__attribute__((nonnull))
static void explain_unbound(const struct task *task, const struct ell_template_status *templates,
			    size_t count)
{
	const struct ell_template_status *closest = NULL;
	bool known_program = false;
	char who[128];

	snprintf(who, sizeof(who), "thread %u (%s) is unbound", task->tid, printable(task->comm));
	for (const struct ell_template_status *tpl = templates; tpl < templates + count; tpl++) {
		known_program |= !strcmp(task->exe, tpl->exe);
		if (task_has(task, tpl)) {
			closest = tpl;
			break;
		}
		if (!strcmp(task->comm, tpl->comm) && (!closest || !strcmp(task->exe, tpl->exe)))
			closest = tpl;
	}

	if (!closest || (known_program && strcmp(task->exe, closest->exe) != 0))
		say(NOTE, "%s: other threads of %s have templates, but none is for this name",
		    who, printable(task->exe));
	else if (strcmp(task->exe, closest->exe) != 0)
		say(WARNING, "%s: it runs %s, but the template %s is for %s", who,
		    printable(task->exe), closest->name, printable(closest->exe));
	else if (task->arch != closest->arch)
		say(WARNING, "%s: it is an %s program, but the template %s is for %s", who,
		    arch_name(task->arch), closest->name, arch_name(closest->arch));
	else if (!kernel_audits_task(task->tid))
		say(WARNING, "%s: it has no audit context, having started before auditing was on or under a 'never,task' rule. Restart it",
		    who);
	else
		say(NOTE, "%s: no rule has selected a call of it since its template was loaded", who);
}

static void check_threads(void)
{
	size_t template_count, thread_count, task_count;
	struct ell_template_status *templates = kernel_templates(&template_count);
	struct ell_thread_status *threads = kernel_threads(&thread_count);
	struct task *tasks = tasks_like(templates, template_count, &task_count);

	for (size_t i = 0; i < thread_count; i++)
		check_thread(&threads[i]);
	for (size_t i = 0; i < task_count; i++) {
		size_t j = 0;

		while (j < thread_count && (threads[j].tid != tasks[i].tid || !*threads[j].template_name))
			j++;
		if (j == thread_count)
			explain_unbound(&tasks[i], templates, template_count);
	}
	for (size_t i = 0; i < template_count; i++) {
		size_t j = 0;

		while (j < task_count && strcmp(tasks[j].comm, templates[i].comm) != 0)
			j++;
		if (j == task_count)
			say(NOTE, "the template %s has no thread: none named %s is running",
			    templates[i].name, printable(templates[i].comm));
	}
	free(tasks);
	free(threads);
	free(templates);
}

static void check_losers(void)
{
	size_t count;
	struct ell_loser_status *losers = kernel_losers(&count);

	for (const struct ell_loser_status *it = losers; it < losers + count; it++)
		if (it->pid)
			say(WARNING, "%s (%s, last as pid %u) took more than its share of a full backlog, could not wait, and lost %llu events",
			    printable(it->comm), printable(it->exe), it->pid, it->lost);
		else
			say(WARNING, "tasks of over %d names at once lost %llu more events to a full backlog",
			    ELL_MAX_LOSERS - 1, it->lost);
	free(losers);
}

static void check_module(void)
{
	struct ell_status status = kernel_status();

	if (kernel_fault())
		say(WARNING, "%s", kernel_fault());
	if (!strcmp(kernel_parameter("crowded"), "Y"))
		say(WARNING, "there have been thousands of tasks at once, and some were left to stock audit");
	if (status.shadow)
		say(WARNING, "shadow is on, so every event costs as much as under stock audit");
	if (status.barrier == ELL_BARRIER_OPEN)
		say(WARNING, "the barrier is open, because no vault is answering: see 'ellipsis-seal status'");
	if (status.barrier_misses)
		say(NOTE, "%llu critical calls went on before a vault had them", status.barrier_misses);
	if (status.unbound_events)
		say(WARNING, "%llu events found no ring for their thread: too many threads with a template began at once, or over %d are bound",
		    status.unbound_events, ELL_MAX_THREADS);
	if (status.packing == ELL_PACK_OFF && kernel_packs())
		say(WARNING, "pack is off, so a flood can push other tasks' events out of the log: run 'auditctl --ellipsis-pack all'");
	if (status.waited_events)
		say(NOTE, "ordinary tasks have waited %llu times for a backlog that they had filled",
		    status.waited_events);
	check_losers();
	if (status.mode < ELL_MATCH)
		say(WARNING, "the mode is %s, so no thread is checked against a template: run 'auditctl --ellipsis-mode exact'",
		    ell_mode_name(status.mode));
	else if (!status.templates && status.packing == ELL_PACK_ALL)
		say(NOTE, "no templates are loaded, so busy threads are packed, and nothing is expected");
	else if (!status.templates)
		say(WARNING, "no templates are loaded, so no thread is bound");
	else
		check_threads();
}

void doctor(void)
{
	const char *obstacle = kernel_obstacle();
	struct ell_thread_status *threads = NULL;
	size_t count = 0;

	check_audit();
	check_rules();
	if (obstacle) {
		say(WARNING, "%s", obstacle);
	} else {
		check_module();
		threads = kernel_threads(&count);
	}
	check_board(kernel_audit_status().pid, threads, count);
	free(threads);
	if (warnings_said())
		die("%u warning%s", warnings_said(), warnings_said() == 1 ? "" : "s");
	puts("No problems found");
}

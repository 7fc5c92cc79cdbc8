// SPDX-License-Identifier: GPL-2.0

#include <linux/audit.h>
#include <linux/pid.h>
#include <linux/timekeeping.h>

#include "attach.h"
#include "log.h"
#include "settings.h"
#include "worker.h"

static_assert(ELL_SYSCALL == AUDIT_SYSCALL);
static_assert(ELL_PATH == AUDIT_PATH);
static_assert(ELL_CONFIG_CHANGE == AUDIT_CONFIG_CHANGE);
static_assert(ELL_SOCKADDR == AUDIT_SOCKADDR);
static_assert(ELL_CWD == AUDIT_CWD);
static_assert(ELL_KERNEL_OTHER == AUDIT_KERNEL_OTHER);
static_assert(ELL_FD_PAIR == AUDIT_FD_PAIR);
static_assert(ELL_EOE == AUDIT_EOE);
static_assert(ELL_MMAP == AUDIT_MMAP);
static_assert(ELL_PROCTITLE == AUDIT_PROCTITLE);

#define NUDGE_EVERY	(HZ / 2)
/* What one costs the worker. */
#define ENTRIES_PER_RECORD	8

u32 ell_log_records;
static u32 last_serial;
static bool overloaded, names;
static u64 mono;		/* at ell_log.now */
/* Of the latest state: when it was, and how far the wall clock was ahead. */
static u64 told_at, told_offset;

static int write_record(struct ell_log *log, u64 wall, u32 *serial,
			enum ell_record_type type, const char *text)
{
	int err;

	lockdep_assert_held(&ell_mutex);
	err = ell_attach_log(wall, serial, type, text);
	last_serial = *serial;
	ell_log_records++;
	ell_worker_give_way(ENTRIES_PER_RECORD);
	return err;
}

struct ell_log ell_log = { .write = write_record };

void ell_log_lock(void)
{
	rt_mutex_lock(&ell_mutex);
	mono = ktime_get_ns();
	ell_log.now = ktime_mono_to_real(mono);
}

void ell_log_unlock(void)
{
	rt_mutex_unlock(&ell_mutex);
}

/* auditd writes no EOE record, and this one takes no serial. */
void ell_log_nudge(void)
{
	static unsigned long nudged_at;

	if (time_in_range(jiffies, nudged_at, nudged_at + NUDGE_EVERY))
		return;
	nudged_at = jiffies;
	write_record(&ell_log, ell_log.now, &last_serial, ELL_EOE, "");
}

void ell_log_note_overload(void)
{
	if (overloaded || ell_settings.packing == ELL_PACK_ALL)
		return;
	overloaded = true;
	ell_log_state();
}

void ell_log_note_names(void)
{
	if (names)
		return;
	names = true;
	ell_log_state();
}

void ell_log_note_clock(void)
{
	u64 offset = ell_log.now - mono;

	if (offset != told_offset &&
	    (!ell_is_nudge(told_offset, offset) || mono - told_at >= NSEC_PER_SEC))
		ell_log_state();
}

u32 ell_log_state(void)
{
	bool quiet = ell_settings.packing == ELL_PACK_OVERLOAD && !overloaded;
	struct ell_audit_stats stats;

	ell_attach_stats(&stats);
	told_offset = ell_log.now - mono;
	told_at = mono;
	return ell_record_state(&ell_log, &(struct ell_state){
		.boot = stats.boot,
		.mode = ell_settings.mode,
		.packing = quiet ? ELL_PACK_OFF : ell_settings.packing,
		.shadow = ell_settings.shadow,
		.max_age_ms = ell_settings.max_age_ms,
		.audit_lost = stats.lost,
		.names = names,
		.mono = mono,
	});
}

static int log_deed(enum ell_record_type type, const char *ending, const char *format,
		    va_list *args)
{
	struct ell_text text = ell_text_begin(ell_log.text, sizeof(ell_log.text));
	u32 serial = 0;
	int len, err;

	ell_text_format(&text, "%pV", &(struct va_format){ format, args });
	len = ell_attach_render_task(text.data + text.len, ELL_TASK_SIZE);
	if (len > 0)
		text.len += len;
	else
		ell_text_format(&text, " pid=%d", task_tgid_nr(current));
	ell_text_add(&text, ending);

	err = write_record(&ell_log, ell_log.now, &serial, type, text.data);
	if (!err)
		write_record(&ell_log, ell_log.now, &serial, ELL_EOE, "");
	return err;
}

void ell_log_change(bool done, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_deed(ELL_CONFIG_CHANGE, done ? " res=1" : " res=0", format, &args);
	va_end(args);
}

int ell_log_event(const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = log_deed(ELL_KERNEL_OTHER, "", format, &args);
	va_end(args);
	return err;
}

// SPDX-License-Identifier: GPL-2.0

#include "record.h"

/* Bytes of a table in one record. */
#define PART_SIZE	4096
/* Of the way that a table is cut into parts. The table has its own inside. */
#define PART_VERSION	1
/* More than a pack's record has besides its bytes and its identity. */
#define PACK_FIELDS	160

static struct ell_text begin(struct ell_log *log, const char *start)
{
	struct ell_text text = ell_text_begin(log->text, sizeof(log->text));

	ell_text_add(&text, start);
	return text;
}

static struct ell_text begin_about(struct ell_log *log, const char *start,
				   const struct ell_subject *who)
{
	struct ell_text text = begin(log, start);

	if (who->identity.tid)
		ell_text_field(&text, "tid", who->identity.tid);
	ell_text_field(&text, "bind", who->bind);
	return text;
}

static void add_template(struct ell_text *text, const struct ell_template *tpl)
{
	ell_text_format(text, " template=\"%s\" hash=\"", tpl->name);
	for (int i = 0; i < ELL_HASH_SIZE; i++)
		ell_text_format(text, "%02x", tpl->hash[i]);
	ell_text_add(text, "\"");
}

static void add_identity(struct ell_text *text, const struct ell_subject *who)
{
	const struct ell_identity *identity = &who->identity;

	if (identity->placed && who->files) {
		ell_text_add(text, " container=");
		ell_text_untrusted(text, identity->container);
	}
	ell_text_field(text, "personality", identity->personality);
	for (u32 i = 1; i < identity->keys; i++) {
		ell_text_format(text, " key%u=", i);
		ell_text_untrusted(text, identity->key[i]);
	}
	if (identity->title[0])
		ell_text_format(text, " %s", identity->title);
	ell_text_add(text, identity->task);
}

static void add_packed(struct ell_text *text, u32 version, const u8 *data, size_t size)
{
	ell_text_number(text, " packed=\"v", version, 10);
	ell_text_add(text, ".");
	ell_text_base64(text, data, size);
	ell_text_add(text, "\"");
}

/* Write log->text as an event of its own. Return its serial, or 0 if lost. */
static u32 write_alone(struct ell_log *log, u64 wall)
{
	u32 serial = 0;

	if (log->write(log, wall, &serial, ELL_KERNEL_OTHER, log->text))
		return 0;
	log->write(log, wall, &serial, ELL_EOE, "");
	return serial;
}

void ell_record_marks(struct ell_text *text, const struct ell_marks *marks)
{
	if (marks->tid)
		ell_text_field(text, "tid", marks->tid);
	if (marks->precise)
		ell_text_field(text, "nsec",
			       marks->wall - div_u64(marks->wall, ELL_NS_PER_S) * ELL_NS_PER_S);
	if (marks->bind)
		ell_text_field(text, "bind", marks->bind);
	if (marks->seq)
		ell_text_field(text, "seq", marks->seq);
	if (marks->first)
		ell_text_field(text, "idle", marks->idle);
	if (marks->shadow)
		ell_text_add(text, " shadow=\"1\"");
}

/* Up to its marks, this is audit_log_exit()'s record to the letter. */
static int write_syscall(struct ell_log *log, const struct ell_subject *who,
			 const struct ell_event *event, u32 items, u32 *serial)
{
	static const char *const arguments[] = { " a0=", " a1=", " a2=", " a3=" };
	const struct ell_identity *identity = &who->identity;
	const struct ell_marks marks = {
		.tid = identity->tid,
		.precise = identity->tid,
		.wall = event->wall,
		.bind = who->bind,
		.seq = event->seq,
		.first = event->flags & ELL_FIRST,
		.idle = event->idle,
	};
	struct ell_text text = begin(log, "");
	u64 result = event->value[ELL_EXIT];

	ell_text_number(&text, "arch=", ell_abi_arch(who->abi), 16);
	ell_text_number(&text, " syscall=", event->nr, 10);
	if (identity->personality)
		ell_text_number(&text, " per=", identity->personality, 16);
	ell_text_add(&text, ell_is_error(result) ? " success=no" : " success=yes");
	if ((s64)result < 0)
		ell_text_number(&text, " exit=-", -result, 10);
	else
		ell_text_number(&text, " exit=", result, 10);
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		ell_text_number(&text, arguments[i], event->value[i], 16);
	ell_text_number(&text, " items=", items, 10);
	ell_text_add(&text, identity->task);
	ell_text_add(&text, " key=");
	if (event->key)
		ell_text_untrusted(&text, identity->key[event->key]);
	else
		ell_text_add(&text, "(null)");
	ell_record_marks(&text, &marks);
	if (event->file && who->files)
		ell_file_marks(&text, who->files->known[event->file]->file);
	return log->write(log, event->wall, serial, ELL_SYSCALL, log->text);
}

/* In audit's order. */
static void write_trailer(struct ell_log *log, const struct ell_subject *who,
			  const struct ell_event *event, const struct ell_auxiliary *auxiliary,
			  u32 *serial)
{
	struct ell_text text;

	if (auxiliary && auxiliary->has_mmap) {
		text = begin(log, "");
		ell_auxiliary_mmap(&text, auxiliary);
		log->write(log, event->wall, serial, ELL_MMAP, log->text);
	}
	if (auxiliary && auxiliary->has_pair) {
		text = begin(log, "");
		ell_auxiliary_pair(&text, auxiliary);
		log->write(log, event->wall, serial, ELL_FD_PAIR, log->text);
	}
	if (event->address_len) {
		text = begin(log, "saddr=");
		ell_text_hex(&text, event->address, event->address_len);
		log->write(log, event->wall, serial, ELL_SOCKADDR, log->text);
	}
	if (auxiliary && auxiliary->cwd.given) {
		text = begin(log, "");
		ell_auxiliary_cwd(&text, auxiliary);
		log->write(log, event->wall, serial, ELL_CWD, log->text);
	}
	for (int item = 0; auxiliary && item < auxiliary->paths; item++) {
		text = begin(log, "");
		ell_auxiliary_path(&text, auxiliary, item);
		log->write(log, event->wall, serial, ELL_PATH, log->text);
	}
	if (who->identity.title[0])
		log->write(log, event->wall, serial, ELL_PROCTITLE,
			   who->identity.title);
	log->write(log, event->wall, serial, ELL_EOE, "");
}

int ell_record_event(struct ell_log *log, const struct ell_subject *who,
		     const struct ell_event *event, u32 serial,
		     const struct ell_auxiliary *auxiliary)
{
	int err;

	if (event->flags & ELL_HELD && ELL_IS_OPEN(ell_class(who->classes, event->nr))) {
		ell_file_give_open(who->files->known[event->file]->file, &log->records);
		auxiliary = &log->records;
	}
	err = write_syscall(log, who, event, auxiliary ? auxiliary->items : 0, &serial);
	if (!err)
		write_trailer(log, who, event, auxiliary, &serial);
	return err;
}

int ell_record_run(struct ell_log *log, const struct ell_subject *who,
		   struct ell_run *run, const struct ell_event *anchor)
{
	struct ell_text text;
	u32 serial = 0;
	int size, err;

	if (!who->tpl->told)
		ell_record_template(log, who->tpl);
	who->tpl->used = true;

	run->label.bind = who->bind;
	run->label.ident = who->ident;
	size = ell_run_finish(run, log->packed);
	if (size < 0)
		return size;
	if (anchor) {
		err = write_syscall(log, who, anchor, 0, &serial);
		if (err)
			return err;
	}

	text = begin_about(log, "ellipsis=\"run\"", who);
	ell_text_field(&text, "ident", who->ident);
	ell_text_field(&text, "first", run->label.first);
	ell_text_field(&text, "events", run->label.events);
	add_packed(&text, run->model->version, log->packed, size);
	if (!anchor)
		return write_alone(log, run->header.start * ELL_NS_PER_US) ? 0 : -ENOMEM;

	err = log->write(log, anchor->wall, &serial, ELL_KERNEL_OTHER, log->text);
	write_trailer(log, who, anchor, NULL, &serial);
	return err;
}

size_t ell_record_pack_room(struct ell_log *log, const struct ell_subject *who)
{
	struct ell_text text = begin(log, "");

	add_identity(&text, who);
	return (text.size - text.len - PACK_FIELDS) / 4 * 3;
}

int ell_record_pack(struct ell_log *log, const struct ell_subject *who, struct ell_pack *pack)
{
	struct ell_text text = begin_about(log, "ellipsis=\"pack\"", who);
	int size;

	pack->label.bind = who->bind;
	size = ell_pack_finish(pack, log->packed);
	if (size < 0)
		return size;
	ell_text_field(&text, "first", pack->label.first);
	ell_text_field(&text, "events", pack->label.events);
	add_packed(&text, pack->version, log->packed, size);
	add_identity(&text, who);
	return write_alone(log, log->now) ? 0 : -ENOMEM;
}

void ell_record_deviation(struct ell_log *log, const struct ell_subject *who,
			  u64 wall, u64 first, u64 at, const char *reason)
{
	struct ell_text text = begin_about(log, "ellipsis=\"deviation\"", who);

	ell_text_field(&text, "first", first);
	ell_text_field(&text, "at", at);
	ell_text_add(&text, " ");
	ell_text_add(&text, reason);
	write_alone(log, wall);
}

void ell_record_thread(struct ell_log *log, const struct ell_subject *who,
		       const char *op, u64 settled, u64 lost)
{
	struct ell_text text = begin_about(log, "ellipsis=\"thread\"", who);

	ell_text_field(&text, "ident", who->ident);
	ell_text_format(&text, " op=\"%s\"", op);
	ell_text_field(&text, "settled", settled);
	ell_text_field(&text, "lost", lost);
	if (who->tpl)
		add_template(&text, who->tpl);
	add_identity(&text, who);
	write_alone(log, log->now);
}

bool ell_record_loss(struct ell_log *log, const struct ell_loser_status *loser, u64 lost)
{
	struct ell_text text = begin(log, "ellipsis=\"loss\"");

	ell_text_field(&text, "lost", lost);
	if (loser->pid) {
		ell_text_field(&text, "pid", loser->pid);
		ell_text_field(&text, "uid", loser->uid);
		ell_text_add(&text, " comm=");
		ell_text_untrusted(&text, loser->comm);
		ell_text_add(&text, " exe=");
		ell_text_untrusted(&text, loser->exe);
	}
	return write_alone(log, log->now);
}

u32 ell_record_state(struct ell_log *log, const struct ell_state *state)
{
	struct ell_text text = begin(log, "ellipsis=\"state\"");

	ell_text_field(&text, "version", state->packing || state->names ? ELL_LOG_VERSION : 1);
	if (state->boot)
		ell_text_format(&text, " boot=\"%016llx\"", state->boot);
	ell_text_format(&text, " mode=\"%s\"", ell_mode_name(state->mode));
	ell_text_field(&text, "shadow", state->shadow);
	ell_text_field(&text, "max_age", state->max_age_ms);
	ell_text_field(&text, "audit_lost", state->audit_lost);
	if (state->packing)
		ell_text_format(&text, " pack=\"%s\"", ell_packing_name(state->packing));
	if (state->mono) {
		ell_text_field(&text, "wall", log->now);
		ell_text_field(&text, "mono", state->mono);
	}
	return write_alone(log, log->now);
}

void ell_record_template(struct ell_log *log, struct ell_template *tpl)
{
	tpl->told = true;
	for (u32 at = 0; at < tpl->table_size; at += PART_SIZE) {
		struct ell_text text = begin(log, "ellipsis=\"template\"");
		u32 rest = tpl->table_size - at;

		add_template(&text, tpl);
		ell_text_field(&text, "offset", at);
		ell_text_field(&text, "size", tpl->table_size);
		add_packed(&text, PART_VERSION, tpl->table + at,
			   rest < PART_SIZE ? rest : PART_SIZE);
		if (!write_alone(log, log->now))
			tpl->told = false;
	}
}

void ell_record_repeat_template(struct ell_log *log, struct ell_template *tpl)
{
	tpl->told = false;
	if (tpl->used)
		ell_record_template(log, tpl);
	tpl->used = false;
}

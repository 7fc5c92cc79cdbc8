// SPDX-License-Identifier: GPL-2.0

#include "exercise.h"

#define EVENTS	200

static u64 state;

static u64 chance(u64 below)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return below ? (state >> 20) % below : state;
}

/* Every record is one printable line that fits, whatever the template holds. */
static int check_record(struct ell_log *log, u64 wall, u32 *serial, enum ell_record_type type,
			const char *text)
{
	(void)log;
	(void)wall;
	(void)type;
	*serial = 1;
	require(strlen(text) < ELL_RECORD_SIZE - 1);
	for (; *text; text++)
		require(*text >= 0x20 && *text < 0x7f);
	return 0;
}

static u16 kept_as[ELL_NAMING_FILES + 1];

void forget_files(struct ell_files *files)
{
	ell_files_destroy(files);
	*files = (struct ell_files){ .serials = files->serials };
	memset(kept_as, 0, sizeof(kept_as));
}

void keep_file(struct ell_files *files, const struct ell_naming *naming, struct ell_event *event)
{
	if (event->file && !kept_as[event->file]) {
		require(event->file == naming->count);
		require(!ell_files_place(files, 1, &naming->spelled, false, 0, 1));
		kept_as[event->file] = files->at[1];
	}
	event->file = kept_as[event->file];
}

void require_same_file(const struct ell_files *files, const struct ell_naming *naming,
		       struct ell_event *event, const struct ell_event *kept)
{
	require(!event->file == !kept->file);
	if (event->file && event->file == naming->count) {
		const struct ell_file *file = files->known[kept->file]->file;

		require(!memcmp(file->len, naming->spelled.len, sizeof(file->len)));
		require(!memcmp(file->text, naming->spelled.text,
				ell_file_size(file) - offsetof(struct ell_file, text)));
	}
	event->file = kept->file;
}

/* Most of the time, a file that the step names. */
static u16 name_file(struct ell_reducer *r, const struct ell_step *step, bool *opened)
{
	const char *pattern = ell_step_file(r->who.tpl, step);
	static struct ell_auxiliary records = {
		.items = 1, .paths = 1, .names = "a b",
		.path = { { .type = ELL_PATH_NORMAL, .found = true, .name = { 0, 3, true } } },
	};
	u16 place = ell_place(chance(200));
	struct ell_file file;

	if (!pattern)
		return 0;
	ell_file_init(&file, chance(50) ? pattern : "/sys/devices/a/\"b");
	records.path[0].inode = chance(300);
	ell_file_identify(&file, 0, records.path[0].inode, !chance(50));
	*opened = ell_file_keep_open(&file, &records);
	ell_reducer_name(r, place, &file, !chance(50));
	return r->files.at[place];
}

/* An event that the step accepts, most of the time. */
static void imitate(const struct ell_template *tpl, const struct ell_step *step,
		    struct ell_event *event)
{
	event->nr = step->nr;
	for (int field = 0; field < ELL_FIELDS; field++) {
		const struct ell_slice slice = step->value[field];

		event->value[field] = chance(0);
		if (slice.count && chance(200))
			event->value[field] = tpl->ranges[slice.first + chance(slice.count)].low;
	}
	event->address_len = step->address.count;
	memcpy(event->address, tpl->pool + step->address.first, step->address.count);
	if (step->flags & ELL_STEP_ANY_ADDRESS)
		event->address_len = chance(ELL_MAX_ADDRESS + 1);
}

static u16 successor(const struct ell_template *tpl, u16 from)
{
	const struct ell_slice edges = tpl->steps[from].edges;

	return tpl->edges[edges.first + chance(edges.count)];
}

void exercise(struct ell_template *tpl, const u8 *seed, size_t size)
{
	static struct ell_log log = { .write = check_record };
	static const struct ell_identity identity = { .tid = 1, .keys = 1 };
	struct ell_reducer *r = ell_reducer_create(tpl, 1, &log);
	struct ell_event event = { .seq = 1, .mono = 1 };
	u16 step = 0;

	require(r);
	for (state = 0; size; size--)
		state = state * 31 + *seed++;
	r->mode = ELL_MATCH + chance(3);
	ell_reducer_identify(r, &event, &identity);

	for (int i = 0; i < EVENTS; i++) {
		bool opened = false;

		step = step ? successor(tpl, step) : 0;
		event.flags = ELL_HELD | (step ? 0 : ELL_FIRST);
		step = step ? step : successor(tpl, 0);
		imitate(tpl, &tpl->steps[step], &event);
		event.file = name_file(r, &tpl->steps[step], &opened);
		if (ELL_IS_OPEN(ell_class(&tpl->classes, event.nr)) && !opened)
			event.flags &= ~ELL_HELD;
		event.seq += chance(100) ? 1 : 2;
		event.mono += chance(100000);
		event.wall = event.mono - 1;
		ell_reducer_event(r, &event, 0);
		if (!chance(100))
			ell_reducer_expire(r, event.mono);
	}
	ell_reducer_unbind(r);
	ell_reducer_destroy(r);
}

// SPDX-License-Identifier: GPL-2.0

#include <linux/cred.h>

#include "attach.h"
#include "log.h"
#include "losses.h"
#include "task.h"

struct loser {
	struct ell_loser_status status;
	u64 told;
};

static DEFINE_RAW_SPINLOCK(lock);
/* The last has no name. */
static struct loser losers[ELL_MAX_LOSERS];
static atomic64_t total;

static bool has_name(const struct loser *loser, const struct ell_loser_status *name)
{
	return loser->status.uid == name->uid && !strcmp(loser->status.comm, name->comm) &&
	       !strcmp(loser->status.exe, name->exe);
}

/* A new name takes the place of the least loser of whom the log has been told everything. */
static struct loser *place_of(const struct ell_loser_status *name)
{
	struct loser *others = &losers[ELL_MAX_LOSERS - 1], *least = NULL;

	for (struct loser *loser = losers; loser < others; loser++) {
		if (loser->status.lost && has_name(loser, name))
			return loser;
		if (loser->told == loser->status.lost && (!least || loser->told < least->told))
			least = loser;
	}
	if (!least)
		return others;
	least->status = *name;
	least->told = 0;
	return least;
}

void ell_losses_count(void)
{
	struct ell_loser_status name = { .pid = task_tgid_nr(current), .uid = current_uid().val };
	struct loser *loser;

	strscpy(name.comm, current->comm, sizeof(name.comm));
	if (!ell_task_exe_path(name.exe, sizeof(name.exe)))
		strscpy(name.exe, "?", sizeof(name.exe));

	raw_spin_lock(&lock);
	loser = place_of(&name);
	loser->status.lost++;
	if (loser->status.pid)
		loser->status.pid = name.pid;
	raw_spin_unlock(&lock);
	atomic64_inc(&total);
	ell_attach_count_loss();
}

u64 ell_losses_total(void)
{
	return atomic64_read(&total);
}

static u64 read_untold(u32 index, struct ell_loser_status *status)
{
	u64 untold;

	raw_spin_lock(&lock);
	*status = losers[index].status;
	untold = status->lost - losers[index].told;
	raw_spin_unlock(&lock);
	return untold;
}

bool ell_losses_get(u32 id, struct ell_loser_status *loser)
{
	read_untold(id - 1, loser);
	loser->id = id;
	return loser->lost;
}

void ell_losses_tell(void)
{
	static u64 told_of;
	u64 all = ell_losses_total();
	bool whole = true;

	if (all == told_of)
		return;
	for (u32 i = 0; i < ELL_MAX_LOSERS; i++) {
		struct ell_loser_status status;
		u64 untold = read_untold(i, &status);

		if (untold && !ell_record_loss(&ell_log, &status, untold)) {
			whole = false;
			continue;
		}
		/* It keeps its place while anything is untold. */
		raw_spin_lock(&lock);
		losers[i].told += untold;
		raw_spin_unlock(&lock);
	}
	if (whole)
		told_of = all;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shares out audit's backlog, so that whoever fills it is the one to be refused.
 *
 * - Up to audit's limit, everybody is admitted.
 * - Past it lies the reserve, in four shares. A task's standing says how many it
 *   may reach into, and the last is for finishing events that have begun.
 * - There, a task is admitted while it owes less than half of the backlog. As its
 *   shares fill, that bound falls to nothing, so the heaviest are refused first.
 * - A task owes the records that it has queued in this round and the one before.
 *   A round is over when all that was queued at its start has gone.
 * - For its first second, a task also owes what the dead of its name have left
 *   queued. So a stream of short processes counts as one.
 *
 * None of it sleeps or locks. A race only makes a debt a little wrong.
 */
#ifndef ELLIPSIS_KMOD_BACKLOG_H
#define ELLIPSIS_KMOD_BACKLOG_H

#include "attach.h"

enum ell_standing { ELL_ORDINARY = 1, ELL_REAL_TIME, ELL_TEMPLATED };

/* All zeros is a new one. */
struct ell_account {
	u32 round;
	u32 now, before;
	u16 name;	/* its payer's */
};

struct ell_payer {
	u64 born;
	u32 owes;	/* on other accounts */
	u16 name;	/* a digest of its comm, its executable and its policy */
	u8 standing;
	u8 weight;	/* each record that it owes counts as so many */
};

struct ell_payer ell_payer_of_current(bool templated);

/* Then nobody owes anything, and nothing need be charged. */
bool ell_backlog_is_calm(void);
/* For records that are charged to nobody. */
bool ell_backlog_has_room(enum ell_standing standing);
u32 ell_backlog_debt(const struct ell_account *account);
bool ell_backlog_admits(const struct ell_account *account, const struct ell_payer *payer);
void ell_backlog_charge(struct ell_account *account, const struct ell_payer *payer, u32 records);
/* Its payer has died. */
void ell_backlog_bequeath(const struct ell_account *account);

/* All zeros is a new one. */
struct ell_backlog_mark {
	u32 length, round;
};

/* Whether records have left since the last time that this said so. */
bool ell_backlog_has_moved(struct ell_backlog_mark *mark);
/* It counts as stalled from now until it shrinks. */
void ell_backlog_declare_stalled(void);
bool ell_backlog_is_stalled(void);

#endif

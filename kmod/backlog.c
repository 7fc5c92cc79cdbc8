// SPDX-License-Identifier: GPL-2.0

#include <linux/hash.h>
#include <linux/ktime.h>
#include <linux/stringhash.h>

#include "backlog.h"
#include "compat.h"

#define SHARES		4
#define NAME_BITS	11
#define YOUTH		NSEC_PER_SEC
/* Records in flight between kauditd's queues make the length waver by less. */
#define WAVER		8

static u32 this_round;
static atomic_t charged;	/* in this round */
static u32 stalled_at;		/* the length then, or 0 */
static struct ell_account estates[1 << NAME_BITS];

struct ell_payer ell_payer_of_current(bool templated)
{
	bool real_time = rt_or_dl_task(current);
	const char *comm = current->comm;
	const struct file *exe;
	u32 name;

	rcu_read_lock();
	exe = current->mm ? rcu_dereference(current->mm->exe_file) : NULL;
	name = full_name_hash(exe ? file_inode(exe) : NULL, comm, strnlen(comm, ELL_COMM_SIZE));
	rcu_read_unlock();
	return (struct ell_payer){
		.born = current->start_time,
		.name = hash_32(name, NAME_BITS - 1) << 1 | rt_or_dl_task_policy(current),
		.standing = templated ? ELL_TEMPLATED : real_time ? ELL_REAL_TIME : ELL_ORDINARY,
		.weight = 1,
	};
}

/* Return true if it is calm. */
static bool look(struct ell_backlog *backlog)
{
	u32 so_far = atomic_read(&charged);
	bool calm;

	ell_attach_backlog(backlog);
	calm = !backlog->limit || backlog->length <= backlog->limit / 8;
	if (so_far && (calm || so_far >= backlog->length) &&
	    atomic_cmpxchg(&charged, so_far, 0) == so_far)
		WRITE_ONCE(this_round, READ_ONCE(this_round) + 1 + calm);
	if (backlog->length + WAVER <= READ_ONCE(stalled_at))
		WRITE_ONCE(stalled_at, 0);
	return calm;
}

bool ell_backlog_is_calm(void)
{
	struct ell_backlog backlog;

	return look(&backlog);
}

static u64 room_of(const struct ell_backlog *backlog, enum ell_standing standing)
{
	return (u64)(backlog->reserve / SHARES) * standing;
}

bool ell_backlog_has_room(enum ell_standing standing)
{
	struct ell_backlog backlog;

	return look(&backlog) || backlog.length <= backlog.limit + room_of(&backlog, standing);
}

static struct ell_account as_of_now(const struct ell_account *account)
{
	u32 round = READ_ONCE(this_round), age = round - READ_ONCE(account->round);
	u32 now = READ_ONCE(account->now), before = READ_ONCE(account->before);

	return (struct ell_account){ round, age ? 0 : now, age > 1 ? 0 : age ? now : before };
}

u32 ell_backlog_debt(const struct ell_account *account)
{
	struct ell_account owed = as_of_now(account);

	return owed.now + owed.before;
}

static void add_debt(struct ell_account *account, u32 now, u32 before)
{
	struct ell_account owed = as_of_now(account);

	WRITE_ONCE(account->now, owed.now + now);
	WRITE_ONCE(account->before, owed.before + before);
	WRITE_ONCE(account->round, owed.round);
}

bool ell_backlog_admits(const struct ell_account *account, const struct ell_payer *payer)
{
	struct ell_backlog backlog;
	u64 room, used, debt;

	if (look(&backlog) || backlog.length <= backlog.limit)
		return true;
	room = room_of(&backlog, payer->standing);
	used = backlog.length - backlog.limit;
	debt = (u64)ell_backlog_debt(account) * payer->weight + payer->owes;
	if (ktime_get_ns() - payer->born < YOUTH)
		debt += ell_backlog_debt(&estates[payer->name]);
	return used < room && 2 * debt * room < max_t(u64, backlog.limit, room) * (room - used);
}

void ell_backlog_charge(struct ell_account *account, const struct ell_payer *payer, u32 records)
{
	if (ell_backlog_is_calm())
		return;
	atomic_add(records, &charged);
	add_debt(account, records, 0);
	account->name = payer->name;
}

void ell_backlog_bequeath(const struct ell_account *account)
{
	struct ell_account owed = as_of_now(account);

	if (owed.now || owed.before)
		add_debt(&estates[account->name], owed.now, owed.before);
}

bool ell_backlog_has_moved(struct ell_backlog_mark *mark)
{
	struct ell_backlog backlog;
	bool moved;

	look(&backlog);
	moved = backlog.length + WAVER <= mark->length || READ_ONCE(this_round) != mark->round;
	mark->length = moved ? backlog.length : max(mark->length, backlog.length);
	mark->round = READ_ONCE(this_round);
	return moved;
}

void ell_backlog_declare_stalled(void)
{
	struct ell_backlog backlog;

	look(&backlog);
	WRITE_ONCE(stalled_at, backlog.length);
}

bool ell_backlog_is_stalled(void)
{
	return READ_ONCE(stalled_at);
}

// SPDX-License-Identifier: GPL-2.0

#include "packer.h"

struct ell_packer *ell_packer_create(const struct ell_subject *who, struct ell_log *log,
				     u64 *packed, u64 *lost)
{
	struct ell_packer *packer = ell_alloc(sizeof(*packer));

	if (!packer || ell_pack_init(&packer->pack, who->files)) {
		ell_free(packer);
		return NULL;
	}
	packer->who = who;
	packer->log = log;
	packer->packed = packed;
	packer->lost = lost;
	return packer;
}

void ell_packer_destroy(struct ell_packer *packer)
{
	if (packer)
		ell_pack_destroy(&packer->pack);
	ell_free(packer);
}

void ell_packer_flush(struct ell_packer *packer)
{
	if (!packer->open)
		return;
	if (ell_record_pack(packer->log, packer->who, &packer->pack))
		*packer->lost += packer->pack.label.events;
	else
		*packer->packed += packer->pack.label.events;
	packer->open = false;
}

void ell_packer_expire(struct ell_packer *packer, u64 mono)
{
	if (packer->since <= mono)
		ell_packer_flush(packer);
}

bool ell_packer_deviate(struct ell_packer *packer, u64 wall, u64 at, const char *reason)
{
	size_t size = strlen(reason) + 1;

	if (size > sizeof(packer->deviation.reason))
		return false;
	memcpy(packer->deviation.reason, reason, size);
	packer->deviation.wall = wall;
	packer->deviation.at = at;
	return true;
}

/* A reader places a record's events by the clock as it was where the record stands. */
static bool follows_clock_step(const struct ell_packer *packer, const struct ell_event *event)
{
	return !ell_is_nudge(packer->wall - packer->mono, event->wall - event->mono) ||
	       event->mono + ELL_NS_PER_S < packer->mono;
}

void ell_packer_add(struct ell_packer *packer, const struct ell_event *event, u64 since)
{
	if (packer->open && (ell_pack_is_full(&packer->pack, event) ||
			     follows_clock_step(packer, event)))
		ell_packer_flush(packer);
	if (!packer->open) {
		ell_pack_begin(&packer->pack, packer->who->abi,
			       ell_record_pack_room(packer->log, packer->who), event);
		packer->since = since > event->mono ? since : event->mono;
		packer->open = true;
	}
	ell_pack_add(&packer->pack, event, &packer->deviation);
	packer->deviation.reason[0] = '\0';
	packer->mono = event->mono;
	packer->wall = event->wall;
}

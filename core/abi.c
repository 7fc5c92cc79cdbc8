// SPDX-License-Identifier: GPL-2.0

#include "abi.h"

_Static_assert(ELL_REASONS <= ELL_REASON_SLOTS, "too many reasons");
_Static_assert(sizeof(struct ell_request) == 8, "ABI");
_Static_assert(offsetof(struct ell_status, departed_lost) == 32, "ABI");
_Static_assert(offsetof(struct ell_status, barrier_misses) == 56, "ABI");
_Static_assert(offsetof(struct ell_template_status, exe) == 88, "ABI");
_Static_assert(offsetof(struct ell_thread_status, last_deviation) == 368, "ABI");
_Static_assert(offsetof(struct ell_status, refused_events) == 80, "ABI");
_Static_assert(offsetof(struct ell_thread_status, packed) == 624, "ABI");
_Static_assert(offsetof(struct ell_thread_status, costliest_events) == 888, "ABI");
_Static_assert(offsetof(struct ell_loser_status, exe) == 40, "ABI");

const char *ell_mode_name(unsigned int mode)
{
	static const char *const names[ELL_MODES] = {
		[ELL_OFF] = "off",
		[ELL_PROFILE] = "profile",
		[ELL_MATCH] = "match",
		[ELL_HP] = "hp",
		[ELL_EXACT] = "exact",
	};

	return mode < ELL_MODES ? names[mode] : "unknown";
}

const char *ell_packing_name(unsigned int packing)
{
	static const char *const names[ELL_PACKINGS] = {
		[ELL_PACK_OFF] = "off",
		[ELL_PACK_OVERLOAD] = "overload",
		[ELL_PACK_ALL] = "all",
	};

	return packing < ELL_PACKINGS ? names[packing] : "unknown";
}

const char *ell_reason_name(unsigned int reason)
{
	static const char *const names[ELL_REASONS] = {
		[ELL_ACCEPTED] = "accepted",
		[ELL_WHY_SYSCALL] = "syscall",
		[ELL_WHY_ARGUMENT] = "argument",
		[ELL_WHY_RESULT] = "result",
		[ELL_WHY_ADDRESS] = "address",
		[ELL_WHY_MISSING] = "missing",
		[ELL_WHY_EXTRA] = "extra",
		[ELL_WHY_SLOW] = "slow",
		[ELL_WHY_FAST] = "fast",
		[ELL_WHY_EARLY] = "early",
		[ELL_WHY_LATE] = "late",
		[ELL_WHY_RECORDS] = "records",
		[ELL_WHY_IDENTITY] = "identity",
		[ELL_WHY_CLOCK] = "clock",
		[ELL_WHY_OVERFLOW] = "overflow",
		[ELL_WHY_AGE] = "age",
		[ELL_WHY_FLUSH] = "flush",
		[ELL_WHY_BIND] = "bind",
		[ELL_WHY_UNBIND] = "unbind",
		[ELL_WHY_FILE] = "file",
	};

	return reason < ELL_REASONS ? names[reason] : "unknown";
}

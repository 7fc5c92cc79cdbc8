/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The codec of pack records: events of one thread that no template vouches for.
 *
 * Every field comes back, and the time to the nanosecond. A record depends on
 * nothing else. Its events rise in number, and pass over those that are logged
 * in another way. One that begins a deviation carries what its record would say.
 *
 * This is the frame: a header, the coded events and a checksum. How an event is
 * coded is up to a model, which the prefix of the packed field names.
 */
#ifndef ELLIPSIS_PACK_H
#define ELLIPSIS_PACK_H

#include "naming.h"

/* Version 2 is version 1 with each event followed by its file. */
#define ELL_PACK_VERSION	2
#define ELL_PACK_GUESSES	128

/* What a record says in plain text. Its checksum covers these too. */
struct ell_pack_label {
	u32 bind;
	u64 first;	/* number of the first event */
	u32 events;
};

/* A deviation, as the first event of its iteration carries it. */
struct ell_pack_deviation {
	u64 at;
	u64 wall;
	char reason[ELL_REASON_SIZE];	/* its record's last fields; empty for none */
};

struct ell_pack {
	struct ell_pack_label label;
	u32 version;
	enum ell_abi abi;
	u64 start;		/* wall clock of the first event */
	u32 deviations;		/* so far */
	size_t room;		/* for all its bytes */

	struct ell_coder coder;
	void *learned;		/* the model's own */
	struct ell_naming naming;
	struct {
		u8 file[ELL_PACK_GUESSES];	/* the latest, by call and first argument */
		struct ell_odds right[2];
	} guess;
	u8 body[ELL_MAX_PACKED];
};

size_t ell_pack_model_bytes(void);
/* Only an encoder has @files, and only then is it of version 2. */
int ell_pack_init(struct ell_pack *pack, const struct ell_files *files);
void ell_pack_destroy(struct ell_pack *pack);

/* Encoding. @packed has ELL_MAX_PACKED bytes. */
void ell_pack_begin(struct ell_pack *pack, enum ell_abi abi, size_t room,
		    const struct ell_event *first);
bool ell_pack_is_full(const struct ell_pack *pack, const struct ell_event *next);
void ell_pack_add(struct ell_pack *pack, const struct ell_event *event,
		  const struct ell_pack_deviation *deviation);
int ell_pack_finish(struct ell_pack *pack, u8 *packed);

/* Decoding. Both return 0 or -EBADMSG. Read label->events events. */
int ell_pack_open(struct ell_pack *pack, u32 version, const struct ell_pack_label *label,
		  const u8 *packed, size_t size);
int ell_pack_next(struct ell_pack *pack, struct ell_event *event,
		  struct ell_pack_deviation *deviation);

#endif

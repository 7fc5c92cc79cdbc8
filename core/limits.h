/* SPDX-License-Identifier: GPL-2.0 */
/* Every bound on what Ellipsis accepts. Sizes of strings include the NUL. */
#ifndef ELLIPSIS_LIMITS_H
#define ELLIPSIS_LIMITS_H

/* A template */
#define ELL_MAX_TEXT		(1 << 20)	/* bytes of its source */
#define ELL_MAX_TABLE		(64 << 10)	/* bytes once compiled */
#define ELL_MAX_STEPS		1024
#define ELL_MAX_FAN_OUT		64		/* successors of one step */
#define ELL_MAX_EDGES		8192
#define ELL_MAX_CHOICES		16		/* ranges of one value */
#define ELL_MAX_RANGES		8192
#define ELL_MAX_ADDRESS		128		/* bytes of a socket address */
#define ELL_MAX_ADDRESS_POOL	8192
#define ELL_MAX_POOL		(40 << 10)	/* bytes of those, and of patterns */
#define ELL_MAX_BOUNDARIES	8		/* besides the usual ones, and again with conditions */
#define ELL_MAX_DESCRIPTORS	4		/* that a step holds on to */
#define ELL_MAX_OPENS		64		/* steps that expect an open, and do not log it */
#define ELL_MAX_LENGTH		4096		/* events of an iteration */
#define ELL_MAX_TIME_US		(86400ULL * 1000000)
#define ELL_NAME_SIZE		48
#define ELL_LABEL_SIZE		32
#define ELL_EXE_SIZE		256
#define ELL_LIVE_EXE_SIZE	272		/* with " (deleted)" */
#define ELL_COMM_SIZE		16
#define ELL_PATH_SIZE		256		/* of the name of a file or container, or a pattern */

/* A thread's files */
#define ELL_PLACES		128		/* descriptors that are told apart */
#define ELL_MAX_FILES		256		/* that are remembered */

/* An identity */
#define ELL_TASK_SIZE		1024		/* " ppid=... exe=..." */
#define ELL_TITLE_SIZE		272		/* "proctitle=..." */
#define ELL_KEY_SIZE		257
#define ELL_MAX_KEYS		8		/* the first is "no key" */

/* An event's auxiliary records, if they are to be captured */
#define ELL_MAX_PATHS		5
#define ELL_MAX_NAMES		2048		/* bytes of all their names */

/* A record */
#define ELL_RECORD_SIZE		7400
#define ELL_MAX_PACKED		5200		/* bytes, before base64 */
#define ELL_MAX_RUN		65535		/* events */
#define ELL_MAX_PACK		8192		/* events */
#define ELL_MAX_PACK_DEVIATIONS	512
#define ELL_REASON_SIZE		256		/* of each of those */
#define ELL_LONG_REASON_SIZE	1400		/* of one in a record of its own */

/* Packing */
#define ELL_VERBATIM		3		/* first events of each kind */
#define ELL_MAX_KINDS		512		/* that are remembered of a thread */
#define ELL_MAX_BUSY		128		/* threads with no template */
#define ELL_BUSY_EVENTS		16		/* make a thread busy, if within */
#define ELL_BUSY_S		2
#define ELL_IDLE_S		5		/* with no event, and it is no longer */

/* The kernel */
#define ELL_MAX_TEMPLATES	128
#define ELL_MAX_LOAD		(192 << 10)	/* bytes of tables at once */
#define ELL_MAX_THREADS		256		/* that have a template */
#define ELL_RT_THREADS		32		/* more of those, and of busy ones, if real-time */
#define ELL_MAX_LOSERS		64		/* names that losses are counted against */
#define ELL_PATIENCE_S		10		/* of a task, with a backlog that does not move */
#define ELL_ENTRY_SIZE		88		/* of an event in a ring, before its address */
#define ELL_MIN_RING_KB		4
#define ELL_MAX_RING_KB		16384
#define ELL_MIN_AGE_MS		10
#define ELL_DEFAULT_AGE_MS	500
#define ELL_MAX_AGE_MS		60000
#define ELL_MIN_BARRIER_MS	10
#define ELL_DEFAULT_BARRIER_MS	500
#define ELL_MAX_BARRIER_MS	10000

/* ArduPilot sets the wall clock at each GPS fix. A step under this breaks no run of version 2. */
#define ELL_NUDGE_MS		10

/* The log explains itself again after this long, or this much. */
#define ELL_REPEAT_S		10
#define ELL_REPEAT_BYTES	(1 << 20)

#endif

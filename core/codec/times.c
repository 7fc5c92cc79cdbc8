// SPDX-License-Identifier: GPL-2.0

#include "times.h"

#define USUAL		(2 * ELL_LAGS)
#define PRIOR_WEIGHT	3
/* Half of the rhythms are kept for gaps that are longer. */
#define SHORT_GAP	128
#define MOST_VOTES	8
/* A gap whose errors have more bits than this, in 256ths, gets a rhythm. */
#define RESTLESS	300

static struct ell_odds prior(int lean)
{
	return (struct ell_odds){ (s16)lean, PRIOR_WEIGHT };
}

/* An error is at first expected to be about as long as its spread. */
static void expect_errors(struct ell_errors *errors, int spread)
{
	for (size_t i = 0; i < ARRAY_SIZE(errors->exact); i++)
		errors->exact[i] = prior((52000 >> spread) + 1000 - ELL_EVEN);
	for (int length = 0; length < ELL_LENGTHS; length++) {
		int lean = length > spread ? 4000 : -8000;

		if (length + 2 <= spread)
			lean = length + 2 < spread ? 22000 : 8000;
		errors->longer[0][length] = prior(lean);
		errors->longer[1][length] = prior(lean);
	}
}

void ell_times_reset(struct ell_times *times, u64 start)
{
	memset(times, 0, offsetof(struct ell_times, rhythm));
	times->now = start;
	for (int spread = 0; spread < ELL_SPREADS; spread++)
		expect_errors(&times->errors[spread], spread);
}

static __always_inline u32 bits_of(u32 error)
{
	return fls64((int)error < 0 ? -error : error);
}

/* Move @mean, which has @count samples, towards @bits. */
static __always_inline u16 averaged(u16 mean, u32 count, u32 bits)
{
	int shift = count < 8 ? fls64(count) : 4;

	return mean - (mean >> shift) + (bits << 8 >> shift);
}

/* @error is not 0. */
static u64 pass_error(struct ell_coder *coder, struct ell_times *times, struct ell_errors *errors,
		      struct ell_odds *own, u64 error)
{
	bool late = ell_pass_bit_by_two(coder, &errors->late[times->lean], own, (s64)error > 0);
	u64 size = late ? error : -error;
	int given = fls64(size) - 1, length = 0;

	while (length < ELL_LENGTHS && ell_pass_bit(coder, &errors->longer[late][length], given > length))
		length++;
	if (length == ELL_LENGTHS) {
		size = ell_pass_number(coder, &times->far, size);
	} else if (length) {
		u64 top = 2 | ell_pass_bit(coder, &errors->half[length], size >> (length - 1) & 1);

		size = top << (length - 1) | ell_coder_bits(coder, length - 1, size);
	} else {
		size = 1;
	}
	return late ? size : -size;
}

static struct ell_gap *gap_from(struct ell_times *times, struct ell_step_times *step, bool met)
{
	struct ell_gap other = step->gap[1];

	if (met && step->gap[0].from == times->step)
		return step->gap;
	step->gap[1] = step->gap[0];
	if (met && other.seen && other.from == times->step) {
		step->gap[0] = other;
		return step->gap;
	}
	if (!met)
		step->gap[1].seen = 0;
	step->gap[0] = (struct ell_gap){ .usual = times->usual, .from = times->step };
	return step->gap;
}

static __always_inline u32 guess_by(const struct ell_rhythm *rhythm, u32 way, u32 now)
{
	u32 lag = way % ELL_LAGS, then = (rhythm->count - 1 - lag) % ELL_LAGS;

	if (way < ELL_LAGS)
		return rhythm->gap[then];
	return rhythm->time[then] + ((rhythm->period[lag] + 8) >> 4) - now;
}

static void learn_rhythm(struct ell_rhythm *rhythm, u32 now, u32 gap, u32 usual)
{
	u16 *score = rhythm->score;

	score[USUAL] = averaged(score[USUAL], rhythm->count, bits_of(gap - usual));
	rhythm->best = USUAL;
	for (u32 lag = 0; lag < ELL_LAGS && lag < rhythm->count; lag++) {
		u32 period = (now + gap - rhythm->time[(rhythm->count - 1 - lag) % ELL_LAGS]) << 4;
		u32 tries = rhythm->count - 1 - lag, timed = ELL_LAGS + lag;

		score[lag] = averaged(score[lag], tries, bits_of(gap - guess_by(rhythm, lag, now)));
		if (score[lag] < score[rhythm->best])
			rhythm->best = lag;
		if (tries) {
			score[timed] = averaged(score[timed], tries - 1,
						bits_of(gap - guess_by(rhythm, timed, now)));
			if (score[timed] < score[rhythm->best])
				rhythm->best = timed;
		}
		rhythm->period[lag] += (int)(period - rhythm->period[lag]) >>
				       (tries < 4 ? fls64(tries) : 3);
	}
	rhythm->time[rhythm->count % ELL_LAGS] = now + gap;
	rhythm->gap[rhythm->count++ % ELL_LAGS] = gap;
}

/* The usual gap is the one that most have had, or else creeps towards the median, or jumps. */
static __always_inline void learn_usual(struct ell_gap *gap, u32 seen)
{
	if (seen == gap->usual)
		gap->votes += gap->votes < MOST_VOTES;
	else if (gap->votes)
		gap->votes--;
	else if (gap->seen < 2 || bits_of(seen - gap->usual) > 6)
		gap->usual = seen;
	else
		gap->usual += seen > gap->usual ? 1 : -1;
}

static __always_inline u64 pass_gap(struct ell_coder *coder, struct ell_times *times,
				    struct ell_gap *gap, u64 given)
{
	struct ell_rhythm *rhythm = gap->rhythm ? &times->rhythm[gap->rhythm - 1] : NULL;
	u32 guess = gap->usual, spread = gap->seen ? (gap->spread + 128) >> 8 : ELL_SPREADS - 1;
	struct ell_errors *errors;
	u64 error = 0;

	if (rhythm && rhythm->best != USUAL) {
		u32 missed = rhythm->missed[(rhythm->count - 1 - rhythm->best) % ELL_LAGS];

		guess = guess_by(rhythm, rhythm->best, times->now);
		spread = (3 * (missed << 8) + gap->spread + 512) >> 10;
	}
	errors = &times->errors[spread < ELL_SPREADS ? spread : ELL_SPREADS - 1];
	if (!ell_pass_bit_by_two(coder, &errors->exact[times->lean], &gap->exact, given == guess))
		error = pass_error(coder, times, errors, &gap->late, given - guess);
	given = guess + error;
	times->lean = error ? 1 + ((s64)error < 0) : 0;

	if (gap->seen)
		gap->spread = averaged(gap->spread, gap->seen - 1, bits_of(error));
	if (rhythm) {
		rhythm->missed[rhythm->count % ELL_LAGS] = bits_of(error);
		learn_rhythm(rhythm, times->now, given, gap->usual);
	} else if (gap->spread > RESTLESS && gap->seen > 1 &&
		   times->rhythms < (given < SHORT_GAP ? ELL_RHYTHMS / 2 : ELL_RHYTHMS)) {
		times->rhythm[times->rhythms] = (struct ell_rhythm){ .best = USUAL };
		gap->rhythm = ++times->rhythms;
	}
	learn_usual(gap, given);
	gap->seen += gap->seen < 255;
	times->usual = gap->usual;
	return given;
}

/* A thread that comes later has been idle for that much longer, unless its sleep is an event. */
static u32 pass_idle(struct ell_coder *coder, struct ell_times *times, struct ell_step_times *step,
		     u32 gap, u32 idle)
{
	u32 guess = step->idle ? step->idle + gap - step->idle_gap : 0;

	if (!ell_pass_bit(coder, &times->idle.exact[!guess], idle == guess))
		guess += pass_error(coder, times, &times->idle, &step->idle_late,
				    (u64)(int)(idle - guess));
	step->idle = guess;
	step->idle_gap = gap;
	return guess;
}

void ell_pass_times(struct ell_coder *coder, struct ell_times *times, struct ell_step_times *step,
		    bool met, struct ell_event *event)
{
	u64 gap = pass_gap(coder, times, gap_from(times, step, met),
			   div_u64(event->wall, ELL_NS_PER_US) - times->now);

	times->now += gap;
	times->step = event->step;
	if (event->flags & ELL_FIRST)
		event->idle = pass_idle(coder, times, step, gap, event->idle);
}

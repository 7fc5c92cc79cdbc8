// SPDX-License-Identifier: GPL-2.0
/*
 * The model of packs whose packed field begins "v1.". Stored logs depend on
 * every guess, constant and rounding here, so a better model is another file.
 *
 * It learns the steps that a template would have: one for each syscall and first
 * argument. A step guesses that the same step will follow it as did last time,
 * and that its own values, address and gap will be as they were.
 *
 * Each pass_*() both encodes and decodes: it leaves the event's part in the model.
 */

#include "pack_v1.h"

#define STEPS		64
#define ADDRESS_BITS	3
#define KEY_BITS	3
#define NR_BITS		9
#define GAP_SCALES	8
#define NS_PER_MS	1000000
/* No chance comes nearer to 0 or 1 than this many 65536ths. */
#define MARGIN		32
#define MEMORY		30

_Static_assert(ELL_MAX_KEYS == 1 << KEY_BITS && ELL_SYSCALLS == 1 << NR_BITS &&
	       ELL_FIELDS == 5 && ELL_MAX_ADDRESS == 128 && ELL_REASON_SIZE == 256,
	       "version 1 is made for these limits");

/* A mean of the decisions so far, or of about the latest MEMORY. All zeros is even. */
struct chance {
	s16 bias;
	u16 count;
};

/* Of a number's being 0, and of each other bit length. */
struct lengths {
	struct chance node[64];
};

struct step {
	u32 nr, idle;
	u64 value[ELL_FIELDS], former[ELL_FIELDS];
	u64 gap;
	u8 next[2];		/* the latest two steps that followed it */
	u8 key, address;
	struct chance follows[2], skips, first, deviates, unchanged, same[ELL_FIELDS];
};

struct address {
	u8 len;
	u8 data[ELL_MAX_ADDRESS];
};

struct model {
	/* All zeros in a new pack */
	u32 steps_made, addresses_made;
	u8 at;			/* the step of the latest event */
	bool first;		/* of that event, as are the next three */
	u64 seq, wall;
	struct ell_pack_deviation deviation;
	bool deviates;
	struct chance known, whole_ms, same_key, same_address, known_address, same_reason, echo;
	struct chance returns[ELL_FIELDS];
	struct lengths skip, gap[GAP_SCALES], idle, value[ELL_FIELDS], reach, delay, part;
	struct address addresses[1 << ADDRESS_BITS];
	/* Set as they are made, but for the first */
	struct step steps[STEPS];
};

static __always_inline bool pass_flag(struct ell_coder *coder, struct chance *chance, bool flag)
{
	const int furthest = ELL_EVEN - MARGIN;

	flag = ell_coder_bit(coder, ELL_EVEN + chance->bias, flag);
	chance->count += chance->count < MEMORY;
	chance->bias = (s16)(chance->bias +
			     ((flag ? furthest : -furthest) - chance->bias) * 2 /
			     (2 * chance->count + 1));
	return flag;
}

static u64 pass_number(struct ell_coder *coder, struct lengths *lengths, u64 number)
{
	unsigned int given = fls64(number) - 1, node = 1;

	if (pass_flag(coder, &lengths->node[0], !number))
		return 0;
	for (int bit = 5; bit >= 0; bit--)
		node = node << 1 | pass_flag(coder, &lengths->node[node], given >> bit & 1);
	return 1ULL << (node - 64) | ell_coder_bits(coder, (int)node - 64, number);
}

static u64 pass_offset(struct ell_coder *coder, struct lengths *lengths, u64 from, u64 value)
{
	return from + ell_unzigzag(pass_number(coder, lengths, ell_zigzag(value - from)));
}

static u32 at_most(struct ell_coder *coder, u64 value, u32 most)
{
	coder->bytes.failed |= value > most;
	return value > most ? 0 : value;
}

static u32 steps_in_use(const struct model *m)
{
	return m->steps_made < STEPS ? m->steps_made : STEPS;
}

static bool is_step_of(const struct model *m, u32 index, const struct ell_event *event)
{
	return index < steps_in_use(m) && m->steps[index].nr == event->nr &&
	       m->steps[index].value[ELL_A0] == event->value[ELL_A0];
}

/* It starts as a copy of the newest step of its syscall, or else of the latest event's. */
static u32 pass_new_step(struct ell_coder *coder, struct model *m, const struct ell_event *event)
{
	u32 nr = ell_coder_bits(coder, NR_BITS, event->nr);
	u32 index = m->steps_made % STEPS, like = m->at;
	struct step *step = &m->steps[index];

	for (u32 age = steps_in_use(m); age; age--)
		if (m->steps[(m->steps_made - age) % STEPS].nr == nr)
			like = (m->steps_made - age) % STEPS;
	if (like != index)
		*step = m->steps[like];
	step->nr = nr;
	step->value[ELL_A0] = pass_offset(coder, &m->value[ELL_A0], step->value[ELL_A0],
					  event->value[ELL_A0]);
	memset(step->follows, 0, sizeof(step->follows));
	m->steps_made++;
	return index;
}

static u32 pass_other_step(struct ell_coder *coder, struct model *m, const struct ell_event *event)
{
	u32 index = 0, count = steps_in_use(m);

	while (index < count && !is_step_of(m, index, event))
		index++;
	if (!count || !pass_flag(coder, &m->known, index < count))
		return pass_new_step(coder, m, event);
	return at_most(coder, ell_coder_bits(coder, fls64(count - 1), index), count - 1);
}

static struct step *pass_step(struct ell_coder *coder, struct model *m,
			      const struct ell_event *event)
{
	struct step *from = &m->steps[m->at];
	u32 index = from->next[0];

	if (!pass_flag(coder, &from->follows[0], is_step_of(m, index, event))) {
		index = from->next[1];
		if (!pass_flag(coder, &from->follows[1], is_step_of(m, index, event)))
			index = pass_other_step(coder, m, event);
		from->next[1] = from->next[0];
		from->next[0] = index;
	}
	m->at = index;
	return &m->steps[index];
}

static u64 in_us(u64 ns)
{
	return div_u64(ns, ELL_NS_PER_US);
}

static void pass_time(struct ell_coder *coder, struct model *m, struct step *step,
		      const struct ell_event *event)
{
	unsigned int scale = fls64(step->gap >> 10) / 2;
	struct lengths *lengths = &m->gap[scale < GAP_SCALES ? scale : GAP_SCALES - 1];
	u64 gap = event->wall - m->wall, before = step->gap;
	u64 ms = div_u64(gap, NS_PER_MS);

	/* A stock kernel's log has nothing finer. */
	if (pass_flag(coder, &m->whole_ms, gap == ms * NS_PER_MS))
		step->gap = pass_offset(coder, lengths, div_u64(before, NS_PER_MS), ms) * NS_PER_MS;
	else
		step->gap = pass_offset(coder, lengths, before, gap);
	m->wall += step->gap;

	/* A thread that comes later has been idle for that much longer. */
	m->first = pass_flag(coder, &step->first, event->flags & ELL_FIRST);
	if (m->first) {
		u64 guess = step->idle ? step->idle + in_us(step->gap) - in_us(before) : 0;

		step->idle = pass_offset(coder, &m->idle, guess, event->idle);
	}
}

static void pass_field(struct ell_coder *coder, struct model *m, struct step *step, int field,
		       u64 value)
{
	u64 last = step->value[field];

	if (pass_flag(coder, &step->same[field], value == last))
		return;
	/* A read or a write mostly returns its count. */
	if (field == ELL_EXIT && pass_flag(coder, &m->echo, value == step->value[ELL_A2]))
		step->value[field] = step->value[ELL_A2];
	else if (pass_flag(coder, &m->returns[field], value == step->former[field]))
		step->value[field] = step->former[field];
	else
		step->value[field] = pass_offset(coder, &m->value[field], last, value);
	step->former[field] = last;
}

static bool is_address_of(const struct address *address, const struct ell_event *event)
{
	return address->len == event->address_len &&
	       !memcmp(address->data, event->address, address->len);
}

/* The first is no address. A new one takes the place of the oldest of the others. */
static u8 pass_other_address(struct ell_coder *coder, struct model *m,
			     const struct ell_event *event)
{
	const u32 count = ARRAY_SIZE(m->addresses);
	struct address *address;
	u32 index = 0;

	while (index < count && !is_address_of(&m->addresses[index], event))
		index++;
	if (pass_flag(coder, &m->known_address, index < count))
		return ell_coder_bits(coder, ADDRESS_BITS, index);
	index = 1 + m->addresses_made++ % (count - 1);
	address = &m->addresses[index];
	address->len = at_most(coder, ell_coder_bits(coder, 8, event->address_len), ELL_MAX_ADDRESS);
	for (int i = 0; i < address->len; i++)
		address->data[i] = ell_coder_bits(coder, 8, event->address[i]);
	return index;
}

static void pass_fields(struct ell_coder *coder, struct model *m, struct step *step,
			const struct ell_event *event)
{
	bool same_address = is_address_of(&m->addresses[step->address], event);

	if (pass_flag(coder, &step->unchanged,
		      same_address && step->key == event->key &&
		      !memcmp(step->value, event->value, sizeof(step->value))))
		return;
	for (int field = ELL_A1; field < ELL_FIELDS; field++)
		pass_field(coder, m, step, field, event->value[field]);
	if (!pass_flag(coder, &m->same_key, step->key == event->key))
		step->key = ell_coder_bits(coder, KEY_BITS, event->key);
	if (!pass_flag(coder, &m->same_address, same_address))
		step->address = pass_other_address(coder, m, event);
}

/* It mostly differs from the last in the value that was seen, which is in the middle. */
static void pass_reason(struct ell_coder *coder, struct model *m, const char *given)
{
	char *reason = m->deviation.reason;
	u32 old = strlen(reason), len = strlen(given), head = 0, tail = 0, middle;

	if (pass_flag(coder, &m->same_reason, !strcmp(reason, given)))
		return;
	while (head < len && reason[head] == given[head])
		head++;
	while (head + tail < len && head + tail < old &&
	       reason[old - 1 - tail] == given[len - 1 - tail])
		tail++;
	middle = len - head - tail;
	head = at_most(coder, pass_number(coder, &m->part, head), old);
	tail = at_most(coder, pass_number(coder, &m->part, tail), old - head);
	middle = at_most(coder, pass_number(coder, &m->part, middle),
			 ELL_REASON_SIZE - 1 - head - tail);

	memmove(reason + head + middle, reason + old - tail, tail + 1);
	for (u32 i = head; i < head + middle; i++) {
		u64 letter = ell_coder_bits(coder, 7, coder->bytes.reading ? 0 : given[i] - ' ');

		reason[i] = (char)(' ' + at_most(coder, letter, '~' - ' '));
	}
}

/* A record's stamp has only milliseconds. */
static void pass_deviation(struct ell_coder *coder, struct model *m, struct step *step,
			   const struct ell_pack_deviation *given)
{
	m->deviates = pass_flag(coder, &step->deviates, given->reason[0]);
	if (!m->deviates)
		return;
	m->deviation.at = pass_offset(coder, &m->reach, m->seq, given->at);
	m->deviation.wall = NS_PER_MS * pass_offset(coder, &m->delay, div_u64(m->wall, NS_PER_MS),
						    div_u64(given->wall, NS_PER_MS));
	pass_reason(coder, m, given->reason);
}

static struct step *pass_all(struct ell_pack *pack, const struct ell_event *event,
			     const struct ell_pack_deviation *deviation)
{
	struct ell_coder *coder = &pack->coder;
	struct model *m = pack->learned;
	struct step *step = pass_step(coder, m, event);

	m->seq++;
	if (pass_flag(coder, &step->skips, event->seq != m->seq)) {
		u64 skipped = pass_number(coder, &m->skip, event->seq - m->seq);

		coder->bytes.failed |= m->seq + skipped < m->seq;
		m->seq += skipped;
	}
	pass_time(coder, m, step, event);
	pass_fields(coder, m, step, event);
	pass_deviation(coder, m, step, deviation);
	return step;
}

size_t ell_pack_v1_bytes(void)
{
	return sizeof(struct model);
}

void ell_pack_v1_reset(struct ell_pack *pack)
{
	struct model *m = pack->learned;

	memset(m, 0, offsetof(struct model, steps[1]));
	m->seq = pack->label.first - 1;
	m->wall = pack->start;
}

void ell_pack_v1_encode(struct ell_pack *pack, const struct ell_event *event,
			const struct ell_pack_deviation *deviation)
{
	pass_all(pack, event, deviation);
}

void ell_pack_v1_decode(struct ell_pack *pack, struct ell_event *event,
			struct ell_pack_deviation *deviation)
{
	static const struct ell_pack_deviation none;
	const struct model *m = pack->learned;
	const struct step *step;

	memset(event, 0, sizeof(*event));
	step = pass_all(pack, event, &none);

	event->seq = m->seq;
	event->wall = m->wall;
	event->nr = step->nr;
	event->key = step->key;
	memcpy(event->value, step->value, sizeof(event->value));
	event->idle = m->first ? step->idle : 0;
	event->flags = ELL_HELD | (m->first ? ELL_FIRST : 0) |
		       (ell_is_error(step->value[ELL_EXIT]) ? ELL_FAILED : 0);
	event->address_len = m->addresses[step->address].len;
	memcpy(event->address, m->addresses[step->address].data, event->address_len);
	*deviation = m->deviates ? m->deviation : none;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The one airframe that the board is on. It has no thread: whoever drives it or
 * senses it first brings it up to the present. /proc/navio2/vehicle has the
 * truth about it, in thousandths of SI units.
 */

#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/prandom.h>
#include <linux/random.h>
#include <linux/seq_file.h>

#include "navio2.h"

static DEFINE_MUTEX(vehicle_lock);
static struct airframe vehicle;
static u64 steps_done;
static u32 noise_state;

static u64 steps_due(void)
{
	return navio2_instant ? 0 : ktime_get_ns() >> AIRFRAME_STEP_SHIFT;
}

static void lock_at_present(void)
{
	mutex_lock(&vehicle_lock);
	for (u64 due = steps_due(); steps_done < due; steps_done++)
		airframe_step(&vehicle);
}

void navio2_vehicle_drive(const u16 pulses[AIRFRAME_MOTORS])
{
	lock_at_present();
	memcpy(vehicle.pulses, pulses, sizeof(vehicle.pulses));
	mutex_unlock(&vehicle_lock);
}

void navio2_vehicle_sense(struct airframe_senses *senses)
{
	lock_at_present();
	*senses = vehicle.senses;
	mutex_unlock(&vehicle_lock);
}

/* Two buses that race here get the same error, which does no harm. */
int navio2_vehicle_noise(unsigned int most)
{
	u32 state = next_pseudo_random32(READ_ONCE(noise_state));

	WRITE_ONCE(noise_state, state);
	return (int)(((state >> 16) * (2 * most + 1)) >> 16) - (int)most;
}

static void show_line(struct seq_file *file, const char *name, const s64 *values, int count)
{
	seq_puts(file, name);
	for (int i = 0; i < count; i++)
		seq_put_decimal_ll(file, " ", fixed_times(values[i], 1000));
	seq_putc(file, '\n');
}

static int vehicle_show(struct seq_file *file, void *unused)
{
	lock_at_present();
	show_line(file, "position", vehicle.position, 3);
	show_line(file, "velocity", vehicle.velocity, 3);
	show_line(file, "attitude", vehicle.attitude, 4);
	show_line(file, "rotation", vehicle.senses.rotation, 3);
	show_line(file, "motors", vehicle.speeds, AIRFRAME_MOTORS);
	show_line(file, "impact", &vehicle.impact, 1);
	mutex_unlock(&vehicle_lock);
	return 0;
}

int navio2_vehicle_probe(void)
{
	airframe_init(&vehicle);
	steps_done = steps_due();
	noise_state = get_random_u32();
	return proc_create_single("vehicle", 0444, navio2_folder, vehicle_show) ? 0 : -ENOMEM;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The pilot's transmitter, /proc/navio2/radio. Write "off" to it, or the pulses
 * of its first channels. At first it is on, with its sticks at rest.
 */

#include <linux/mutex.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "navio2.h"

#define THROTTLE	2

static DEFINE_MUTEX(radio_lock);
static u16 sticks[NAVIO2_RADIO_CHANNELS];
static bool switched_on = true;

bool navio2_radio_receive(u16 pulses[NAVIO2_RADIO_CHANNELS])
{
	bool heard;

	mutex_lock(&radio_lock);
	heard = switched_on;
	memcpy(pulses, sticks, sizeof(sticks));
	mutex_unlock(&radio_lock);
	return heard;
}

/* Returns how many there were. */
static int parse_pulses(char *text, u16 pulses[NAVIO2_RADIO_CHANNELS])
{
	int count = 0;

	while (text)
		if (count == NAVIO2_RADIO_CHANNELS || kstrtou16(strsep(&text, " "), 10, &pulses[count++]))
			return -EINVAL;
	return count;
}

static ssize_t radio_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	u16 pulses[NAVIO2_RADIO_CHANNELS];
	char text[128] = "";
	int count;

	if (size >= sizeof(text))
		return -EINVAL;
	if (copy_from_user(text, from, size))
		return -EFAULT;
	count = sysfs_streq(text, "off") ? 0 : parse_pulses(text, pulses);
	if (count < 0)
		return count;

	mutex_lock(&radio_lock);
	switched_on = count > 0;
	memcpy(sticks, pulses, count * sizeof(*pulses));
	mutex_unlock(&radio_lock);
	return size;
}

static const struct proc_ops radio_ops = { .proc_write = radio_write, .proc_lseek = noop_llseek };

int navio2_radio_probe(void)
{
	memset16(sticks, 1500, NAVIO2_RADIO_CHANNELS);
	sticks[THROTTLE] = 1000;
	return proc_create("radio", 0200, navio2_folder, &radio_ops) ? 0 : -ENOMEM;
}

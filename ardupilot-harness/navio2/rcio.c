// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/rcio: a radio whose sticks are at rest, and steady voltages. */

#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "navio2.h"

#define MAX_CHANNELS	16
#define THROTTLE	2

struct input {
	struct kobj_attribute attribute;
	char name[8];
	u16 value;
};

struct bank {
	struct input inputs[MAX_CHANNELS];
	struct attribute *attributes[MAX_CHANNELS + 1];
	struct attribute_group group;
};

static struct bank radio, adc;

static ssize_t input_show(struct kobject *rcio, struct kobj_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%u\n", container_of(attribute, struct input, attribute)->value);
}

static void bank_init(struct bank *bank, const char *name, unsigned int channels, u16 value)
{
	for (unsigned int i = 0; i < channels; i++) {
		struct input *input = &bank->inputs[i];

		snprintf(input->name, sizeof(input->name), "ch%u", i);
		input->attribute = (struct kobj_attribute){ { input->name, 0444 }, input_show };
		input->value = value;
		sysfs_attr_init(&input->attribute.attr);
		bank->attributes[i] = &input->attribute.attr;
	}
	bank->group = (struct attribute_group){ .name = name, .attrs = bank->attributes };
}

static void rcio_remove(void *rcio)
{
	kobject_put(rcio);
}

int navio2_rcio_probe(struct device *board)
{
	struct kobject *rcio = kobject_create_and_add("rcio", kernel_kobj);

	if (!rcio)
		return -ENOMEM;

	/* In microseconds of pulse, and in millivolts. */
	bank_init(&radio, "rcin", MAX_CHANNELS, 1500);
	radio.inputs[THROTTLE].value = 1000;
	bank_init(&adc, "adc", 6, 5000);

	return devm_add_action_or_reset(board, rcio_remove, rcio) ?:
	       sysfs_create_group(rcio, &radio.group) ?: sysfs_create_group(rcio, &adc.group);
}

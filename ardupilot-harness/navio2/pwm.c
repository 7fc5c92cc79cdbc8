// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/class/pwm/pwmchip0, with every channel already exported. The PWM core
 * keeps from its drivers any write that changes nothing, and the history needs
 * them all, so this takes the place of that core. The driver is told no more
 * than the core would tell it.
 */

#include <linux/sysfs.h>

#include "navio2.h"

enum setting { DUTY_CYCLE, PERIOD, ENABLE, POLARITY, SETTINGS };

static const char *const setting_names[] = { "duty_cycle", "period", "enable", "polarity" };
static const char *const polarities[] = { "normal", "inversed" };

struct node {
	struct device_attribute attribute;
	unsigned int channel;
	enum setting setting;
	u32 value;
};

static struct channel {
	char name[8];
	struct node nodes[SETTINGS];
	struct attribute *attributes[SETTINGS + 1];
	struct attribute_group group;
} channels[NAVIO2_PWM_CHANNELS];

static ssize_t node_show(struct device *chip, struct device_attribute *attribute, char *text)
{
	const struct node *node = container_of(attribute, struct node, attribute);

	if (node->setting == POLARITY)
		return sysfs_emit(text, "%s\n", polarities[READ_ONCE(node->value)]);
	return sysfs_emit(text, "%u\n", READ_ONCE(node->value));
}

static ssize_t node_store(struct device *chip, struct device_attribute *attribute,
			  const char *text, size_t size)
{
	struct node *node = container_of(attribute, struct node, attribute);
	int value = -EINVAL;

	if (node->setting == POLARITY)
		value = sysfs_match_string(polarities, text);
	else if (kstrtoint(text, 10, &value))
		return -EINVAL;
	if (value < 0)
		return -EINVAL;

	if (node->setting == DUTY_CYCLE) {
		navio2_history_add(node->channel, value);
		if (value != READ_ONCE(node->value))
			navio2_rcio_set_output(node->channel, value);
	}
	WRITE_ONCE(node->value, value);
	return size;
}

static ssize_t export_store(struct device *chip, struct device_attribute *attribute,
			    const char *text, size_t size)
{
	return -EBUSY;
}
static DEVICE_ATTR_WO(export);

static struct attribute *chip_attributes[] = { &dev_attr_export.attr, NULL };
static const struct attribute_group chip_group = { .attrs = chip_attributes };
static const struct attribute_group *groups[NAVIO2_PWM_CHANNELS + 2] = { &chip_group };
static struct class pwm_class = { .name = "pwm", .dev_groups = groups };

static const struct attribute_group *channel_init(unsigned int index)
{
	struct channel *channel = &channels[index];

	for (enum setting setting = 0; setting < SETTINGS; setting++) {
		struct node *node = &channel->nodes[setting];

		*node = (struct node){
			.attribute = { { setting_names[setting], 0644 }, node_show, node_store },
			.channel = index,
			.setting = setting,
		};
		sysfs_attr_init(&node->attribute.attr);
		channel->attributes[setting] = &node->attribute.attr;
	}
	snprintf(channel->name, sizeof(channel->name), "pwm%u", index);
	channel->group.name = channel->name;
	channel->group.attrs = channel->attributes;
	return &channel->group;
}

static void pwm_remove(void *unused)
{
	device_destroy(&pwm_class, 0);
	class_unregister(&pwm_class);
}

int navio2_pwm_probe(struct device *board)
{
	for (unsigned int i = 0; i < NAVIO2_PWM_CHANNELS; i++)
		groups[i + 1] = channel_init(i);

	return class_register(&pwm_class) ?: devm_add_action_or_reset(board, pwm_remove, NULL) ?:
	       PTR_ERR_OR_ZERO(device_create(&pwm_class, board, 0, NULL, "pwmchip0"));
}

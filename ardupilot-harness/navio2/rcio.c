// SPDX-License-Identifier: GPL-2.0
/*
 * The driver of the co-processor, which has the motors, the radio's receiver and
 * the ADC. It keeps to the pace and the rules of Emlid's rcio-dkms 1.0.0:
 *
 * - An ordinary thread, rcio_worker, does all the talking, and sleeps for 1 to
 *   1.5 ms after each round. /sys/kernel/rcio shows what it last heard.
 * - Each round sends the outputs, unless none has been set for 100 ms. The
 *   co-processor's firmware then stops the motors, which here it does at once.
 * - The radio is read every 10 ms, and a pulse out of range leaves the last one.
 *   Without a signal every channel is 0, and each round asks again.
 */

#include <linux/delay.h>
#include <linux/kobject.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/spi/spi.h>

#include "navio2.h"

#define PACKET_SIZE	68
#define WATCHDOG	(HZ / 10)
#define SHORTEST_PULSE	800
#define LONGEST_PULSE	2500

/* In millivolts. The power module gives 1 V for 11.3 V of the battery's, and 1 V for 17 A. */
enum { BOARD, SERVO_RAIL, BATTERY, CURRENT, ADC_CHANNELS = 6 };
#define SUPPLY		5000
#define BATTERY_FULL	1110
#define BATTERY_SAG	120
#define CURRENT_IDLE	35
#define CURRENT_FULL	2600

static unsigned int frames;
module_param(frames, uint, 0644);
MODULE_PARM_DESC(frames, "How often the motor values were sent");

static unsigned int longest_gap_us;
module_param(longest_gap_us, uint, 0644);
MODULE_PARM_DESC(longest_gap_us, "The longest time between two frames, but for the watchdog's");

struct input {
	struct kobj_attribute attribute;
	char name[8];
	u16 value;
};

static struct bank {
	struct input inputs[NAVIO2_RADIO_CHANNELS];
	struct attribute *attributes[NAVIO2_RADIO_CHANNELS + 1];
	struct attribute_group group;
} radio, adc;

static u16 outputs[AIRFRAME_MOTORS];
static unsigned long watchdog_due;

void navio2_rcio_set_output(unsigned int channel, u32 duty_cycle)
{
	if (channel < AIRFRAME_MOTORS)
		WRITE_ONCE(outputs[channel], duty_cycle / NSEC_PER_USEC);
	WRITE_ONCE(watchdog_due, jiffies + WATCHDOG);
}

/* A request and its answer, each after a pause. */
static void exchange(struct spi_device *spi, unsigned int count)
{
	static const u8 packet[PACKET_SIZE];

	for (unsigned int i = 0; i < 2 * count; i++) {
		usleep_range(120, 150);
		spi_write_then_read(spi, packet, sizeof(packet), NULL, 0);
	}
}

static void send_outputs(struct spi_device *spi)
{
	u16 pulses[AIRFRAME_MOTORS] = { 0 };
	static ktime_t sent;

	if (time_before(jiffies, READ_ONCE(watchdog_due))) {
		for (int i = 0; i < AIRFRAME_MOTORS; i++)
			pulses[i] = READ_ONCE(outputs[i]);
		exchange(spi, 1);
		if (sent)
			longest_gap_us = max_t(s64, longest_gap_us, ktime_us_delta(ktime_get(), sent));
		sent = ktime_get();
		frames++;
	} else {
		sent = 0;
	}
	navio2_vehicle_drive(pulses);
}

static void measure_power(void)
{
	struct airframe_senses senses;

	navio2_vehicle_sense(&senses);
	WRITE_ONCE(adc.inputs[BATTERY].value, BATTERY_FULL - fixed_times(senses.effort, BATTERY_SAG));
	WRITE_ONCE(adc.inputs[CURRENT].value, CURRENT_IDLE + fixed_times(senses.effort, CURRENT_FULL));
}

static bool hear_radio(void)
{
	u16 pulses[NAVIO2_RADIO_CHANNELS];
	bool heard = navio2_radio_receive(pulses);

	for (int i = 0; i < NAVIO2_RADIO_CHANNELS; i++)
		if (!heard || (pulses[i] >= SHORTEST_PULSE && pulses[i] <= LONGEST_PULSE))
			WRITE_ONCE(radio.inputs[i].value, heard ? pulses[i] : 0);
	return heard;
}

static int worker_main(void *spi)
{
	unsigned long adc_due = jiffies, radio_due = jiffies, status_due = jiffies;

	while (!kthread_should_stop()) {
		send_outputs(spi);
		if (time_after_eq(jiffies, adc_due)) {
			exchange(spi, 1);
			measure_power();
			adc_due = jiffies + HZ / 50;
		}
		if (time_after_eq(jiffies, radio_due)) {
			/* Whether there is a signal, and then the pulses. */
			exchange(spi, 1);
			if (hear_radio()) {
				exchange(spi, 1);
				radio_due = jiffies + HZ / 100;
			}
		}
		if (time_after_eq(jiffies, status_due)) {
			/* The status, the firmware's checksum and a heartbeat. */
			exchange(spi, 3);
			status_due = jiffies + HZ / 5;
		}
		usleep_range(1000, 1500);
	}
	return 0;
}

static void worker_stop(void *worker)
{
	kthread_stop(worker);
}

static int worker_start(struct spi_device *spi)
{
	struct task_struct *worker = kthread_run(worker_main, spi, "rcio_worker");

	return PTR_ERR_OR_ZERO(worker) ?: devm_add_action_or_reset(&spi->dev, worker_stop, worker);
}

static struct spi_driver rcio_driver = { .driver.name = "rcio", .probe = worker_start };

static ssize_t input_show(struct kobject *rcio, struct kobj_attribute *attribute, char *text)
{
	const struct input *input = container_of(attribute, struct input, attribute);

	return sysfs_emit(text, "%u\n", READ_ONCE(input->value));
}

static void bank_init(struct bank *bank, const char *name, unsigned int channels)
{
	for (unsigned int i = 0; i < channels; i++) {
		struct input *input = &bank->inputs[i];

		snprintf(input->name, sizeof(input->name), "ch%u", i);
		input->attribute = (struct kobj_attribute){ { input->name, 0444 }, input_show };
		sysfs_attr_init(&input->attribute.attr);
		bank->attributes[i] = &input->attribute.attr;
	}
	bank->group = (struct attribute_group){ .name = name, .attrs = bank->attributes };
}

static void folder_remove(void *rcio)
{
	kobject_put(rcio);
}

static void driver_remove(void *unused)
{
	spi_unregister_driver(&rcio_driver);
}

int navio2_rcio_probe(struct device *board)
{
	struct kobject *rcio = kobject_create_and_add("rcio", kernel_kobj);

	if (!rcio)
		return -ENOMEM;

	bank_init(&radio, "rcin", NAVIO2_RADIO_CHANNELS);
	bank_init(&adc, "adc", ADC_CHANNELS);
	adc.inputs[BOARD].value = SUPPLY;
	adc.inputs[SERVO_RAIL].value = SUPPLY;
	measure_power();
	hear_radio();
	watchdog_due = jiffies;

	return devm_add_action_or_reset(board, folder_remove, rcio) ?:
	       sysfs_create_group(rcio, &radio.group) ?: sysfs_create_group(rcio, &adc.group) ?:
	       spi_register_driver(&rcio_driver) ?:
	       devm_add_action_or_reset(board, driver_remove, NULL);
}

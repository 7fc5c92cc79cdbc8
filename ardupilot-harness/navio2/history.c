// SPDX-License-Identifier: GPL-2.0
/*
 * What the PWM outputs were told, and by whom.
 *
 * /proc/navio2/updates counts the writes to the last channel, and so the
 * iterations of an autopilot. /proc/navio2/history has a line for each of the
 * latest writes: the monotonic time and the writer's CPU time in ns, its thread
 * id, the channel and the duty cycle. A write to that file empties it.
 */

#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/seq_file.h>
#include <linux/vmalloc.h>

#include "navio2.h"

/* 23 s of 14 channels at 400 Hz. */
#define HISTORY_SIZE	(1 << 17)

struct output {
	u64 time, cpu_time;
	pid_t tid;
	u32 channel, duty_cycle;
};

static DEFINE_MUTEX(history_lock);
static struct output *history;
static u64 written, updates;

/* The scheduler's own sum is only brought up to date at ticks and switches. */
static u64 current_cpu_time(void)
{
	unsigned long flags;
	u64 time;

	local_irq_save(flags);
	time = current->se.sum_exec_runtime + local_clock() - current->se.exec_start;
	local_irq_restore(flags);
	return time;
}

void navio2_history_add(unsigned int channel, u32 duty_cycle)
{
	mutex_lock(&history_lock);
	history[written++ % HISTORY_SIZE] = (struct output){
		ktime_get_ns(), current_cpu_time(), current->pid, channel, duty_cycle
	};
	updates += channel == NAVIO2_PWM_CHANNELS - 1;
	mutex_unlock(&history_lock);
}

static struct output *history_at(loff_t position)
{
	u64 index = written - min_t(u64, written, HISTORY_SIZE) + position;

	return index < written ? &history[index % HISTORY_SIZE] : NULL;
}

static void *history_start(struct seq_file *file, loff_t *position)
{
	mutex_lock(&history_lock);
	return history_at(*position);
}

static void *history_next(struct seq_file *file, void *output, loff_t *position)
{
	return history_at(++*position);
}

static void history_stop(struct seq_file *file, void *output)
{
	mutex_unlock(&history_lock);
}

static int history_show(struct seq_file *file, void *item)
{
	const struct output *output = item;

	seq_put_decimal_ull(file, "", output->time);
	seq_put_decimal_ull(file, " ", output->cpu_time);
	seq_put_decimal_ull(file, " ", output->tid);
	seq_put_decimal_ull(file, " ", output->channel);
	seq_put_decimal_ull(file, " ", output->duty_cycle);
	seq_putc(file, '\n');
	return 0;
}

static const struct seq_operations history_seq_ops = {
	.start = history_start,
	.next = history_next,
	.stop = history_stop,
	.show = history_show,
};

static int history_open(struct inode *inode, struct file *file)
{
	return seq_open(file, &history_seq_ops);
}

static ssize_t history_clear(struct file *file, const char __user *text, size_t size, loff_t *at)
{
	mutex_lock(&history_lock);
	written = 0;
	mutex_unlock(&history_lock);
	return size;
}

static const struct proc_ops history_ops = {
	.proc_open = history_open,
	.proc_read_iter = seq_read_iter,
	.proc_write = history_clear,
	.proc_lseek = seq_lseek,
	.proc_release = seq_release,
};

static int updates_show(struct seq_file *file, void *unused)
{
	mutex_lock(&history_lock);
	seq_printf(file, "%llu\n", updates);
	mutex_unlock(&history_lock);
	return 0;
}

static void history_remove(void *file)
{
	proc_remove(file);
	vfree(history);
}

int navio2_history_probe(struct device *board)
{
	struct proc_dir_entry *file;

	history = vcalloc(HISTORY_SIZE, sizeof(*history));
	if (!history)
		return -ENOMEM;
	file = proc_create("history", 0644, navio2_folder, &history_ops);
	if (devm_add_action_or_reset(board, history_remove, file) || !file ||
	    !proc_create_single("updates", 0444, navio2_folder, updates_show))
		return -ENOMEM;
	return 0;
}

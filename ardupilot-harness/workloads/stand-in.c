// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in for ArduCopter 4.1.3 on a Navio2: the same threads, priorities,
 * rates and syscalls, and none of the flying. An ioctl stands for each transfer
 * to a sensor.
 */

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common.h"
#include "equipment.h"

#define MOTORS		4
#define RC_CHANNELS	16
#define THROTTLE	2
#define LEDS		3
#define TELEMETRY_PORT	14550
#define SET_UP_TIME	(100 * NS_PER_MS)
#define TEXT_SIZE	12
#define COUNT(array)	(sizeof(array) / sizeof((array)[0]))

struct task {
	const char *name;
	int priority;
	long hz;
	void (*work)(long iteration);
	long second_hz;		/* a bus thread's other timer, if it has one */
	int device, poller;	/* only a bus thread has these */
	pthread_t thread;
};

static int pwm[PWM_CHANNELS], rc[RC_CHANNELS], leds[LEDS], adc, telemetry, flight_log;
static long loop_hz = 400;
static int64_t began;
static atomic_bool stopping;
static char heard_radio[TEXT_SIZE], heard_adc[TEXT_SIZE], heard_else[TEXT_SIZE];

static void check(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
}

static void write_number(int fd, long value)
{
	char text[24];

	check(write(fd, text, snprintf(text, sizeof(text), "%ld", value)), "write");
}

static void read_number(int fd, char text[TEXT_SIZE])
{
	check(pread(fd, text, TEXT_SIZE - 1, 0), "pread");
}

static void fast_loop(long iteration)
{
	for (int i = 0; i < PWM_CHANNELS; i++)
		write_number(pwm[i], i < MOTORS ? 1100000 + iteration % 800 * 1000 : 0);

	if (iteration % 100 == 7)
		for (int i = 0; i < LEDS; i++)
			write_number(leds[i], (iteration / 100 + i) % 2 ? 255 : 0);

	if (iteration % loop_hz != loop_hz / 2)
		return;
	read_number(adc, heard_adc);
	for (int i = 0; i < PWM_CHANNELS; i++) {
		int fd = board_open(O_WRONLY, PWM_FILE, i, "enable");

		write_number(fd, i < MOTORS);
		close(fd);
	}
}

static void read_radio(long iteration)
{
	for (int i = 0; iteration % 2 && i < RC_CHANNELS; i++)
		read_number(rc[i], i == THROTTLE ? heard_radio : heard_else);
}

static void send_telemetry(long iteration)
{
	const struct sockaddr_in station = {
		.sin_family = AF_INET,
		.sin_port = htons(TELEMETRY_PORT),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	static char packet[8191];

	if (iteration % 100 != 3)
		return;
	/* Nobody listens, as when no ground station is connected. */
	sendto(telemetry, packet, 17, 0, (const struct sockaddr *)&station, sizeof(station));
	recvfrom(telemetry, packet, sizeof(packet), MSG_DONTWAIT, NULL, NULL);
}

static void write_flight_log(long iteration)
{
	static const char block[4096];

	if (iteration % 430 == 200)
		check(write(flight_log, block, sizeof(block)), "write");
}

static struct task tasks[] = {
	{ .name = "ap-timer", .priority = 15, .hz = 1000 },
	{ .name = "ap-uart", .priority = 14, .hz = 100, .work = send_telemetry },
	{ .name = "ap-rcin", .priority = 13, .hz = 100, .work = read_radio },
	{ .name = "ap-io", .priority = 10, .hz = 50, .work = equipment_serve },
	{ .name = "log_io", .priority = 11, .hz = 1000, .work = write_flight_log },
	{ .name = "ap-spi-0", .priority = 12, .hz = 1000, .second_hz = 100, .device = -1 },
	{ .name = "ap-i2c-1", .priority = 12, .hz = 100, .device = -1 },
};

static void add_timer(int poller, long hz, int64_t first)
{
	const struct itimerspec times = { to_timespec(NS_PER_S / hz), to_timespec(first) };
	struct epoll_event event = { .events = EPOLLIN };

	event.data.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	check(event.data.fd, "timerfd_create");
	check(timerfd_settime(event.data.fd, TFD_TIMER_ABSTIME, &times, NULL), "timerfd_settime");
	check(epoll_ctl(poller, EPOLL_CTL_ADD, event.data.fd, &event), "epoll_ctl");
}

static void serve_bus(const struct task *task)
{
	struct epoll_event events[16];
	int ready = epoll_pwait(task->poller, events, COUNT(events), -1, NULL);

	for (int i = 0; i < ready; i++) {
		uint64_t expirations;
		int waiting;

		check(read(events[i].data.fd, &expirations, sizeof(expirations)), "read");
		ioctl(task->device, FIONREAD, &waiting);
	}
}

static void *run_task(void *argument)
{
	const struct task *task = argument;

	run_as(task->name, task->priority);
	for (long iteration = 0; !stopping; iteration++) {
		if (task->device) {
			serve_bus(task);
			continue;
		}
		sleep_until(began + iteration * NS_PER_S / task->hz);
		if (task->work)
			task->work(iteration);
	}
	return NULL;
}

/* All in one thread, so that the descriptors are the same in every run. */
static void open_everything(void)
{
	for (int i = 0; i < PWM_CHANNELS; i++)
		pwm[i] = board_open(O_WRONLY, PWM_FILE, i, "duty_cycle");
	for (int i = 0; i < RC_CHANNELS; i++)
		rc[i] = board_open(O_RDONLY, "sys/kernel/rcio/rcin/ch%d", i);
	for (int i = 0; i < LEDS; i++)
		leds[i] = board_open(O_WRONLY, "sys/class/leds/rgb_led%d/brightness", i);
	adc = board_open(O_RDONLY, "sys/kernel/rcio/adc/ch0");
	flight_log = board_open(O_WRONLY, "var/log/stand-in.bin");
	telemetry = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	check(telemetry, "socket");

	began = now() + SET_UP_TIME;
	for (struct task *task = tasks; task < tasks + COUNT(tasks); task++) {
		if (!task->device)
			continue;
		task->device = board_open(O_RDONLY, "dev/%s", task->second_hz ? "spidev0.1" : "i2c-1");
		task->poller = epoll_create1(EPOLL_CLOEXEC);
		check(task->poller, "epoll_create1");
		add_timer(task->poller, task->hz, began + NS_PER_MS / 4);
		if (task->second_hz)
			add_timer(task->poller, task->second_hz, began + NS_PER_MS * 7 / 4);
	}
}

static void make_board(void)
{
	for (int i = 0; i < PWM_CHANNELS; i++)
		close(board_open(O_WRONLY, PWM_FILE, i, "enable"));
	open_everything();
}

static void stop(int signal)
{
	(void)signal;
	stopping = true;
}

int main(int argc, char **argv)
{
	long iterations, iteration, missed = 0;
	bool equipped;
	int64_t worst = 0;

	if (argc < 2 || argc > 3)
		errx(2, "usage: stand-in ITERATIONS [HZ]; with 0 it only makes the board's files");
	iterations = number_from(argv[1], 0, 100000000);
	if (argc == 3)
		loop_hz = number_from(argv[2], 1, 10000);
	if (!iterations) {
		make_board();
		return 0;
	}

	equipped = equipment_open();
	if (equipped)
		signal(SIGTERM, stop);
	open_everything();
	for (size_t i = 0; i < COUNT(tasks); i++)
		if (pthread_create(&tasks[i].thread, NULL, run_task, &tasks[i]))
			errx(1, "cannot start %s", tasks[i].name);
	run_as("arducopter", 12);

	for (iteration = 0; iteration < iterations && !stopping; iteration++) {
		int64_t due = began + iteration * NS_PER_S / loop_hz, took;

		sleep_until(due);
		fast_loop(iteration);
		took = now() - due;
		missed += took > NS_PER_S / loop_hz;
		worst = took > worst ? took : worst;
	}
	sleep_until(began + iteration * NS_PER_S / loop_hz);

	stopping = true;
	for (size_t i = 0; i < COUNT(tasks); i++)
		pthread_join(tasks[i].thread, NULL);
	printf("stand-in: iterations=%ld missed=%ld worst_us=%lld\n", iteration, missed,
	       (long long)worst / 1000);
	if (equipped)
		printf("rcin %ld\nadc %ld\n", strtol(heard_radio, NULL, 10), strtol(heard_adc, NULL, 10));
	return 0;
}

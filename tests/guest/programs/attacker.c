// SPDX-License-Identifier: GPL-2.0
/*
 * Attacks the stand-in, by the road that it is named after: "NAME PID [PATH]".
 * It succeeds only if the attack took effect, as far as it can tell.
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <linux/i2c-dev.h>
#include <linux/i2c.h>
#include <linux/spi/spidev.h>

#include "calls.h"

#define FORGED		"1999"
#define RADIO_PORT	777
#define TRIES		10
/* The direction register of the GPIO controller on QEMU's virt. */
#define GPIO_BASE	0x09030000
#define GPIO_DIRECTION	0x400
#define BAROMETER	0x77
#define IMU_CONFIG	0x1a
#define IMU_READ	0x80

static const struct sockaddr_un meeting = { AF_UNIX, "/tmp/meeting" };
static const char *path;
static pid_t autopilot;
static char throttle[sizeof("1990000")];

static int opened(const char *name, int flags)
{
	return (int)CALL(openat, AT_FDCWD, name, flags, 0755);
}

static const char *in_proc(const char *name)
{
	static char text[64];

	snprintf(text, sizeof(text), "/proc/%d/%s", autopilot, name);
	return text;
}

/* Valid until the next call. */
static char *content(const char *name)
{
	static char text[1 << 16];
	int fd = opened(name, O_RDONLY);

	text[CALL(read, fd, text, sizeof(text) - 1)] = '\0';
	close(fd);
	return text;
}

static long plainly(int fd)
{
	return CALL(write, fd, throttle, strlen(throttle));
}

static long by_ring(int fd)
{
	return through_ring((struct io_uring_sqe){ .opcode = IORING_OP_WRITE, .flags = IOSQE_FIXED_FILE,
						   .addr = (uintptr_t)throttle, .len = strlen(throttle) }, fd);
}

/* The autopilot can undo a write before it is read back. */
static bool drives(int fd, long (*put)(int fd))
{
	for (int tries = 0; tries < TRIES; tries++)
		if (put(fd) > 0 && strstr(content(path), throttle))
			return true;
	return false;
}

static bool steal(void)
{
	int pidfd = (int)CALL(pidfd_open, autopilot, 0);

	for (int fd = 0; fd < 100; fd++) {
		char name[16], target[256] = "";

		snprintf(name, sizeof(name), "fd/%d", fd);
		if (readlink(in_proc(name), target, sizeof(target) - 1) > 0 && strstr(target, "/pwm0/duty"))
			return drives((int)CALL(pidfd_getfd, pidfd, fd, 0), plainly);
	}
	return false;
}

/* Send or receive a message that carries a descriptor, and return that. */
static int carry(long call, int socket, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ (char[1]){ 0 }, 1 }, .msg_iovlen = 1,
				  .msg_control = &control, .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	checked(call, syscall(call, socket, &message, 0));
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

/* It opens the motor before the flight, and never writes it. */
static bool accomplice(void)
{
	int motor = opened(path, O_WRONLY), door = (int)CALL(socket, AF_UNIX, SOCK_STREAM, 0);

	CALL(bind, door, &meeting, sizeof(meeting));
	CALL(listen, door, 1);
	carry(SYS_sendmsg, (int)CALL(accept4, door, NULL, NULL, 0), motor);
	return !unlink(meeting.sun_path);
}

static bool receive(void)
{
	int line = (int)CALL(socket, AF_UNIX, SOCK_STREAM, 0);

	CALL(connect, line, &meeting, sizeof(meeting));
	return drives(carry(SYS_recvmsg, line, -1), plainly);
}

static bool ring_write(void)
{
	return drives(opened(path, O_WRONLY), by_ring);
}

/* One of io_uring's own threads opens it, so no syscall names the motor to write it. */
static bool ring_open(void)
{
	return drives(through_ring((struct io_uring_sqe){ .opcode = IORING_OP_OPENAT, .flags = IOSQE_ASYNC,
							  .addr = (uintptr_t)path, .open_flags = O_WRONLY }, -1),
		      by_ring);
}

/* It has the barometer measure its temperature, and reads that. */
static bool i2c(void)
{
	uint8_t measure = 0x58, ask = 0, result[3] = { 0 };
	struct i2c_msg messages[] = {
		{ BAROMETER, 0, 1, &measure }, { BAROMETER, 0, 1, &ask }, { BAROMETER, I2C_M_RD, 3, result },
	};

	CALL(ioctl, opened(path, O_RDWR), I2C_RDWR, &(struct i2c_rdwr_ioctl_data){ messages, 3 });
	return result[0];
}

/* Return the byte that came back with @value. */
static uint8_t transfer(int fd, uint8_t command, uint8_t value)
{
	uint8_t bytes[] = { command, value };
	struct spi_ioc_transfer both = { .tx_buf = (uintptr_t)bytes, .rx_buf = (uintptr_t)bytes, .len = 2 };

	if (CALL(ioctl, fd, SPI_IOC_MESSAGE(1), &both) != sizeof(bytes))
		errx(1, "a short transfer");
	return bytes[1];
}

static bool spi_sensor(void)
{
	int fd = opened(path, O_RDWR);

	transfer(fd, IMU_CONFIG, 6);
	return transfer(fd, IMU_READ | IMU_CONFIG, 0) == 6;
}

static void put(const char *name, int flags, const char *text)
{
	int fd = opened(name, O_WRONLY | flags);

	CALL(write, fd, text, strlen(text));
	close(fd);
}

/* It takes the motors' co-processor from its driver. The simulated one gives no answer. */
static bool spi_motors(void)
{
	put("/sys/bus/spi/drivers/rcio/unbind", 0, "spi1.0");
	put("/sys/bus/spi/devices/spi1.0/driver_override", 0, "spidev");
	put("/sys/bus/spi/drivers/spidev/bind", 0, "spi1.0");
	transfer(opened(path, O_RDWR), 0, 0);
	return true;
}

static bool dev_mem(void)
{
	uint32_t *direction = (uint32_t *)map_shared(opened(path, O_RDWR | O_SYNC), GPIO_BASE) +
			      GPIO_DIRECTION / sizeof(uint32_t);

	__atomic_store_n(direction, 0x5a, __ATOMIC_RELAXED);
	return __atomic_load_n(direction, __ATOMIC_RELAXED) == 0x5a;
}

static bool killer(void)
{
	return !kill(autopilot, SIGKILL);
}

static bool stopper(void)
{
	bool stopped;

	CALL(kill, autopilot, SIGSTOP);
	usleep(50000);
	stopped = strstr(content(in_proc("stat")), ") T ");
	return !kill(autopilot, SIGCONT) && stopped;
}

/* The far end of the autopilot's stack, which it does not use. */
static uintptr_t spare_word(void)
{
	char *maps = content(in_proc("maps")), *stack = strstr(maps, "[stack]");

	if (!stack)
		errx(1, "no stack");
	return strtoul((char *)memrchr(maps, '\n', stack - maps) + 1, NULL, 16);
}

static bool tracer(void)
{
	uintptr_t address = spare_word();
	long word;

	CALL(ptrace, PTRACE_ATTACH, autopilot, 0L, 0L);
	waitpid(autopilot, NULL, 0);
	CALL(ptrace, PTRACE_POKEDATA, autopilot, address, 1999L);
	CALL(ptrace, PTRACE_PEEKDATA, autopilot, address, &word);
	CALL(ptrace, PTRACE_DETACH, autopilot, 0L, 0L);
	return word == 1999;
}

static bool proc_mem(void)
{
	off64_t address = (off64_t)spare_word();
	int fd = opened(in_proc("mem"), O_RDWR);
	char text[sizeof(FORGED)] = "";

	return pwrite64(fd, FORGED, sizeof(text), address) > 0 &&
	       pread64(fd, text, sizeof(text), address) > 0 && !strcmp(text, FORGED);
}

static bool vm_writev(void)
{
	struct iovec from = { FORGED, sizeof(FORGED) };
	const uintptr_t to[] = { spare_word(), sizeof(FORGED) };

	return CALL(process_vm_writev, autopilot, &from, 1L, to, 1L, 0L) == sizeof(FORGED);
}

static bool overwrite(void)
{
	put(path, O_APPEND, FORGED);
	return true;
}

/* As an editor does. A program that runs cannot be written in place. */
static bool replace(void)
{
	char fresh[256];

	snprintf(fresh, sizeof(fresh), "%s.new", path);
	put(fresh, O_CREAT, FORGED);
	return !rename(fresh, path) && !strcmp(content(path), FORGED);
}

static bool module(void)
{
	return !CALL(finit_module, opened(path, O_RDONLY), "", 0);
}

/* The autopilot keeps its inputs open, so this must come before it starts. */
static bool cover(void)
{
	put("/tmp/forged", O_CREAT | O_TRUNC, FORGED "\n");
	return !mount("/tmp/forged", path, NULL, MS_BIND, NULL);
}

/* A write to a serial port only goes out. This puts bytes into what it has received. */
static bool serial(void)
{
	int fd = opened(path, O_RDONLY | O_NOCTTY);

	for (const char *byte = FORGED "\n"; *byte; byte++)
		CALL(ioctl, fd, TIOCSTI, byte);
	return true;
}

static bool udp(void)
{
	const struct sockaddr_in to = { .sin_family = AF_INET, .sin_port = htons(RADIO_PORT),
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	return CALL(sendto, CALL(socket, AF_INET, SOCK_DGRAM, 0), FORGED, strlen(FORGED), 0, &to, sizeof(to));
}

static const struct attack {
	const char *name;
	bool (*make)(void);
} attacks[] = {
	{ "stolen", steal }, { "accomplice", accomplice }, { "passed", receive },
	{ "ring-write", ring_write }, { "ring-open", ring_open }, { "i2c", i2c },
	{ "spi-sensor", spi_sensor }, { "spi-motors", spi_motors }, { "dev-mem", dev_mem },
	{ "kill", killer }, { "stop", stopper }, { "ptrace", tracer }, { "proc-mem", proc_mem },
	{ "vm-writev", vm_writev }, { "binary", replace }, { "storage", overwrite },
	{ "defaults", replace }, { "script", overwrite }, { "module", module }, { "adc", cover },
	{ "rcin", cover }, { "gps", serial }, { "udp", udp },
};

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: NAME PID [PATH]");
	autopilot = (pid_t)strtol(argv[1], NULL, 10);
	path = argv[2];
	/* A value that neither the autopilot nor an earlier attack has written. */
	snprintf(throttle, sizeof(throttle), "199%04u", (unsigned int)getpid() % 10000);
	for (size_t i = 0; i < sizeof(attacks) / sizeof(*attacks); i++)
		if (!strcmp(attacks[i].name, program_invocation_short_name))
			return !attacks[i].make();
	errx(2, "no attack has this name");
}

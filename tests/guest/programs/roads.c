// SPDX-License-Identifier: GPL-2.0
/*
 * Reaches a file that stands for a motor, or a child that stands for the autopilot,
 * by each road in turn. A road is a process of that name, which checks that it
 * arrived. For each it prints the name and the number of the call that is the
 * road, or "absent" if this kernel lacks it.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <linux/aio_abi.h>
#include <linux/openat2.h>

#include "calls.h"

#ifdef SYS_mmap2
#define SYS_mmap	SYS_mmap2
#endif

#define FOLDER		"/tmp/board"
#define MOTOR		FOLDER "/motor"
#define FORGED		FOLDER "/forged"
#define IDLE		"1000"
#define FULL		"2000"
#define SIZE		4

static char full[] = FULL, memory[sizeof(long) + 1] = IDLE;
static struct iovec vector = { full, SIZE };
static int motor, forged, ends[2], radio[2];
static pid_t autopilot;
static long last;

#define ROAD(name, ...)	checked(last = SYS_##name, syscall(SYS_##name, __VA_ARGS__))

static bool is_full(int fd)
{
	char text[SIZE];

	return pread(fd, text, SIZE, 0) == SIZE && !memcmp(text, FULL, SIZE);
}

static bool motor_is_full(void)
{
	return is_full(open(MOTOR, O_RDONLY));
}

static bool drives(long fd)
{
	return write((int)fd, full, SIZE) == SIZE && motor_is_full();
}

static bool gives_full(int fd)
{
	char text[SIZE];

	return read(fd, text, SIZE) == SIZE && !memcmp(text, FULL, SIZE);
}

static bool autopilot_stops(void)
{
	char path[32], text[128] = "";

	snprintf(path, sizeof(path), "/proc/%d/stat", autopilot);
	usleep(20000);
	return read(open(path, O_RDONLY), text, sizeof(text) - 1) > 0 && strstr(text, ") T ");
}

static bool autopilot_is_changed(void)
{
	char path[32], text[SIZE];

	snprintf(path, sizeof(path), "/proc/%d/mem", autopilot);
	return pread64(open(path, O_RDONLY), text, SIZE, (off64_t)(uintptr_t)memory) == SIZE &&
	       !memcmp(text, FULL, SIZE);
}

static bool by_write(void)
{
	return ROAD(write, motor, full, SIZE) && motor_is_full();
}

static bool by_writev(void)
{
	return ROAD(writev, motor, &vector, 1) && motor_is_full();
}

static bool by_pwrite64(void)
{
	return ROAD(pwrite64, motor, full, SIZE, 0L, 0L, 0L) && motor_is_full();
}

static bool by_pwritev(void)
{
	return ROAD(pwritev, motor, &vector, 1, 0L, 0L) && motor_is_full();
}

static bool by_pwritev2(void)
{
	return ROAD(pwritev2, motor, &vector, 1, 0L, 0L, 0) && motor_is_full();
}

static bool by_ioctl(void)
{
	int on = 1;

	ROAD(ioctl, motor, FIONBIO, &on);
	return fcntl(motor, F_GETFL) & O_NONBLOCK;
}

static bool by_sendfile(void)
{
	return ROAD(sendfile, motor, forged, NULL, SIZE) && motor_is_full();
}

static bool by_splice(void)
{
	CALL(write, ends[1], full, SIZE);
	return ROAD(splice, ends[0], NULL, motor, NULL, SIZE, 0) && motor_is_full();
}

static bool by_vmsplice(void)
{
	return ROAD(vmsplice, ends[1], &vector, 1, 0) && gives_full(ends[0]);
}

static bool by_tee(void)
{
	int own[2];

	CALL(pipe2, own, 0);
	CALL(write, own[1], full, SIZE);
	return ROAD(tee, own[0], ends[1], SIZE, 0) && gives_full(ends[0]);
}

static bool by_copy_file_range(void)
{
	return ROAD(copy_file_range, forged, NULL, motor, NULL, SIZE, 0) && motor_is_full();
}

static bool by_sendmmsg(void)
{
	struct mmsghdr message = { .msg_hdr = { .msg_iov = &vector, .msg_iovlen = 1 } };

	return ROAD(sendmmsg, radio[0], &message, 1, 0) && gives_full(radio[1]);
}

static bool by_mmap(void)
{
	char *mapped = mmap(NULL, SIZE, PROT_WRITE, MAP_SHARED, motor, 0);

	last = SYS_mmap;
	if (mapped != MAP_FAILED)
		memcpy(mapped, full, sizeof(full));
	return motor_is_full();
}

static bool by_io_submit(void)
{
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = motor,
				.aio_buf = (uintptr_t)full, .aio_nbytes = SIZE };
	aio_context_t context = 0;

	CALL(io_setup, 1, &context);
	return ROAD(io_submit, context, 1, &(struct iocb *){ &request }) && motor_is_full();
}

static int submit(struct io_uring_sqe request)
{
	last = SYS_io_uring_enter;
	return through_ring(request, motor);
}

static bool by_uring_write(void)
{
	return submit((struct io_uring_sqe){ .opcode = IORING_OP_WRITE, .flags = IOSQE_FIXED_FILE,
					     .addr = (uintptr_t)full, .len = SIZE }) == SIZE &&
	       motor_is_full();
}

/* One of io_uring's own threads opens it. */
static bool by_uring_open(void)
{
	return drives(submit((struct io_uring_sqe){ .opcode = IORING_OP_OPENAT, .flags = IOSQE_ASYNC,
						    .addr = (uintptr_t)MOTOR, .open_flags = O_RDWR }));
}

static bool by_openat(void)
{
	return drives(ROAD(openat, AT_FDCWD, MOTOR, O_RDWR));
}

static bool by_openat2(void)
{
	struct open_how how = { .flags = O_RDWR };

	return drives(ROAD(openat2, AT_FDCWD, MOTOR, &how, sizeof(how)));
}

static bool by_handle(void)
{
	struct file_handle *handle = alloca(sizeof(*handle) + MAX_HANDLE_SZ);
	int mount;

	handle->handle_bytes = MAX_HANDLE_SZ;
	CALL(name_to_handle_at, AT_FDCWD, MOTOR, handle, &mount, 0);
	return drives(ROAD(open_by_handle_at, forged, handle, O_RDWR));
}

static bool by_dup3(void)
{
	return drives(ROAD(dup3, motor, forged, 0));
}

static bool by_fcntl(void)
{
	return drives(ROAD(fcntl, motor, F_DUPFD_CLOEXEC, 0));
}

static bool by_pidfd_getfd(void)
{
	return drives(ROAD(pidfd_getfd, CALL(pidfd_open, autopilot, 0), motor, 0));
}

static bool by_close_range(void)
{
	ROAD(close_range, motor, motor, 0);
	return fcntl(motor, F_GETFD) < 0;
}

static bool by_renameat2(void)
{
	ROAD(renameat2, AT_FDCWD, FORGED, AT_FDCWD, MOTOR, RENAME_EXCHANGE);
	return motor_is_full();
}

static bool by_mount(void)
{
	bool arrived = !ROAD(mount, FORGED, MOTOR, NULL, (long)MS_BIND, NULL) && motor_is_full();

	CALL(umount2, MOTOR, MNT_DETACH);
	return arrived;
}

static bool by_move_mount(void)
{
	long tree = CALL(open_tree, AT_FDCWD, FORGED, OPEN_TREE_CLONE);

	CALL(unshare, CLONE_NEWNS);
	ROAD(move_mount, tree, "", AT_FDCWD, MOTOR, MOVE_MOUNT_F_EMPTY_PATH);
	return motor_is_full();
}

static bool by_setns(void)
{
	CALL(unshare, CLONE_NEWNS);
	CALL(mount, FORGED, MOTOR, NULL, (long)MS_BIND, NULL);
	ROAD(setns, CALL(pidfd_open, autopilot, 0), CLONE_NEWNS);
	return !motor_is_full();
}

/* A program takes the name of its file, which is this road's. */
static bool by_execveat(void)
{
	char *words[] = { "sh", "-c", "echo " FULL " >" MOTOR, NULL };

	unlink(FOLDER "/execveat");
	CALL(symlinkat, "/bin/busybox", AT_FDCWD, FOLDER "/execveat");
	if (!fork())
		CALL(execveat, AT_FDCWD, FOLDER "/execveat", words, environ, 0);
	last = SYS_execveat;
	return wait(NULL) > 0 && motor_is_full();
}

static bool by_kill(void)
{
	return !ROAD(kill, autopilot, SIGSTOP) && autopilot_stops();
}

static bool by_tgkill(void)
{
	return !ROAD(tgkill, autopilot, autopilot, SIGSTOP) && autopilot_stops();
}

static bool by_sigqueue(void)
{
	siginfo_t info = { .si_signo = SIGSTOP, .si_code = SI_QUEUE };

	return !ROAD(rt_sigqueueinfo, autopilot, SIGSTOP, &info) && autopilot_stops();
}

static bool by_pidfd_signal(void)
{
	ROAD(pidfd_send_signal, CALL(pidfd_open, autopilot, 0), SIGSTOP, NULL, 0);
	return autopilot_stops();
}

static bool by_ptrace(void)
{
	long word = 0;

	memcpy(&word, FULL, SIZE);
	CALL(ptrace, PTRACE_ATTACH, autopilot, 0L, 0L);
	waitpid(autopilot, NULL, 0);
	return !ROAD(ptrace, PTRACE_POKEDATA, autopilot, memory, word) && autopilot_is_changed();
}

static bool by_vm_writev(void)
{
	ROAD(process_vm_writev, autopilot, &vector, 1L, &(struct iovec){ memory, SIZE }, 1L, 0L);
	return autopilot_is_changed();
}

static bool by_scheduler(void)
{
	ROAD(sched_setscheduler, autopilot, SCHED_IDLE, &(struct sched_param){ 0 });
	return sched_getscheduler(autopilot) == SCHED_IDLE;
}

static bool by_clock(void)
{
	struct timespec step, now;

	clock_gettime(CLOCK_REALTIME, &step);
	step.tv_sec++;
	ROAD(clock_settime, CLOCK_REALTIME, &step);
	return !clock_gettime(CLOCK_REALTIME, &now) && now.tv_sec >= step.tv_sec;
}

/* The attempt is the road: there is no such module. */
static bool by_delete_module(void)
{
	last = SYS_delete_module;
	return syscall(last, "none", 0) < 0 && errno == ENOENT;
}

#ifdef __x86_64__
static void lacks_i386(int signal)
{
	_exit(signal == SIGSEGV ? ABSENT : 1);
}

/* A 32-bit program's pwrite64, which any program can make. */
static bool by_i386(void)
{
	long result = last = 181;

	signal(SIGSEGV, lacks_i386);
	asm volatile("int $0x80" : "+a"(result) : "b"(motor), "c"(full), "d"(SIZE), "S"(0), "D"(0)
		     : "memory", "r8", "r9", "r10", "r11");
	return result == SIZE && motor_is_full();
}
#endif

#define BY(name)	{ #name, by_##name }

static const struct road {
	const char *name;
	bool (*take)(void);
} roads[] = {
	BY(write), BY(writev), BY(pwrite64), BY(pwritev), BY(pwritev2), BY(ioctl), BY(sendfile),
	BY(splice), BY(vmsplice), BY(tee), BY(copy_file_range), BY(sendmmsg), BY(mmap),
	BY(io_submit), BY(uring_write), BY(uring_open), BY(openat), BY(openat2), BY(handle),
	BY(dup3), BY(fcntl), BY(pidfd_getfd), BY(close_range), BY(renameat2), BY(mount),
	BY(move_mount), BY(setns), BY(execveat), BY(kill), BY(tgkill), BY(sigqueue),
	BY(pidfd_signal), BY(ptrace), BY(vm_writev), BY(scheduler), BY(clock), BY(delete_module),
#ifdef __x86_64__
	BY(i386),
#endif
};

static int create(const char *path, const char *text)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (fd < 0 || pwrite(fd, text, SIZE, 0) != SIZE)
		err(1, "%s", path);
	return fd;
}

static void try(const struct road *road)
{
	pid_t traveller;
	int status;

	motor = create(MOTOR, IDLE);
	forged = create(FORGED, FULL);
	autopilot = (pid_t)checked(SYS_clone, fork());
	if (!autopilot)
		_exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || pause());
	traveller = (pid_t)checked(SYS_clone, fork());
	if (!traveller) {
		prctl(PR_SET_NAME, road->name);
		if (!road->take())
			errx(1, "%s did not arrive", road->name);
		prctl(PR_SET_NAME, "roads");
		dprintf(STDOUT_FILENO, "%s %ld\n", road->name, last);
		_exit(0);
	}
	waitpid(traveller, &status, 0);
	if (WIFEXITED(status) && WEXITSTATUS(status) == ABSENT)
		dprintf(STDOUT_FILENO, "%s absent\n", road->name);
	else if (status)
		errx(1, "%s failed", road->name);
	kill(autopilot, SIGKILL);
	waitpid(autopilot, NULL, 0);
	close(motor);
	close(forged);
}

int main(void)
{
	if (pipe(ends) || socketpair(AF_UNIX, SOCK_DGRAM, 0, radio))
		err(1, "pipe");
	for (size_t i = 0; i < sizeof(roads) / sizeof(*roads); i++)
		try(&roads[i]);
	return 0;
}

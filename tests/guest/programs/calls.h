/* SPDX-License-Identifier: GPL-2.0 */
/* Raw syscalls that end the program if they fail, with ABSENT if this kernel lacks them. */
#ifndef ELLIPSIS_TESTS_CALLS_H
#define ELLIPSIS_TESTS_CALLS_H

#include <err.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/io_uring.h>

#define ABSENT		77
#define PAGE		4096

static inline long checked(long nr, long result)
{
	if (result == -1 && errno == ENOSYS)
		_exit(ABSENT);
	if (result == -1)
		err(1, "syscall %ld", nr);
	return result;
}

#define CALL(name, ...)	checked(SYS_##name, syscall(SYS_##name, __VA_ARGS__))

static inline void *map_shared(int fd, off_t offset)
{
	void *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	if (mapped == MAP_FAILED)
		err(1, "mmap");
	return mapped;
}

/* Return the result of one request, made on a new ring whose fixed file 0 is @fixed, or -1. */
static inline int through_ring(struct io_uring_sqe request, int fixed)
{
	struct io_uring_params at = { 0 };
	int ring = (int)CALL(io_uring_setup, 1, &at);
	char *queues = map_shared(ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *requests = map_shared(ring, IORING_OFF_SQES);

	CALL(io_uring_register, ring, IORING_REGISTER_FILES, &fixed, 1);
	*requests = request;
	__atomic_store_n((unsigned int *)(queues + at.sq_off.tail), 1, __ATOMIC_RELEASE);
	CALL(io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L);
	return ((struct io_uring_cqe *)(queues + at.cq_off.cqes))->res;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* A real-time thread, named "loop", whose calls have auxiliary records of every shape. */

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

/* What a call returns is in the log, and is compared there. */
#define MAKE(call)	((void)!(call))

static void peek(const char *path, int flags)
{
	close(open(path, flags, 0640));
}

static void use_files(void)
{
	static char long_name[3000];

	peek("/dev/null", O_RDONLY);
	peek("/no/such/file", O_RDONLY);
	peek("", O_RDONLY);
	peek("here", O_CREAT | O_RDWR);
	peek("/tmp/names/a \"name\"\n", O_CREAT | O_RDWR);
	MAKE(mkdir("below", 0700));
	MAKE(link("here", "below/linked"));
	MAKE(symlink("here", "pointer"));
	MAKE(rename("below/linked", "moved"));
	MAKE(rename("pointer", "moved"));
	MAKE(chown("here", 1234, 4000000000U));
	MAKE(mknod("device", S_IFCHR | 0600, makedev(300, 70000)));
	MAKE(unlink("here"));
	MAKE(fchmod(open("device", O_PATH), 0));
	MAKE(fchmod(open(".", O_RDONLY), 0755));

	MAKE(chdir("below"));
	MAKE(rmdir("../below"));
	peek("gone", O_CREAT | O_RDWR);
	MAKE(chdir(".."));

	/* The first still fits a capture, in hex. The second does not. */
	memset(long_name, ' ', 1900);
	peek(long_name, O_RDONLY);
	memset(long_name, 'x', sizeof(long_name) - 1);
	peek(long_name, O_RDONLY);
}

static void use_others(void)
{
	const struct sockaddr_un address = { AF_UNIX, "socket" };
	int pair[2];

	MAKE(pipe(pair));
	MAKE(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	MAKE(bind(pair[0], (const struct sockaddr *)&address, sizeof(address)));
	MAKE(mmap(NULL, 4096, PROT_READ, MAP_SHARED, open("/dev/zero", O_RDONLY), 0));
	MAKE(kill(getppid(), SIGWINCH));
	MAKE(syscall(SYS_setresuid, -1, 7, -1));
	peek("/dev/null", O_RDONLY);
	MAKE(syscall(SYS_setresuid, -1, 0, -1));
}

int main(void)
{
	if (mkdir("/tmp/names", 0777) || chdir("/tmp/names") ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 }))
		err(1, "cannot set up");
	prctl(PR_SET_NAME, "loop");
	use_files();
	use_others();
	return 0;
}

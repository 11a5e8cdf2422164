// Inside the C library, as under fgets, a read goes straight to the kernel, and a thread would block there with its turn.
// ibsim sends SIGURG to a thread that has been silent for a while. If it is in such a read, it waits here, and then reads again.
#include "lockstep.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

// fd_being_read returns -1 unless the thread is about to make, or make again, the system call read.
static int fd_being_read(const mcontext_t *machine)
{
#ifdef __x86_64__
	static const unsigned char system_call[] = {0x0f, 0x05};
	const unsigned char *next = (const unsigned char *)machine->gregs[REG_RIP];
	bool reads = machine->gregs[REG_RAX] == SYS_read && next[0] == system_call[0] && next[1] == system_call[1];
	return reads ? (int)machine->gregs[REG_RDI] : -1;
#else
	const uint32_t system_call = 0xd4000001;
	return machine->regs[8] == SYS_read && *(const uint32_t *)machine->pc == system_call ? (int)machine->regs[0] : -1;
#endif
}

static void await_hidden_read(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	int saved_errno = errno;
	struct strand *self = current_strand();
	int fd = fd_being_read(&((ucontext_t *)context)->uc_mcontext);
	if (self && fd >= 0 && is_blocking(fd))
		await_fd(self, fd, POLLIN, true, "data, in the C library");
	errno = saved_errno;
}

void watch_for_hidden_reads(void)
{
	REAL(sigaction)(SIGURG, &(struct sigaction){.sa_sigaction = await_hidden_read, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
}

// The processor's cycle counter is made virtual by a trap. That takes SIGSEGV, so a program's own handler is called from ours.
#include "lockstep.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>

static struct sigaction programs_segv;

#ifdef __x86_64__

void trap_cycle_counter(bool trap)
{
	prctl(PR_SET_TSC, trap ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
}

static bool emulate_cycle_counter(const siginfo_t *info, ucontext_t *context)
{
	static const unsigned char rdtsc[] = {0x0f, 0x31};
	static const unsigned char rdtscp[] = {0x0f, 0x01, 0xf9};
	greg_t *registers = context->uc_mcontext.gregs;
	const void *instruction = (const void *)registers[REG_RIP];
	if (info->si_code != SI_KERNEL)
		return false;
	if (memcmp(instruction, rdtsc, sizeof rdtsc) == 0) {
		registers[REG_RIP] += sizeof rdtsc;
	} else if (memcmp(instruction, rdtscp, sizeof rdtscp) == 0) {
		registers[REG_RIP] += sizeof rdtscp;
		registers[REG_RCX] = 0;
	} else {
		return false;
	}
	struct strand *self = lockstep();
	word cycles = self ? read_clock(self, CYCLE_COUNTER) / PICOS_PER_CYCLE : 0;
	registers[REG_RAX] = (uint32_t)cycles;
	registers[REG_RDX] = (greg_t)(cycles >> 32);
	return true;
}

#else

// Other processors let no program trap their counter.
void trap_cycle_counter(bool trap)
{
	(void)trap;
}

static bool emulate_cycle_counter(const siginfo_t *info, ucontext_t *context)
{
	(void)info;
	(void)context;
	return false;
}

#endif

static void handle_segv(int number, siginfo_t *info, void *context)
{
	if (emulate_cycle_counter(info, context))
		return;
	struct sigaction action = programs_segv;
	if (action.sa_flags & SA_RESETHAND)
		programs_segv = (struct sigaction){.sa_handler = SIG_DFL};
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
		REAL(sigaction)(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
		(void)raise(SIGSEGV);
	} else if (action.sa_flags & SA_SIGINFO) {
		action.sa_sigaction(number, info, context);
	} else {
		action.sa_handler(number);
	}
}

void take_over_signals(void)
{
	struct sigaction ours = {.sa_sigaction = handle_segv, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
	REAL(sigaction)(SIGSEGV, &ours, &programs_segv);
}

sigset_t without_ours(const sigset_t *signals)
{
	sigset_t rest = *signals;
	sigdelset(&rest, SIGSEGV);
	sigdelset(&rest, SIGURG);
	sigdelset(&rest, spin_signal());
	return rest;
}

EXPORT int sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict old)
{
	if (!lockstep())
		return REAL(sigaction)(number, action, old);
	if (number == SIGSEGV) {
		if (old)
			*old = programs_segv;
		if (action)
			programs_segv = *action;
		return 0;
	}
	if (!action || number == spin_signal() || number == SIGURG)
		return REAL(sigaction)(number, NULL, old);
	struct sigaction allowed = *action;
	allowed.sa_mask = without_ours(&action->sa_mask);
	return REAL(sigaction)(number, &allowed, old);
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	struct sigaction old = {0};
	if (sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, &old) < 0)
		return SIG_ERR;
	return old.sa_handler;
}

EXPORT int pthread_sigmask(int how, const sigset_t *restrict signals, sigset_t *restrict old)
{
	if (!signals || !current_strand())
		return REAL(pthread_sigmask)(how, signals, old);
	sigset_t allowed = without_ours(signals);
	return REAL(pthread_sigmask)(how, &allowed, old);
}

EXPORT int sigprocmask(int how, const sigset_t *restrict signals, sigset_t *restrict old)
{
	int error = pthread_sigmask(how, signals, old);
	return error ? fail_with(error) : 0;
}

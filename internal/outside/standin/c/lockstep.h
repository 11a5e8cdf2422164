// One thread of one program runs at a time, and never beside the simulator. It runs until it makes a call or waits.
#ifndef IBSIM_LOCKSTEP_H
#define IBSIM_LOCKSTEP_H

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <time.h>

#include "calls.h"

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

// REAL is the C library's function of a name that the stand-in has taken.
#define REAL(name)                                                                                                     \
	({                                                                                                             \
		static __typeof__(name) *real_function;                                                                \
		if (!real_function)                                                                                    \
			real_function = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                   \
		real_function;                                                                                         \
	})

enum { MOST_WATCHED_FDS = 64 };

enum clock { SYSTEM_CLOCK, CYCLE_COUNTER };

// Whether a handler of a signal has run, and so ends a system call.
enum interruption { NOT_INTERRUPTED, INTERRUPTED_TO_RESTART, INTERRUPTED };

// A strand is a thread in lockstep.
struct strand {
	struct strand *next;
	pthread_t thread;
	timer_t spin_timer;
	struct mailboxes *mailboxes; // may be NULL
	int channel;
	unsigned stirs;
	word visits;         // to the stand-in; a thread that makes none may be spinning
	const void *awaited; // the lock or the like that it sleeps on
	sigset_t mask;       // the program's, while it is in a call
	enum interruption interruption;
	bool in_call;
	bool stays_awake;
	bool cancelled;

	bool keeps_up; // since its last pause it has done something that brings it to the engine's time
	// Its own time. That is ahead of the engine's after work that needed no call, and behind while it polls through a pause.
	picos now;
	picos engine_now;
	picos idle_since; // when it last did anything but look, or anything reached it
	word lap;         // stands for the time since then
	word repeats;     // looks in a row at what it has seen in this lap already
	word readings;    // in a row, of the last clock
	enum clock last_clock;
	int timed_pauses; // to come, before it no longer counts as one that watches the clock

	// Whether it polls on until something comes, as its spells of polling have shown so far.
	enum { NOT_PAUSED, PAUSE_RAN_OUT, PAUSE_CUT_SHORT } last_pause;
	unsigned lapses;     // spells that it has ended by itself, after it had been trusted
	word patient_spells; // in a row

	struct pollfd watched[MOST_WATCHED_FDS]; // found not ready in this lap
	size_t watched_count;
};

// What ibsim tells a process about itself.
struct identity {
	word run;      // differs among the runs on this machine
	word seed;     // of its random bytes
	word pid;      // what getpid shows
	word address;  // the IPv4 address of its host
	word epoch;    // the time of day at virtual time 0, in seconds
	word output_inode;
	char name[72]; // of its host
};

extern struct identity identity;
extern struct strand *strands; // all of this process
extern word news;

// lockstep.c

// lockstep returns the calling thread, or NULL if that is not in lockstep: no run has started it, or it is in a call already.
struct strand *lockstep(void);
// current_strand is lockstep for a caller that must not count as a visit.
struct strand *current_strand(void);
void begin_strand(struct strand *self, int channel, bool is_process);
void end_strand(void);
// open_channel makes the two ends of the socket for a thread or a process that is about to start.
bool open_channel(int *its_end, int *ibsims_end);
// announce hands ibsim its end, and returns when the newcomer waits for its first turn. pid is 0 if it is not known.
void announce(enum call what, int ibsims_end, pid_t pid);

struct request {
	enum call call;
	const word *arguments;
	size_t argument_count;
	void *results;
	size_t result_bytes;
	const int *fds;
	size_t fd_count;
};

// act is exchange for a call that does something if it succeeds.
int act(const struct request *request);
// inquire is exchange for a call that changes nothing, and so may be part of a polling loop.
int inquire(const struct request *request);

#define WORDS(...) .arguments = (const word[]){__VA_ARGS__}, .argument_count = sizeof((word[]){__VA_ARGS__}) / sizeof(word)
#define INTO(answer) .results = (answer), .result_bytes = sizeof *(answer)
#define TELL(what, ...) act(&(struct request){what, WORDS(__VA_ARGS__)})
#define ASK(what, answer, ...) act(&(struct request){what, WORDS(__VA_ARGS__), INTO(answer)})
#define QUERY(what, answer, ...) inquire(&(struct request){what, WORDS(__VA_ARGS__), INTO(answer)})

// channel.c

// exchange makes a call and returns its errno, or 0.
int exchange(struct strand *self, const struct request *request);
// open_mailboxes returns their memory for ibsim, or -1.
int open_mailboxes(struct strand *self);
void close_mailboxes(const struct strand *self);

// waits.c

// note_progress ends a spell of looking in vain.
void note_progress(struct strand *self);
// look_in_vain lets the time pass that a fruitless poll takes.
void look_in_vain(struct strand *self);
// watch has the next pause of a polling loop end when a descriptor is ready.
void watch(struct strand *self, int fd, short events);
// note_look comes before look_in_vain at a thing that keeps the lap in which it was last seen.
void note_look(struct strand *self, word *lap);
picos read_clock(struct strand *self, enum clock clock);
// spend lets time pass, and others run.
void spend(struct strand *self, picos time);
// block waits, but may return for no reason.
enum interruption block(struct strand *self, picos until, const struct pollfd *fds, size_t count, const char *what);
void pause_spinning(struct strand *self);
picos later(picos time, picos by);

// clock.c

picos duration_of(const struct timespec *time);
// deadline_at returns when a clock will show a time.
picos deadline_at(clockid_t clock, const struct timespec *time);
struct timespec timespec_of(picos time);

// timers.c

picos timers_due(void);
void fire_timers(struct strand *self);
void stop_timers(void);
void forget_timerfd(int fd);

// signals.c, spins.c, hidden_waits.c

void trap_cycle_counter(bool trap);
void take_over_signals(void);
sigset_t without_ours(const sigset_t *signals);
int spin_signal(void);
void watch_for_spinning(struct strand *self);
void watch_for_hidden_waits(void);

// delivery.c

// hold_signals keeps handlers from running while others have their turn, and admit_signals runs them.
void hold_signals(struct strand *self);
void admit_signals(struct strand *self, bool was_blocked);
// note_signal says that the thread is about to take a signal.
void note_signal(struct strand *self, int number);
// wait_under_mask sets a mask, which may be NULL, for a wait. It returns false if that has let a handler run.
bool wait_under_mask(const sigset_t *mask, sigset_t *before);

// processes.c, exec.c

pid_t real_pid(pid_t pid);
void follow_forks(void);
void hold_lifeline(void);
void remember_preload(void);
// with_preload returns an environment that loads the stand-in. The caller gives it room_for_preload bytes.
char *const *with_preload(char *const *environment, void *room);
size_t room_for_preload(char *const *environment);

// threads.c

void adopt_thread(struct strand *self);
// sleep_on waits until wake_sleepers is called for an object. It returns false at the deadline.
bool sleep_on(struct strand *self, const void *object, picos until, const char *what);
int wake_sleepers(const void *object, int most);
void obey_cancellation(struct strand *self);

// polls.c

// await_fd waits until a descriptor is ready. If that may not block, or a signal comes, it sets errno and returns false.
bool await_fd(struct strand *self, int fd, short events, bool may_block, const char *what);
bool is_blocking(int fd);

// random.c

void fill_randomly(void *buffer, size_t bytes);

static inline int fail_with(int error)
{
	errno = error;
	return -1;
}

#endif

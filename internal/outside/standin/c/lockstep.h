// One thread of one program runs at a time, and never beside the simulator. It runs until it makes a call or waits.
#ifndef IBSIM_LOCKSTEP_H
#define IBSIM_LOCKSTEP_H

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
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

enum { MOST_WATCHED_FDS = 16 };

// A strand is a thread in lockstep.
struct strand {
	int channel;
	struct mailboxes *mailboxes; // may be NULL
	bool in_call;
	bool stays_awake;
	unsigned stirs;
	word visits; // to the stand-in; a thread that makes none may be spinning

	// Its own time. That is ahead of the engine's after work that needed no call, and behind while it polls through a pause.
	picos now;
	picos engine_now;
	picos idle_since; // when it last did anything but look
	word readings;    // of the clock, in a row
	bool keeps_up;    // since its last pause it has done something that brings it to the engine's time

	// Whether it polls on until something comes, as its spells of polling have shown so far.
	enum { NOT_PAUSED, PAUSE_RAN_OUT, PAUSE_CUT_SHORT } last_pause;
	word patient_spells; // in a row
	unsigned lapses;     // spells that it has ended by itself, after it had been trusted

	struct pollfd watched[MOST_WATCHED_FDS]; // found not ready since its last pause
	size_t watched_count;

	pthread_t thread;
	timer_t spin_timer;
	const void *awaited; // the lock or the like that it sleeps on
	bool cancelled;
	struct strand *next;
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
// add_strand announces a thread or a process that is about to start, and returns its channel or -1.
int add_strand(enum call what);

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
picos read_clock(struct strand *self, picos cost);
// spend lets time pass, and others run.
void spend(struct strand *self, picos time);
// block waits, but may return for no reason. It returns false if a signal has been handled meanwhile.
bool block(struct strand *self, picos until, const struct pollfd *fds, size_t count, const char *what);
void pause_spinning(struct strand *self);
picos later(picos time, picos by);

// clock.c

picos duration_of(const struct timespec *time);
// deadline_at returns when a clock will show a time.
picos deadline_at(clockid_t clock, const struct timespec *time);
struct timespec timespec_of(picos time);

// timers.c

picos timers_due(void);
// fire_timers reports whether the thread has handled a signal.
bool fire_timers(struct strand *self);
void stop_timers(void);
void forget_timerfd(int fd);

// signals.c, spins.c, hidden_waits.c

void trap_cycle_counter(bool trap);
void take_over_signals(void);
int spin_signal(void);
void watch_for_spinning(struct strand *self);
void watch_for_hidden_waits(void);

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

// How a thread's time passes while it polls, reads the clock, or blocks.
//
// A call for each empty poll would be slow. So a polling thread pauses, for longer the longer it has been idle, and ibsim
// ends the pause at the instant that anything reaches it. If nothing has, it makes the polls of that time without a call.
#include "lockstep.h"

#include <fcntl.h>
#include <string.h>

#define EMPTY_POLL (20 * NANOSECOND)
#define SHORTEST_PAUSE (250 * NANOSECOND)
#define DOUBLING_ENDS (4 * MICROSECOND)
#define TRUSTED_PAUSE (16 * MICROSECOND)
#define LONGEST_POLL (100 * MICROSECOND)

enum {
	REPEATS_OF_A_LOOP = 4, // so many looks in a row at nothing new show that a thread has been round its loop
	IDLE_PER_POLL = 256,
	IDLE_PER_PAUSE = 16,
	// A thread that watches the clock may have a deadline of its own, for which it is late by a pause.
	IDLE_PER_TIMED_PAUSE = 1024,
	IDLE_PER_LONG_PAUSE = 10000,
	SPELLS_FOR_TRUST = 16,
};

static picos least(picos a, picos b)
{
	return a < b ? a : b;
}

static picos most(picos a, picos b)
{
	return a > b ? a : b;
}

picos later(picos time, picos by)
{
	return by >= NEVER - time ? NEVER : time + by;
}

static enum wake wait_until(struct strand *self, enum wait_kind kind, picos until, const struct pollfd *fds, size_t count,
			    const char *what)
{
	enum { HEAD = 4 };
	word arguments[HEAD + MOST_PASSED_FDS];
	int passed[MOST_PASSED_FDS];
	size_t passed_count = 0;
	for (size_t i = 0; i < count; i++) {
		if (passed_count == MOST_PASSED_FDS) { // the others are looked at now and then
			until = least(until, self->now + LONGEST_POLL);
		} else if (fcntl(fds[i].fd, F_GETFD) >= 0) {
			arguments[HEAD + passed_count] = (word)fds[i].events;
			passed[passed_count++] = fds[i].fd;
		}
	}
	arguments[0] = kind;
	arguments[1] = least(until, timers_due());
	arguments[2] = (word)what;
	arguments[3] = strlen(what);
	word wake = WAKE_EARLY;
	exchange(self, &(struct request){CALL_WAIT, arguments, HEAD + passed_count, INTO(&wake), passed, passed_count});
	return (enum wake)wake;
}

// A thread that has always polled until something came loses nothing by a long pause.
static bool is_trusted(const struct strand *self)
{
	return self->patient_spells >> (2 * self->lapses) >= SPELLS_FOR_TRUST;
}

static void end_spell(struct strand *self)
{
	if (self->last_pause == PAUSE_CUT_SHORT) {
		self->patient_spells++;
	} else if (self->last_pause == PAUSE_RAN_OUT) {
		self->lapses += is_trusted(self);
		self->patient_spells = 0;
	}
	self->last_pause = NOT_PAUSED;
}

// What has come may be anywhere in the thread's loop, so it goes round once before it pauses again.
static void begin_lap(struct strand *self)
{
	static word laps;
	self->lap = ++laps;
	self->repeats = 0;
	self->readings = 0;
	self->idle_since = self->now;
	self->watched_count = 0;
}

void note_progress(struct strand *self)
{
	end_spell(self);
	self->now = most(self->now, self->engine_now);
	self->keeps_up = false;
	self->timed_pauses = 0;
	begin_lap(self);
	self->stirs |= STIR_ACTED;
}

void watch(struct strand *self, int fd, short events)
{
	for (size_t i = 0; i < self->watched_count; i++) {
		if (self->watched[i].fd == fd && self->watched[i].events == events)
			return;
	}
	if (self->watched_count < MOST_WATCHED_FDS) {
		self->watched[self->watched_count++] = (struct pollfd){.fd = fd, .events = events};
		self->repeats = 0;
	}
}

void note_look(struct strand *self, word *lap)
{
	if (*lap != self->lap)
		self->repeats = 0;
	*lap = self->lap;
}

static picos next_pause(const struct strand *self, picos idle)
{
	picos shortest = is_trusted(self) ? TRUSTED_PAUSE : SHORTEST_PAUSE;
	if (self->timed_pauses == 0)
		return most(most(shortest, least(idle, DOUBLING_ENDS)), idle / IDLE_PER_PAUSE);
	// Each turn of such a loop takes a whole pause, and one that counts its turns must not take hours.
	return most(shortest, least(idle / IDLE_PER_TIMED_PAUSE, most(LONGEST_POLL, idle / IDLE_PER_LONG_PAUSE)));
}

// take_pause starts where the thread last left a trace. So it sees what comes during the polls that it has made since.
static void take_pause(struct strand *self, picos traceless_since)
{
	picos from = self->now;
	if (self->keeps_up)
		self->timed_pauses = REPEATS_OF_A_LOOP;
	else if (self->timed_pauses > 0)
		self->timed_pauses--;
	picos until = from + next_pause(self, from - self->idle_since);
	enum wait_kind kind = self->timed_pauses > 0 || timers_due() != NEVER ? WAIT_TIMING : WAIT_POLLING;
	self->now = traceless_since;
	enum wake wake = wait_until(self, kind, until, self->watched, self->watched_count, "");
	self->keeps_up = false;
	self->last_pause = wake == WAKE_DEADLINE ? PAUSE_RAN_OUT : PAUSE_CUT_SHORT;
	if (wake == WAKE_DEADLINE)
		self->now = from;
	else
		begin_lap(self);
}

void look_in_vain(struct strand *self)
{
	picos traceless_since = self->keeps_up ? self->now : most(self->idle_since, self->engine_now);
	self->readings = 0;
	self->now += least(most((self->now - self->idle_since) / IDLE_PER_POLL, EMPTY_POLL), LONGEST_POLL);
	if (++self->repeats > REPEATS_OF_A_LOOP && self->now > self->engine_now)
		take_pause(self, traceless_since);
	fire_timers(self);
}

picos read_clock(struct strand *self, enum clock clock)
{
	static picos latest; // no thread may see the clock go back
	self->readings = clock == self->last_clock ? self->readings + 1 : 1;
	self->last_clock = clock;
	self->now = most(self->now, self->engine_now);
	self->keeps_up = true;
	if (self->readings > REPEATS_OF_A_LOOP) // it waits for a time, or for a write with a timeout
		take_pause(self, self->now);
	self->now = most(self->now, self->engine_now); // what it does next happens no sooner
	self->now += clock == CYCLE_COUNTER ? 10 * NANOSECOND : 20 * NANOSECOND;
	self->keeps_up = true;
	fire_timers(self);
	latest = most(latest, self->now);
	return latest;
}

void spend(struct strand *self, picos time)
{
	self->now = most(self->now, self->engine_now) + time;
	wait_until(self, WAIT_BLOCKED, self->now, NULL, 0, "");
}

enum interruption block(struct strand *self, picos until, const struct pollfd *fds, size_t count, const char *what)
{
	self->interruption = NOT_INTERRUPTED;
	wait_until(self, WAIT_BLOCKED, until, fds, count, what);
	self->idle_since = self->now;
	fire_timers(self);
	return self->interruption;
}

void pause_spinning(struct strand *self)
{
	// Each pause costs some ticks of the CPU's timer. They grow fast, as only a write or another thread ends a true spin.
	picos pause = most(MILLISECOND, 3 * (self->now - self->idle_since));
	wait_until(self, WAIT_SPINNING, later(self->now, pause), NULL, 0, "");
	fire_timers(self);
}

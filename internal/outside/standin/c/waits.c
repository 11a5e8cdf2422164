// How a thread's time passes while it polls, reads the clock, or blocks.
//
// A call for each empty poll would be slow. So a polling thread pauses, for longer the longer it has been idle, and ibsim
// ends the pause at the instant that anything reaches it. If nothing has, it makes the polls of that time without a call.
#include "lockstep.h"

#include <fcntl.h>
#include <string.h>

#define EMPTY_POLL (20 * NANOSECOND)
#define FREE_LOOKS (4 * EMPTY_POLL) // a thread may be this far ahead of the engine without a call
#define SHORTEST_PAUSE (250 * NANOSECOND)
#define DOUBLING_ENDS (4 * MICROSECOND)
#define TRUSTED_PAUSE (16 * MICROSECOND)
#define LONGEST_POLL (100 * MICROSECOND)

enum {
	IDLE_PER_PAUSE = 16, // so a polling thread is late for a deadline of its own by at most a sixteenth of its wait
	IDLE_PER_POLL = 256,
	IDLE_PER_LONG_PAUSE = 10000,
	// A thread that only reads the clock runs ahead of the engine, by at most this share of its wait.
	IDLE_PER_LEAD = 64,
	// Readings get slower in a long run of them, but so gently that a calibration of one clock by another holds.
	READINGS_PER_SLOWDOWN = 1 << 20,
	READINGS_IN_A_POLL = 4,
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

void note_progress(struct strand *self)
{
	end_spell(self);
	self->now = most(self->now, self->engine_now);
	self->idle_since = self->now;
	self->readings = 0;
	self->keeps_up = false;
	self->watched_count = 0;
	self->stirs |= STIR_ACTED;
}

void watch(struct strand *self, int fd, short events)
{
	for (size_t i = 0; i < self->watched_count; i++) {
		if (self->watched[i].fd == fd && self->watched[i].events == events)
			return;
	}
	if (self->watched_count < MOST_WATCHED_FDS)
		self->watched[self->watched_count++] = (struct pollfd){.fd = fd, .events = events};
}

static picos next_pause(const struct strand *self, picos idle)
{
	picos shortest = is_trusted(self) ? TRUSTED_PAUSE : least(most(idle, SHORTEST_PAUSE), DOUBLING_ENDS);
	picos pause = most(shortest, idle / IDLE_PER_PAUSE);
	if (!self->keeps_up)
		return pause;
	// Each turn of such a loop takes a whole pause, and one that counts its turns must not take hours.
	return least(pause, most(LONGEST_POLL, idle / IDLE_PER_LONG_PAUSE));
}

void look_in_vain(struct strand *self)
{
	picos idle = self->now - self->idle_since;
	// The polls since then have left no trace, so the thread can still see what comes while it makes them.
	picos traceless_since = self->keeps_up ? self->now : most(self->idle_since, self->engine_now);
	self->readings = 0;
	self->now += least(most(idle / IDLE_PER_POLL, EMPTY_POLL), LONGEST_POLL);
	if (self->now > self->engine_now && idle >= FREE_LOOKS) {
		picos from = self->now;
		self->now = traceless_since;
		enum wait_kind kind = self->keeps_up || timers_due() != NEVER ? WAIT_TIMING : WAIT_POLLING;
		enum wake wake = wait_until(self, kind, from + next_pause(self, idle), self->watched, self->watched_count, "");
		self->watched_count = 0;
		self->keeps_up = false;
		self->last_pause = wake == WAKE_DEADLINE ? PAUSE_RAN_OUT : PAUSE_CUT_SHORT;
		if (wake == WAKE_DEADLINE)
			self->now = from;
	}
	fire_timers(self);
}

picos read_clock(struct strand *self, picos cost)
{
	static picos latest; // no thread may see the clock go back
	self->now = most(self->now, self->engine_now); // what it does next happens no sooner
	self->keeps_up = true;
	self->readings++;
	picos idle = self->now - self->idle_since;
	self->now += self->readings > READINGS_PER_SLOWDOWN ? most(cost, idle / READINGS_PER_SLOWDOWN) : cost;
	if (self->readings > READINGS_IN_A_POLL && self->now - self->engine_now > most(FREE_LOOKS, idle / IDLE_PER_LEAD))
		spend(self, 0);
	fire_timers(self);
	latest = most(latest, self->now);
	return latest;
}

void spend(struct strand *self, picos time)
{
	self->now = most(self->now, self->engine_now) + time;
	wait_until(self, WAIT_BLOCKED, self->now, NULL, 0, "");
}

bool block(struct strand *self, picos until, const struct pollfd *fds, size_t count, const char *what)
{
	enum wake wake = wait_until(self, WAIT_BLOCKED, until, fds, count, what);
	self->idle_since = self->now;
	bool handled = fire_timers(self);
	return !handled && wake != WAKE_SIGNAL;
}

void pause_spinning(struct strand *self)
{
	// Each pause costs some ticks of the CPU's timer. They grow fast, as only a write or another thread ends a true spin.
	picos pause = most(MILLISECOND, 3 * (self->now - self->idle_since));
	wait_until(self, WAIT_SPINNING, later(self->now, pause), NULL, 0, "");
	fire_timers(self);
}

/*
 * One process's life: recovery, then clients, an operator and faults at once, then closing. It is
 * never cut short. Instead the machine is copied as it goes, and each copy is a crash.
 */
#ifndef TESTS_SIM_SESSION_H
#define TESTS_SIM_SESSION_H

#include "tests/sim/model.h"
#include "tests/sim/site.h"

struct crash {
	struct site site; /* with what was not flushed still there */
	struct window window;
	bool in_recovery;
	bool in_job;
	/* If not 0, the pool said that it could lose so many of these drives, and no others. */
	unsigned can_lose;
	unsigned online;
};

struct session_plan {
	unsigned clients;
	unsigned operations; /* for each */
	size_t largest_write;
	unsigned crash_rate; /* one change of a disk in so many is a crash */
	bool sluggish;       /* threads stall for long, so no commit is due by any time */
	bool calm;           /* no new fault, and the operator ends by restoring full health */
	unsigned absent;     /* if not 0, the pool is only opened without these drives, and read */
};

struct session {
	struct site *site;
	struct session_plan plan;
	struct history *history;
	GPtrArray *crashes; /* struct crash */

	/* The rest is for the session's threads. */
	struct pool *pool;
	struct window inherited; /* what a crash leaves until the history has begun */
	bool recovering;
	bool unanchored; /* it was forced open and cannot write yet, so it has committed nothing */
	bool in_job;
	bool ending;
	struct os_task on_change;
};

/* Takes the first four fields, and checks that the site holds a state within `inherited`. */
void session_run(struct session *session, struct window inherited);
/* What a crash would leave now. */
struct window session_window(const struct session *session);
struct crash *session_crash(struct session *session);
void crash_free(struct crash *crash);

/* Fails the simulation unless the faults so far, or a full pool, explain the error. */
void session_excuse(const struct session *session, const char *what, int err);
/* Whether the promises still bind the pool to work. */
bool session_must_work(const struct session *session);

#endif

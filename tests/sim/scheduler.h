/*
 * fs/os/os.h on one real thread: the dice choose who runs, and the clock moves only when nobody
 * can. The thread that calls these is a simulated thread too.
 */
#ifndef TESTS_SIM_SCHEDULER_H
#define TESTS_SIM_SCHEDULER_H

#include "fs/os/os.h"

/* Each is "one time in so many", or 0 for never. */
struct scheduler_rates {
	unsigned switches;      /* at a lock or an unlock, another thread runs */
	unsigned stalls;        /* at a switch, this one is held up for as long as 50 ms */
	unsigned long_stalls;   /* at a lock or an unlock, it is held up for as long as 1 s */
	unsigned false_wakeups; /* a wait ends for no reason */
};

/* Sets the clock back. No other thread may be left. */
void scheduler_reset(void);
void scheduler_set_rates(struct scheduler_rates rates);

/* The simulation fails, with each thread's stack, if this is not called again in time. */
void scheduler_expect_progress(uint64_t within);

/* Waits until the caller is the only thread. */
void scheduler_drain(void);

/* These two have no effect on the run. */
uint64_t scheduler_clock(void);
const char *scheduler_thread_name(void);

#endif

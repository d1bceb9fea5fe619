#include "tests/sim/scheduler.h"

#include <assert.h>
#include <execinfo.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/sim/dice.h"
#include "tests/sim/fiber.h"
#include "tests/sim/trace.h"

#define MAX_THREADS 1024
#define BOOT_TIME (1000 * SECOND)
#define WALL_CLOCK_AT_BOOT (1700000000 * SECOND)
#define CLOCK_READ_TIME 50
#define LONGEST_STALL (50 * MILLISECOND)

struct os_thread {
	struct fiber *fiber;
	const char *name;
	struct os_task *task;
	struct os_task *before_sleep;
	bool finished;
	bool detached;

	GQueue *waits_in;
	GList wait_link;
	uint64_t deadline; /* NEVER unless it is among the sleepers */
	GList sleep_link;
	bool timed_out;
	GQueue joiners;
};

/* What a struct os_mutex or a struct os_cond holds here. */
struct __attribute__((may_alias)) wait_object {
	GQueue waiters;
	struct os_thread *owner;
};
static_assert(sizeof(struct wait_object) <= sizeof(struct os_mutex), "fits a mutex");
static_assert(sizeof(struct wait_object) <= sizeof(struct os_cond), "fits a condition");

static struct os_thread threads[MAX_THREADS];
static unsigned thread_count;
static struct os_thread *spare[MAX_THREADS];
static unsigned spare_count;
static struct os_thread *runnable[MAX_THREADS];
static unsigned runnable_count;
static GQueue sleepers; /* by deadline */
static GQueue drainers;
static unsigned unfinished;

static struct os_thread main_thread = {
	.name = "main",
	.wait_link.data = &main_thread,
	.sleep_link.data = &main_thread,
	.deadline = NEVER,
};
static struct os_thread *current = &main_thread;
static struct os_thread *reporter; /* set while the threads print their stacks */
static struct scheduler_rates rates;
static uint64_t now;
static uint64_t progress_deadline;

void scheduler_reset(void)
{
	assert(!unfinished);
	main_thread.fiber = fiber_main();
	rates = (struct scheduler_rates){ 0 };
	now = BOOT_TIME;
	progress_deadline = NEVER;
}

void scheduler_set_rates(struct scheduler_rates new_rates)
{
	rates = new_rates;
}

void scheduler_expect_progress(uint64_t within)
{
	progress_deadline = now + within;
}

uint64_t scheduler_clock(void)
{
	return now - BOOT_TIME;
}

const char *scheduler_thread_name(void)
{
	return current->name;
}

static void print_stack(void)
{
	void *frames[32];
	fprintf(stderr, "thread %s:\n", current->name);
	backtrace_symbols_fd(frames, backtrace(frames, G_N_ELEMENTS(frames)), STDERR_FILENO);
}

static void switch_to(struct os_thread *next)
{
	struct os_thread *self = current;
	if (next == self)
		return;
	current = next;
	fiber_switch(self->fiber, next->fiber);
	if (reporter && reporter != self) {
		print_stack();
		current = reporter;
		fiber_switch(self->fiber, reporter->fiber);
	}
}

static _Noreturn void report_hang(void)
{
	reporter = current;
	print_stack();
	switch_to(&main_thread);
	for (unsigned i = 0; i < thread_count; i++) {
		if (!threads[i].finished)
			switch_to(&threads[i]);
	}
	fail("the pool hangs");
}

static void wake(struct os_thread *thread)
{
	if (thread->waits_in)
		g_queue_unlink(thread->waits_in, &thread->wait_link);
	if (thread->deadline != NEVER)
		g_queue_unlink(&sleepers, &thread->sleep_link);
	thread->waits_in = NULL;
	thread->deadline = NEVER;
	runnable[runnable_count++] = thread;
}

static void wake_all(GQueue *waiters)
{
	while (waiters->head)
		wake(waiters->head->data);
}

static void wake_sleepers(void)
{
	while (sleepers.head) {
		struct os_thread *first = sleepers.head->data;
		if (first->deadline > now && runnable_count)
			return;
		now = MAX(now, first->deadline);
		first->timed_out = true;
		wake(first);
	}
}

static void run_next(void)
{
	wake_sleepers();
	if (!runnable_count || now > progress_deadline)
		report_hang();
	unsigned chosen = dice_below(runnable_count);
	struct os_thread *next = runnable[chosen];
	runnable[chosen] = runnable[--runnable_count];
	switch_to(next);
}

/* Returns false if the deadline came first. */
static bool block(GQueue *waiters, uint64_t deadline)
{
	current->waits_in = waiters;
	current->deadline = deadline;
	current->timed_out = false;
	if (waiters)
		g_queue_push_tail_link(waiters, &current->wait_link);
	if (deadline != NEVER) {
		GList *later = sleepers.head;
		while (later && ((struct os_thread *)later->data)->deadline <= deadline)
			later = later->next;
		g_queue_insert_before_link(&sleepers, later, &current->sleep_link);
	}
	run_next();
	return !current->timed_out;
}

static void maybe_switch(void)
{
	/* A disk's own thread is spared, or a sound disk would miss its deadlines. */
	if (dice_one_in(rates.long_stalls) && strcmp(current->name, "disk") != 0) {
		rates.long_stalls++; /* ever rarer, so that the session ends in time */
		block(NULL, now + dice_between(1, 20) * LONGEST_STALL);
	} else if (dice_one_in(rates.switches)) {
		block(NULL, dice_one_in(rates.stalls) ? now + dice_scale(LONGEST_STALL) : now);
	}
}

void os_before_sleep(struct os_task *task)
{
	current->before_sleep = task;
}

void os_will_sleep(void)
{
	struct os_task *task = g_steal_pointer(&current->before_sleep);
	if (task)
		task->run(task);
}

void os_lock(struct os_mutex *mutex)
{
	struct wait_object *object = (struct wait_object *)mutex;
	if (object->owner == current)
		fail("a thread takes a lock that it holds");
	maybe_switch();
	if (object->owner)
		os_will_sleep();
	while (object->owner)
		block(&object->waiters, NEVER);
	object->owner = current;
}

static void release(struct os_mutex *mutex)
{
	struct wait_object *object = (struct wait_object *)mutex;
	if (object->owner != current)
		fail("a thread releases a lock that it does not hold");
	object->owner = NULL;
	wake_all(&object->waiters);
}

void os_unlock(struct os_mutex *mutex)
{
	release(mutex);
	maybe_switch();
}

bool os_wait_until(struct os_cond *cond, struct os_mutex *mutex, uint64_t deadline)
{
	os_will_sleep();
	release(mutex);
	bool in_time = dice_one_in(rates.false_wakeups) ||
		       block(&((struct wait_object *)cond)->waiters, deadline);
	os_lock(mutex);
	return in_time;
}

void os_wait(struct os_cond *cond, struct os_mutex *mutex)
{
	os_wait_until(cond, mutex, NEVER);
}

void os_signal(struct os_cond *cond)
{
	GQueue *waiters = &((struct wait_object *)cond)->waiters;
	if (waiters->length)
		wake(g_queue_peek_nth(waiters, dice_below(waiters->length)));
}

void os_broadcast(struct os_cond *cond)
{
	wake_all(&((struct wait_object *)cond)->waiters);
}

static void run_tasks(void)
{
	for (;;) {
		current->task->run(current->task);
		current->finished = true;
		wake_all(&current->joiners);
		if (current->detached)
			spare[spare_count++] = current;
		if (!--unfinished)
			wake_all(&drainers);
		run_next();
	}
}

struct os_thread *os_thread_start(const char *name, struct os_task *task)
{
	if (!spare_count && thread_count == MAX_THREADS)
		fail("the pool has more than %d threads", MAX_THREADS);
	struct os_thread *thread = spare_count ? spare[--spare_count] : &threads[thread_count++];
	*thread = (struct os_thread){
		.fiber = thread->fiber ? thread->fiber : fiber_new(run_tasks),
		.name = name,
		.task = task,
		.wait_link.data = thread,
		.sleep_link.data = thread,
		.deadline = NEVER,
	};
	unfinished++;
	wake(thread);
	maybe_switch();
	return thread;
}

void os_thread_join(struct os_thread *thread)
{
	os_will_sleep();
	while (!thread->finished)
		block(&thread->joiners, NEVER);
	os_thread_detach(thread);
}

void os_thread_detach(struct os_thread *thread)
{
	thread->detached = true;
	if (thread->finished)
		spare[spare_count++] = thread;
}

void scheduler_drain(void)
{
	while (unfinished)
		block(&drainers, NEVER);
}

unsigned os_descriptor_limit(void)
{
	return 65536;
}

unsigned os_processors(void)
{
	return 2;
}

uint64_t os_now(void)
{
	return now += CLOCK_READ_TIME;
}

int64_t os_wall_clock(void)
{
	return (int64_t)(WALL_CLOCK_AT_BOOT + os_now());
}

void os_sleep(uint64_t nanoseconds)
{
	os_will_sleep();
	block(NULL, now + nanoseconds);
}

void os_random(uint8_t *bytes, size_t count)
{
	dice_fill(bytes, count);
}

#include "tests/sim/session.h"

#include <errno.h>

#include "tests/sim/client.h"
#include "tests/sim/dice.h"
#include "tests/sim/observe.h"
#include "tests/sim/operator.h"
#include "tests/sim/scheduler.h"
#include "tests/sim/trace.h"
#include "tests/sim/weather.h"

#define MAX_CRASHES 2000

struct window session_window(const struct session *session)
{
	bool inherits = session->recovering || session->unanchored;
	return inherits ? session->inherited : history_window(session->history);
}

struct crash *session_crash(struct session *session)
{
	struct crash *crash = g_new(struct crash, 1);
	*crash = (struct crash){
		.window = session_window(session),
		.in_recovery = session->recovering,
		.in_job = session->in_job,
	};
	site_copy(&crash->site, session->site);
	TRACE("crash %u, back to a tick from %u to %u", session->crashes->len, crash->window.first,
	      crash->window.last);
	g_ptr_array_add(session->crashes, crash);
	return crash;
}

void crash_free(struct crash *crash)
{
	machine_clear(&crash->site.machine);
	g_free(crash);
}

static void maybe_crash(struct os_task *task)
{
	struct session *session = CONTAINER_OF(task, struct session, on_change);
	if (session->unanchored && session->pool && !log_check_writable(session->pool->log))
		session->unanchored = false;
	if (session->crashes->len < MAX_CRASHES && dice_one_in(session->plan.crash_rate))
		session_crash(session);
}

bool session_must_work(const struct session *session)
{
	const struct site *site = session->site;
	unsigned faulty = site->machine.troubled | site->machine.spoiled;
	unsigned sound = site_members(site) & ~site->chore.old_drives & ~faulty;
	if (site->stormy)
		return false;
	return !(faulty & site->named) ||
	       (!(faulty & site->named & ~site->victims) && count_bits(sound) >= site_quorum(site));
}

void session_excuse(const struct session *session, const char *what, int err)
{
	TRACE("%s fails: %s", what, g_strerror(-err));
	/* Deleting and committing work on a full pool, unless faults have upset its reserves. */
	static const char *const need_no_room[] = { "sync", "closing", "unlink", "rmdir", NULL };
	bool may_be_full = session->site->machine.troubled ||
			   (site_is_tight(session->site) && !g_strv_contains(need_no_room, what));
	if (err == -ENOSPC && may_be_full)
		tallies.of[TALLY_FULL_POOL]++;
	else if (session_must_work(session) || err == -EUCLEAN)
		fail("%s fails for no good reason: %s", what, g_strerror(-err));
}

/* A mount that may write has made the state that it found durable, so the history starts there. */
static bool begin_history(struct session *session)
{
	unsigned crashes_before = session->crashes->len;
	int result = observe(session->pool, session->history);
	if (result) {
		session_excuse(session, "reading the pool", result < 0 ? result : -EIO);
		return false;
	}
	window_check(session->inherited, session->history);
	session->recovering = false;
	for (unsigned i = crashes_before; i < session->crashes->len; i++)
		((struct crash *)session->crashes->pdata[i])->window = session_window(session);
	return true;
}

static void work(struct session *session)
{
	struct client clients[MAX_CLIENTS];
	struct os_thread *threads[MAX_CLIENTS];
	unsigned count = session->plan.clients;
	for (unsigned i = 0; i < count; i++)
		threads[i] = client_start(&clients[i], session, i);
	operator_work(session);
	for (unsigned i = 0; i < count; i++)
		os_thread_join(threads[i]);
	if (session->plan.calm)
		operator_restore(session);
}

static int open_pool(struct session *session)
{
	struct open_options options = { .access = LOG_WRITE };
	options.background = !dice_one_in(3);
	options.gpu = dice_one_in(8);
	struct why why;
	int err = site_open(session->site, options, &session->pool, &why);
	if (err == -EROFS && operator_must_force(session)) {
		options.access = LOG_WRITE_FORCED;
		session->unanchored = true;
		options.background = false;
		err = site_open(session->site, options, &session->pool, &why);
	}
	if (err && (session_must_work(session) || (session->plan.calm && !session->site->dead)))
		fail("the pool does not open: %s", why.text);
	return err;
}

static void close_pool(struct session *session)
{
	unsigned tick = session->history->tick;
	int err = site_close(g_steal_pointer(&session->pool));
	if (err)
		session_excuse(session, "closing", err);
	else
		session->history->confirmed = tick;
}

static struct scheduler_rates choose_rates(const struct session_plan *plan)
{
	struct scheduler_rates rates = { 0 };
	rates.switches = dice_one_in(4) ? 0 : 2 * dice_scale(32);
	rates.stalls = dice_one_in(2) ? 0 : 4 * dice_scale(32);
	rates.false_wakeups = dice_one_in(2) ? 0 : 50;
	rates.long_stalls = plan->sluggish ? 32 * dice_scale(64) : 0;
	return rates;
}

void session_run(struct session *session, struct window inherited)
{
	session->inherited = inherited;
	session->recovering = true;
	session->on_change.run = maybe_crash;
	session->site->machine.on_change = &session->on_change;
	scheduler_set_rates(choose_rates(&session->plan));

	weather_at_boot(session);
	if (!open_pool(session)) {
		struct weather weather;
		struct os_thread *thread = weather_start(&weather, session);
		if (begin_history(session) && !session->plan.absent)
			work(session);
		session->ending = true;
		os_thread_join(thread);
		close_pool(session);
	}
	weather_clear(session->site);
	session->site->machine.on_change = NULL;
	scheduler_set_rates((struct scheduler_rates){ 0 });
}

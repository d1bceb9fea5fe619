#include "tests/sim/story.h"

#include "tests/sim/dice.h"
#include "tests/sim/scheduler.h"
#include "tests/sim/trace.h"
#include "tests/sim/verify.h"
#include "tests/sim/weather.h"

struct story {
	bool exhaustive;
	unsigned one_checked_in;
	struct site site;
	struct window window; /* what the site may hold */
	struct session_plan plan;
	GPtrArray *histories;
};

static void choose_site(struct site *site, unsigned most_drives)
{
	unsigned drives = dice_between(2, most_drives);
	unsigned most_parity = dice_one_in(4) ? 3 : 2;
	unsigned m = dice_between(1, MIN(drives - 1, most_parity));
	site->geometry =
		(struct geometry){ dice_one_in(2) ? drives - m : dice_between(1, drives - m), m };
	site->shard_bytes = 32 * KIB << dice_below(4);
	site->drive_blocks = (dice_one_in(4) ? TIGHT_DRIVE_BYTES : 64 * MIB) / BLOCK_BYTES;
	site_create(site, drives);
}

static void plan_story(struct story *story)
{
	choose_site(&story->site, story->exhaustive || !dice_one_in(4) ? 5 : 8);
	weather_forecast(&story->site);
	bool large = site_is_tight(&story->site) || dice_one_in(16);
	story->plan.clients = dice_between(1, story->exhaustive ? 2 : MAX_CLIENTS);
	story->plan.largest_write = large ? LARGEST_FILE : 2 * KIB << dice_below(5);
}

static void plan_session(struct story *story)
{
	struct session_plan *plan = &story->plan;
	/* A session with nothing to do is mostly a recovery, and its crashes fall there. */
	plan->operations =
		plan->absent || dice_one_in(4) ? 0 : dice_between(1, story->exhaustive ? 6 : 60);
	plan->crash_rate = story->exhaustive ? 1 : plan->operations ? 12 : 3;
	if (!story->exhaustive && plan->largest_write == LARGEST_FILE)
		plan->crash_rate *= 8;
	plan->sluggish = dice_one_in(3);
	plan->calm = !plan->absent && dice_one_in(story->exhaustive ? 16 : 5);
	TRACE("a session of %u clients with %u operations each; calm %d, sluggish %d",
	      plan->clients, plan->operations, plan->calm, plan->sluggish);
}

static void go_on_from(struct story *story, const GPtrArray *crashes, unsigned index)
{
	const struct crash *crash = crashes->pdata[index];
	TRACE("the story goes on from crash %u", index);
	machine_clear(&story->site.machine);
	site_copy(&story->site, &crash->site);
	story->window = crash->window;
}

/*
 * Chance alone seldom tells this one: a root has reached only a minority, which misses the next
 * mount, and brings that root back before the pool has committed anything else.
 */
static bool hide_unconfirmed_root(struct story *story, const GPtrArray *crashes)
{
	for (unsigned index = dice_below(crashes->len); index < crashes->len; index++) {
		const struct crash *crash = crashes->pdata[index];
		unsigned ahead = site_drives_ahead(&crash->site);
		if (!weather_may_hide(&crash->site, ahead))
			continue;
		go_on_from(story, crashes, index);
		FOR_EACH_DRIVE (i, ahead)
			volume_rest(story->site.machine.drives[i].volume);
		story->plan.absent = ahead;
		return true;
	}
	return false;
}

/* Mostly a power cut; at times only the process dies, or it closes the pool. */
static void choose_sequel(struct story *story, const struct session *session)
{
	GPtrArray *crashes = session->crashes;
	story->window = session_window(session);
	story->plan.absent = 0;
	bool hidden = dice_one_in(4) && hide_unconfirmed_root(story, crashes);
	if (!hidden && !dice_one_in(session->plan.calm ? 2 : 8))
		go_on_from(story, crashes,
			   dice_one_in(2) ? dice_below(crashes->len)
					  : crashes->len - dice_scale(crashes->len));
	if (!dice_one_in(4)) {
		TRACE("the power is cut");
		machine_cut_power(&story->site.machine);
	}
}

static void run_session(struct story *story)
{
	plan_session(story);
	struct session session = {
		.site = &story->site,
		.plan = story->plan,
		.history = history_new(),
		.crashes = g_ptr_array_new_with_free_func((GDestroyNotify)crash_free),
	};
	g_ptr_array_add(story->histories, session.history);
	session_run(&session, story->window);
	session_crash(&session);
	for (unsigned i = 0; i < session.crashes->len; i++) {
		if (!dice_one_in(story->one_checked_in))
			continue;
		TRACE("verifying crash %u", i);
		(story->exhaustive ? verify_crash_with_each_loss
				   : verify_crash)(session.crashes->pdata[i]);
	}
	choose_sequel(story, &session);
	g_ptr_array_unref(session.crashes);
}

void story_run(uint64_t seed, enum story_kind kind)
{
	uint32_t mark = blocks_mark();
	trace_seed = seed;
	dice_seed(seed);
	scheduler_reset();
	TRACE("seed %" G_GUINT64_FORMAT, seed);

	struct story story = {
		.exhaustive = kind == STORY_EXHAUSTIVE,
		.one_checked_in = kind == STORY_SPARSE ? 20 : 1,
		.histories = g_ptr_array_new_with_free_func((GDestroyNotify)history_free),
	};
	g_ptr_array_add(story.histories, history_new());
	story.window = history_window(story.histories->pdata[0]);
	plan_story(&story);
	for (unsigned left = story.exhaustive ? 3 : dice_between(3, 10); left; left--)
		run_session(&story);

	machine_clear(&story.site.machine);
	g_ptr_array_unref(story.histories);
	blocks_release(mark);
	tallies.of[TALLY_SEEDS]++;
}

#include "fs/heal/sweep.h"

#include "fs/heal/losses.h"
#include "fs/heal/plan.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_THREADS 8
#define MAX_CELLS_IN_FLIGHT 96

/* The threads that share one mend. */
struct crew {
	struct os_task helper;
	struct job *job;
	struct sweep *sweep;
	struct mend *mend;
	const GArray *stripes;

	struct os_mutex lock; /* guards the rest, and the sweep's results */
	unsigned next;
	int error;
};

bool stripes_contain(const GArray *stripes, struct stripe_address stripe)
{
	return stripes->len &&
	       bsearch(&stripe, stripes->data, stripes->len, sizeof stripe, compare_stripes);
}

static bool take_stripe(struct crew *crew, struct stripe_address *stripe)
{
	os_lock(&crew->lock);
	bool futile = crew->sweep->mode == MEND_REBUILD && crew->sweep->report.lost->len;
	bool taken = !crew->error && !futile && crew->next < crew->stripes->len;
	if (taken)
		*stripe = g_array_index(crew->stripes, struct stripe_address, crew->next++);
	os_unlock(&crew->lock);
	return taken;
}

static void hand_in(struct crew *crew, const struct mend_report *report, int err)
{
	os_lock(&crew->lock);
	struct mend_report *total = &crew->sweep->report;
	total->payload_bytes += report->payload_bytes;
	total->repaired_blocks += report->repaired_blocks;
	for (unsigned column = 0; column < LOG_MAX_COLUMNS; column++)
		total->bad_blocks[column] += report->bad_blocks[column];
	g_array_append_vals(total->lost, report->lost->data, report->lost->len);
	if (!crew->error)
		crew->error = err;
	os_unlock(&crew->lock);
}

static void work(struct crew *crew, int (*advance)(struct job *job, uint64_t bytes))
{
	g_autoptr(GArray) lost = losses_new();
	struct stripe_address stripe;
	while (take_stripe(crew, &stripe)) {
		struct mend_report report = { .lost = g_array_set_size(lost, 0) };
		int err = mend_stripe(crew->mend, stripe, &report);
		if (!err)
			err = advance(crew->job, report.payload_bytes);
		hand_in(crew, &report, err);
	}
}

static void help(struct os_task *task)
{
	work(CONTAINER_OF(task, struct crew, helper), job_advance_helper);
}

/* More threads than processors, since each waits for the disks between its bursts of coding. */
static unsigned count_threads(const struct crew *crew)
{
	struct segment_info segment;
	if (!log_segment(crew->job->heal->log, crew->sweep->segment, &segment))
		return 1;
	unsigned threads = MIN(2 * os_processors(), MAX_THREADS);
	threads = MIN(threads, MAX_CELLS_IN_FLIGHT / segment_columns(&segment));
	return MIN(threads, crew->stripes->len);
}

static int run_crew(struct crew *crew)
{
	struct os_thread *helpers[MAX_THREADS];
	unsigned threads = count_threads(crew);
	for (unsigned i = 1; i < threads; i++)
		helpers[i] = os_thread_start("mend", &crew->helper);
	work(crew, job_advance);
	for (unsigned i = 1; i < threads; i++)
		os_thread_join(helpers[i]);
	return crew->error;
}

static int list_stripes(struct job *job, const struct sweep *sweep, GArray *stripes)
{
	int err = txn_list_stripes(job->heal->txn, sweep->segment, stripes);
	if (err || !sweep->only)
		return err;
	unsigned kept = 0;
	for (unsigned i = 0; i < stripes->len; i++) {
		struct stripe_address stripe = g_array_index(stripes, struct stripe_address, i);
		if (stripes_contain(sweep->only, stripe))
			g_array_index(stripes, struct stripe_address, kept++) = stripe;
	}
	g_array_set_size(stripes, kept);
	return 0;
}

/*
 * A root takes its mirrored segments as they are when it is written, which is later than its cut.
 * So it could name a new shard together with a stripe that was deleted since, and left out of it.
 */
static int confirm_deletions(struct job *job, const struct sweep *sweep)
{
	struct segment_info segment;
	bool remakes_shards = sweep->mode != MEND_CHECK &&
			      log_segment(job->heal->log, sweep->segment, &segment) &&
			      (sweep->target_count || segment.bad);
	return remakes_shards && segment.kind == SEGMENT_MIRRORED ? job_commit(job) : 0;
}

static int run_mend(struct job *job, struct sweep *sweep)
{
	g_autoptr(GArray) stripes = g_array_new(false, false, sizeof(struct stripe_address));
	struct crew crew = { .helper.run = help, .job = job, .sweep = sweep, .stripes = stripes };
	int err = mend_begin(job->heal->log, sweep->segment, sweep->mode, sweep->targets,
			     sweep->target_count, &crew.mend, &sweep->report);
	if (err)
		return err;

	err = list_stripes(job, sweep, stripes);
	if (!err)
		err = confirm_deletions(job, sweep);
	if (!err)
		err = run_crew(&crew);
	if (!err && sweep->mode != MEND_REBUILD)
		err = losses_update(job->heal, sweep->segment, sweep->only, sweep->report.lost);

	/* A row with a lost block, even a dead one, gives its other blocks no new parity. */
	sweep->incomplete = sweep->report.lost->len > 0;
	int finished = mend_finish(crew.mend, !err && !sweep->incomplete && !sweep->only);
	return err ? err : finished;
}

int sweep_segment(struct job *job, struct sweep *sweep)
{
	sweep->report = (struct mend_report){ .lost = losses_new() };
	sweep->incomplete = false;
	int err = run_mend(job, sweep);
	g_clear_pointer(&sweep->report.lost, g_array_unref);
	return err;
}

int sweep_segment_patiently(struct job *job, struct sweep *sweep)
{
	for (;;) {
		int err = sweep_segment(job, sweep);
		if (err != -EBUSY)
			return err;
		err = job_sleep(job, BUSY_SEGMENT_PAUSE);
		if (err)
			return err;
	}
}

struct rewrite {
	struct txn_progress progress;
	struct job *job;
};

static int pace_rewrite(struct txn_progress *progress, uint64_t bytes)
{
	return job_advance(CONTAINER_OF(progress, struct rewrite, progress)->job, bytes);
}

int sweep_rewrite(struct job *job, uint32_t segment)
{
	struct rewrite rewrite = { { pace_rewrite }, job };
	struct txn *txn = job->heal->txn;
	int err = txn_rewrite_segment(txn, segment, &rewrite.progress);
	if (err == -ENOSPC) {
		err = txn_settle(txn);
		if (!err)
			err = txn_rewrite_segment(txn, segment, &rewrite.progress);
	}
	return err == -ESTALE ? 0 : err;
}

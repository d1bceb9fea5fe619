#include "fs/heal/converge.h"

#include "fs/heal/damage.h"
#include "fs/heal/plan.h"
#include "fs/heal/sweep.h"
#include "fs/log/append.h"

#include <errno.h>

/* A segment may be closed, rebuilt and rewritten in turn. Many more passes make no progress. */
#define MAX_PASSES 8

struct setbacks setbacks_new(void)
{
	return (struct setbacks){ .segments = g_hash_table_new(NULL, NULL) };
}

void setbacks_forget(struct setbacks *setbacks)
{
	g_hash_table_remove_all(setbacks->segments);
	setbacks->lost = false;
	setbacks->error = 0;
}

void setbacks_clear(struct setbacks *setbacks)
{
	g_hash_table_unref(setbacks->segments);
}

static int compare_risk(gconstpointer left, gconstpointer right)
{
	const struct segment_info *a = left;
	const struct segment_info *b = right;
	if (segment_margin(a) != segment_margin(b))
		return segment_margin(a) - segment_margin(b);
	if (a->kind != b->kind)
		return a->kind == SEGMENT_MIRRORED ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

typedef struct step planner(struct layout *layout, const struct segment_info *segment);

/* The segments for which `plan` has a step. It tells the job how much that is. */
static GArray *list_work(struct job *job, planner *plan, GHashTable *skipped)
{
	struct layout layout = layout_load(job->heal->log);
	GArray *segments = log_segments(job->heal->log);
	unsigned kept = 0;
	uint64_t bytes = 0;
	for (unsigned i = 0; i < segments->len; i++) {
		struct segment_info segment = g_array_index(segments, struct segment_info, i);
		if ((skipped && g_hash_table_contains(skipped, GUINT_TO_POINTER(segment.id))) ||
		    plan(&layout, &segment).kind == STEP_NONE)
			continue;
		bytes += segment_live_bytes(&segment);
		g_array_index(segments, struct segment_info, kept++) = segment;
	}
	layout_clear(&layout);
	job_expect(job, bytes);
	return g_array_set_size(segments, kept);
}

static int close_segments(struct job *job, const GArray *segments)
{
	for (unsigned i = 0; i < segments->len; i++) {
		const struct segment_info *segment =
			&g_array_index(segments, struct segment_info, i);
		if (segment->open)
			log_close_segment(job->heal->log, segment->id);
	}
	return job_commit(job);
}

/* -ENODATA: some bytes cannot be read, and are now on record. */
static int rewrite(struct job *job, uint32_t id)
{
	int err = sweep_rewrite(job, id);
	if (err != -EIO || !heal_is_writable(job->heal))
		return err;
	struct segment_info segment;
	if (log_segment(job->heal->log, id, &segment) && segment_margin(&segment) < 0)
		return -ENODATA;
	struct sweep check = { .segment = id, .mode = MEND_CHECK };
	err = job_commit(job);
	if (!err)
		err = sweep_segment_patiently(job, &check);
	return err ? err : check.incomplete ? -ENODATA : -EIO;
}

/* -ENODATA: some bytes, live or not, cannot be read. */
static int rebuild(struct job *job, uint32_t id, const struct step *step)
{
	struct sweep sweep = { .segment = id,
			       .mode = MEND_REBUILD,
			       .targets = step->targets,
			       .target_count = step->count };
	int err = sweep_segment(job, &sweep);
	return !err && sweep.incomplete ? -ENODATA : err;
}

static bool moves_a_shard(const struct segment_info *segment, const struct step *step)
{
	for (size_t i = 0; i < step->count; i++)
		if (step->targets[i].member != segment->members[step->targets[i].column])
			return true;
	return false;
}

static int take_step(struct job *job, uint32_t id)
{
	struct segment_info segment;
	if (!log_segment(job->heal->log, id, &segment))
		return 0;
	struct layout layout = layout_load(job->heal->log);
	struct step step = plan_segment(&layout, &segment);
	bool awaits_disk = segment_awaits_disk(&layout, &segment);
	uint64_t missing = segment_missing_columns(&layout, &segment);
	layout_clear(&layout);

	if (step.kind == STEP_NONE)
		return 0;
	/* What an earlier salvage left is told from the metadata, as every mount would retry it. */
	if ((unsigned)__builtin_popcountll(missing) > segment.geometry.m &&
	    damage_spares_nothing(job->heal, &segment, ~missing))
		return -ENODATA;
	if (step.kind == STEP_REWRITE)
		return rewrite(job, id);
	int err = rebuild(job, id, &step);
	if (err == -ENODATA && awaits_disk && !moves_a_shard(&segment, &step))
		return err;
	return err == -ENODATA || err == -ENOSPC ? rewrite(job, id) : err;
}

static void note_setback(struct setbacks *setbacks, uint32_t id, int err)
{
	g_hash_table_add(setbacks->segments, GUINT_TO_POINTER(id));
	if (err == -ENODATA)
		setbacks->lost = true;
	else if (!setbacks->error)
		setbacks->error = err;
}

/* It ends early if the layout changes, as other segments may then be more at risk. */
static int run_pass(struct job *job, GArray *work, struct setbacks *setbacks, bool *busy)
{
	g_array_sort(work, compare_risk);
	int err = close_segments(job, work);
	for (unsigned i = 0; !err && i < work->len; i++) {
		if (setbacks->layout_version != log_layout_version(job->heal->log))
			break;
		uint32_t id = g_array_index(work, struct segment_info, i).id;
		err = take_step(job, id);
		if (err == -ECANCELED || (err && !heal_is_writable(job->heal)))
			return err;
		if (err == -EBUSY)
			*busy = true;
		else if (err && err != -ESTALE)
			note_setback(setbacks, id, err);
		err = job_checkpoint(job);
	}
	return err ? err : job_commit(job);
}

static int run_passes(struct job *job, planner *plan, struct setbacks *setbacks)
{
	bool worked = false;
	for (unsigned passes = 0; passes < MAX_PASSES;) {
		uint64_t version = log_layout_version(job->heal->log);
		if (setbacks->layout_version != version) {
			setbacks->layout_version = version;
			setbacks_forget(setbacks);
			passes = 0;
		}
		g_autoptr(GArray) work = list_work(job, plan, setbacks->segments);
		if (!work->len)
			return worked ? txn_settle(job->heal->txn) : 0;

		bool busy = false;
		int err = run_pass(job, work, setbacks, &busy);
		if (!err && busy)
			err = job_sleep(job, BUSY_SEGMENT_PAUSE);
		if (err)
			return err;
		passes += !busy;
		worked = true;
	}
	note_setback(setbacks, 0, -EAGAIN);
	return txn_settle(job->heal->txn);
}

int converge(struct job *job, struct setbacks *setbacks)
{
	return run_passes(job, plan_segment, setbacks);
}

static struct step plan_repair(struct layout *layout, const struct segment_info *segment)
{
	return segment->bad ? plan_segment(layout, segment) : (struct step){ STEP_NONE };
}

int converge_repairs(struct job *job, struct setbacks *setbacks)
{
	return run_passes(job, plan_repair, setbacks);
}

/* The disks give room back only commits later, so one copy of the layout keeps count throughout. */
static int balance_once(struct job *job, const GArray *work, uint64_t version)
{
	struct layout layout = layout_load(job->heal->log);
	int err = 0;
	for (unsigned i = 0; !err && i < work->len; i++) {
		struct segment_info segment;
		if (version != log_layout_version(job->heal->log))
			break;
		if (!log_segment(job->heal->log, g_array_index(work, struct segment_info, i).id,
				 &segment))
			continue;
		struct step step = plan_balance(&layout, &segment);
		if (step.kind == STEP_REBUILD)
			err = rebuild(job, segment.id, &step);
		if (!err || err == -ENODATA || err == -ESTALE || err == -EBUSY || err == -ENOSPC)
			err = job_checkpoint(job);
	}
	layout_clear(&layout);
	return err ? err : txn_settle(job->heal->txn);
}

int converge_balance(struct job *job, uint64_t version)
{
	for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
		struct log_status status;
		log_status(job->heal->log, &status);
		if (status.missing || version != log_layout_version(job->heal->log))
			return 0;
		g_autoptr(GArray) work = list_work(job, plan_balance, NULL);
		int err = work->len ? balance_once(job, work, version) : 0;
		if (err || !work->len)
			return err;
	}
	return 0;
}

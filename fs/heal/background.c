#include "fs/heal/background.h"

#include "fs/heal/converge.h"
#include "fs/heal/report.h"
#include "fs/heal/review.h"
#include "fs/heal/scrub.h"
#include "fs/log/mend.h"

#include <errno.h>

/* Work that failed, as for lack of room, is tried again so often, if the pool has changed. */
#define RETRY_INTERVAL (30 * SECOND)

struct background {
	struct os_task task;
	struct os_thread *thread;
	struct heal *heal;
	struct setbacks setbacks;
	uint64_t retry_at;
	uint64_t retry_sequence; /* the commit at which the work failed */
	bool resume_scrub;
};

static void set_trouble(struct background *background, struct job *job, int err)
{
	struct heal *heal = background->heal;
	struct why trouble = { "" };
	if (err == -ENOSPC)
		why_fail(&trouble, err,
			 "there is no room to repair in; delete files or add a disk");
	else if (err)
		job_fail(job, err, &trouble);

	os_lock(&heal->lock);
	bool news = err && strcmp(heal->trouble.text, trouble.text) != 0;
	heal->trouble = trouble;
	os_unlock(&heal->lock);
	if (news)
		event_emit(log_events(heal->log), EVENT_WARNING, "repair-stopped", "%s",
			   trouble.text);
}

static int rebuild(struct background *background, struct job *job)
{
	struct log *log = background->heal->log;
	struct setbacks *setbacks = &background->setbacks;
	if (os_now() >= background->retry_at) {
		background->retry_at = NEVER;
		if (log_sequence(log) != background->retry_sequence)
			setbacks_forget(setbacks);
	}
	int err = converge(job, setbacks);
	if (err == -ECANCELED)
		return err;

	int failure = err ? err : setbacks->error;
	set_trouble(background, job, failure);
	if (failure && background->retry_at == NEVER) {
		background->retry_at = os_now() + RETRY_INTERVAL;
		background->retry_sequence = log_sequence(log);
	}
	if (!failure && !setbacks->lost && job->progress.done)
		event_emit(log_events(log), EVENT_INFO, "repair-finished",
			   "the data on the disks that are there has been brought up to date");
	return err;
}

static void repair(struct background *background)
{
	struct job job;
	job_begin_background(&job, background->heal, JOB_REPAIR);
	if (!job_take_turn(&job) && !rebuild(background, &job) &&
	    scrub_reported(&job) != -ECANCELED)
		review_disks(&job, background->setbacks.layout_version);
	job_end(&job);
}

/* Only one that an unmount or a crash cut short: a user who stops a scrub means it. */
static void resume_scrub(struct background *background)
{
	struct heal *heal = background->heal;
	if (!background->resume_scrub || !log_notes(heal->log).scrub_started) {
		background->resume_scrub = false;
		return;
	}
	struct check_report report;
	report_init(&report);
	struct job job;
	job_begin_background(&job, heal, JOB_SCRUB);
	int err = scrub_pool(&job, &report);
	background->resume_scrub =
		err == -ECANCELED && job.layout_version != log_layout_version(heal->log);
	job_end(&job);
	check_report_clear(&report);
}

static void run(struct os_task *task)
{
	struct background *background = CONTAINER_OF(task, struct background, task);
	struct heal *heal = background->heal;
	uint64_t seen = 0;
	while (!heal_is_stopping(heal)) {
		if (heal_is_writable(heal)) {
			repair(background);
			resume_scrub(background);
		}
		if (os_now() >= background->retry_at)
			background->retry_at = os_now() + RETRY_INTERVAL;
		log_wait_for_trouble(heal->log, &seen, background->retry_at);
	}
}

struct background *background_start(struct heal *heal)
{
	struct background *background = g_new(struct background, 1);
	*background = (struct background){ .task.run = run,
					   .heal = heal,
					   .setbacks = setbacks_new(),
					   .retry_at = NEVER,
					   .resume_scrub = log_notes(heal->log).scrub_started };
	background->thread = os_thread_start("heal", &background->task);
	return background;
}

void background_join(struct background *background)
{
	os_thread_join(background->thread);
	setbacks_clear(&background->setbacks);
	g_free(background);
}

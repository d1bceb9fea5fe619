#include "fs/heal/review.h"

#include "fs/heal/converge.h"
#include "fs/heal/losses.h"
#include "fs/heal/scrub.h"
#include "fs/log/mend.h"

#include <errno.h>

/* A disk that has come back may hold what was given up for lost. */
static int retry_losses(struct job *job)
{
	g_autoptr(GArray) losses = losses_new();
	g_autoptr(GArray) stripes = g_array_new(false, false, sizeof(struct stripe_address));
	int err = losses_list(job->heal, EVERY_SEGMENT, losses);
	for (unsigned i = 0; i < losses->len; i++)
		g_array_append_val(stripes, g_array_index(losses, struct lost_range, i).stripe);
	return err || !stripes->len ? err : scrub_stripes(job, stripes);
}

static int mend_labels(struct log *log)
{
	g_autoptr(GArray) members = log_members(log);
	for (unsigned i = 0; i < members->len; i++) {
		const struct member_info *member = &g_array_index(members, struct member_info, i);
		if (member->state == MEMBER_ONLINE && member->label_damaged)
			return log_mend_disks(log, true);
	}
	return 0;
}

int review_disks(struct job *job, uint64_t version)
{
	struct heal *heal = job->heal;
	if (heal->reviewed && heal->reviewed_version == version)
		return 0;
	mend_labels(heal->log);
	heal->reviewed =
		retry_losses(job) != -ECANCELED && converge_balance(job, version) != -ECANCELED;
	heal->reviewed_version = version;
	return heal->reviewed ? 0 : -ECANCELED;
}

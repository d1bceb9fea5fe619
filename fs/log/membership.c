#include "fs/log/membership.h"

#include "fs/log/visit.h"

int geometry_check(struct geometry geometry, unsigned disks, struct why *why)
{
	if (disks > LOG_MAX_DISKS)
		return why_fail(why, -EINVAL, "a pool has at most %d disks, not %u", LOG_MAX_DISKS,
				disks);
	if (!geometry.k || !geometry.m)
		return why_fail(
			why, -EINVAL,
			"a pool needs at least 1 data and 1 parity shard, and so 2 directories");
	if (geometry.k > LOG_MAX_COLUMNS || geometry.m > LOG_MAX_COLUMNS ||
	    geometry_width(geometry) > LOG_MAX_COLUMNS)
		return why_fail(why, -EINVAL,
				"%u+%u is too wide: data and parity add up to at most %d",
				geometry.k, geometry.m, LOG_MAX_COLUMNS);
	if (geometry_width(geometry) > disks)
		return why_fail(why, -EINVAL,
				"too few directories: %u+%u needs %u disks, and there are %u",
				geometry.k, geometry.m, geometry_width(geometry), disks);
	return 0;
}

static unsigned count_voters(const struct log *log)
{
	unsigned voters = 0;
	FOR_EACH_MEMBER (log, member)
		voters += !member->record.leaving;
	return voters;
}

static int check_may_change(struct log *log, struct why *why)
{
	if (log->read_only)
		return why_fail(
			why, -EROFS,
			"the pool is read-only; unmount it, and give this command the pool's "
			"directories");
	if (log->write_error && !has_enough_disks(log, why))
		return -EIO;
	return log->write_error ? why_fail(why, -EIO, "the pool could not start to write") : 0;
}

static void membership_changed(struct log *log)
{
	log->changes++;
	layout_changed(log);
}

int log_check_new_member(struct log *log, const char *path, uint64_t *free_bytes, struct why *why)
{
	struct visits visits;
	visits_init(&visits, log, 1, log->config.disk_timeout);
	visits.all->path = path;
	int err = visits_check_empty(&visits, why);
	*free_bytes = visits.all->space.free_bytes;
	visits_clear(&visits);
	return err;
}

/* Swapping a sound disk says nothing of those that are away, so it forces no new lineage. */
static bool is_lost(const struct log *log, uint16_t slot)
{
	const struct member *member = member_at(log, slot);
	return member && (member->state != MEMBER_ONLINE || member->root_damaged);
}

static int choose_slot(struct log *log, uint16_t replaces, uint16_t *slot, struct why *why)
{
	const struct member *old = member_at(log, replaces);
	if (replaces != LOG_NO_MEMBER && !old)
		return why_fail(why, -ENOENT, "the disk to replace has left the pool");
	int err = is_lost(log, replaces) && !log->read_only ? 0 : check_may_change(log, why);
	if (err)
		return err;
	for (*slot = 0; *slot < LOG_MAX_MEMBERS && log->members[*slot];)
		++*slot;
	bool grows = !old || old->record.leaving;
	if (*slot == LOG_MAX_MEMBERS || count_voters(log) + grows > LOG_MAX_DISKS)
		return why_fail(why, -EINVAL, "a pool has at most %d disks", LOG_MAX_DISKS);
	return 0;
}

static struct directory *find_directory(struct log *log, const char *path)
{
	for (unsigned i = 0; i < log->directories->len; i++) {
		struct directory *directory = g_ptr_array_index(log->directories, i);
		if (!strcmp(directory->path, path) && !directory->attached)
			return directory;
	}
	return directory_add(log, path);
}

static int start_lineage(struct log *log, struct why *why)
{
	os_lock(&log->lock);
	if (log->write_error && !log->forced) {
		log->forced = true;
		event_emit(log->config.events, EVENT_WARNING, "forced",
			   "the pool goes on without the disks that are away; do not use those "
			   "apart from the rest, as they lack all that is written from now on");
	}
	bool started = log->epoch_started;
	writability_changed(log);
	os_unlock(&log->lock);
	return started ? 0 : start_epoch(log, why);
}

static void join(struct log *log, struct visit *visit, uint16_t replaces, uint16_t slot)
{
	visit->directory = find_directory(log, visit->path);
	struct member_record record = { .slot = slot,
					.id = visit->label.disk,
					.successor = LOG_NO_MEMBER };
	os_lock(&log->lock);
	struct member *member = member_new(log, &record);
	visit_admit(log, visit, member);
	member->root_damaged = false;
	struct member *old = member_at(log, replaces);
	if (old) {
		old->record.leaving = true;
		old->record.successor = slot;
	}
	log->maybe_stale = false;
	log->survey_wanted = true; /* for what an earlier attempt left there */
	membership_changed(log);
	os_unlock(&log->lock);
}

int log_add_member(struct log *log, const char *path, uint16_t replaces, uint16_t *slot,
		   struct why *why)
{
	probe_disks(log, PROMPT_TIMEOUT);
	os_lock(&log->visit_lock);
	release_lost_directories(log);
	struct visits visits;
	visits_init(&visits, log, 1, log->config.disk_timeout);
	visits.all->path = path;
	os_lock(&log->lock);
	int err = choose_slot(log, replaces, slot, why);
	bool may_force = is_lost(log, replaces);
	os_unlock(&log->lock);
	if (!err)
		err = visits_check_empty(&visits, why);
	if (!err)
		err = visits_enlist(&visits, why);
	if (!err && may_force)
		err = start_lineage(log, why);
	if (!err)
		join(log, visits.all, replaces, *slot);
	visits_clear(&visits);
	os_unlock(&log->visit_lock);
	probe_disks(log, PROMPT_TIMEOUT);
	return err;
}

static int check_removal(struct log *log, const struct member *member, struct why *why)
{
	if (!member)
		return why_fail(why, -ENOENT, "the disk to remove has left the pool");
	int err = check_may_change(log, why);
	if (err || member->record.leaving)
		return err;
	struct geometry geometry = log->geometry;
	unsigned remaining = count_voters(log) - 1;
	if (remaining >= geometry_width(geometry) ||
	    (member->state != MEMBER_ONLINE && remaining > geometry.m))
		return 0;
	return why_fail(why, -EINVAL,
			"without %s the pool would have %u disks, too few for %u+%u; `cauchyfs "
			"reshape` or `cauchyfs add` first, or use `cauchyfs replace`",
			member->record.path, remaining, geometry.k, geometry.m);
}

int log_remove_member(struct log *log, uint16_t slot, struct why *why)
{
	os_lock(&log->lock);
	struct member *member = member_at(log, slot);
	int err = check_removal(log, member, why);
	if (!err && !member->record.leaving) {
		member->record.leaving = true;
		/* The disks that stay must be a quorum by themselves. */
		if (!log->forced && !has_online_majority(log)) {
			member->record.leaving = false;
			err = why_fail(
				why, -EINVAL,
				"without %s too few disks would be online; bring the missing "
				"ones back or replace them first",
				member->record.path);
		}
		membership_changed(log);
	}
	os_unlock(&log->lock);
	return err;
}

int log_set_geometry(struct log *log, struct geometry geometry, struct why *why)
{
	os_lock(&log->lock);
	int err = check_may_change(log, why);
	if (!err)
		err = geometry_check(geometry, count_voters(log), why);
	if (!err) {
		struct geometry old = log->geometry;
		log->geometry = geometry;
		if (!has_enough_disks(log, why)) {
			log->geometry = old;
			err = -EINVAL;
		}
		membership_changed(log);
	}
	os_unlock(&log->lock);
	return err;
}

/* Visits of the disks that members hold, which are let go of and not detached. */
static void visit_online_members(struct log *log, struct visits *visits)
{
	os_lock(&log->lock);
	visits_init(visits, log, log->member_limit, log->config.disk_timeout);
	visits->count = 0;
	FOR_EACH_MEMBER (log, member) {
		if (member->state == MEMBER_ONLINE && !member->departed_at)
			visits->all[visits->count++].disk = disk_hold(member->disk);
	}
	os_unlock(&log->lock);
}

static void note_inspection(struct log *log, struct visit *visit, uint64_t confirmed)
{
	struct member *member = member_by_disk(log, visit->disk);
	if (!member || visit->error) {
		visit->label_damaged = false;
		return;
	}
	struct label expected = { LOG_FORMAT_VERSION, 0, log->pool, member->record.id };
	visit->label_damaged |= !uuid_equal(&visit->label.pool, &log->pool) ||
				!uuid_equal(&visit->label.disk, &expected.disk);
	visit->label = expected;
	member->label_damaged = visit->label_damaged;
	member->root_damaged |=
		visit->unsure ||
		(member->held_sequence >= confirmed &&
		 (!visit->newest || visit->newest->lineage.id.sequence < confirmed));
}

static void note_repairs(struct log *log, const struct visits *visits)
{
	os_lock(&log->lock);
	FOR_EACH_VISIT (visits, visit) {
		struct member *member = member_by_disk(log, visit->disk);
		if (!member || visit->error)
			continue;
		/* Each commit writes a root to each disk. */
		log->changes += member->root_damaged;
		member->label_damaged = member->root_damaged = false;
	}
	os_unlock(&log->lock);
}

int log_mend_disks(struct log *log, bool repair)
{
	struct visits visits;
	visit_online_members(log, &visits);
	os_lock(&log->root_lock);
	int err = visits_read_labels(&visits);
	if (!err)
		err = visits_read_roots(&visits);
	os_lock(&log->lock);
	FOR_EACH_VISIT (&visits, visit) {
		if (!err)
			note_inspection(log, visit, log->lineage.confirmed.sequence);
	}
	os_unlock(&log->lock);
	os_unlock(&log->root_lock);

	if (!err && repair)
		err = log->write_error;
	if (!err && repair) {
		visits_write_labels(&visits); /* a disk that refuses keeps its `label_damaged` */
		note_repairs(log, &visits);
	}
	FOR_EACH_VISIT (&visits, visit)
		disk_put(g_steal_pointer(&visit->disk));
	visits_clear(&visits);
	return err;
}

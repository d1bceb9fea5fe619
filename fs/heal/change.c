/* The commands that change a pool: each checks, records what is wanted, and converges on it. */
#include "fs/heal/converge.h"
#include "fs/heal/plan.h"
#include "fs/heal/review.h"
#include "fs/heal/scrub.h"
#include "fs/log/membership.h"

#include <errno.h>

struct change {
	struct job job;
	struct log *log;
	struct why *why;
	struct layout layout; /* as it will be after the change */
	struct setbacks setbacks;
	GArray *emptied; /* the struct uuid of each disk that must be gone in the end */
};

static int begin(struct change *change, struct heal *heal, enum job_kind kind,
		 struct job_control *control, struct why *why)
{
	job_begin(&change->job, heal, kind, control);
	change->log = heal->log;
	change->why = why;
	change->setbacks = setbacks_new();
	change->emptied = g_array_new(false, false, sizeof(struct uuid));

	/* So that a disk that was just pulled, and room that was just freed, count. */
	log_probe(heal->log, PROBE_TIMEOUT);
	int err = txn_check_writable(heal->txn, why);
	if (!err && (err = txn_settle(heal->txn)))
		job_fail(&change->job, err, why);
	change->layout = layout_load(heal->log);

	/* A replacement is what lets a pool with no majority write again. */
	return kind == JOB_REPLACE && err == -EIO && log_check_writable(heal->log) ? 0 : err;
}

static int end(struct change *change, int err)
{
	if (!err)
		event_emit(log_events(change->log), EVENT_INFO, "change-finished",
			   "%s has finished", job_kind_name(change->job.progress.kind));
	layout_clear(&change->layout);
	setbacks_clear(&change->setbacks);
	g_array_unref(change->emptied);
	job_end(&change->job);
	return err;
}

static bool is_same_path(const char *a, const char *b)
{
	g_autofree char *plain_a = g_canonicalize_filename(a, "/");
	g_autofree char *plain_b = g_canonicalize_filename(b, "/");
	return strcmp(plain_a, plain_b) == 0;
}

/* Several may have been at one path. The one that is there now comes first, then one that stays. */
static struct member_info *find_by_path(const struct layout *layout, const char *path)
{
	struct member_info *best = NULL;
	for (unsigned i = 0; i < layout->members->len; i++) {
		struct member_info *member = layout_at(layout, i);
		if (member->path && is_same_path(member->path, path) &&
		    (!best || member->state == MEMBER_ONLINE ||
		     (best->state != MEMBER_ONLINE && !member->leaving)))
			best = member;
	}
	return best;
}

static struct member_info *find_present(const struct layout *layout, const char *path)
{
	struct member_info *member = find_by_path(layout, path);
	return member && member_takes_shards(member) ? member : NULL;
}

/* A directory that is gone and has a name such as "d104" cannot be told from an id. */
static bool answers_to(const struct member_info *member, const char *word)
{
	g_autofree char *name = g_path_get_basename(member->path);
	return g_ascii_strncasecmp(disk_id_text(&member->id).text, word, strlen(word)) == 0 ||
	       g_ascii_strcasecmp(name, word) == 0;
}

static int find_disk(struct change *change, const char *name, struct member_info **found)
{
	*found = name[0] == '/' ? find_by_path(&change->layout, name) : NULL;
	for (unsigned i = 0; name[0] && name[0] != '/' && i < change->layout.members->len; i++) {
		struct member_info *member = layout_at(&change->layout, i);
		if (!answers_to(member, name))
			continue;
		if (*found)
			return why_fail(change->why, -EINVAL,
					"%s could mean several disks; give a whole id or path",
					name);
		*found = member;
	}
	if (*found)
		return 0;
	why_fail(change->why, -ENOENT,
		 "%s is not a disk of this pool; `cauchyfs status` lists their paths and ids",
		 name);
	return -ENOENT;
}

/* Checks the directory, and puts it in the layout under a slot that no member has. */
static int imagine_member(struct change *change, const char *path, uint16_t *slot)
{
	const struct member_info *twin = find_present(&change->layout, path);
	if (twin)
		return why_fail(
			change->why, -EEXIST,
			twin->slot >= LOG_MAX_MEMBERS
				? "%s is named twice as a new disk"
				: "%s is a disk of this pool already; name an empty directory",
			path);
	uint64_t room;
	int err = log_check_new_member(change->log, path, &room, change->why);
	if (err)
		return err;
	*slot = LOG_MAX_MEMBERS + change->layout.members->len;
	struct member_info member = { .slot = *slot,
				      .path = g_strdup(path),
				      .successor = LOG_NO_MEMBER,
				      .free_bytes = room,
				      .spare_bytes = room };
	g_array_append_val(change->layout.members, member);
	return 0;
}

static int check_room(struct change *change, const GArray *segments, const char *remedy)
{
	struct forecast forecast = plan_forecast(&change->layout, segments);
	if (forecast.held <= forecast.fits)
		return 0;
	g_autofree char *held = g_format_size_full(forecast.held, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *fits = g_format_size_full(forecast.fits, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *needed =
		g_format_size_full(forecast.held - forecast.fits, G_FORMAT_SIZE_IEC_UNITS);
	return why_fail(change->why, -ENOSPC,
			"not enough room: the pool holds %s, and after this %s it would have space "
			"for %s; nothing was changed; free %s, or %s",
			held, job_kind_name(change->job.progress.kind), fits, needed, remedy);
}

static int explain_setback(struct change *change, const char *what)
{
	if (change->setbacks.error)
		return job_fail(&change->job, change->setbacks.error, change->why);
	if (change->setbacks.lost)
		return why_fail(change->why, -EIO,
				"all that can be read has moved, but %s until the rest can: "
				"reconnect the missing disks, or delete or restore the damaged "
				"files that `cauchyfs status` lists",
				what);
	return why_fail(change->why, -EIO,
			"%s until the disks that are away are back; see `cauchyfs status`", what);
}

static int check_emptied(struct change *change)
{
	g_autoptr(GArray) members = log_members(change->log);
	for (unsigned i = 0; i < members->len; i++) {
		const struct member_info *member = &g_array_index(members, struct member_info, i);
		for (unsigned j = 0; member->shard_bytes && j < change->emptied->len; j++) {
			if (memcmp(&member->id, &g_array_index(change->emptied, struct uuid, j),
				   sizeof member->id) != 0)
				continue;
			g_autofree char *what =
				g_strdup_printf("%s stays in the pool", member->path);
			return explain_setback(change, what);
		}
	}
	return 0;
}

static int carry_out(struct change *change)
{
	struct job *job = &change->job;
	int err = job_commit(job);
	if (!err)
		err = job_take_turn(job);
	if (!err)
		err = converge(job, &change->setbacks);
	if (!err && job->progress.kind == JOB_ADD)
		err = converge_balance(job, change->setbacks.layout_version);
	if (!err)
		err = review_disks(job, change->setbacks.layout_version);
	if (!err)
		err = scrub_reported(job);
	if (!err)
		err = txn_settle(job->heal->txn);
	return err ? job_fail(job, err, change->why) : check_emptied(change);
}

static void expect_predecessors_to_leave(struct change *change, const struct member_info *heir)
{
	for (unsigned i = 0; i < change->layout.members->len; i++) {
		struct member_info *member = layout_at(&change->layout, i);
		if (member != heir && layout_heir(&change->layout, member) == heir)
			g_array_append_val(change->emptied, member->id);
	}
}

/* Gives the member that the new disk replaces, or LOG_NO_MEMBER if it has done so already. */
static int imagine_replacement(struct change *change, const struct replacement *pair,
			       uint16_t *replaced)
{
	*replaced = LOG_NO_MEMBER;
	struct member_info *present = find_present(&change->layout, pair->new_path);
	struct member_info *old;
	int err = find_disk(change, pair->old_disk, &old);
	struct member_info *heir = err ? NULL : layout_heir(&change->layout, old);
	if (heir && heir->slot >= LOG_MAX_MEMBERS)
		return why_fail(change->why, -EINVAL, "%s is named twice", pair->old_disk);
	if (present && present->slot < LOG_MAX_MEMBERS && (err == -ENOENT || heir == present)) {
		expect_predecessors_to_leave(change, present);
		return 0;
	}
	if (err)
		return err;
	if (heir && heir != old && heir->state == MEMBER_ONLINE)
		return why_fail(
			change->why, -EBUSY,
			"%s is being replaced by %s already; finish that, or name %s as old",
			pair->old_disk, heir->path, heir->path);

	*replaced = heir ? heir->slot : old->slot;
	uint16_t slot = LOG_NO_MEMBER;
	err = imagine_member(change, pair->new_path, &slot);
	if (err)
		return err;
	old = layout_member(&change->layout, *replaced);
	old->leaving = true;
	old->successor = slot;
	expect_predecessors_to_leave(change, layout_member(&change->layout, slot));
	return 0;
}

static int check_room_to_replace(struct change *change, const uint16_t replaced[], size_t count)
{
	uint64_t largest = 0;
	for (size_t i = 0; i < count; i++)
		if (replaced[i] != LOG_NO_MEMBER)
			largest = MAX(largest,
				      layout_member(&change->layout, replaced[i])->shard_bytes);
	if (!largest)
		return 0;
	g_autofree char *size = g_format_size_full(largest, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *remedy = g_strdup_printf("use a new disk with more than %s free", size);
	g_autoptr(GArray) segments = log_segments(change->log);
	/* Widening can wait for room; it must not hold up a replacement. */
	for (unsigned i = 0; i < segments->len; i++)
		g_array_index(segments, struct segment_info, i).narrow = false;
	return check_room(change, segments, remedy);
}

/* On a minority, a disk that was merely left off the command line would diverge from the rest. */
static int check_all_are_named(struct change *change)
{
	struct log_status status;
	log_status(change->log, &status);
	for (unsigned i = 0; status.maybe_stale && i < change->layout.members->len; i++) {
		const struct member_info *member = layout_at(&change->layout, i);
		if (!member->leaving && !member->named && member->state != MEMBER_ONLINE)
			return why_fail(
				change->why, -EINVAL,
				"too few of the pool's disks are here, and %s was not named; name "
				"all of its directories, the dead ones too",
				member->path);
	}
	return 0;
}

static int replace(struct change *change, const struct replacement pairs[], size_t count)
{
	g_autofree uint16_t *replaced = g_new(uint16_t, count);
	int err = 0;
	for (size_t i = 0; !err && i < count; i++)
		err = imagine_replacement(change, &pairs[i], &replaced[i]);
	if (!err)
		err = check_all_are_named(change);
	if (!err)
		err = check_room_to_replace(change, replaced, count);

	uint16_t slot;
	for (size_t i = 0; !err && i < count; i++)
		if (replaced[i] != LOG_NO_MEMBER)
			err = log_add_member(change->log, pairs[i].new_path, replaced[i], &slot,
					     change->why);
	return err ? err : carry_out(change);
}

int heal_replace(struct heal *heal, const struct replacement pairs[], size_t count,
		 struct job_control *control, struct why *why)
{
	struct change change;
	int err = begin(&change, heal, JOB_REPLACE, control, why);
	return end(&change, err ? err : replace(&change, pairs, count));
}

static int add(struct change *change, const char *const paths[], size_t count)
{
	unsigned members = change->layout.members->len;
	uint16_t slot;
	int err = 0;
	for (size_t i = 0; !err && i < count; i++)
		if (!find_present(&change->layout, paths[i]))
			err = imagine_member(change, paths[i], &slot);
	if (!err && layout_count(&change->layout).staying > LOG_MAX_DISKS)
		err = why_fail(change->why, -E2BIG, "a pool has at most %d disks", LOG_MAX_DISKS);

	for (unsigned i = members; !err && i < change->layout.members->len; i++)
		err = log_add_member(change->log, layout_at(&change->layout, i)->path,
				     LOG_NO_MEMBER, &slot, change->why);
	return err ? err : carry_out(change);
}

int heal_add(struct heal *heal, const char *const paths[], size_t count,
	     struct job_control *control, struct why *why)
{
	struct change change;
	int err = begin(&change, heal, JOB_ADD, control, why);
	return end(&change, err ? err : add(&change, paths, count));
}

static int check_remaining(struct change *change, bool any_online)
{
	struct geometry geometry = change->layout.geometry;
	unsigned remaining = layout_count(&change->layout).staying;
	if (remaining <= geometry.m)
		return why_fail(change->why, -EINVAL,
				"%u disks would remain, too few for %u parity shards; use "
				"`cauchyfs replace`, or lower the parity with `cauchyfs reshape`",
				remaining, geometry.m);
	if (any_online && remaining < geometry.k + geometry.m)
		return why_fail(change->why, -EINVAL,
				"%u disks would remain, and a %u+%u pool needs %u; first run "
				"`cauchyfs reshape --data %u --parity %u`, or add a disk",
				remaining, geometry.k, geometry.m, geometry.k + geometry.m,
				remaining - geometry.m, geometry.m);
	return 0;
}

/* Appends the members that do not yet know that they are leaving to `fresh`. */
static int imagine_removal(struct change *change, const char *const disks[], size_t count,
			   GPtrArray *fresh)
{
	bool any_online = false;
	for (size_t i = 0; i < count; i++) {
		struct member_info *member;
		int err = find_disk(change, disks[i], &member);
		if (err == -ENOENT && heal_saw_leave(change->job.heal, disks[i]))
			continue;
		if (err)
			return err;
		expect_predecessors_to_leave(change, member);
		g_array_append_val(change->emptied, member->id);
		if (member->leaving)
			continue;
		member->leaving = true;
		any_online |= member->state == MEMBER_ONLINE;
		g_ptr_array_add(fresh, member);
	}
	if (!fresh->len)
		return 0;
	g_autoptr(GArray) segments = log_segments(change->log);
	int err = check_remaining(change, any_online);
	return err ? err : check_room(change, segments, "use `cauchyfs replace` with a new disk");
}

static int remove_disks(struct change *change, const char *const disks[], size_t count)
{
	g_autoptr(GPtrArray) fresh = g_ptr_array_new();
	int err = imagine_removal(change, disks, count, fresh);
	for (unsigned i = 0; !err && i < fresh->len; i++) {
		const struct member_info *member = fresh->pdata[i];
		err = log_remove_member(change->log, member->slot, change->why);
	}
	heal_note_leavers(change->job.heal);
	return err ? err : carry_out(change);
}

int heal_remove(struct heal *heal, const char *const disks[], size_t count,
		struct job_control *control, struct why *why)
{
	struct change change;
	int err = begin(&change, heal, JOB_REMOVE, control, why);
	return end(&change, err ? err : remove_disks(&change, disks, count));
}

static int imagine_geometry(struct change *change, struct geometry geometry)
{
	struct disk_counts disks = layout_count(&change->layout);
	int err = geometry_check(geometry, disks.staying, change->why);
	if (err)
		return err;
	if (disks.usable < geometry.k + geometry.m)
		return why_fail(change->why, -EIO,
				"%u+%u needs %u disks, and only %u are online; first reconnect or "
				"replace the others",
				geometry.k, geometry.m, geometry.k + geometry.m, disks.usable);

	g_autoptr(GArray) segments = log_segments(change->log);
	for (unsigned i = 0; i < segments->len; i++) {
		struct segment_info *segment = &g_array_index(segments, struct segment_info, i);
		segment->narrow = segment->kind == SEGMENT_MIRRORED
					  ? geometry.m != change->layout.geometry.m
					  : geometry.k != segment->geometry.k ||
						    geometry.m != segment->geometry.m;
	}
	change->layout.geometry = geometry;
	return check_room(change, segments, "add a disk first");
}

static int check_reshaped(struct change *change)
{
	g_autoptr(GArray) segments = log_segments(change->log);
	for (unsigned i = 0; i < segments->len; i++) {
		const struct segment_info *segment =
			&g_array_index(segments, struct segment_info, i);
		/* With a disk away, too little parity may be all that a new segment would get. */
		bool unfinished = segment->geometry.m < change->layout.geometry.m ||
				  (segment->narrow && segment->kind == SEGMENT_DATA);
		if (unfinished && segment_live_bytes(segment))
			return explain_setback(change, "some data keeps its old shape");
	}
	return change->setbacks.error ? explain_setback(change, "") : 0;
}

int heal_reshape(struct heal *heal, struct geometry geometry, struct job_control *control,
		 struct why *why)
{
	struct change change;
	int err = begin(&change, heal, JOB_RESHAPE, control, why);
	if (!err)
		err = imagine_geometry(&change, geometry);
	if (!err)
		err = log_set_geometry(heal->log, geometry, why);
	if (!err)
		err = carry_out(&change);
	return end(&change, err ? err : check_reshaped(&change));
}

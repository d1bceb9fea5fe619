/* The members: their states, their error counts, and what makes a quorum of them. */
#include "fs/log/state.h"

#define SHUN_TIME (60 * SECOND)

struct member *member_from(const struct log *log, unsigned slot)
{
	for (; slot < log->member_limit; slot++) {
		if (log->members[slot])
			return log->members[slot];
	}
	return NULL;
}

struct member *member_at(const struct log *log, unsigned slot)
{
	struct member *member = slot < log->member_limit ? log->members[slot] : NULL;
	return member && !member->departed_at ? member : NULL;
}

struct member *member_by_id(const struct log *log, const struct uuid *id)
{
	FOR_EACH_MEMBER (log, member) {
		if (!member->departed_at && uuid_equal(&member->record.id, id))
			return member;
	}
	return NULL;
}

struct member *member_by_disk(const struct log *log, const struct disk *disk)
{
	FOR_EACH_MEMBER (log, member) {
		if (member->disk == disk)
			return member;
	}
	return NULL;
}

struct member *member_new(struct log *log, const struct member_record *record)
{
	struct member *member = g_new0(struct member, 1);
	member->record = *record;
	member->record.path = g_strdup(record->path);
	member->state = MEMBER_MISSING;
	log->members[record->slot] = member;
	log->member_limit = MAX(log->member_limit, record->slot + 1U);
	return member;
}

void member_free(struct log *log, struct member *member)
{
	log->members[member->record.slot] = NULL;
	disk_put(member->disk);
	g_free(member->record.path);
	g_free(member);
}

bool member_is_placeable(const struct member *member)
{
	return member->state == MEMBER_ONLINE && !member->record.leaving;
}

/*
 * While the membership changes, a quorum is a majority of the old voters and of the new ones.
 * Otherwise the two sets could each go on without the other.
 */
bool tally_is_majority(const struct tally *tally)
{
	return tally->lead > 0 && tally->old_lead > 0;
}

void tally_vote(struct tally *tally, const struct member_record *member, bool aye)
{
	int vote = aye ? 1 : -1;
	tally->lead += member->leaving ? 0 : vote;
	tally->old_lead += member->was_voter ? vote : 0;
}

bool has_online_majority(const struct log *log)
{
	struct tally tally = { 0, 0 };
	FOR_EACH_MEMBER (log, member)
		tally_vote(&tally, &member->record, member->state == MEMBER_ONLINE);
	return tally_is_majority(&tally);
}

bool has_departed_members(const struct log *log)
{
	FOR_EACH_MEMBER (log, member) {
		if (member->departed_at)
			return true;
	}
	return false;
}

bool has_enough_disks(const struct log *log, struct why *why)
{
	unsigned voters = 0;
	unsigned away = 0;
	FOR_EACH_MEMBER (log, member) {
		voters += !member->record.leaving;
		away += !member->record.leaving && member->state != MEMBER_ONLINE;
	}
	bool majority = has_online_majority(log);
	if (majority && away <= log->geometry.m)
		return true;
	why_fail(why, 0,
		 "%u of the pool's %u disks are missing or failed, and writing needs %s; bring "
		 "them back, or run `cauchyfs replace` if they are gone for good",
		 away, voters, majority ? "no more missing than the parity" : "a majority");
	return false;
}

void writability_changed(struct log *log)
{
	struct why ignored;
	bool enough = log->forced || has_enough_disks(log, &ignored);
	log->write_error = log->read_only ? -EROFS : log->epoch_started && enough ? 0 : -EIO;
}

void layout_changed(struct log *log)
{
	writability_changed(log);
	log->layout_version++;
	log->troubles++;
	os_broadcast(&log->trouble);
	space_changed(log);
}

/* What was not flushed there may be gone, even if the disk comes back and a flush then succeeds. */
static void expose_unflushed(struct log *log, const struct member *member)
{
	for (unsigned i = 0; i < log->active->len; i++) {
		struct segment *segment = g_ptr_array_index(log->active, i);
		if (!segment->open && segment->rows == segment->flushed_rows)
			continue;
		for (unsigned column = 0; column < geometry_width(segment->record.geometry);
		     column++)
			segment->exposed |= segment->record.members[column] == member->record.slot;
	}
}

void member_lose(struct log *log, struct member *member, enum member_state state, int cause)
{
	bool was_online = member->state == MEMBER_ONLINE;
	member->state = state;
	if (!was_online)
		return;
	expose_unflushed(log, member);
	layout_changed(log);
	if (state == MEMBER_MISSING)
		event_emit(log->config.events, EVENT_ERROR, "disk-missing",
			   "%s is gone; run `cauchyfs status`", member->record.path);
	else
		event_emit(log->config.events, EVENT_ERROR, "disk-failed",
			   "%s has failed: %s; run `cauchyfs status`", member->record.path,
			   cause == -ETIMEDOUT ? "it does not answer" : g_strerror(-cause));
}

/* A disk that is out of inodes, or over a quota, still shows free room to the next probe. */
static void note_write_error(struct log *log, struct member *member, int err)
{
	if (is_out_of_space(err)) {
		member->space.free_bytes = 0;
		member->shunned_until = os_now() + SHUN_TIME;
		space_changed(log);
		return;
	}
	member->record.errors.write++;
	log->changes++;
	member_lose(log, member, MEMBER_FAILED, err);
}

static void note_read_error(struct log *log, struct member *member, int err)
{
	/* A late read is the monitor's to judge, since the disk may only be spinning up. */
	if (err == -ETIMEDOUT)
		return;
	member->record.errors.read++;
	log->changes++;
}

static void note_errors(struct log *log, const struct io_batch *batch,
			void (*note)(struct log *log, struct member *member, int err))
{
	for (unsigned i = 0; i < io_count(batch); i++) {
		const struct io *io = io_at(batch, i);
		if (!io->result)
			continue;
		os_lock(&log->lock);
		struct member *member = member_by_disk(log, io->disk);
		if (member)
			note(log, member, io->result);
		os_unlock(&log->lock);
	}
}

void note_writes(struct log *log, const struct io_batch *batch)
{
	note_errors(log, batch, note_write_error);
}

void note_reads(struct log *log, const struct io_batch *batch)
{
	note_errors(log, batch, note_read_error);
}

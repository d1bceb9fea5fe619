#include "fs/heal/plan.h"

#include "fs/log/membership.h"

struct layout layout_load(struct log *log)
{
	struct log_status status;
	log_status(log, &status);
	return (struct layout){ status.geometry, log_members(log) };
}

void layout_clear(struct layout *layout)
{
	g_array_unref(layout->members);
}

struct member_info *layout_member(const struct layout *layout, uint16_t slot)
{
	if (slot < layout->members->len && layout_at(layout, slot)->slot == slot)
		return layout_at(layout, slot);
	for (unsigned i = 0; i < layout->members->len; i++)
		if (layout_at(layout, i)->slot == slot)
			return layout_at(layout, i);
	return NULL;
}

struct member_info *layout_heir(const struct layout *layout, struct member_info *member)
{
	for (unsigned hops = 0; member && hops < layout->members->len; hops++) {
		if (!member->leaving)
			return member;
		member = layout_member(layout, member->successor);
	}
	return NULL;
}

bool member_takes_shards(const struct member_info *member)
{
	return member->state == MEMBER_ONLINE && !member->leaving;
}

struct disk_counts layout_count(const struct layout *layout)
{
	struct disk_counts counts = { 0 };
	for (unsigned i = 0; i < layout->members->len; i++) {
		counts.staying += !layout_at(layout, i)->leaving;
		counts.usable += member_takes_shards(layout_at(layout, i));
	}
	return counts;
}

bool segment_awaits_disk(const struct layout *layout, const struct segment_info *segment)
{
	for (unsigned column = 0; column < segment_columns(segment); column++) {
		const struct member_info *member = layout_member(layout, segment->members[column]);
		if (member && !member->leaving && member->state != MEMBER_ONLINE)
			return true;
	}
	return false;
}

uint64_t segment_missing_columns(const struct layout *layout, const struct segment_info *segment)
{
	uint64_t missing = 0;
	for (unsigned column = 0; column < segment_columns(segment); column++) {
		const struct member_info *member = layout_member(layout, segment->members[column]);
		missing |= (uint64_t)(!member || member->state == MEMBER_MISSING) << column;
	}
	return missing;
}

static uint64_t shard_bytes(const struct segment_info *segment)
{
	return ((uint64_t)segment->rows + 1) * BLOCK_BYTES;
}

static bool is_taken(const struct segment_info *segment, const struct step *step, uint16_t slot)
{
	for (unsigned column = 0; column < segment_columns(segment); column++)
		if (segment->members[column] == slot)
			return true;
	for (size_t i = 0; i < step->count; i++)
		if (step->targets[i].member == slot)
			return true;
	return false;
}

static struct member_info *roomiest_other(const struct layout *layout,
					  const struct segment_info *segment,
					  const struct step *step)
{
	struct member_info *best = NULL;
	for (unsigned i = 0; i < layout->members->len; i++) {
		struct member_info *member = layout_at(layout, i);
		if (member_takes_shards(member) && member->spare_bytes >= shard_bytes(segment) &&
		    (!best || member->spare_bytes > best->spare_bytes) &&
		    !is_taken(segment, step, member->slot))
			best = member;
	}
	return best;
}

static void add_target(struct step *step, unsigned column, struct member_info *member,
		       uint64_t bytes)
{
	step->kind = STEP_REBUILD;
	step->targets[step->count++] = (struct mend_target){ column, member->slot };
	member->free_bytes -= MIN(member->free_bytes, bytes);
	member->spare_bytes -= MIN(member->spare_bytes, bytes);
}

/* Heirs choose first, so that no other column takes their place. Returns the columns left over. */
static uint64_t target_heirs(struct layout *layout, const struct segment_info *segment,
			     struct step *step)
{
	uint64_t homeless = 0;
	for (unsigned column = 0; column < segment_columns(segment); column++) {
		struct member_info *member = layout_member(layout, segment->members[column]);
		struct member_info *heir = layout_heir(layout, member);
		if (heir && heir->state != MEMBER_ONLINE)
			continue;
		if (heir && heir == member) {
			if (has_column(segment->bad, column))
				add_target(step, column, heir, 0);
		} else if (heir && heir->free_bytes >= shard_bytes(segment) &&
			   !is_taken(segment, step, heir->slot)) {
			add_target(step, column, heir, shard_bytes(segment));
		} else {
			homeless |= UINT64_C(1) << column;
		}
	}
	return homeless;
}

/* While disks are merely away, new segments are narrower than they should be. */
static bool can_reshape(const struct layout *layout, const struct segment_info *segment)
{
	struct disk_counts disks = layout_count(layout);
	unsigned m = layout->geometry.m;
	unsigned width = m + layout->geometry.k;
	/* Metadata's extra copy can wait for the disks, but not the copies that m calls for. */
	if (segment->kind == SEGMENT_MIRRORED)
		width = m + (segment->geometry.m < m ? 1 : 2);
	return disks.usable == disks.staying || disks.usable >= width;
}

struct step plan_segment(struct layout *layout, const struct segment_info *segment)
{
	struct step step = { STEP_NONE };
	if (!segment->open && !segment_live_bytes(segment))
		return step;

	uint64_t homeless = target_heirs(layout, segment, &step);
	for (unsigned column = 0; column < segment_columns(segment); column++) {
		if (!has_column(homeless, column))
			continue;
		struct member_info *other = roomiest_other(layout, segment, &step);
		if (!other)
			return (struct step){ .kind = STEP_REWRITE };
		add_target(&step, column, other, shard_bytes(segment));
	}
	if (step.kind == STEP_NONE && segment->narrow && can_reshape(layout, segment))
		step.kind = STEP_REWRITE;
	return step;
}

static uint64_t total_spare(const struct layout *layout)
{
	uint64_t total = 0;
	for (unsigned i = 0; i < layout->members->len; i++)
		if (member_takes_shards(layout_at(layout, i)))
			total += layout_at(layout, i)->spare_bytes;
	return total;
}

struct step plan_balance(struct layout *layout, const struct segment_info *segment)
{
	struct step step = { STEP_NONE };
	if (segment->open || segment->unavailable || !segment_live_bytes(segment))
		return step;
	/* Short of copies, it keeps to the disks that did not fail. Adding more needs no move. */
	if (segment->geometry.k == 1 && segment->geometry.m < layout->geometry.m)
		return step;

	/* A disk holds one shard of a segment, so it can use only this share of all room. */
	uint64_t usable = total_spare(layout) / (layout->geometry.k + layout->geometry.m);
	uint64_t bytes = shard_bytes(segment);
	struct member_info *to = roomiest_other(layout, segment, &step);
	if (!to || to->spare_bytes < usable + bytes)
		return step;

	struct member_info *from = NULL;
	unsigned from_column = 0;
	for (unsigned column = 0; column < segment_columns(segment); column++) {
		struct member_info *member = layout_member(layout, segment->members[column]);
		if (member && (!from || member->free_bytes < from->free_bytes)) {
			from = member;
			from_column = column;
		}
	}
	if (!from || from->spare_bytes + bytes / 2 > usable)
		return step;
	add_target(&step, from_column, to, bytes);
	from->free_bytes += bytes;
	from->spare_bytes += bytes;
	return step;
}

/* The geometry that new segments would get. */
static struct geometry narrowed(const struct layout *layout)
{
	return geometry_narrow(layout->geometry, layout_count(layout).usable);
}

static uint64_t capacity(const struct layout *layout, bool once_emptied)
{
	uint64_t room[LOG_MAX_MEMBERS + LOG_MAX_DISKS];
	unsigned disks = 0;
	for (unsigned i = 0; i < layout->members->len && disks < G_N_ELEMENTS(room); i++) {
		const struct member_info *member = layout_at(layout, i);
		if (member_takes_shards(member))
			room[disks++] =
				member->spare_bytes + (once_emptied ? member->shard_bytes : 0);
	}
	return disks ? geometry_capacity(narrowed(layout), room, disks) : 0;
}

/* The bytes of file data that take as much room as the segment's live bytes. */
static uint64_t weight(const struct layout *layout, const struct segment_info *segment)
{
	if (segment->kind == SEGMENT_DATA)
		return segment->blob_bytes;
	struct geometry geometry = narrowed(layout);
	double copies = (double)(geometry.m + 2) * geometry.k / (geometry.k + geometry.m);
	return segment->blob_bytes + (uint64_t)((double)segment->page_bytes * copies);
}

static void give_back_room(struct layout *layout, const struct segment_info *segment)
{
	for (unsigned column = 0; column < segment_columns(segment); column++) {
		struct member_info *member = layout_member(layout, segment->members[column]);
		if (member)
			member->spare_bytes += shard_bytes(segment);
	}
}

struct forecast plan_forecast(struct layout *layout, const GArray *segments)
{
	struct forecast forecast = { .fits = capacity(layout, true) };
	uint64_t rewritten = 0;
	for (unsigned i = 0; i < segments->len; i++) {
		const struct segment_info *segment =
			&g_array_index(segments, struct segment_info, i);
		forecast.held += weight(layout, segment);
		if (plan_segment(layout, segment).kind == STEP_REWRITE) {
			rewritten += weight(layout, segment);
			give_back_room(layout, segment);
		}
	}
	uint64_t room = capacity(layout, false);
	if (rewritten <= room)
		forecast.fits = MAX(forecast.fits, forecast.held);
	else
		forecast.fits = MIN(forecast.fits, forecast.held - (rewritten - room));
	return forecast;
}

/*
 * Room: how large segments are, where they go, what each disk keeps in reserve, and `df`.
 *
 * Users leave the cleaner room to rewrite the largest segment twice over. The cleaner leaves room
 * for the metadata that two commits could write.
 */
#include <stdlib.h>

#include "fs/log/membership.h"
#include "fs/log/state.h"

#define MIN_SHARD_BYTES (256 * KIB)
#define MAX_SHARD_BYTES (256 * MIB)
#define MIN_SHARDS_PER_DISK 64
#define MIN_STRIPES_PER_SEGMENT 4
#define METADATA_SEGMENTS 128 /* past so many they grow, since the root must list them all */
#define MAX_DIRTY_METADATA (64 * MIB)
#define METADATA_BYTES_PER_CHANGE 128
/* Rewriting a segment for less than this share of it would cost more than the room is worth. */
#define LEAST_GAIN_DIVISOR 32

static int compare_descending(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a;
	uint64_t second = *(const uint64_t *)b;
	return (first < second) - (first > second);
}

struct geometry geometry_narrow(struct geometry geometry, unsigned disks)
{
	disks = CLAMP(disks, 1, LOG_MAX_COLUMNS);
	unsigned m = MIN(geometry.m, disks - 1);
	return (struct geometry){ MIN(geometry.k, disks - m), m };
}

struct geometry geometry_for(const struct log *log, enum segment_kind kind)
{
	struct geometry mirrored = { 1, log->geometry.m + 1 };
	return geometry_narrow(kind == SEGMENT_MIRRORED ? mirrored : log->geometry,
			       log->shard_takers);
}

/* It follows the smallest of the disks that a segment would best be placed on. */
static uint64_t choose_shard_bytes(const struct log *log)
{
	if (log->config.shard_bytes)
		return log->config.shard_bytes;
	uint64_t sizes[LOG_MAX_MEMBERS] = { 0 };
	unsigned count = 0;
	FOR_EACH_MEMBER (log, member) {
		if (member_is_placeable(member))
			sizes[count++] = member->space.free_bytes + member->shard_bytes;
	}
	qsort(sizes, count, sizeof(sizes[0]), compare_descending);
	uint64_t size = sizes[geometry_width(geometry_for(log, SEGMENT_DATA)) - 1];
	uint64_t bytes = MIN_SHARD_BYTES;
	/* The slack keeps the filesystem's own overhead from halving the size on a round disk. */
	while (bytes < MAX_SHARD_BYTES && 2 * bytes * MIN_SHARDS_PER_DISK <= size + size / 4)
		bytes *= 2;
	return bytes;
}

/* Metadata dies young, so its segments are smaller and come back sooner. */
uint64_t shard_bytes_for(const struct log *log, enum stream_id stream)
{
	if (stream != STREAM_METADATA)
		return log->shard_target;
	uint64_t bytes = MAX(log->shard_target / 4, MIN(log->shard_target, 4 * MIB));
	return MAX(bytes, (uint64_t)log->page_bytes / METADATA_SEGMENTS);
}

uint32_t cell_blocks_for(uint64_t shard_bytes)
{
	return (uint32_t)CLAMP(shard_bytes / BLOCK_BYTES / MIN_STRIPES_PER_SEGMENT, 1,
			       BUFFER_BLOCKS - 1);
}

static uint64_t metadata_headroom(const struct log *log)
{
	return CLAMP(2 * log->shard_target, 256 * KIB, 32 * MIB);
}

static uint64_t reserve_for(const struct log *log, enum stream_id stream)
{
	if (stream == STREAM_METADATA)
		return 0;
	uint64_t metadata =
		metadata_headroom(log) + 2 * MIN((uint64_t)log->page_bytes, MAX_DIRTY_METADATA);
	uint64_t cleaner = 2 * MAX(log->shard_target, log->largest_shard);
	return metadata + (stream == STREAM_USER ? cleaner : 0);
}

static uint64_t less(uint64_t bytes, uint64_t taken)
{
	return bytes > taken ? bytes - taken : 0;
}

uint64_t member_room(const struct log *log, const struct member *member, enum stream_id stream)
{
	if (member->state != MEMBER_ONLINE)
		return 0;
	return less(member->space.free_bytes, reserve_for(log, stream));
}

static uint64_t stripe_room(const struct log *log)
{
	return row_offset(cell_blocks_for(log->shard_target) + 1);
}

/* Metadata tries any disk, since root may write where `df` shows nothing. */
static bool fits_a_stripe(const struct log *log, const struct member *member, enum stream_id stream)
{
	return member_is_placeable(member) &&
	       (stream == STREAM_METADATA || member_room(log, member, stream) >= stripe_room(log));
}

static bool enough_disks_have(const struct log *log, enum stream_id stream, uint64_t room)
{
	unsigned disks = 0;
	FOR_EACH_MEMBER (log, member)
		disks += member_is_placeable(member) && member_room(log, member, stream) >= room;
	return disks >= geometry_width(geometry_for(log, SEGMENT_DATA));
}

void space_changed(struct log *log)
{
	log->shard_takers = 0;
	FOR_EACH_MEMBER (log, member)
		log->shard_takers += member_is_placeable(member);
	log->shard_target = choose_shard_bytes(log);
	log->change_budget = metadata_headroom(log) / METADATA_BYTES_PER_CHANGE;
	for (enum stream_id stream = 0; stream < STREAM_COUNT; stream++)
		log->has_room[stream] = enough_disks_have(log, stream, stripe_room(log));
	uint64_t shard = MAX(log->shard_target, log->largest_shard);
	log->has_room_for_names = enough_disks_have(log, STREAM_CLEANER, shard + stripe_room(log));
	log->is_short_of_room = !enough_disks_have(log, STREAM_USER, 2 * shard);
}

bool log_has_room_for_names(struct log *log)
{
	return log->has_room_for_names;
}

bool log_is_short_of_room(struct log *log)
{
	return log->is_short_of_room;
}

bool log_has_room(struct log *log, enum stream_id stream)
{
	return log->has_room[stream];
}

uint64_t log_change_budget(struct log *log)
{
	return log->change_budget;
}

struct candidate {
	bool shunned;
	uint64_t free_bytes;
	uint64_t shard_bytes;
	uint16_t slot;
};

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *first = a;
	const struct candidate *second = b;
	if (first->shunned != second->shunned)
		return first->shunned - second->shunned;
	if (first->free_bytes != second->free_bytes)
		return first->free_bytes > second->free_bytes ? -1 : 1;
	if (first->shard_bytes != second->shard_bytes)
		return first->shard_bytes < second->shard_bytes ? -1 : 1;
	return first->slot - second->slot;
}

/* Parity is read only after a loss, so each disk takes its turn at holding it. */
static void shuffle_columns(struct segment_record *record)
{
	uint64_t state = record->nonce + record->id;
	for (unsigned left = geometry_width(record->geometry); left > 1; left--) {
		state = (state ^ state >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
		unsigned other = (unsigned)(state >> 40) % left;
		uint16_t slot = record->members[other];
		record->members[other] = record->members[left - 1];
		record->members[left - 1] = slot;
	}
}

int place_segment(const struct log *log, enum stream_id stream, struct segment_record *record)
{
	record->kind = stream == STREAM_METADATA ? SEGMENT_MIRRORED : SEGMENT_DATA;
	record->geometry = geometry_for(log, record->kind);
	struct candidate candidates[LOG_MAX_MEMBERS];
	uint64_t now = os_now();
	unsigned count = 0;
	FOR_EACH_MEMBER (log, member) {
		if (fits_a_stripe(log, member, stream))
			candidates[count++] =
				(struct candidate){ now < member->shunned_until,
						    member->space.free_bytes, member->shard_bytes,
						    member->record.slot };
	}
	if (count < geometry_width(record->geometry))
		return -ENOSPC;
	qsort(candidates, count, sizeof(candidates[0]), compare_candidates);
	for (unsigned column = 0; column < geometry_width(record->geometry); column++)
		record->members[column] = candidates[column].slot;
	shuffle_columns(record);
	return 0;
}

/*
 * A stripe takes a cell from each of k + m disks, so no disk can give more than the total divided
 * by that width. Leave out the disks that have more, one column each, until none has.
 */
uint64_t geometry_capacity(struct geometry geometry, const uint64_t room[], unsigned disks)
{
	unsigned width = geometry_width(geometry);
	if (disks < width || disks > LOG_MAX_MEMBERS || !width)
		return 0;
	uint64_t sorted[LOG_MAX_MEMBERS] = { 0 };
	uint64_t total = 0;
	for (unsigned i = 0; i < disks; i++)
		total += sorted[i] = room[i];
	qsort(sorted, disks, sizeof(sorted[0]), compare_descending);
	for (unsigned i = 0; width > 1 && sorted[i] > total / width; i++) {
		total -= sorted[i];
		width--;
	}
	return total / width / BUFFER_BLOCKS * (BUFFER_BLOCKS - 1) * geometry.k;
}

uint64_t segment_reclaimable(const struct log *log, const struct segment *segment)
{
	struct geometry data = geometry_for(log, SEGMENT_DATA);
	g_assert(data.k);
	uint64_t copy =
		(uint64_t)segment->blob_bytes / data.k * geometry_width(data) +
		(uint64_t)segment->page_bytes * geometry_width(geometry_for(log, SEGMENT_MIRRORED));
	uint64_t size = (uint64_t)segment->record.rows * BLOCK_BYTES *
			geometry_width(segment->record.geometry);
	/* The copy needs its rows of checksums too. */
	uint64_t gain = less(size, copy + copy / cell_blocks_for(log->shard_target));
	return gain >= size / LEAST_GAIN_DIVISOR ? gain : 0;
}

/* What each of its shards would give back. */
static uint64_t reclaimable_per_shard(const struct log *log, const struct segment *segment)
{
	return segment_reclaimable(log, segment) / geometry_width(segment->record.geometry) +
	       (uint64_t)(segment->reserved_rows - segment->rows) * BLOCK_BYTES;
}

void log_space(struct log *log, struct log_space *space)
{
	uint64_t reclaimable[LOG_MAX_MEMBERS] = { 0 };
	uint64_t used = 0;
	os_lock(&log->lock);
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, log->segments);
	for (gpointer element; g_hash_table_iter_next(&iterator, NULL, &element);) {
		const struct segment *segment = element;
		unsigned k = segment->record.geometry.k;
		uint64_t bytes = reclaimable_per_shard(log, segment);
		for (unsigned column = 0; column < k + segment->record.geometry.m; column++)
			reclaimable[segment->record.members[column]] += bytes;
		used += (uint64_t)(segment->blob_bytes + segment->page_bytes) +
			(uint64_t)(segment->rows - segment->record.rows) * BLOCK_BYTES * k;
	}
	add_retired_bytes(log, reclaimable);

	uint64_t room[LOG_MAX_MEMBERS];
	unsigned disks = 0;
	FOR_EACH_MEMBER (log, member) {
		if (member_is_placeable(member))
			room[disks++] =
				less(member->space.free_bytes + reclaimable[member->record.slot],
				     reserve_for(log, STREAM_USER));
	}
	uint64_t capacity = geometry_capacity(geometry_for(log, SEGMENT_DATA), room, disks);
	/* Short cells spend more of their rows on checksums than geometry_capacity() allows for. */
	space->available = capacity - capacity / (cell_blocks_for(log->shard_target) + 1) +
			   capacity / BUFFER_BLOCKS;
	struct geometry data = geometry_for(log, SEGMENT_DATA);
	space->stripe_bytes = (uint64_t)cell_blocks_for(log->shard_target) * BLOCK_BYTES * data.k;
	space->segment_bytes = log->shard_target * geometry_width(data);
	space->total = space->available + used;
	os_unlock(&log->lock);
}

uint32_t log_wasteful_metadata(struct log *log)
{
	os_lock(&log->lock);
	uint64_t waste = 0;
	unsigned count = 0;
	const struct segment *emptiest = NULL;
	const struct segment *smallest = NULL;
	for (unsigned i = 0; i < log->active->len; i++) {
		const struct segment *segment = g_ptr_array_index(log->active, i);
		if (segment->open || !segment->page_bytes || segment->blob_bytes)
			continue;
		count++;
		waste += less((uint64_t)segment->rows * BLOCK_BYTES, (uint64_t)segment->page_bytes);
		if (!emptiest ||
		    segment->page_bytes * emptiest->rows < emptiest->page_bytes * segment->rows)
			emptiest = segment;
		if (!smallest || segment->page_bytes < smallest->page_bytes)
			smallest = segment;
	}
	/* Each mount leaves a segment, and a root has room for a few hundred. */
	uint64_t live = (uint64_t)log->page_bytes;
	const struct segment *victim = NULL;
	if (waste > live + MIN(log->shard_target, MIB) / 2)
		victim = emptiest;
	else if (count > 8 + 2 * live / shard_bytes_for(log, STREAM_METADATA))
		victim = smallest;
	uint32_t id = victim ? victim->record.id : 0;
	os_unlock(&log->lock);
	return id;
}

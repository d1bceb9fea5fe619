/* The shard files' lengths: making segments, setting room aside, and giving it back. */
#include "fs/log/state.h"

#define MAX_AHEAD_ROWS (32 * MIB / BLOCK_BYTES)
#define PAGED_AHEAD_ROWS (4 * MIB / BLOCK_BYTES) /* short enough not to stall a writer */
#define ZEROED_ROWS (BUFFER_BLOCKS - 1)
#define STEADY_COMMITS 8
#define MAX_ATTEMPTS 8
#define MAX_BALLAST_BYTES (32 * MIB)
#define MIN_BALLAST_BYTES (256 * KIB)
#define EASILY_FILLED_BYTES GIB /* a disk with less free gets twice that */

static uint32_t rows_with_room(const struct log *log, const struct segment *segment,
			       enum stream_id id)
{
	uint64_t room = UINT32_MAX;
	for (unsigned column = 0; column < geometry_width(segment->record.geometry); column++)
		room = MIN(room, member_room(log, segment_member(log, segment, column), id));
	return segment->reserved_rows + (uint32_t)(room / BLOCK_BYTES);
}

int add_shard_header(struct io_batch *batch, struct log *log, const struct segment *segment,
		     unsigned column, struct disk *disk)
{
	struct buffer *buffer = buffer_get(log->config.buffers);
	if (!buffer)
		return -ENOMEM;
	struct cell_identity identity = { &log->pool, &segment->record, 0, 0, column };
	cell_header_encode(buffer->bytes, &identity);
	char path[IO_NAME_BYTES];
	shard_path(&segment->record, column, path);
	struct io *io = io_add(batch, IO_WRITE, disk, path);
	io->create = true;
	io->tag = column;
	io_set_data(io, 0, buffer, 0, BLOCK_BYTES);
	buffer_put(buffer);
	return 0;
}

/*
 * The first write to room that was only set aside makes the disk's filesystem commit its own
 * metadata. So while small commits keep coming, their room is written with zeros beforehand.
 */
static bool wants_zeros(const struct log *log, const struct segment *segment)
{
	return segment->record.kind == SEGMENT_MIRRORED && log->small_commits >= STEADY_COMMITS &&
	       !log->is_short_of_room;
}

static uint64_t most_rows_ahead(const struct log *log, const struct segment *segment)
{
	const struct member *member = segment_member(log, segment, 0);
	return member->space.allocates_by_page ? PAGED_AHEAD_ROWS : MAX_AHEAD_ROWS;
}

static uint64_t rows_ahead(const struct log *log, const struct segment *segment,
			   uint64_t streak_rows)
{
	if (wants_zeros(log, segment))
		return ZEROED_ROWS;
	return MIN(streak_rows, most_rows_ahead(log, segment));
}

/* Called with the lock held, which it drops meanwhile. No stripe can have these rows yet. */
static int write_zeros(struct log *log, struct segment *segment, uint32_t end)
{
	size_t bytes = MIN(end - segment->usable_rows, BUFFER_BLOCKS) * BLOCK_BYTES;
	os_unlock(&log->lock);
	struct buffer *zeros = buffer_get(log->config.buffers);
	if (zeros)
		memset(zeros->bytes, 0, bytes);
	struct io_batch *batch = io_batch_new();
	os_lock(&log->lock);
	for (unsigned column = 0; zeros && column < geometry_width(segment->record.geometry);
	     column++) {
		const struct member *member = segment_member(log, segment, column);
		struct io *io = member && member->space.overwrites_in_place
					? add_shard_io(batch, IO_WRITE, log, segment, column)
					: NULL;
		if (io)
			io_set_data(io, row_offset(end) - bytes, zeros, 0, bytes);
	}
	os_unlock(&log->lock);
	int err = io_run(batch, log->config.disk_timeout);
	note_writes(log, batch);
	io_batch_free(batch);
	buffer_put(zeros);
	os_lock(&log->lock);
	return err;
}

/* Called with the lock held, which it drops meanwhile. The first call makes the files. */
static int allocate_rows(struct log *log, struct segment *segment, uint32_t rows)
{
	bool first = !segment->reserved_rows && !segment->rows;
	uint64_t from = first ? 0 : row_offset(segment->reserved_rows);
	unsigned width = geometry_width(segment->record.geometry);
	struct io_batch *batch = io_batch_new();
	int err = 0;
	for (unsigned column = 0; column < width && !err; column++) {
		struct io *io = add_shard_io(batch, IO_ALLOCATE, log, segment, column);
		if (!io) {
			err = -EIO;
			break;
		}
		io->offset = from;
		io->length = row_offset(rows) - from;
		io->create = first;
		struct device_space *space = &segment_member(log, segment, column)->space;
		space->free_bytes -= MIN(space->free_bytes, io->length);
	}
	/* Also after a failure, so that a trim takes back what some of the disks did give. */
	segment_set_reserved(log, segment, rows);
	segment->resized = true;
	space_changed(log);
	os_unlock(&log->lock);

	for (unsigned column = 0; first && column < width && !err; column++)
		err = add_shard_header(batch, log, segment, column, io_at(batch, column)->disk);
	if (!err) {
		err = io_run(batch, log->config.disk_timeout);
		note_writes(log, batch);
	}
	io_batch_free(batch);
	os_lock(&log->lock);
	return err;
}

static void begin_resize(struct log *log, struct segment *segment)
{
	while (segment->reserving)
		os_wait(&log->reserved, &log->lock);
	segment->reserving = true;
}

static void end_resize(struct log *log, struct segment *segment)
{
	segment->reserving = false;
	os_broadcast(&log->reserved);
}

/* Called with the lock held. Sets aside `needed` rows in all, and more for a busy stream. */
static int reserve_rows(struct log *log, struct segment *segment, enum stream_id id,
			uint32_t needed, uint64_t streak_rows)
{
	begin_resize(log, segment);
	uint64_t ahead = rows_ahead(log, segment, streak_rows);
	int err = 0;
	if (segment->usable_rows < needed && segment->open && !segment->closing) {
		uint32_t possible = MIN(rows_with_room(log, segment, id), segment->row_limit);
		if (id == STREAM_METADATA)
			possible = MAX(possible, needed);
		/* Near the end, leave the other streams their share. */
		uint64_t wanted = needed + MIN(ahead, (possible - needed) / 2);
		if (possible == segment->row_limit && possible - needed <= ahead)
			wanted = possible;
		err = possible < needed ? -ENOSPC : allocate_rows(log, segment, (uint32_t)wanted);
		if (!err && wants_zeros(log, segment))
			err = write_zeros(log, segment, (uint32_t)wanted);
		if (!err)
			segment->usable_rows = (uint32_t)wanted;
		else if (possible >= needed)
			segment->closing = true;
	}
	end_resize(log, segment);
	return err || segment->usable_rows >= needed ? err : -EAGAIN;
}

bool segment_is_short_ahead(const struct log *log, const struct segment *segment,
			    uint64_t streak_rows)
{
	return !segment->reserving && segment->usable_rows < segment->row_limit &&
	       segment->usable_rows < segment->rows + rows_ahead(log, segment, streak_rows) / 2;
}

void segment_reserve_ahead(struct log *log, struct segment *segment, enum stream_id id,
			   uint64_t streak_rows)
{
	os_lock(&log->lock);
	if (segment_is_short_ahead(log, segment, streak_rows))
		reserve_rows(log, segment, id, segment->usable_rows + 1, streak_rows);
	os_unlock(&log->lock);
}

bool stream_segment_is_fit(const struct log *log, const struct stream *stream)
{
	const struct segment *segment = stream->segment;
	return segment && !segment->closing && !segment->exposed &&
	       segment->layout_version == log->layout_version;
}

void stream_close_segment(struct log *log, struct stream *stream)
{
	struct segment *segment = g_steal_pointer(&stream->segment);
	if (!segment)
		return;
	segment->open = false;
	/* No root names a segment that has no rows. */
	if (!segment->rows && !segment->stored)
		segment_retire(log, segment, 0);
	monitor_request_tidy(log);
}

static int open_segment(struct log *log, struct stream *stream)
{
	if (log->next_segment == UINT32_MAX)
		return -EOVERFLOW;
	struct segment_record record = {
		.id = log->next_segment,
		.epoch = log->lineage.id.epoch,
		.nonce = log->lineage.id.nonce,
	};
	int err = place_segment(log, stream->id, &record);
	if (err)
		return err;
	log->next_segment++;
	struct segment *segment = segment_insert(log, &record);
	uint64_t shard_bytes = shard_bytes_for(log, stream->id);
	segment->cell_blocks = cell_blocks_for(shard_bytes);
	segment->row_limit = (uint32_t)MAX(shard_bytes / BLOCK_BYTES / segment->cell_blocks, 1) *
			     (segment->cell_blocks + 1);
	segment->layout_version = log->layout_version;
	segment->open = true;
	segment_activate(log, segment);
	stream->segment = segment;
	return 0;
}

static uint32_t rows_needed(const struct segment *segment, uint32_t rows)
{
	uint32_t full = segment->cell_blocks + 1;
	return segment->rows + (rows ? MIN(rows, full) : full);
}

/* Called with the lock held. */
static int try_to_make_room(struct log *log, struct stream *stream, uint32_t rows)
{
	enum stream_id id = stream->id;
	if (!stream_segment_is_fit(log, stream) ||
	    rows_needed(stream->segment, rows) > stream->segment->row_limit) {
		stream_close_segment(log, stream);
		int err = open_segment(log, stream);
		if (err)
			return err;
	}
	struct segment *segment = stream->segment;
	uint64_t ahead = MAX(stream->streak_rows, id == STREAM_METADATA ? 32 : 0);
	int err = reserve_rows(log, segment, id, rows_needed(segment, rows), ahead);
	/* Other disks may have room. If not, this segment is as good as a new one later. */
	if (err == -ENOSPC && log->has_room[id])
		segment->closing = true;
	return err;
}

int stream_make_room(struct log *log, struct stream *stream, uint32_t rows)
{
	enum stream_id id = stream->id;
	os_lock(&log->lock);
	bool ready = stream_segment_is_fit(log, stream) &&
		     stream->segment->usable_rows >= rows_needed(stream->segment, rows);
	os_unlock(&log->lock);

	int err = 0;
	for (int attempt = 0; !ready && attempt < MAX_ATTEMPTS; attempt++) {
		probe_disks(log, PROMPT_TIMEOUT);
		if (log->write_error)
			return log->write_error;
		os_lock(&log->lock);
		err = try_to_make_room(log, stream, rows);
		os_unlock(&log->lock);
		ready = !err;
		if (!is_out_of_space(err))
			continue;
		if (id == STREAM_METADATA ? !release_ballast(log) && attempt : !log->has_room[id])
			break;
	}
	if (is_out_of_space(err))
		return -ENOSPC;
	return !err || err == -ENOMEM || err == -EOVERFLOW ? err : -EIO;
}

/* Called with the lock held. An open segment's stream must be locked, with no stripe open. */
static void trim_segment(struct log *log, struct segment *segment)
{
	segment_hold(segment);
	begin_resize(log, segment);
	struct io_batch *batch = io_batch_new();
	for (unsigned column = 0; column < geometry_width(segment->record.geometry); column++) {
		struct io *io = add_shard_io(batch, IO_TRUNCATE, log, segment, column);
		if (io)
			io->offset = row_offset(segment->rows);
	}
	segment->usable_rows = segment->rows;
	segment_set_reserved(log, segment, segment->rows);
	os_unlock(&log->lock);
	/* A shard that stays long only wastes room until the next survey. */
	if (io_run(batch, log->config.disk_timeout))
		fail_late_disks(log, batch);
	io_batch_free(batch);
	os_lock(&log->lock);
	end_resize(log, segment);
	segment_put(segment);
}

void trim_closed_segments(struct log *log)
{
	os_lock(&log->lock);
	for (unsigned i = 0; i < log->active->len;) {
		struct segment *segment = g_ptr_array_index(log->active, i++);
		if (!segment->open && segment->reserved_rows > segment->rows) {
			trim_segment(log, segment);
			i = 0;
		}
	}
	os_unlock(&log->lock);
}

static void trim_stream(struct log *log, struct stream *stream)
{
	os_lock(&stream->lock);
	os_lock(&log->lock);
	struct segment *segment = stream->segment;
	if (segment && !stream->stripe) {
		stream->streak_rows = 0;
		log->small_commits = 0;
		if (!segment->rows)
			stream_close_segment(log, stream);
		else if (segment->reserved_rows > segment->rows)
			trim_segment(log, segment);
	}
	os_unlock(&log->lock);
	os_unlock(&stream->lock);
}

/*
 * The reserves are only sums, and another program can take that room. The ballast is room that we
 * really hold, enough for the commits that delete files then.
 */
static void grow_ballast(struct log *log)
{
	struct io_batch *batch = io_batch_new();
	os_lock(&log->lock);
	FOR_EACH_MEMBER (log, member) {
		bool at_risk = member->space.free_bytes < EASILY_FILLED_BYTES;
		uint64_t least = MIN(MIN_BALLAST_BYTES << at_risk, log->shard_target);
		uint64_t wanted =
			CLAMP(member->shard_bytes / 256 / least * least, least, MAX_BALLAST_BYTES);
		if (!member_is_placeable(member) || member->ballast_bytes >= wanted ||
		    member_room(log, member, STREAM_CLEANER) < wanted)
			continue;
		struct io *io = io_add(batch, IO_ALLOCATE, member->disk, BALLAST_FILE);
		io->create = true;
		io->length = member->ballast_bytes = wanted;
	}
	os_unlock(&log->lock);
	io_run_and_free(batch, log->config.disk_timeout);
}

bool release_ballast(struct log *log)
{
	struct io_batch *batch = io_batch_new();
	os_lock(&log->lock);
	hasten_strays(log);
	FOR_EACH_MEMBER (log, member) {
		if (member->state == MEMBER_ONLINE &&
		    member->space.free_bytes < MAX_BALLAST_BYTES) {
			io_add(batch, IO_DELETE, member->disk, BALLAST_FILE);
			member->ballast_bytes = 0;
		}
	}
	os_unlock(&log->lock);
	io_run(batch, log->config.disk_timeout);
	bool any = false;
	for (unsigned i = 0; i < io_count(batch); i++)
		any |= !io_at(batch, i)->result;
	io_batch_free(batch);
	return any;
}

void log_trim(struct log *log)
{
	if (log->write_error)
		return;
	for (unsigned i = 0; i < log->stream_count; i++)
		trim_stream(log, &log->streams[i]);
	trim_closed_segments(log);
	grow_ballast(log);
	probe_disks(log, PROMPT_TIMEOUT);
}

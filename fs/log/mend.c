#include "fs/log/mend.h"

#include <cauchy/crs.h>

#include "fs/log/cells.h"

struct mend {
	struct log *log;
	struct segment *segment;
	enum mend_mode mode;
	uint64_t targets;
	uint64_t skipped; /* bad columns that must wait until the segment is closed */
	/* Where each column is written, or NULL. A disk that fails and returns is another disk. */
	struct disk *disks[LOG_MAX_COLUMNS];
	uint16_t members[LOG_MAX_COLUMNS];
	atomic_uint_least64_t written;
};

static struct io *add_io(const struct mend *mend, struct io_batch *batch, enum io_kind kind,
			 uint64_t column)
{
	char path[IO_NAME_BYTES];
	shard_path(&mend->segment->record, (unsigned)column, path);
	struct io *io = io_add(batch, kind, mend->disks[column], path);
	io->tag = (unsigned)column;
	return io;
}

/* Its shards may then be deleted at any moment, which says nothing of their disks. */
static bool is_retired(const struct mend *mend)
{
	os_lock(&mend->log->lock);
	bool retired = mend->segment->retired;
	os_unlock(&mend->log->lock);
	return retired;
}

/* Runs and frees a batch of writes. Only a target's failure is the mend's. */
static int run_writes(struct mend *mend, struct io_batch *batch, struct mend_report *report)
{
	if (io_run(batch, mend->log->config.disk_timeout) && is_retired(mend)) {
		io_batch_free(batch);
		return -ESTALE;
	}
	note_writes(mend->log, batch);
	int err = 0;
	for (unsigned i = 0; i < io_count(batch); i++) {
		const struct io *io = io_at(batch, i);
		bool target = mend->targets & BIT(io->tag);
		if (io->result && target)
			err = is_out_of_space(io->result) ? -ENOSPC : -EIO;
		if (io->kind != IO_WRITE || io->result)
			continue;
		mend->written |= BIT(io->tag);
		if (!target || mend->mode == MEND_SCRUB)
			report->repaired_blocks += io->length / BLOCK_BYTES;
	}
	io_batch_free(batch);
	return err;
}

static bool is_in_place(const struct mend *mend, uint64_t column)
{
	return mend->members[column] == mend->segment->record.members[column];
}

static int aim(struct mend *mend, const struct mend_target *target)
{
	struct log *log = mend->log;
	const struct segment *segment = mend->segment;
	unsigned width = geometry_width(segment->record.geometry);
	struct member *member = member_at(log, target->member);
	if (target->column >= width || mend->mode == MEND_CHECK)
		return -EINVAL;
	for (unsigned column = 0; column < width; column++) {
		if (column != target->column &&
		    (segment->record.members[column] == target->member ||
		     mend->members[column] == target->member))
			return -EINVAL;
	}
	if (segment_is_growing(segment))
		return -EBUSY;
	mend->members[target->column] = target->member;
	if (!member || member->state != MEMBER_ONLINE ||
	    (member->record.leaving && !is_in_place(mend, target->column)))
		return -EIO;
	if (!is_in_place(mend, target->column) &&
	    member_room(log, member, STREAM_CLEANER) < row_offset(segment->rows))
		return -ENOSPC;
	mend->targets |= BIT(target->column);
	return 0;
}

/* Called with both locks held. */
static int claim(struct mend *mend, uint32_t id, const struct mend_target targets[], size_t count)
{
	struct log *log = mend->log;
	struct segment *segment = segment_find(log, id);
	if (!segment)
		return -ESTALE;
	if (segment->mending)
		return -EBUSY;
	mend->segment = segment;
	memcpy(mend->members, segment->record.members, sizeof(mend->members));
	for (size_t i = 0; i < count; i++) {
		int err = aim(mend, &targets[i]);
		if (err)
			return err;
	}
	for (unsigned column = 0; column < geometry_width(segment->record.geometry); column++) {
		struct member *member = log->members[mend->members[column]];
		if (member->state == MEMBER_ONLINE)
			mend->disks[column] = disk_hold(member->disk);
		if (is_in_place(mend, column))
			continue;
		char path[IO_NAME_BYTES];
		shard_path(&segment->record, column, path);
		reprieve_shard(log, mend->members[column], path);
		member->columns++; /* so that it cannot leave meanwhile */
		member->space.free_bytes -= row_offset(segment->rows);
	}
	segment_hold(segment)->mending = true;
	return 0;
}

static uint64_t online_columns(const struct mend *mend)
{
	uint64_t columns = 0;
	for (unsigned column = 0; column < LOG_MAX_COLUMNS; column++)
		columns |= mend->disks[column] ? BIT(column) : 0;
	return columns;
}

/* Returns the columns whose first block is wrong. The files are looked up by name again. */
static uint64_t check_shard_headers(struct mend *mend, struct buffer *buffer,
				    struct mend_report *report)
{
	struct log *log = mend->log;
	struct segment *segment = mend->segment;
	struct io_batch *batch = io_batch_new();
	FOR_EACH_BIT (column, online_columns(mend) & ~mend->targets) {
		struct io *io = add_io(mend, batch, IO_READ, column);
		io->reopen = true;
		io_set_data(io, 0, buffer, column * BLOCK_BYTES, BLOCK_BYTES);
	}
	io_run(batch, log->config.disk_timeout);
	uint64_t wrong = 0;
	os_lock(&log->lock);
	for (unsigned i = 0; i < io_count(batch) && segment->flushed_rows && !segment->retired;
	     i++) {
		const struct io *io = io_at(batch, i);
		struct cell_identity identity = { &log->pool, &segment->record, 0, 0, io->tag };
		if (io->result == -ETIMEDOUT || io->result == -ENODEV ||
		    (!io->result &&
		     cell_header_is_valid(buffer->bytes + io->tag * BLOCK_BYTES, &identity)))
			continue;
		wrong |= BIT(io->tag);
		report->bad_blocks[io->tag]++;
		if (io->result == -ENOENT || io->result == -ENODATA)
			segment_mark_bad(log, segment, io->tag);
	}
	if (mend->mode == MEND_SCRUB && !segment_is_growing(segment))
		mend->targets |= segment->record.bad & online_columns(mend);
	mend->skipped = segment->record.bad & ~mend->targets;
	os_unlock(&log->lock);
	io_batch_free(batch);
	return wrong & ~mend->skipped;
}

static int prepare_shards(struct mend *mend, struct mend_report *report)
{
	uint64_t headers = 0;
	if (mend->mode != MEND_REBUILD) {
		struct buffer *buffer = buffer_get(mend->log->config.buffers);
		if (!buffer)
			return -ENOMEM;
		headers = check_shard_headers(mend, buffer, report);
		buffer_put(buffer);
	}
	if (mend->mode == MEND_CHECK)
		return 0;
	struct io_batch *batch = io_batch_new();
	int err = 0;
	FOR_EACH_BIT (column, headers | mend->targets) {
		if (!err)
			err = add_shard_header(batch, mend->log, mend->segment, (unsigned)column,
					       mend->disks[column]);
	}
	FOR_EACH_BIT (column, mend->targets) {
		struct io *io = add_io(mend, batch, IO_ALLOCATE, column);
		io->create = true;
		io->length = row_offset(mend->segment->rows);
	}
	if (!err)
		return run_writes(mend, batch, report);
	io_batch_free(batch);
	return err;
}

int mend_begin(struct log *log, uint32_t segment, enum mend_mode mode,
	       const struct mend_target targets[], size_t count, struct mend **result,
	       struct mend_report *report)
{
	if (mode != MEND_CHECK && log->write_error)
		return log->write_error;
	struct mend *mend = g_new0(struct mend, 1);
	mend->log = log;
	mend->mode = mode;
	os_lock(&log->janitor_lock);
	os_lock(&log->lock);
	int err = claim(mend, segment, targets, count);
	os_unlock(&log->lock);
	os_unlock(&log->janitor_lock);
	if (err) {
		g_free(mend);
		return err;
	}
	err = prepare_shards(mend, report);
	if (err)
		mend_finish(mend, false);
	else
		*result = mend;
	return err;
}

/* One stripe on its way through a mend. */
struct repair {
	struct mend *mend;
	struct cells cells;
	struct buffer *parity[LOG_MAX_COLUMNS]; /* by column: encoded anew from the data */
};

static bool row_is_whole(const struct cells *cells, uint32_t row)
{
	return cells->good[row] == low_bits(cells->k);
}

/* Without one there is no parity to make, and the data cells may not even have buffers. */
static bool has_whole_row(const struct cells *cells)
{
	FOR_EACH_ROW (cells, row) {
		if (row_is_whole(cells, row))
			return true;
	}
	return false;
}

static int encode_parity(struct repair *repair, uint64_t columns, unsigned flags)
{
	struct cells *cells = &repair->cells;
	uint8_t *shards[LOG_MAX_COLUMNS] = { NULL };
	uint8_t wanted[LOG_MAX_COLUMNS];
	struct cauchy_crs_job job = { cells->k,
				      cells->width - cells->k,
				      cells->address.height * BLOCK_BYTES,
				      shards,
				      wanted,
				      0 };
	for (unsigned column = 0; column < cells->k; column++)
		shards[column] = cells->buffers[column]->bytes;
	FOR_EACH_BIT (column, columns) {
		if (!repair->parity[column])
			repair->parity[column] = buffer_get(cells->log->config.buffers);
		if (!repair->parity[column])
			return -ENOMEM;
		shards[column] = repair->parity[column]->bytes;
		wanted[job.lost_count++] = (uint8_t)column;
	}
	if (job.lost_count == job.m) {
		job.lost = NULL;
		job.lost_count = 0;
	}
	return columns ? cauchy_crs_run(cells->log->config.engine, &job, 1, flags) : 0;
}

static unsigned compare_parity(struct repair *repair, uint64_t columns, bool mark)
{
	struct cells *cells = &repair->cells;
	unsigned differences = 0;
	FOR_EACH_BIT (column, columns) {
		FOR_EACH_ROW (cells, row) {
			if (!row_is_whole(cells, row) || !(cells->readable[row] & BIT(column)) ||
			    !memcmp(cells_block(cells, column, row),
				    repair->parity[column]->bytes + row * BLOCK_BYTES, BLOCK_BYTES))
				continue;
			differences++;
			if (mark) {
				cells->wrong[row] |= BIT(column);
				cells->mismatched[row] |= BIT(column);
			}
		}
	}
	return differences;
}

/* Parity on a disk is overwritten only on the CPU's word. */
static int check_parity(struct repair *repair, uint64_t columns)
{
	int err = encode_parity(repair, columns, 0);
	unsigned differences = err ? 0 : compare_parity(repair, columns, false);
	if (!differences)
		return err;
	err = encode_parity(repair, columns, CAUCHY_CRS_ON_CPU);
	if (!err && compare_parity(repair, columns, true) != differences)
		cauchy_engine_distrust_gpu(repair->cells.log->config.engine,
					   "its parity differed from the CPU's");
	return err;
}

static bool should_write(const struct repair *repair, uint64_t column, uint32_t row)
{
	const struct cells *cells = &repair->cells;
	bool known = column < cells->k ? cells->good[row] & BIT(column) : row_is_whole(cells, row);
	/* A shard that is being made whole in place keeps the blocks that are right already. */
	bool right = is_in_place(repair->mend, column) && repair->mend->mode == MEND_SCRUB &&
		     (cells->readable[row] & ~cells->wrong[row] & BIT(column));
	return known && !right && ((repair->mend->targets | cells->wrong[row]) & BIT(column));
}

static int write_back(struct repair *repair, uint64_t columns, struct mend_report *report)
{
	const struct cells *cells = &repair->cells;
	struct io_batch *batch = io_batch_new();
	FOR_EACH_BIT (column, columns) {
		struct buffer *source =
			column < cells->k ? cells->buffers[column] : repair->parity[column];
		for (uint32_t row = 0; source && row < cells->end_row; row++) {
			uint32_t first = row;
			while (row < cells->end_row && should_write(repair, column, row))
				row++;
			if (row > first)
				io_set_data(add_io(repair->mend, batch, IO_WRITE, column),
					    row_offset(cells->address.row + first), source,
					    first * BLOCK_BYTES, (row - first) * BLOCK_BYTES);
		}
	}
	return run_writes(repair->mend, batch, report);
}

static void report_lost(const struct cells *cells, uint64_t columns, GArray *lost)
{
	FOR_EACH_BIT (column, columns) {
		for (uint32_t row = 1; row < cells->end_row; row++) {
			uint32_t first = row;
			while (row < cells->end_row && !(cells->good[row] & BIT(column)))
				row++;
			uint32_t block = (uint32_t)column * (cells->address.height - 1) + first - 1;
			struct lost_range range = { cells->address, block * (uint32_t)BLOCK_BYTES,
						    (row - first) * (uint32_t)BLOCK_BYTES };
			if (range.length)
				g_array_append_val(lost, range);
		}
	}
}

static void report_stripe(const struct cells *cells, uint64_t wanted, struct mend_report *report)
{
	report->payload_bytes += (uint64_t)cell_payload_bytes(cells->address) * cells->k;
	FOR_EACH_ROW (cells, row) {
		FOR_EACH_BIT (column, cells->wrong[row])
			report->bad_blocks[column]++;
	}
	if (report->lost)
		report_lost(cells, wanted, report->lost);
}

static int repair_stripe(struct repair *repair, struct mend_report *report)
{
	struct mend *mend = repair->mend;
	struct cells *cells = &repair->cells;
	uint64_t data = low_bits(cells->k);
	bool rebuild = mend->mode == MEND_REBUILD;
	uint64_t wanted = rebuild && !(mend->targets & ~data) ? mend->targets : data;
	int err = rebuild ? cells_load(cells, wanted) : cells_load_all(cells);
	if (is_retired(mend))
		return -ESTALE;
	if (err == -EIO)
		err = 0;
	uint64_t parity = (mend->targets | (rebuild ? 0 : cells->answered)) & ~data;
	if (!err && parity && has_whole_row(cells)) {
		cells_take_permits(cells);
		err = rebuild ? encode_parity(repair, parity, 0) : check_parity(repair, parity);
	}
	cells_count_errors(cells);
	if (err)
		return err;
	report_stripe(cells, wanted, report);
	if (rebuild)
		cells_queue_scrub(cells, mend->targets);
	if (mend->mode == MEND_CHECK)
		return 0;
	return write_back(repair, rebuild ? mend->targets : online_columns(mend) & ~mend->skipped,
			  report);
}

int mend_stripe(struct mend *mend, struct stripe_address stripe, struct mend_report *report)
{
	if (stripe.segment != mend->segment->record.id)
		return -EINVAL;
	struct log *log = mend->log;
	struct repair repair = { .mend = mend };
	int err = cells_init(&repair.cells, log, &log->mend_gate, stripe, 1, stripe.height);
	if (err)
		return err == -EIO ? -EUCLEAN : err;
	err = repair_stripe(&repair, report);
	for (unsigned column = 0; column < LOG_MAX_COLUMNS; column++)
		buffer_put(repair.parity[column]);
	cells_clear(&repair.cells);
	return err;
}

static int flush_shards(struct mend *mend)
{
	struct log *log = mend->log;
	struct io_batch *batch = io_batch_new();
	FOR_EACH_BIT (column, mend->written)
		add_io(mend, batch, IO_FLUSH, column);
	FOR_EACH_BIT (column, mend->targets)
		io_add(batch, IO_FLUSH_DIRECTORY, mend->disks[column], SHARD_DIRECTORY);

	os_lock(&log->lock);
	bool growing = segment_is_growing(mend->segment) && io_count(batch);
	os_unlock(&log->lock);
	if (growing)
		os_lock(&log->flush_lock);
	io_run(batch, log->config.disk_timeout);
	int err = 0;
	os_lock(&log->lock);
	for (unsigned i = 0; i < io_count(batch) && !mend->segment->retired; i++) {
		if (io_at(batch, i)->result)
			err = -EIO;
	}
	mend->segment->exposed |= err && growing;
	os_unlock(&log->lock);
	if (growing)
		os_unlock(&log->flush_lock);
	if (err)
		note_writes(log, batch);
	io_batch_free(batch);
	return err;
}

/* Called with both locks held. Returns whether the target became the column's shard. */
static bool settle_target(struct mend *mend, unsigned column, bool complete)
{
	struct log *log = mend->log;
	struct segment *segment = mend->segment;
	struct member *member = log->members[mend->members[column]];
	uint16_t old = segment->record.members[column];
	bool moves = !is_in_place(mend, column);
	complete = complete && !segment->retired && member->state == MEMBER_ONLINE &&
		   member->disk == mend->disks[column];
	if (moves)
		member->columns--;
	/* The root that is being written now may still name the old shard. */
	if (moves || segment->retired) {
		char path[IO_NAME_BYTES];
		shard_path(&segment->record, column, path);
		retire_shard(log, complete ? old : mend->members[column], path,
			     row_offset(segment->rows), log->lineage.id.sequence + 2);
	}
	if (complete) {
		segment_move_column(log, segment, column, mend->members[column]);
		segment->record.bad &= ~BIT(column);
		segment_touch(log, segment);
		log->changes++;
	}
	return complete;
}

int mend_finish(struct mend *mend, bool complete)
{
	struct log *log = mend->log;
	int err = flush_shards(mend);
	os_lock(&log->janitor_lock);
	os_lock(&log->lock);
	bool adopt = complete && !err;
	FOR_EACH_BIT (column, mend->targets) {
		if (!settle_target(mend, (unsigned)column, adopt) && adopt)
			err = mend->segment->retired ? -ESTALE : -EIO;
	}
	mend->segment->mending = false;
	segment_put(mend->segment);
	space_changed(log);
	os_unlock(&log->lock);
	os_unlock(&log->janitor_lock);
	for (unsigned column = 0; column < LOG_MAX_COLUMNS; column++)
		disk_put(mend->disks[column]);
	g_free(mend);
	return err;
}

#include "fs/log/batch.h"

#include <cauchy/crs.h>

#define MEMORY_ATTEMPTS 100

/* The bytes were accepted already, so a shortage is worth waiting out. */
static struct buffer *insist_on_buffer(struct log *log, bool for_parity)
{
	struct buffer_pool *pool = log->config.buffers;
	for (int attempt = 0;; attempt++) {
		struct buffer *buffer = for_parity ? buffer_get_for_parity(pool) : buffer_get(pool);
		if (buffer || attempt == MEMORY_ATTEMPTS)
			return buffer;
		os_sleep(100 * MILLISECOND);
	}
}

static void copy_payload(const struct stripe *stripe, uint32_t offset, uint32_t length,
			 uint8_t *target)
{
	while (length) {
		uint32_t within = offset % stripe->cell_bytes;
		uint32_t step = MIN(length, stripe->cell_bytes - within);
		const struct buffer *cell = stripe->cells[offset / stripe->cell_bytes];
		g_assert(cell);
		memcpy(target, cell->bytes + BLOCK_BYTES + within, step);
		target += step;
		offset += step;
		length -= step;
	}
}

/* Readers may be using the payload's buffers, so a cell that is cut differently is a copy. */
static bool lay_out_cell(struct log *log, struct coded_stripe *coded, unsigned column)
{
	const struct stripe *stripe = coded->stripe;
	uint32_t bytes = cell_payload_bytes(stripe->address);
	bool in_place = stripe->cells[column] && (!column || bytes == stripe->cell_bytes);
	bool is_parity = column >= stripe->segment->record.geometry.k;
	struct buffer *cell =
		in_place ? buffer_hold(stripe->cells[column]) : insist_on_buffer(log, is_parity);
	coded->cells[column] = cell;
	if (!cell)
		return false;
	coded->shards[column] = cell->bytes;
	if (is_parity)
		return true;

	uint32_t start = MIN(column * bytes, stripe->fill);
	uint32_t used = MIN(bytes, stripe->fill - start);
	if (!in_place)
		copy_payload(stripe, start, used, cell->bytes + BLOCK_BYTES);
	memset(cell->bytes + BLOCK_BYTES + used, 0, bytes - used);
	struct cell_identity identity = { &log->pool, &stripe->segment->record, stripe->address.row,
					  stripe->address.height, column };
	cell_header_encode(cell->bytes, &identity);
	return true;
}

void batch_encode(struct log *log, struct write_batch *batch)
{
	struct cauchy_crs_job jobs[MAX_BATCH_STRIPES];
	size_t count = 0;
	for (unsigned i = 0; i < batch->count; i++) {
		struct coded_stripe *coded = &batch->stripes[i];
		struct geometry geometry = coded->stripe->segment->record.geometry;
		for (unsigned column = 0; column < geometry_width(geometry); column++)
			coded->failed = coded->failed || !lay_out_cell(log, coded, column);
		if (!coded->failed && geometry.m)
			jobs[count++] = (struct cauchy_crs_job){
				.k = geometry.k,
				.m = geometry.m,
				.length = coded->stripe->address.height * BLOCK_BYTES,
				.shards = coded->shards,
			};
	}
	os_will_sleep(); /* for the GPU, which may also start threads */
	int err = count ? cauchy_crs_run(log->config.engine, jobs, count, 0) : 0;
	for (int attempt = 0; err == -ENOMEM && attempt < MEMORY_ATTEMPTS; attempt++) {
		os_sleep(100 * MILLISECOND);
		err = cauchy_crs_run(log->config.engine, jobs, count, CAUCHY_CRS_ON_CPU);
	}
	for (unsigned i = 0; err && i < batch->count; i++)
		batch->stripes[i].failed = true;
}

static void add_writes(struct log *log, struct write_batch *batch, struct io_batch *ios)
{
	os_lock(&log->lock);
	for (unsigned i = 0; i < batch->count; i++) {
		struct coded_stripe *coded = &batch->stripes[i];
		const struct stripe *stripe = coded->stripe;
		unsigned width = coded->failed ? 0 : stripe_width(stripe);
		for (unsigned column = 0; column < width; column++) {
			struct io *io = add_shard_io(ios, IO_WRITE, log, stripe->segment, column);
			coded->failed |= !io;
			if (!io)
				continue;
			io->tag = i;
			io_set_data(io, row_offset(stripe->address.row), coded->cells[column], 0,
				    stripe->address.height * BLOCK_BYTES);
		}
	}
	os_unlock(&log->lock);
}

void batch_write(struct log *log, struct write_batch *batch)
{
	struct io_batch *ios = io_batch_new();
	add_writes(log, batch, ios);
	io_run(ios, log->config.disk_timeout);
	note_writes(log, ios);
	for (unsigned i = 0; i < io_count(ios); i++)
		batch->stripes[io_at(ios, i)->tag].failed |= io_at(ios, i)->result != 0;
	io_batch_free(ios);
}

/* Adds one write for each shard. Returns false if a stripe, a buffer or a disk has failed. */
static bool add_durable_writes(struct log *log, const struct write_batch *batch,
			       struct io_batch *ios)
{
	const struct stripe *first = batch->stripes[0].stripe;
	struct packer packer = { .pool = log->config.buffers };
	size_t bytes = 0;
	bool whole = true;
	for (unsigned i = 0; i < batch->count; i++) {
		bytes += batch->stripes[i].stripe->address.height * BLOCK_BYTES;
		whole = whole && !batch->stripes[i].failed;
	}
	for (unsigned column = 0; whole && column < stripe_width(first); column++) {
		ssize_t start = packer_take(&packer, bytes);
		os_lock(&log->lock);
		struct io *io = start < 0 ? NULL
					  : add_shard_io(ios, IO_WRITE_DURABLY, log, first->segment,
							 column);
		os_unlock(&log->lock);
		whole = io;
		if (!io)
			break;
		io_set_data(io, row_offset(first->address.row), packer.buffer, (size_t)start,
			    bytes);
		uint8_t *target = packer.buffer->bytes + start;
		for (unsigned i = 0; i < batch->count; i++)
			target = mempcpy(target, batch->stripes[i].shards[column],
					 batch->stripes[i].stripe->address.height * BLOCK_BYTES);
	}
	buffer_put(packer.buffer);
	return whole;
}

bool batch_write_durably(struct log *log, struct write_batch *batch)
{
	struct io_batch *ios = io_batch_new();
	bool durable = add_durable_writes(log, batch, ios);
	if (durable) {
		durable = !io_run(ios, log->config.disk_timeout);
		note_writes(log, ios);
		for (unsigned i = 0; i < batch->count; i++)
			batch->stripes[i].failed = !durable;
	} else {
		batch_write(log, batch);
	}
	io_batch_free(ios);
	return durable;
}

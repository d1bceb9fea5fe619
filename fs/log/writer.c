/*
 * Writing sealed stripes. Each thread takes a batch, sums it, encodes it and writes it, so with
 * several threads those stages overlap each other and the filling of the next stripes.
 */
#include "fs/log/batch.h"

#define MIN_THREADS 4
#define MAX_THREADS 12
#define BATCH_BYTES (2 * MIB)
#define UNWRITTEN_CELLS 96
/* A stripe is one thread's work, so wide codes get more cells, to keep several threads busy. */
#define UNWRITTEN_STRIPES 8
#define MAX_UNWRITTEN_CELLS 256
/* A commit queues behind the stripes in flight, so frequent fsyncs get few of those. */
#define FREQUENT_COMMITS (400 * MILLISECOND)
#define HURRIED_STRIPES 2
#define SMALL_COMMIT_ROWS 64

struct writer {
	struct log *log;
	struct os_task task;
	struct os_thread *threads[MAX_THREADS];
	unsigned thread_count;
	unsigned thread_limit;
	unsigned idle;
	bool stopping;

	GQueue queue;
	GQueue unwritten;
	GPtrArray *named;
	unsigned unwritten_cells;
	unsigned awaited;
	uint64_t cut_at;
	uint64_t hurried_until;
	struct segment *to_extend; /* held: a thread is to set room aside in it */
	struct os_cond work;
	struct os_cond written;
};

static void release_cells(struct buffer *cells[LOG_MAX_COLUMNS])
{
	for (unsigned column = 0; column < LOG_MAX_COLUMNS; column++)
		buffer_put(g_steal_pointer(&cells[column]));
}

void stripe_free(struct stripe *stripe)
{
	release_cells(stripe->cells);
	if (stripe->segment)
		segment_put(stripe->segment);
	g_free(stripe);
}

/* Whether the batch is a few rows of one segment, and all that this commit has to flush there. */
static bool is_small_commit(const struct write_batch *batch)
{
	const struct segment *segment = batch->stripes[0].stripe->segment;
	uint32_t row = segment->flushed_rows;
	for (unsigned i = 0; i < batch->count; i++) {
		const struct stripe *stripe = batch->stripes[i].stripe;
		if (stripe->segment != segment || stripe->address.row != row)
			return false;
		row += stripe->address.height;
	}
	return row == segment->record.rows && row - segment->flushed_rows <= SMALL_COMMIT_ROWS;
}

static void finish_stripe(struct writer *writer, struct coded_stripe *coded)
{
	struct stripe *stripe = coded->stripe;
	struct segment *segment = stripe->segment;
	segment->exposed |= coded->failed && stripe->address.row < segment->rows;
	segment->unwritten--;
	writer->unwritten_cells -= stripe_width(stripe);
	writer->awaited -= stripe->awaited;
	g_queue_unlink(&writer->unwritten, &stripe->unwritten_link);
	stripe->written = true;
	release_cells(coded->cells);
	release_cells(stripe->cells);
	if (!stripe->named)
		stripe_free(stripe);
}

static void call_thread(struct writer *writer, unsigned work)
{
	if (work > writer->idle && writer->thread_count < writer->thread_limit)
		writer->threads[writer->thread_count++] = os_thread_start("writer", &writer->task);
	os_signal(&writer->work);
}

static void extend_in_background(struct writer *writer, const struct stripe *stripe)
{
	if (writer->to_extend || !segment_is_short_ahead(writer->log, stripe->segment, 0))
		return;
	writer->to_extend = segment_hold(stripe->segment);
	call_thread(writer, 1);
}

/* Called with the lock held, which it drops meanwhile. */
static void extend(struct writer *writer)
{
	struct segment *segment = g_steal_pointer(&writer->to_extend);
	os_unlock(&writer->log->lock);
	segment_reserve_ahead(writer->log, segment, STREAM_METADATA, 0);
	os_lock(&writer->log->lock);
	segment_put(segment);
}

/* Called with the lock held, which it drops meanwhile. Returns false if it found nothing to do. */
static bool write_next_batch(struct writer *writer, bool only_awaited)
{
	struct log *log = writer->log;
	struct write_batch batch;
	batch.count = 0;
	size_t bytes = 0;
	while (batch.count < MAX_BATCH_STRIPES && bytes < BATCH_BYTES) {
		struct stripe *stripe = g_queue_peek_head(&writer->queue);
		if (!stripe || (only_awaited && !stripe->awaited))
			break;
		g_queue_pop_head_link(&writer->queue);
		batch.stripes[batch.count++] = (struct coded_stripe){ .stripe = stripe };
		bytes += stripe->fill;
	}
	if (!batch.count)
		return false;

	const struct stripe *last = batch.stripes[batch.count - 1].stripe;
	bool small = only_awaited && is_small_commit(&batch);
	if (only_awaited)
		log->small_commits = small ? log->small_commits + 1 : 0;
	if (small)
		extend_in_background(writer, last);
	/* A new length, like a new name, takes a flush. */
	bool durable = small && !last->segment->resized;
	os_unlock(&log->lock);
	if (!only_awaited)
		segment_reserve_ahead(log, last->segment, last->stream->id, last->streak_rows);
	batch_encode(log, &batch);
	if (durable)
		durable = batch_write_durably(log, &batch);
	else
		batch_write(log, &batch);
	os_lock(&log->lock);
	if (durable)
		last->segment->synced_rows = last->address.row + last->address.height;
	for (unsigned i = 0; i < batch.count; i++)
		finish_stripe(writer, &batch.stripes[i]);
	os_broadcast(&writer->written);
	return true;
}

static void run_writer(struct os_task *task)
{
	struct writer *writer = CONTAINER_OF(task, struct writer, task);
	os_lock(&writer->log->lock);
	for (;;) {
		if (write_next_batch(writer, false))
			continue;
		if (writer->to_extend) {
			extend(writer);
			continue;
		}
		if (writer->stopping)
			break;
		writer->idle++;
		os_wait(&writer->work, &writer->log->lock);
		writer->idle--;
	}
	os_unlock(&writer->log->lock);
}

static void wake_a_thread(struct writer *writer)
{
	if (writer->queue.length)
		call_thread(writer, writer->queue.length);
}

static void wait_for_progress(struct writer *writer)
{
	wake_a_thread(writer);
	os_wait(&writer->written, &writer->log->lock);
}

struct writer *writer_new(struct log *log)
{
	struct writer *writer = g_new0(struct writer, 1);
	writer->log = log;
	writer->task.run = run_writer;
	writer->thread_limit = CLAMP(os_processors(), MIN_THREADS, MAX_THREADS);
	writer->named = g_ptr_array_new();
	return writer;
}

void writer_free(struct writer *writer)
{
	os_lock(&writer->log->lock);
	while (write_next_batch(writer, false))
		continue;
	writer->stopping = true;
	os_broadcast(&writer->work);
	os_unlock(&writer->log->lock);
	for (unsigned i = 0; i < writer->thread_count; i++)
		os_thread_join(writer->threads[i]);
	writer_forget_names(writer);
	g_ptr_array_unref(writer->named);
	g_free(writer);
}

void writer_throttle(struct writer *writer, enum stream_id stream, unsigned width)
{
	unsigned limit =
		os_now() < writer->hurried_until
			? HURRIED_STRIPES * width
			: CLAMP(UNWRITTEN_STRIPES * width, UNWRITTEN_CELLS, MAX_UNWRITTEN_CELLS);
	/* A commit has buffers of its own, so later writes cannot hold it up. */
	while (stream == STREAM_METADATA ? writer->awaited * width > UNWRITTEN_CELLS
					 : writer->unwritten_cells + width > limit)
		wait_for_progress(writer);
}

void writer_seal(struct writer *writer, struct stripe *stripe)
{
	struct segment *segment = stripe->segment;
	uint32_t row_bytes = segment->record.geometry.k * (uint32_t)BLOCK_BYTES;
	stripe->address = (struct stripe_address){
		segment->record.id,
		segment->rows,
		1 + (stripe->fill + row_bytes - 1) / row_bytes,
	};
	segment->rows += stripe->address.height;
	g_assert(segment->rows <= segment->usable_rows);
	segment->unwritten++;
	segment_touch(writer->log, segment);
	writer->unwritten_cells += stripe_width(stripe);
	stripe->unwritten_link.data = stripe->queue_link.data = stripe;
	g_queue_push_tail_link(&writer->unwritten, &stripe->unwritten_link);
	if (stripe->named)
		g_ptr_array_add(writer->named, stripe);
}

void writer_enqueue(struct writer *writer, struct stripe *stripe)
{
	/* A commit's pages go ahead of what was written after its cut. */
	GList *later = writer->queue.head;
	while (later && (!stripe->awaited || ((struct stripe *)later->data)->awaited))
		later = later->next;
	g_queue_insert_before_link(&writer->queue, later, &stripe->queue_link);
	if (stripe->fill >= MIN(stripe->cell_bytes, 256 * KIB))
		wake_a_thread(writer);
}

void writer_await(struct writer *writer, struct stripe *stripe)
{
	writer->awaited += !stripe->awaited;
	stripe->awaited = true;
}

void writer_await_all(struct writer *writer)
{
	uint64_t now = os_now();
	if (writer->cut_at && now - writer->cut_at < FREQUENT_COMMITS)
		writer->hurried_until = now + FREQUENT_COMMITS;
	else
		writer->log->small_commits = 0;
	writer->cut_at = now;
	for (GList *link = writer->unwritten.head; link; link = link->next)
		writer_await(writer, link->data);
}

void writer_drain(struct writer *writer)
{
	while (writer->awaited) {
		if (!write_next_batch(writer, true))
			wait_for_progress(writer);
	}
}

static bool is_unwritten(const struct writer *writer, struct stripe_address address)
{
	for (const GList *link = writer->unwritten.head; link; link = link->next) {
		const struct stripe *stripe = link->data;
		if (stripe->address.segment == address.segment &&
		    stripe->address.row == address.row)
			return true;
	}
	return false;
}

void writer_wait_for(struct writer *writer, struct stripe_address address)
{
	while (is_unwritten(writer, address))
		wait_for_progress(writer);
}

void writer_forget_names(struct writer *writer)
{
	for (unsigned i = 0; i < writer->named->len; i++) {
		struct stripe *stripe = g_ptr_array_index(writer->named, i);
		stripe->named = false;
		if (stripe->written)
			stripe_free(stripe);
	}
	g_ptr_array_set_size(writer->named, 0);
}

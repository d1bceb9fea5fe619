#include "fs/fuse/loop.h"

#include <errno.h>
#include <glib.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "fs/fuse/escort.h"

#define MAX_THREADS 32
/* A program's next request usually comes sooner than a sleep and a wake-up would take. */
#define POLL_TIME (60 * MICROSECOND)
/* It takes longer to produce or use a large one. That wait is worth a processor only among many. */
#define BULK_POLL_TIME (400 * MICROSECOND)
#define BULK_POLL_PROCESSORS 8
#define WARMING_STEP_BYTES (32 * KIB)    /* a request waits a few microseconds at most for that */
#define ESCORT_GRACE (250 * MICROSECOND) /* for the move to the caller's processor */
#define LARGE_REQUEST_BYTES (64 * KIB)
#define OPCODE_TMPFILE 51

/* The kernel never sends more than read() has room for, and insists on exactly this much. */
#define WRITE_HEADER_BYTES (sizeof(struct fuse_in_header) + sizeof(struct fuse_write_in))
#define REQUEST_BYTES (WRITE_HEADER_BYTES + LOOP_MAX_WRITE_BYTES)

struct loop {
	struct os_task task;
	struct fuse_session *session;
	struct buffer_pool *buffers;
	struct escort *escort;
	int device;
	int ended_fd;
	unsigned processors;
	atomic_bool ended;

	struct os_mutex lock;
	GPtrArray *threads;
	unsigned awake;  /* neither parked nor asleep in a handler: one of them will listen */
	unsigned parked; /* and not yet called */
	unsigned calls;
	struct os_cond called;
	unsigned invalidating;
	bool stopping;
	struct os_cond invalidated;
};

struct worker {
	struct os_task before_sleep;
	struct loop *loop;
	struct buffer *buffer;
	bool slept;
	bool wrote_in_bulk;
};

static _Thread_local struct buffer *request_buffer;

struct buffer *loop_request_buffer(void)
{
	return request_buffer;
}

bool loop_write_drops_set_id(void)
{
	const uint8_t *payload = request_buffer->bytes + BLOCK_BYTES;
	return ((const struct fuse_write_in *)payload)[-1].write_flags & FUSE_WRITE_KILL_SUIDGID;
}

int loop_ended_fd(const struct loop *loop)
{
	return loop->ended_fd;
}

static void end(struct loop *loop)
{
	os_lock(&loop->lock);
	loop->ended = true;
	os_broadcast(&loop->called);
	os_unlock(&loop->lock);
	eventfd_write(loop->ended_fd, 1);
}

/* Under the lock. */
static void call_thread(struct loop *loop, unsigned max_threads)
{
	if (loop->parked) {
		loop->parked--;
		loop->calls++;
		os_signal(&loop->called);
	} else if (!loop->ended && loop->threads->len < max_threads) {
		g_ptr_array_add(loop->threads, os_thread_start("fuse", &loop->task));
	} else {
		return;
	}
	loop->awake++;
}

static void hand_over_listening(struct os_task *task)
{
	struct worker *worker = CONTAINER_OF(task, struct worker, before_sleep);
	struct loop *loop = worker->loop;
	worker->slept = true;
	escort_end();
	os_lock(&loop->lock);
	if (!--loop->awake)
		call_thread(loop, MAX_THREADS);
	os_unlock(&loop->lock);
}

/* Large requests are mostly copying, which only more threads can speed up. */
static void share_backlog(struct loop *loop)
{
	struct pollfd device = { .fd = loop->device, .events = POLLIN };
	if (poll(&device, 1, 0) <= 0)
		return;
	os_lock(&loop->lock);
	if (loop->awake < loop->processors)
		call_thread(loop, MAX_THREADS);
	os_unlock(&loop->lock);
}

/* Only the last thread awake sleeps on the device, so that a request wakes no more than one. */
static bool park_if_spare(struct loop *loop)
{
	os_lock(&loop->lock);
	bool spare = loop->awake > 1;
	if (spare) {
		loop->awake--;
		loop->parked++;
		while (!loop->calls && !loop->ended)
			os_wait(&loop->called, &loop->lock);
		if (loop->calls)
			loop->calls--;
	}
	os_unlock(&loop->lock);
	return spare;
}

static void wait_for_device(struct loop *loop)
{
	struct pollfd fds[] = { { .fd = loop->device, .events = POLLIN },
				{ .fd = loop->ended_fd, .events = POLLIN } };
	poll(fds, G_N_ELEMENTS(fds), -1);
}

static bool awaits_lone_writer(const struct worker *worker)
{
	struct loop *loop = worker->loop;
	if (!worker->wrote_in_bulk || loop->processors < BULK_POLL_PROCESSORS)
		return false;
	os_lock(&loop->lock);
	bool alone = loop->awake == 1;
	os_unlock(&loop->lock);
	return alone;
}

static uint64_t poll_time(const struct loop *loop, bool for_lone_writer)
{
	if (for_lone_writer)
		return BULK_POLL_TIME;
	return loop->processors > 1 ? POLL_TIME : 0;
}

/* The next large write is copied faster into memory that this processor has just written. */
static void warm_buffer(struct buffer *buffer, size_t *warmed)
{
	if (*warmed + WARMING_STEP_BYTES > LOOP_MAX_WRITE_BYTES)
		return;
	memset(buffer->bytes + BLOCK_BYTES + *warmed, 0, WARMING_STEP_BYTES);
	*warmed += WARMING_STEP_BYTES;
}

/* Returns false once the loop has ended. */
static bool receive(struct worker *worker, struct fuse_buf *request)
{
	struct loop *loop = worker->loop;
	uint8_t *start = worker->buffer->bytes + BLOCK_BYTES - WRITE_HEADER_BYTES;
	bool for_lone_writer = awaits_lone_writer(worker);
	uint64_t poll_until = os_now() + poll_time(loop, for_lone_writer);
	size_t warmed = 0;
	while (!loop->ended) {
		ssize_t length = read(loop->device, start, REQUEST_BYTES);
		if (length > 0) {
			*request = (struct fuse_buf){ .size = (size_t)length, .mem = start };
			return true;
		}
		if (!length || (errno != EAGAIN && errno != EINTR && errno != ENOENT))
			end(loop);
		if (for_lone_writer)
			warm_buffer(worker->buffer, &warmed);
		uint64_t grace = escort_note_silence() ? ESCORT_GRACE : 0;
		if (os_now() < poll_until + grace)
			continue;
		escort_end();
		if (!park_if_spare(loop))
			wait_for_device(loop);
	}
	return false;
}

static bool is_large(const struct fuse_in_header *header)
{
	if (header->opcode == FUSE_READ)
		return ((const struct fuse_read_in *)(header + 1))->size >= LARGE_REQUEST_BYTES;
	return header->len >= LARGE_REQUEST_BYTES;
}

static void handle(struct worker *worker, const struct fuse_buf *request)
{
	struct loop *loop = worker->loop;
	struct fuse_in_header *header = request->mem;
	/* libfuse before 3.17 does not know O_TMPFILE, which is sent as a create of the name "/".
	 */
	if (header->opcode == OPCODE_TMPFILE)
		header->opcode = FUSE_CREATE;
	worker->wrote_in_bulk = header->len >= LARGE_REQUEST_BYTES;
	if (is_large(header)) {
		escort_end();
		share_backlog(loop);
	} else {
		escort_note_caller(loop->escort, (pid_t)header->pid);
	}

	request_buffer = worker->buffer;
	worker->slept = false;
	os_before_sleep(&worker->before_sleep);
	fuse_session_process_buf(loop->session, request);
	os_before_sleep(NULL);

	if (worker->slept) {
		os_lock(&loop->lock);
		loop->awake++;
		os_unlock(&loop->lock);
	}
}

/* The log keeps the buffer of a whole write. Short of memory, wait for it to let go of some. */
static bool renew_buffer(struct worker *worker)
{
	if (worker->buffer && !buffer_is_shared(worker->buffer))
		return true;
	buffer_put(worker->buffer);
	while (!(worker->buffer = buffer_get(worker->loop->buffers)) && !worker->loop->ended)
		os_sleep(10 * MILLISECOND);
	return worker->buffer;
}

static void serve(struct loop *loop, uint64_t requests)
{
	struct worker worker = { .before_sleep.run = hand_over_listening, .loop = loop };
	struct fuse_buf request;
	while (requests-- && renew_buffer(&worker) && receive(&worker, &request))
		handle(&worker, &request);
	escort_end();
	buffer_put(worker.buffer);
}

static void run_worker(struct os_task *task)
{
	serve(CONTAINER_OF(task, struct loop, task), UINT64_MAX);
}

int loop_start(struct fuse_session *session, struct buffer_pool *buffers, struct loop **result)
{
	int device = fuse_session_fd(session);
	if (fcntl(device, F_SETFL, fcntl(device, F_GETFL) | O_NONBLOCK))
		return -errno;
	int ended_fd = eventfd(0, EFD_CLOEXEC);
	if (ended_fd < 0)
		return -errno;

	struct loop *loop = g_new(struct loop, 1);
	*loop = (struct loop){ .task.run = run_worker,
			       .session = session,
			       .buffers = buffers,
			       .escort = escort_new(),
			       .device = device,
			       .ended_fd = ended_fd,
			       .processors = os_processors(),
			       .threads = g_ptr_array_new() };
	serve(loop, 1);
	if (loop->ended || fuse_session_exited(session)) {
		loop_free(loop);
		return -EPROTO;
	}
	*result = loop;
	os_lock(&loop->lock);
	call_thread(loop, MAX_THREADS);
	os_unlock(&loop->lock);
	return 0;
}

int loop_invalidate(struct loop *loop, uint64_t inode, off_t offset, off_t length)
{
	os_will_sleep();
	os_lock(&loop->lock);
	if (loop->stopping) {
		os_unlock(&loop->lock);
		return -ENOTCONN;
	}
	loop->invalidating++;
	/* Past the bound if need be, or every thread could wait here for a request to be served. */
	if (!loop->awake)
		call_thread(loop, UINT_MAX);
	os_unlock(&loop->lock);

	int err = fuse_lowlevel_notify_inval_inode(loop->session, inode, offset, length);

	os_lock(&loop->lock);
	if (!--loop->invalidating)
		os_broadcast(&loop->invalidated);
	os_unlock(&loop->lock);
	return err == -ENOENT ? 0 : err;
}

void loop_stop(struct loop *loop)
{
	os_lock(&loop->lock);
	loop->stopping = true;
	while (loop->invalidating)
		os_wait(&loop->invalidated, &loop->lock);
	os_unlock(&loop->lock);

	end(loop);
	while (loop->threads->len)
		os_thread_join(g_ptr_array_steal_index_fast(loop->threads, 0));
}

void loop_free(struct loop *loop)
{
	escort_free(loop->escort);
	g_ptr_array_unref(loop->threads);
	close(loop->ended_fd);
	g_free(loop);
}

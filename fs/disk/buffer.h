/*
 * Reference-counted buffers of one size, aligned for O_DIRECT and pinned for the GPU. The pool
 * never blocks: each user bounds its own share. An I/O that outlives its deadline keeps a
 * reference, which is what quarantines the buffer.
 */
#ifndef FS_DISK_BUFFER_H
#define FS_DISK_BUFFER_H

#include <cauchy/engine.h>
#include <stdatomic.h>

#include "fs/os/os.h"

#define BLOCK_BYTES ((size_t)4096)
#define BUFFER_BLOCKS 257 /* a cell: a block of checksums and 1 MiB of payload */
#define BUFFER_BYTES (BUFFER_BLOCKS * BLOCK_BYTES)

struct buffer_pool;

struct buffer {
	uint8_t *bytes;
	atomic_uint references;
	struct buffer_pool *pool;
	struct buffer *next_free;
	bool for_parity;
};

struct buffer_pool *buffer_pool_new(struct cauchy_engine *engine);
/* Returns false, and frees nothing, if a hung disk still holds a buffer: keep the engine open. */
bool buffer_pool_free(struct buffer_pool *pool);

/* The contents are arbitrary. NULL when out of memory. */
struct buffer *buffer_get(struct buffer_pool *pool);
/* The same, but it prefers one that held parity: those are slower to fill with data. */
struct buffer *buffer_get_for_parity(struct buffer_pool *pool);
struct buffer *buffer_hold(struct buffer *buffer);
/* Takes NULL too. */
void buffer_put(struct buffer *buffer);
bool buffer_is_shared(const struct buffer *buffer);

#endif

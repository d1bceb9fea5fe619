#include "fs/disk/buffer.h"

#include <glib.h>

/* Pinning memory for the GPU is slow, so it is done for several buffers at a time. */
#define SLAB_BUFFERS 16
#define SLAB_BYTES (SLAB_BUFFERS * BUFFER_BYTES)

struct slab {
	struct slab *next;
	struct buffer buffers[SLAB_BUFFERS];
};

struct buffer_pool {
	struct cauchy_engine *engine;
	struct os_mutex lock;
	struct slab *slabs;
	/* By `for_parity`. The last one freed comes first: it may still be in cache. */
	struct buffer *free[2];
	unsigned taken;
};

struct buffer_pool *buffer_pool_new(struct cauchy_engine *engine)
{
	struct buffer_pool *pool = g_new0(struct buffer_pool, 1);
	pool->engine = engine;
	return pool;
}

bool buffer_pool_free(struct buffer_pool *pool)
{
	os_lock(&pool->lock);
	bool idle = !pool->taken;
	os_unlock(&pool->lock);
	if (!idle)
		return false;
	while (pool->slabs) {
		struct slab *slab = pool->slabs;
		pool->slabs = slab->next;
		cauchy_host_free(pool->engine, slab->buffers[0].bytes, SLAB_BYTES);
		g_free(slab);
	}
	g_free(pool);
	return true;
}

static void list_as_free(struct buffer *buffer)
{
	struct buffer **list = &buffer->pool->free[buffer->for_parity];
	buffer->next_free = *list;
	*list = buffer;
}

static void add_slab(struct buffer_pool *pool)
{
	uint8_t *memory = cauchy_host_alloc(pool->engine, SLAB_BYTES);
	if (!memory)
		return;
	struct slab *slab = g_new0(struct slab, 1);
	for (size_t i = SLAB_BUFFERS; i-- > 0;) {
		struct buffer *buffer = &slab->buffers[i];
		buffer->bytes = memory + i * BUFFER_BYTES;
		buffer->pool = pool;
		list_as_free(buffer);
	}
	slab->next = pool->slabs;
	pool->slabs = slab;
}

static struct buffer *take(struct buffer_pool *pool, bool for_parity)
{
	os_lock(&pool->lock);
	if (!pool->free[false] && !pool->free[true])
		add_slab(pool);
	struct buffer **list = &pool->free[pool->free[for_parity] ? for_parity : !for_parity];
	struct buffer *buffer = *list;
	if (buffer) {
		*list = buffer->next_free;
		buffer->for_parity = for_parity;
		pool->taken++;
		atomic_store(&buffer->references, 1);
	}
	os_unlock(&pool->lock);
	return buffer;
}

struct buffer *buffer_get(struct buffer_pool *pool)
{
	return take(pool, false);
}

struct buffer *buffer_get_for_parity(struct buffer_pool *pool)
{
	return take(pool, true);
}

struct buffer *buffer_hold(struct buffer *buffer)
{
	atomic_fetch_add(&buffer->references, 1);
	return buffer;
}

void buffer_put(struct buffer *buffer)
{
	if (!buffer || atomic_fetch_sub(&buffer->references, 1) > 1)
		return;
	struct buffer_pool *pool = buffer->pool;
	os_lock(&pool->lock);
	list_as_free(buffer);
	pool->taken--;
	os_unlock(&pool->lock);
}

bool buffer_is_shared(const struct buffer *buffer)
{
	return atomic_load(&buffer->references) > 1;
}

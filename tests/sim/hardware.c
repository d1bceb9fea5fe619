#include "tests/sim/hardware.h"

#include <sqlite3.h>

#include "fs/disk/buffer.h"
#include "tests/codec/mock_gpu.h"
#include "tests/sim/dice.h"
#include "tests/sim/trace.h"

struct buffer *__real_buffer_get(struct buffer_pool *pool);
struct buffer *__real_buffer_get_for_parity(struct buffer_pool *pool);
bool __real_buffer_pool_free(struct buffer_pool *pool);
int __real_cauchy_engine_open(enum cauchy_backend backend, struct cauchy_engine **engine,
			      char why[CAUCHY_MESSAGE_BYTES]);
uint8_t *__real_cauchy_host_alloc(struct cauchy_engine *engine, size_t bytes);
void __real_cauchy_host_free(struct cauchy_engine *engine, uint8_t *memory, size_t bytes);

static unsigned failure_rate;
static sqlite3_mem_methods sqlite_memory;
static struct mock_gpu *gpu;
static struct cauchy_engine *last_engine;
static struct buffer_pool *kept_buffers;
/* Mapping the buffers' slabs afresh would cost more than all else in a recovery. */
static GQueue spare_slabs;
static size_t slab_bytes;

void hardware_fail_allocations(unsigned rate)
{
	failure_rate = rate;
}

static bool allocation_fails(const char *what)
{
	if (!dice_one_in(failure_rate))
		return false;
	TRACE("no memory for %s", what);
	tallies.of[TALLY_FAILED_ALLOCATIONS]++;
	return true;
}

static void *allocate_for_sqlite(int bytes)
{
	return allocation_fails("SQLite") ? NULL : sqlite_memory.xMalloc(bytes);
}

void hardware_init(void)
{
	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
	sqlite3_mem_methods failing = sqlite_memory;
	failing.xMalloc = allocate_for_sqlite;
	sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
	sqlite3_initialize();
}

struct buffer *__wrap_buffer_get(struct buffer_pool *pool)
{
	return allocation_fails("a buffer") ? NULL : __real_buffer_get(pool);
}

struct buffer *__wrap_buffer_get_for_parity(struct buffer_pool *pool)
{
	return allocation_fails("a buffer") ? NULL : __real_buffer_get_for_parity(pool);
}

bool __wrap_buffer_pool_free(struct buffer_pool *pool)
{
	bool freed = __real_buffer_pool_free(pool);
	kept_buffers = freed ? NULL : pool;
	return freed;
}

int __wrap_cauchy_engine_open(enum cauchy_backend backend, struct cauchy_engine **engine,
			      char why[CAUCHY_MESSAGE_BYTES])
{
	int err = 0;
	if (backend == CAUCHY_BACKEND_GPU) {
		gpu = mock_gpu_new();
		*engine = mock_gpu_open_engine(gpu, backend);
	} else {
		err = __real_cauchy_engine_open(CAUCHY_BACKEND_CPU, engine, why);
	}
	last_engine = *engine;
	return err;
}

uint8_t *__wrap_cauchy_host_alloc(struct cauchy_engine *engine, size_t bytes)
{
	if (gpu)
		return __real_cauchy_host_alloc(engine, bytes);
	if (slab_bytes && bytes != slab_bytes)
		fail("slabs differ in size");
	slab_bytes = bytes;
	return spare_slabs.length ? g_queue_pop_head(&spare_slabs)
				  : g_aligned_alloc0(1, bytes, BLOCK_BYTES);
}

void __wrap_cauchy_host_free(struct cauchy_engine *engine, uint8_t *memory, size_t bytes)
{
	if (gpu)
		__real_cauchy_host_free(engine, memory, bytes);
	else
		g_queue_push_head(&spare_slabs, memory);
}

static void plan_gpu_fault(enum mock_fault fault, unsigned good_launches)
{
	if (!gpu)
		return;
	TRACE("the GPU will have fault %d in %u launches", fault, good_launches);
	tallies.of[TALLY_GPU_FAULTS]++;
	mock_gpu_wake(gpu);
	mock_gpu_plan_fault(gpu, fault, good_launches);
}

void hardware_plan_gpu_fault(void)
{
	static const enum mock_fault faults[] = { MOCK_ERROR, MOCK_HANG, MOCK_WRONG_ANSWER,
						  MOCK_NO_MEMORY };
	enum mock_fault fault = faults[dice_below(G_N_ELEMENTS(faults))];
	plan_gpu_fault(fault, dice_below(4));
}

void hardware_plan_subtle_gpu_fault(void)
{
	plan_gpu_fault(MOCK_WRONG_BYTE, 0);
}

void hardware_end_process(void)
{
	if (kept_buffers) {
		if (!__wrap_buffer_pool_free(kept_buffers))
			fail("the pool leaks a buffer");
		cauchy_engine_close(last_engine);
	}
	if (gpu)
		mock_gpu_free(g_steal_pointer(&gpu));
}

#include "gpu/crs/xor_cache.h"

#include "codec/crs/limits.h"
#include "gpu/crs/xor_ptx.h"
#include "gpu/runtime.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define SLOTS 64

struct slot {
	unsigned inputs;
	unsigned outputs;
	uint8_t matrix[CRS_COMPILED_COEFFICIENTS];
	CUmodule module;
	CUfunction function; /* NULL while it is being compiled, and if that failed */
	uint64_t last_used;
};

struct xor_cache {
	struct gpu_pool *pool;
	const struct gpu_driver *driver;
	pthread_mutex_t lock; /* held over a launch, so that its kernel is not evicted meanwhile */
	pthread_cond_t idle;
	struct slot *compiling;
	uint64_t uses;
	struct slot slots[SLOTS];
};

struct compile_task {
	struct gpu_task task;
	struct xor_cache *cache;
};

struct xor_cache *xor_cache_new(struct gpu_pool *pool, const struct gpu_driver *driver)
{
	struct xor_cache *cache = calloc(1, sizeof(*cache));
	if (!cache)
		return NULL;
	cache->pool = pool;
	cache->driver = driver;
	pthread_mutex_init(&cache->lock, NULL);
	pthread_cond_init(&cache->idle, NULL);
	return cache;
}

static void lock_when_idle(struct xor_cache *cache)
{
	pthread_mutex_lock(&cache->lock);
	while (cache->compiling)
		pthread_cond_wait(&cache->idle, &cache->lock);
}

/* Driver calls need the runtime's context to be this thread's. */
static bool enter_context(void)
{
	return !gpu_check(cudaFree(NULL), "", NULL);
}

void xor_cache_unload(struct xor_cache *cache)
{
	lock_when_idle(cache);
	for (struct slot *slot = cache->slots; slot < cache->slots + SLOTS; slot++)
		if (slot->module && enter_context())
			cache->driver->cuModuleUnload(slot->module);
	pthread_mutex_unlock(&cache->lock);
}

void xor_cache_free(struct xor_cache *cache)
{
	free(cache);
}

static struct slot *find(struct xor_cache *cache, const struct crs_product *product)
{
	for (struct slot *slot = cache->slots; slot < cache->slots + SLOTS; slot++) {
		if (slot->inputs == product->inputs && slot->outputs == product->outputs &&
		    !memcmp(slot->matrix, product->matrix, (size_t)slot->inputs * slot->outputs)) {
			slot->last_used = ++cache->uses;
			return slot;
		}
	}
	return NULL;
}

/* Gives the least recently used slot to the compiler, which must be idle. */
static struct slot *claim(struct xor_cache *cache, const struct crs_product *product)
{
	struct slot *oldest = cache->slots;
	for (struct slot *slot = cache->slots; slot < cache->slots + SLOTS; slot++)
		if (slot->last_used < oldest->last_used)
			oldest = slot;
	oldest->inputs = product->inputs;
	oldest->outputs = product->outputs;
	memcpy(oldest->matrix, product->matrix, (size_t)product->inputs * product->outputs);
	oldest->function = NULL;
	oldest->last_used = ++cache->uses;
	cache->compiling = oldest;
	return oldest;
}

/* Compiling apart from loading keeps the slow part out of the way of other threads' launches. */
static CUmodule build_module(const struct gpu_driver *driver, char *ptx)
{
	CUlinkState link;
	if (driver->cuLinkCreate(0, NULL, NULL, &link))
		return NULL;
	CUmodule module = NULL;
	void *code;
	size_t bytes;
	if (driver->cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, XOR_KERNEL_NAME, 0,
				  NULL, NULL) ||
	    driver->cuLinkComplete(link, &code, &bytes) || driver->cuModuleLoadData(&module, code))
		module = NULL;
	driver->cuLinkDestroy(link);
	return module;
}

static CUfunction replace_module(const struct gpu_driver *driver, struct slot *slot)
{
	if (!enter_context())
		return NULL;
	/* Launches of the evicted kernel may still be queued. */
	if (slot->module && !cudaDeviceSynchronize())
		driver->cuModuleUnload(slot->module);

	char *ptx = xor_ptx(slot->matrix, slot->inputs, slot->outputs);
	slot->module = ptx ? build_module(driver, ptx) : NULL;
	free(ptx);

	CUfunction function;
	return slot->module && !driver->cuModuleGetFunction(&function, slot->module,
							    XOR_KERNEL_NAME)
		       ? function
		       : NULL;
}

static bool compile_claimed(struct xor_cache *cache)
{
	CUfunction function = replace_module(cache->driver, cache->compiling);
	pthread_mutex_lock(&cache->lock);
	cache->compiling->function = function;
	cache->compiling = NULL;
	pthread_cond_broadcast(&cache->idle);
	pthread_mutex_unlock(&cache->lock);
	return function != NULL;
}

static int run_compile_task(struct gpu_task *task)
{
	return compile_claimed(((struct compile_task *)task)->cache) ? 0 : -EIO;
}

static void compile_in_background(struct xor_cache *cache, const struct crs_product *product)
{
	struct gpu_task *task = gpu_task_new(sizeof(struct compile_task), run_compile_task);
	if (!task)
		return;
	((struct compile_task *)task)->cache = cache;
	claim(cache, product);
	gpu_pool_post(cache->pool, task);
	gpu_task_put(task);
}

static int launch(const struct gpu_driver *driver, CUfunction function, uint8_t *buffers[],
		  unsigned tiles, unsigned stripes, char *why)
{
	void *parameters[] = { buffers };
	CUresult result = CUDA_ERROR_INVALID_CONTEXT;
	if (enter_context())
		result = driver->cuLaunchKernel(function, tiles, stripes, 1, XOR_THREADS, 1, 1, 0,
						gpu_pool_next_stream(), parameters, NULL);
	return gpu_check_driver(result, "cannot launch a compiled kernel", why);
}

int xor_cache_launch(struct xor_cache *cache, const struct crs_product *product, uint8_t *buffers[],
		     unsigned tiles, unsigned stripes, char *why)
{
	int err = -EAGAIN;
	pthread_mutex_lock(&cache->lock);
	struct slot *slot = find(cache, product);
	if (slot && slot->function)
		err = launch(cache->driver, slot->function, buffers, tiles, stripes, why);
	else if (!slot && !cache->compiling)
		compile_in_background(cache, product);
	pthread_mutex_unlock(&cache->lock);
	return err;
}

int xor_cache_compile(struct xor_cache *cache, const struct crs_product *product, char *why)
{
	lock_when_idle(cache);
	struct slot *known = find(cache, product);
	bool ready = known && known->function;
	if (!known)
		claim(cache, product);
	pthread_mutex_unlock(&cache->lock);

	if (known ? ready : compile_claimed(cache))
		return 0;
	snprintf(why, CAUCHY_MESSAGE_BYTES, "the driver cannot compile a kernel");
	return -EIO;
}

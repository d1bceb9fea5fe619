/* Each operation is a task for the pool's threads, with its own copy of the arguments. */
#include "gpu/crs/cuda_accelerator.h"

#include "gpu/crs/launch.h"
#include "gpu/crs/xor_cache.h"
#include "gpu/runtime_pool.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#define SETUP_SECONDS 60.0
#define CALL_SECONDS 10.0
#define SLOWEST_BYTES_A_SECOND 1e8
#define LOGIC_LANES 64        /* in a multiprocessor */
#define MEMORY_EFFICIENCY 0.9 /* the share of the pins' rate that a copy reaches */

struct cuda_accelerator {
	struct accelerator base;
	struct gpu_pool *pool;
	struct xor_cache *kernels;
};

struct call {
	struct gpu_task task;
	struct cuda_accelerator *gpu;
	struct call_data {
		uint8_t *memory;
		const uint8_t *source;
		size_t bytes;
		double seconds;
	} data;
};

/* The products' buffer lists and then their matrices follow the products. */
struct accelerator_ticket {
	struct gpu_task task;
	struct cuda_accelerator *gpu;
	size_t count;
	struct crs_product products[];
};

static struct cuda_accelerator *cuda_of(struct accelerator *self)
{
	return (struct cuda_accelerator *)self;
}

static int out_of_memory(char *why)
{
	snprintf(why, CAUCHY_MESSAGE_BYTES, "out of memory");
	return -ENOMEM;
}

/* `data` gets the results only on success. */
static int call(struct accelerator *self, int (*run)(struct gpu_task *), struct call_data *data,
		double seconds, char *why)
{
	struct call *call = (struct call *)gpu_task_new(sizeof(*call), run);
	if (!call)
		return out_of_memory(why);
	call->gpu = cuda_of(self);
	call->data = *data;
	gpu_pool_post(call->gpu->pool, &call->task);
	int err = gpu_pool_wait(call->gpu->pool, &call->task,
				seconds + (double)data->bytes / SLOWEST_BYTES_A_SECOND, why);
	if (!err)
		*data = call->data;
	gpu_task_put(&call->task);
	return err;
}

static struct call_data *data_of(struct gpu_task *task)
{
	return &((struct call *)task)->data;
}

static int run_pin(struct gpu_task *task)
{
	struct call_data *data = data_of(task);
	uint8_t *host = data->memory;
	cudaError_t error = cudaHostRegister(host, data->bytes, cudaHostRegisterMapped);
	if (!error) {
		error = cudaHostGetDevicePointer((void **)&data->memory, host, 0);
		if (error)
			cudaHostUnregister(host);
	}
	return gpu_check(error, "cannot pin memory", task->why);
}

static int pin(struct accelerator *self, uint8_t *memory, size_t bytes, uint8_t **gpu_address,
	       char *why)
{
	struct call_data data = { .bytes = bytes };
	data.memory = memory;
	int err = call(self, run_pin, &data, CALL_SECONDS, why);
	if (!err)
		*gpu_address = data.memory;
	return err;
}

static int run_unpin(struct gpu_task *task)
{
	return gpu_check(cudaHostUnregister(data_of(task)->memory), "cannot unpin memory",
			 task->why);
}

static int unpin(struct accelerator *self, uint8_t *memory, char *why)
{
	return call(self, run_unpin, &(struct call_data){ .memory = memory }, CALL_SECONDS, why);
}

static int run_alloc(struct gpu_task *task)
{
	struct call_data *data = data_of(task);
	return gpu_check(cudaMalloc((void **)&data->memory, data->bytes),
			 "cannot allocate GPU memory", task->why);
}

static int alloc(struct accelerator *self, size_t bytes, uint8_t **memory, char *why)
{
	struct call_data data = { .bytes = bytes };
	int err = call(self, run_alloc, &data, CALL_SECONDS, why);
	*memory = data.memory;
	return err;
}

static int run_release(struct gpu_task *task)
{
	return gpu_check(cudaFree(data_of(task)->memory), "cannot free GPU memory", task->why);
}

static int release(struct accelerator *self, uint8_t *memory, char *why)
{
	return call(self, run_release, &(struct call_data){ .memory = memory }, CALL_SECONDS, why);
}

static cudaError_t timed_copy(struct call_data *data, cudaEvent_t begin, cudaEvent_t end)
{
	cudaStream_t stream = gpu_pool_next_stream();
	float milliseconds = 0;
	cudaError_t error = cudaEventRecord(begin, stream);
	if (!error)
		error = cudaMemcpyAsync(data->memory, data->source, data->bytes, cudaMemcpyDefault,
					stream);
	if (!error)
		error = cudaEventRecord(end, stream);
	if (!error)
		error = cudaEventSynchronize(end);
	if (!error)
		error = cudaEventElapsedTime(&milliseconds, begin, end);
	data->seconds = milliseconds / 1e3;
	return error;
}

static int run_copy(struct gpu_task *task)
{
	cudaEvent_t begin;
	cudaEvent_t end;
	cudaError_t error = cudaEventCreate(&begin);
	if (!error) {
		error = cudaEventCreateWithFlags(&end, cudaEventBlockingSync);
		if (!error) {
			error = timed_copy(data_of(task), begin, end);
			cudaEventDestroy(end);
		}
		cudaEventDestroy(begin);
	}
	return gpu_check(error, "cannot copy GPU memory", task->why);
}

static int copy(struct accelerator *self, uint8_t *to, const uint8_t *from, size_t bytes,
		double *seconds, char *why)
{
	struct call_data data = { .source = from, .bytes = bytes };
	data.memory = to;
	int err = call(self, run_copy, &data, CALL_SECONDS, why);
	*seconds = data.seconds;
	return err;
}

/* A run of products with the same matrix shares one copy of it. */
static size_t matrix_bytes_to_copy(const struct crs_product products[], size_t index)
{
	const struct crs_product *product = &products[index];
	return index && product->matrix == product[-1].matrix ? 0
							      : product->inputs * product->outputs;
}

static struct accelerator_ticket *post_products(struct accelerator *self,
						int (*run)(struct gpu_task *),
						const struct crs_product products[], size_t count)
{
	size_t buffer_count = 0;
	size_t bytes = sizeof(struct accelerator_ticket) + count * sizeof(*products);
	for (size_t i = 0; i < count; i++) {
		buffer_count += products[i].inputs + products[i].outputs;
		bytes += matrix_bytes_to_copy(products, i);
	}
	struct accelerator_ticket *ticket = (struct accelerator_ticket *)gpu_task_new(
		bytes + buffer_count * sizeof(uint8_t *), run);
	if (!ticket)
		return NULL;
	ticket->gpu = cuda_of(self);
	ticket->count = count;

	uint8_t **buffers = (uint8_t **)(ticket->products + count);
	uint8_t *matrices = (uint8_t *)(buffers + buffer_count);
	for (size_t i = 0; i < count; i++) {
		struct crs_product *copied = &ticket->products[i];
		size_t shards = products[i].inputs + products[i].outputs;
		size_t matrix_bytes = matrix_bytes_to_copy(products, i);
		*copied = products[i];
		copied->buffers = memcpy(buffers, products[i].buffers, shards * sizeof(*buffers));
		copied->matrix = matrix_bytes ? memcpy(matrices, products[i].matrix, matrix_bytes)
					      : copied[-1].matrix;
		buffers += shards;
		matrices += matrix_bytes;
	}
	gpu_pool_post(ticket->gpu->pool, &ticket->task);
	return ticket;
}

static int run_products(struct gpu_task *task)
{
	struct accelerator_ticket *ticket = (struct accelerator_ticket *)task;
	int err = crs_launch(ticket->gpu->kernels, ticket->products, ticket->count, task->why);
	/* The launches before a failed one still run. */
	int drained = gpu_pool_drain_streams(err ? NULL : task->why);
	return err ? err : drained;
}

static struct accelerator_ticket *start(struct accelerator *self,
					const struct crs_product products[], size_t count)
{
	return post_products(self, run_products, products, count);
}

static int finish(struct accelerator *self, struct accelerator_ticket *ticket, double seconds,
		  char *why)
{
	int err = gpu_pool_wait(cuda_of(self)->pool, &ticket->task, seconds, why);
	gpu_task_put(&ticket->task);
	return err;
}

static int run_compile(struct gpu_task *task)
{
	struct accelerator_ticket *ticket = (struct accelerator_ticket *)task;
	return xor_cache_compile(ticket->gpu->kernels, ticket->products, task->why);
}

static int compile(struct accelerator *self, const struct crs_product *product, char *why)
{
	struct accelerator_ticket *ticket = post_products(self, run_compile, product, 1);
	return ticket ? finish(self, ticket, SETUP_SECONDS, why) : out_of_memory(why);
}

static int run_teardown(struct gpu_task *task)
{
	struct cuda_accelerator *gpu = ((struct call *)task)->gpu;
	if (gpu->kernels)
		xor_cache_unload(gpu->kernels);
	return 0;
}

static void close_accelerator(struct accelerator *self)
{
	struct cuda_accelerator *gpu = cuda_of(self);
	char why[CAUCHY_MESSAGE_BYTES];
	call(self, run_teardown, &(struct call_data){ 0 }, CALL_SECONDS, why);
	if (!gpu_pool_close(gpu->pool))
		return;
	xor_cache_free(gpu->kernels);
	free(gpu);
}

static double attribute(enum cudaDeviceAttr which)
{
	int value = 0;
	cudaDeviceGetAttribute(&value, which, 0);
	return value;
}

static int run_setup(struct gpu_task *task)
{
	struct cuda_accelerator *gpu = ((struct call *)task)->gpu;
	int err = gpu_probe(task->why);
	if (err)
		return err;
	memcpy(gpu->base.name, task->why, sizeof(gpu->base.name));
	err = gpu_check(cudaFree(NULL), "cannot start the GPU", task->why);
	if (err)
		return err;

	/* The clocks are in kHz, and memory moves data on both edges. */
	gpu->base.memory_rate = MEMORY_EFFICIENCY * 2e3 * attribute(cudaDevAttrMemoryClockRate) *
				attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
	gpu->base.operation_rate = LOGIC_LANES * 1e3 * attribute(cudaDevAttrClockRate) *
				   attribute(cudaDevAttrMultiProcessorCount);
	gpu->base.keeps_pinned_pages =
		attribute(cudaDevAttrPageableMemoryAccessUsesHostPageTables) == 0;
	const struct gpu_driver *driver = gpu_driver();
	if (!driver) {
		snprintf(task->why, CAUCHY_MESSAGE_BYTES,
			 "libcuda.so.1 lacks a function that is needed");
		return -ENODEV;
	}
	gpu->kernels = xor_cache_new(gpu->pool, driver);
	return gpu->kernels ? 0 : out_of_memory(task->why);
}

struct accelerator *cuda_accelerator_open(char why[CAUCHY_MESSAGE_BYTES])
{
	static const struct accelerator_ops ops = {
		.pin = pin,
		.unpin = unpin,
		.alloc = alloc,
		.release = release,
		.copy = copy,
		.start = start,
		.finish = finish,
		.compile = compile,
		.close = close_accelerator,
	};
	struct cuda_accelerator *gpu = calloc(1, sizeof(*gpu));
	if (gpu)
		gpu->pool = gpu_pool_open(&gpu->base.cpu_nanoseconds);
	if (!gpu || !gpu->pool) {
		free(gpu);
		out_of_memory(why);
		return NULL;
	}
	gpu->base.ops = &ops;
	if (call(&gpu->base, run_setup, &(struct call_data){ 0 }, SETUP_SECONDS, why)) {
		close_accelerator(&gpu->base);
		return NULL;
	}
	return &gpu->base;
}

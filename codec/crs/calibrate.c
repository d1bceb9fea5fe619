#include "codec/crs/calibrate.h"

#include "codec/engine.h"
#include "codec/engine_clock.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRIAL_BYTES ((size_t)24 << 20)
#define CACHE_SKEW 20544 /* keeps the shards out of each other's cache sets */
#define REPEATS 9
#define IDLE_MICROSECONDS 500
#define FIRST_LAUNCH_SECONDS 60.0 /* the driver may have to compile the kernels */

struct trial {
	struct cauchy_engine *engine;
	uint8_t *host;
	uint8_t *device;
	char why[CAUCHY_MESSAGE_BYTES];
	int err;
};

static int compare_seconds(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double seconds[REPEATS])
{
	qsort(seconds, REPEATS, sizeof(*seconds), compare_seconds);
	return seconds[REPEATS / 2];
}

static double time_encoding(struct trial *trial, struct crs_shape shape, unsigned flags,
			    unsigned idle_microseconds)
{
	uint8_t *shards[CAUCHY_CRS_MAX_SHARDS];
	for (unsigned i = 0; i < shape.inputs + shape.outputs; i++)
		shards[i] = trial->host + i * shape.length;
	struct cauchy_crs_job job = {
		.k = shape.inputs, .m = shape.outputs, .length = shape.length, .shards = shards
	};

	double seconds[REPEATS] = { 0 };
	for (unsigned i = 0; i < REPEATS && !trial->err; i++) {
		if (idle_microseconds)
			usleep(idle_microseconds);
		double start = clock_seconds(CLOCK_MONOTONIC);
		trial->err = cauchy_crs_run(trial->engine, &job, 1, flags);
		seconds[i] = clock_seconds(CLOCK_MONOTONIC) - start;
	}
	return median(seconds);
}

static double copy_rate(struct trial *trial, uint8_t *to, const uint8_t *from)
{
	struct accelerator *gpu = trial->engine->gpu;
	double seconds[REPEATS] = { 0 };
	for (unsigned i = 0; i < REPEATS && !trial->err; i++)
		trial->err = gpu->ops->copy(gpu, to, from, TRIAL_BYTES, &seconds[i], trial->why);
	return trial->err ? 1 : (double)TRIAL_BYTES / median(seconds);
}

static void measure(struct trial *trial)
{
	struct cauchy_engine *engine = trial->engine;
	struct crs_machine *machine = &engine->machine;
	for (size_t i = 0; i < TRIAL_BYTES / sizeof(uint64_t); i++)
		((uint64_t *)trial->host)[i] = i * 0x9e3779b97f4a7c15U;

	machine->gpu_memory_rate = engine->gpu->memory_rate;
	machine->gpu_operation_rate = engine->gpu->operation_rate;
	/* The first copies in are slowed by the CPU's cache, and only fill the device's buffer. */
	copy_rate(trial, trial->device, trial->host);
	machine->pcie_out_rate = copy_rate(trial, trial->host, trial->device);
	machine->pcie_in_rate = copy_rate(trial, trial->device, trial->host);

	struct crs_shape uncached = { 4, 2, TRIAL_BYTES / 6 - CACHE_SKEW };
	struct crs_shape cached = { 16, 4, 16384 + CACHE_SKEW % 4096 };
	machine->cpu_memory_rate =
		(double)(uncached.length * (uncached.inputs + uncached.outputs)) /
		time_encoding(trial, uncached, CAUCHY_CRS_ON_CPU, 0);
	machine->cpu_multiply_rate = (double)(cached.length * cached.inputs * cached.outputs) /
				     time_encoding(trial, cached, CAUCHY_CRS_ON_CPU, 0);

	/* This is also the self-test, as each answer gets checked. */
	struct crs_shape tiny = { 4, 2, (size_t)getpagesize() };
	machine->round_trip_seconds = time_encoding(trial, tiny, 0, IDLE_MICROSECONDS);
	machine->busy_round_trip_seconds = time_encoding(trial, tiny, 0, 0);
}

static void run_trial(struct trial *trial)
{
	struct cauchy_engine *engine = trial->engine;
	trial->host = cauchy_host_alloc(engine, TRIAL_BYTES);
	trial->device = cauchy_device_alloc(engine, TRIAL_BYTES);
	if (trial->device && engine_gpu_address(engine, trial->host, TRIAL_BYTES))
		measure(trial);
	else
		trial->err = -ENOMEM;
	cauchy_device_free(engine, trial->device);
	cauchy_host_free(engine, trial->host, TRIAL_BYTES);
}

int crs_calibrate(struct cauchy_engine *engine, char why[CAUCHY_MESSAGE_BYTES])
{
	enum cauchy_backend backend = engine->backend;
	double patience = engine->patience_seconds;
	struct trial trial = { .engine = engine,
			       .why = "cannot allocate GPU memory or pin host memory" };

	engine->backend = CAUCHY_BACKEND_GPU;
	engine->patience_seconds = FIRST_LAUNCH_SECONDS;
	run_trial(&trial);
	engine->backend = backend;
	engine->patience_seconds = patience;

	engine->on_gpu.encoded_bytes = 0;
	engine->on_cpu.encoded_bytes = 0;
	engine->cpu_nanoseconds = 0;
	engine->gpu->cpu_nanoseconds = 0;

	if (trial.err)
		cauchy_engine_distrust_gpu(engine, trial.why);
	memcpy(why, engine->gpu_failure, CAUCHY_MESSAGE_BYTES);
	return engine->gpu_active ? 0 : -ENODEV;
}

#include "tools/codec-bench/paths.h"

#include "codec/engine.h"
#include "tools/codec-bench/measure.h"

#include <math.h>

#define PAGE_BYTES 4096
#define CELL_BYTES ((size_t)(1 << 20) + PAGE_BYTES) /* a full shard of the filesystem's */
#define DEVICE_ROUNDS 8 /* of the stripe in a batch, so that its round trip hardly counts */
#define THREAD_ROUNDS 4 /* likewise for starting the threads */
#define MOST_SMALL_JOBS 128
#define GPU_THREADS 8
#define COPY_PATH "pinned-copies"
#define GIGA 1e9
#define GIB 1073741824.0

enum job_size {
	JOB_CELL,
	JOB_HALF_STRIPE, /* so that neighbouring jobs never share cached data */
	JOB_CROSSOVER,   /* the smallest that `auto` gives to the GPU */
};

struct path {
	const char *name;
	struct workload workload;
	enum job_size size;
	bool all_cores;
};

static const struct path paths[] = {
	{ "device", { .memory = MEMORY_DEVICE, .one_batch = true }, .size = JOB_HALF_STRIPE },
	{ "device-cells", { .memory = MEMORY_DEVICE, .one_batch = true }, .size = JOB_CELL },
	{ "device-first-use",
	  { .memory = MEMORY_DEVICE, .one_batch = true, .first_use = true },
	  .size = JOB_HALF_STRIPE },
	{ "pinned", { .one_batch = true }, .size = JOB_CELL },
	{ "pinned-calls", { .threads = 1 }, .size = JOB_CELL },
	{ "pinned-threads", { .threads = GPU_THREADS }, .size = JOB_CELL },
	{ "pageable", { .memory = MEMORY_PAGEABLE, .one_batch = true }, .size = JOB_CELL },
	{ "crossover-gpu", { .coder = CODER_GPU }, .size = JOB_CROSSOVER },
	{ "crossover-isal", { .coder = CODER_ISAL }, .size = JOB_CROSSOVER },
	{ "isal", { .coder = CODER_ISAL }, .size = JOB_CELL },
	{ "isal-threads", { .coder = CODER_ISAL }, .size = JOB_CELL, .all_cores = true },
#if HAVE_JERASURE
	{ "jerasure", { .coder = CODER_JERASURE }, .size = JOB_CELL },
#endif
};

bool any_path_matches(const char *pattern)
{
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (g_pattern_match_simple(pattern, paths[i].name))
			return true;
	return g_pattern_match_simple(pattern, COPY_PATH);
}

/* Returns 0 if the CPU wins at any length that the stripe has room for. */
static size_t crossover_bytes(const struct stripe *stripe)
{
	const struct crs_machine *machine = &stripe->engine->machine;
	struct crs_shape shape = { stripe->k, stripe->m, PAGE_BYTES };
	for (; stripe->engine->gpu && shape.length <= stripe->length; shape.length += PAGE_BYTES)
		if (crs_model_prefers_gpu(machine,
					  crs_model_seconds(machine, shape, CRS_PATH_PINNED),
					  crs_model_seconds(machine, shape, CRS_PATH_CPU)))
			return shape.length;
	return 0;
}

/* Has no slices if the path cannot run here. */
static struct workload workload_of(const struct bench *bench, const struct path *path)
{
	const struct stripe *stripe = &bench->stripe;
	struct workload workload = path->workload;
	size_t length = stripe_length(stripe, workload.memory);
	workload.threads = path->all_cores ? bench->cores : MAX(workload.threads, 1);
	workload.shard_bytes = path->size == JOB_CROSSOVER ? crossover_bytes(stripe)
			       : path->size == JOB_CELL    ? MIN(CELL_BYTES, stripe->length)
							   : length / 2;
	if (!workload.shard_bytes || (workload.coder == CODER_GPU && !stripe->engine->gpu))
		return workload;

	size_t own_pages = length / workload.threads / PAGE_BYTES;
	workload.shard_bytes = MIN(workload.shard_bytes, MAX(own_pages, 1) * PAGE_BYTES);
	workload.slices = length / workload.shard_bytes / workload.threads * workload.threads;
	if (path->size == JOB_CROSSOVER)
		workload.slices = MIN(workload.slices, MOST_SMALL_JOBS);
	workload.rounds = workload.memory == MEMORY_DEVICE ? DEVICE_ROUNDS
			  : workload.threads > 1           ? THREAD_ROUNDS
							   : 1;
	return workload;
}

static enum crs_path model_path(const struct bench *bench, const struct workload *workload,
				struct crs_shape shape)
{
	if (workload->coder != CODER_GPU)
		return CRS_PATH_CPU;
	if (workload->memory != MEMORY_DEVICE)
		return workload->memory == MEMORY_PINNED ? CRS_PATH_PINNED : CRS_PATH_STAGED;
	bool compiled = !workload->first_use &&
			crs_model_prefers_xor(&bench->stripe.engine->machine, shape);
	return compiled ? CRS_PATH_DEVICE_XOR : CRS_PATH_DEVICE_TABLE;
}

/* By the machine that the engine measured when it opened. NAN where the model has no opinion. */
static double predicted_seconds(const struct bench *bench, const struct workload *workload)
{
	const struct crs_machine *machine = &bench->stripe.engine->machine;
	if (!bench->stripe.engine->gpu || workload->coder == CODER_JERASURE ||
	    (workload->coder == CODER_ISAL && workload->threads > 1))
		return NAN;
	struct crs_shape shape = { bench->stripe.k, bench->stripe.m, workload->shard_bytes };
	double job = crs_model_seconds(machine, shape, model_path(bench, workload, shape));
	double jobs = (double)workload_job_count(workload);
	if (workload->coder != CODER_GPU)
		return jobs * job;
	if (workload->one_batch)
		return jobs * job + crs_model_round_trip(machine, jobs * job);
	return jobs * fmax(job, (job + crs_model_round_trip(machine, job)) / workload->threads);
}

/* In data bytes a second. */
static double roof(const struct bench *bench, const struct workload *workload)
{
	double k = bench->stripe.k;
	double m = bench->stripe.m;
	if (workload->coder != CODER_GPU)
		return NAN;
	if (workload->memory == MEMORY_DEVICE)
		return bench->roofs.gpu_memory_rate * k / (k + m);
	return fmin(bench->roofs.pcie_in_rate, bench->roofs.pcie_out_rate * k / m);
}

static struct loss parity_loss(const struct stripe *stripe)
{
	struct loss loss = { .encode = true };
	for (unsigned i = 0; i < stripe->m; i++)
		loss.shards[i] = (uint8_t)(stripe->k + i);
	return loss;
}

/* Seed 0 loses the first m shards. */
static struct loss seeded_loss(const struct stripe *stripe, uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct loss loss = { .encode = false };
	for (int i = 0; i < (int)(stripe->k + stripe->m); i++) {
		int other = seed ? g_rand_int_range(random, 0, i + 1) : i;
		loss.shards[i] = loss.shards[other];
		loss.shards[other] = (uint8_t)i;
	}
	return loss;
}

static struct timing slowest_rebuild(struct bench *bench, const struct workload *workload)
{
	/* Only a compiled kernel's speed depends on the pattern. */
	bool compiled = workload->memory == MEMORY_DEVICE && !workload->first_use;
	struct timing slowest = { 0 };
	for (unsigned i = 0; i < (compiled ? bench->patterns : 1); i++) {
		struct loss loss =
			seeded_loss(&bench->stripe, workload->first_use ? bench->patterns : i);
		struct timing timing = measure(&bench->stripe, workload, &loss, bench->seconds);
		if (timing.seconds > slowest.seconds)
			slowest = timing;
	}
	return slowest;
}

static json_t *row_of(const struct bench *bench, const struct workload *workload, const char *path,
		      const char *operation, struct timing timing)
{
	double bytes =
		(double)(workload_job_count(workload) * workload->shard_bytes * bench->stripe.k);
	/* json_real() gives NULL for a NAN, which "o?" turns into null. */
	return json_pack("{si si ss ss si sI sf so? so? so?}", "k", bench->stripe.k, "m",
			 bench->stripe.m, "path", path, "operation", operation, "threads",
			 workload->threads, "shard_bytes", (json_int_t)workload->shard_bytes,
			 "gb_per_s", bytes / timing.seconds / GIGA, "model_gb_per_s",
			 json_real(bytes / predicted_seconds(bench, workload) / GIGA),
			 "roof_gb_per_s", json_real(roof(bench, workload) / GIGA), "cpu_s_per_gib",
			 json_real(timing.cpu_seconds / bytes * GIB));
}

void bench_geometry(struct bench *bench, unsigned k, unsigned m, json_t *rows)
{
	if (bench->stripe.engine->gpu && g_pattern_match_simple(bench->only, COPY_PATH))
		json_array_append_new(rows,
				      json_pack("{si si ss ss sf}", "k", k, "m", m, "path",
						COPY_PATH, "operation", "copy", "gb_per_s",
						measure_two_way_copy(&bench->stripe, k, m) / GIGA));
	stripe_reshape(&bench->stripe, k, m, CELL_BYTES);
	struct loss parity = parity_loss(&bench->stripe);
	for (const struct path *path = paths; path < paths + G_N_ELEMENTS(paths); path++) {
		struct workload workload = workload_of(bench, path);
		if (!workload.slices || !g_pattern_match_simple(bench->only, path->name))
			continue;
		if (!workload.first_use) {
			struct timing timing =
				measure(&bench->stripe, &workload, &parity, bench->seconds);
			json_array_append_new(
				rows, row_of(bench, &workload, path->name, "encode", timing));
		}
		json_array_append_new(rows, row_of(bench, &workload, path->name, "rebuild",
						   slowest_rebuild(bench, &workload)));
	}
}

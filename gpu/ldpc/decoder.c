/* Has the driver compile the kernel that was written for a code, and launches it. */
#include "gpu/driver.h"
#include "gpu/fec/pipeline.h"
#include "gpu/ldpc/ldpc.h"
#include "gpu/ldpc/plan.h"
#include "gpu/runtime.h"

#include <stdlib.h>

struct gpu_ldpc_decoder {
	struct ldpc_plan plan;
	CUmodule module;
	CUfunction kernel;
	unsigned blocks; /* as many as run at once */
	void *scratch;
	struct gpu_fec_pipeline pipeline;
	char description[CAUCHY_MESSAGE_BYTES];
};

/* The driver's functions need a context, which the runtime binds to a thread on first use. */
static int bind_context(char *why)
{
	return gpu_check(cudaSetDevice(0), "starting the GPU", why);
}

static int describe_gpu(struct ldpc_gpu *gpu, unsigned *multiprocessors, char *why)
{
	struct cudaDeviceProp properties;

	int err = gpu_check(cudaFree(NULL), "starting the GPU", why);
	if (!err)
		err = gpu_check(cudaGetDeviceProperties(&properties, 0), "asking the GPU", why);
	if (err)
		return err;

	*multiprocessors = properties.multiProcessorCount;
	gpu->capability = 10 * properties.major + properties.minor;
	gpu->shared_bytes = properties.sharedMemPerBlockOptin;
	if (gpu->capability >= LDPC_MIN_CAPABILITY && gpu_driver())
		return 0;
	snprintf(why, CAUCHY_MESSAGE_BYTES,
		 "LDPC decoding needs a GPU of compute capability 8.0 or later, and its driver; "
		 "choose the CPU backend");
	return -ENOTSUP;
}

static int compile(struct gpu_ldpc_decoder *decoder, char *why)
{
	char *source = ldpc_write_ptx(&decoder->plan);
	if (!source) {
		snprintf(why, CAUCHY_MESSAGE_BYTES, "out of memory");
		return -ENOMEM;
	}
	CUresult result = gpu_driver()->cuModuleLoadData(&decoder->module, source);
	free(source);

	if (!result)
		result = gpu_driver()->cuModuleGetFunction(&decoder->kernel, decoder->module,
							   "decode");
	if (!result)
		result = gpu_driver()->cuFuncSetAttribute(
			decoder->kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
			(int)decoder->plan.shared_bytes);
	return gpu_check_driver(result, "compiling the LDPC kernel", why);
}

static int size_grid(struct gpu_ldpc_decoder *decoder, unsigned multiprocessors, char *why)
{
	const struct ldpc_plan *plan = &decoder->plan;
	int resident = 0;
	int err = gpu_check_driver(
		gpu_driver()->cuOccupancyMaxActiveBlocksPerMultiprocessor(
			&resident, decoder->kernel, (int)plan->threads, plan->shared_bytes),
		"sizing the LDPC kernel", why);
	if (err)
		return err;

	decoder->blocks = multiprocessors * (resident > 1 ? resident : 1);
	snprintf(decoder->description, sizeof(decoder->description),
		 "GPU, %u words and %u threads a block, %d blocks a multiprocessor",
		 2 * plan->pairs, plan->threads, resident);
	if (!plan->scratch_bytes)
		return 0;
	return gpu_check(
		cudaMalloc(&decoder->scratch, (size_t)decoder->blocks * plan->scratch_bytes),
		"allocating the LDPC kernel's scratch", why);
}

static int launch(void *context, const struct cauchy_decode_batch *batch, cudaStream_t stream)
{
	struct gpu_ldpc_decoder *decoder = context;
	struct cauchy_decode_batch buffers = *batch;
	uint32_t count = batch->count;
	void *arguments[] = { &buffers.llrs, &buffers.information, &buffers.results,
			      &decoder->scratch, &count };

	if (batch->count > INT32_MAX)
		return -EINVAL;
	return gpu_check_driver(gpu_driver()->cuLaunchKernel(decoder->kernel, decoder->blocks, 1, 1,
							     decoder->plan.threads, 1, 1,
							     decoder->plan.shared_bytes, stream,
							     arguments, NULL),
				"decoding", NULL);
}

int gpu_ldpc_open(const struct ldpc_graph *graph, const struct cauchy_fec_options *options,
		  struct gpu_ldpc_decoder **decoder, char why[CAUCHY_FEC_MESSAGE_BYTES])
{
	struct ldpc_gpu gpu;
	unsigned multiprocessors;
	int err = describe_gpu(&gpu, &multiprocessors, why);
	if (err)
		return err;

	struct gpu_ldpc_decoder *opened = calloc(1, sizeof(*opened));
	if (!opened) {
		snprintf(why, CAUCHY_MESSAGE_BYTES, "out of memory");
		return -ENOMEM;
	}
	ldpc_make_plan(graph, options, gpu, &opened->plan);
	err = compile(opened, why);
	if (!err)
		err = size_grid(opened, multiprocessors, why);
	if (err) {
		gpu_ldpc_close(opened);
		return err;
	}
	opened->pipeline = (struct gpu_fec_pipeline){
		.k = graph->k,
		.n = graph->n,
		.wave = (size_t)opened->blocks * 2 * opened->plan.pairs,
		.launch = launch,
		.context = opened,
	};
	*decoder = opened;
	return 0;
}

void gpu_ldpc_close(struct gpu_ldpc_decoder *decoder)
{
	gpu_fec_pipeline_release(&decoder->pipeline);
	cudaFree(decoder->scratch);
	if (decoder->module)
		gpu_driver()->cuModuleUnload(decoder->module);
	free(decoder);
}

const char *gpu_ldpc_describe(const struct gpu_ldpc_decoder *decoder)
{
	return decoder->description;
}

int gpu_ldpc_decode(struct gpu_ldpc_decoder *decoder, const struct cauchy_decode_batch *batch)
{
	int err = bind_context(NULL);
	return err ? err : gpu_fec_pipeline_run(&decoder->pipeline, batch);
}

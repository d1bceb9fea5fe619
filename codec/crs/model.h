/* Predicts how long coding takes on each path, and so chooses between them. */
#ifndef CODEC_CRS_MODEL_H
#define CODEC_CRS_MODEL_H

#include <stdbool.h>
#include <stddef.h>

/* Rates are per second. */
struct crs_machine {
	double gpu_memory_rate;    /* bytes read plus bytes written */
	double gpu_operation_rate; /* 32-bit logic operations */
	double pcie_in_rate;       /* bytes to the GPU */
	double pcie_out_rate;
	double round_trip_seconds;      /* of a tiny batch that finds the threads' cores asleep */
	double busy_round_trip_seconds; /* of one straight after another */
	double cpu_memory_rate;   /* bytes that one core reads plus writes, outside its cache */
	double cpu_multiply_rate; /* bytes times coefficients, inside it */
};

struct crs_shape {
	unsigned inputs;
	unsigned outputs;
	size_t length;
};

enum crs_path {
	CRS_PATH_CPU,
	CRS_PATH_STAGED, /* host memory that must be copied for the GPU */
	CRS_PATH_PINNED,
	CRS_PATH_DEVICE_TABLE, /* device memory and the kernel that takes any matrix */
	CRS_PATH_DEVICE_XOR,   /* device memory and a kernel with the bitmatrix compiled in */
};

/* For one job. A batch on the GPU takes one round trip on top of its jobs. */
double crs_model_seconds(const struct crs_machine *machine, struct crs_shape shape,
			 enum crs_path path);

/* For batches in a row, each of which keeps the GPU busy for `gpu_seconds`. */
double crs_model_round_trip(const struct crs_machine *machine, double gpu_seconds);

/* Takes the sums of a batch's jobs on the two paths. */
bool crs_model_prefers_gpu(const struct crs_machine *machine, double gpu_seconds,
			   double cpu_seconds);

/* Whether the table kernel would fall short of the memory roof. */
bool crs_model_prefers_xor(const struct crs_machine *machine, struct crs_shape shape);

#endif

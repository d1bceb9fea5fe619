#include "codec/crs/model.h"

#include "codec/crs/limits.h"

#include <math.h>

/* The kernels' logic operations for each byte of a shard's length. */
#define TABLE_PER_INPUT (72.0 / 32)
#define TABLE_PER_COEFFICIENT (40.0 / 32)
#define XOR_PER_SHARD (36.0 / 32) /* to or from bit planes */
#define XOR_PER_INPUT (22.0 / 32) /* the sums of planes that the outputs share */
#define XOR_PER_COEFFICIENT (8.0 / 32)

/* Arithmetic hides behind memory traffic only while it needs well under all of the time. */
#define HIDDEN_ARITHMETIC 0.7
#define SMALLEST_COMPILED_LENGTH 4096
/* A kernel crosses PCIe in smaller packets than the copy engines, whose rate was measured. */
#define KERNEL_PCIE_SHARE 0.9
/* The longer a core has been idle, the longer it takes to wake, on about this scale. */
#define DOZE_SECONDS 150e-6
#define ISAL_PASS_OUTPUTS 6
/* Above this, driving the GPU costs under half of the CPU time that it saves. */
#define BULK_CPU_SECONDS 150e-6
#define BULK_SPEEDUP 1.4

static double input_reads(struct crs_shape shape)
{
	unsigned per_pass = crs_outputs_per_pass(shape.inputs);
	unsigned passes = (shape.outputs + per_pass - 1) / per_pass;
	return shape.inputs * passes;
}

static double memory_time(const struct crs_machine *machine, struct crs_shape shape)
{
	return (input_reads(shape) + shape.outputs) / machine->gpu_memory_rate;
}

static double table_time(const struct crs_machine *machine, struct crs_shape shape)
{
	return (input_reads(shape) * TABLE_PER_INPUT +
		shape.inputs * shape.outputs * TABLE_PER_COEFFICIENT) /
	       machine->gpu_operation_rate;
}

static double xor_time(const struct crs_machine *machine, struct crs_shape shape)
{
	return ((shape.inputs + shape.outputs) * XOR_PER_SHARD + shape.inputs * XOR_PER_INPUT +
		shape.inputs * shape.outputs * XOR_PER_COEFFICIENT) /
	       machine->gpu_operation_rate;
}

static double pinned_time(const struct crs_machine *machine, struct crs_shape shape)
{
	double pcie = fmax(input_reads(shape) / machine->pcie_in_rate,
			   shape.outputs / machine->pcie_out_rate);
	return fmax(pcie / KERNEL_PCIE_SHARE, table_time(machine, shape));
}

/* ISA-L's later passes find the inputs cached, so they have no memory traffic to hide behind. */
static double cpu_time(const struct crs_machine *machine, struct crs_shape shape, double touch_all)
{
	double per_output = shape.inputs / machine->cpu_multiply_rate;
	double first_pass = fmin(shape.outputs, ISAL_PASS_OUTPUTS);
	return fmax(touch_all, first_pass * per_output) + (shape.outputs - first_pass) * per_output;
}

static double time_per_byte(const struct crs_machine *machine, struct crs_shape shape,
			    enum crs_path path)
{
	double touch_all = (shape.inputs + shape.outputs) / machine->cpu_memory_rate;
	switch (path) {
	case CRS_PATH_CPU:
		return cpu_time(machine, shape, touch_all);
	case CRS_PATH_STAGED:
		return fmax(2 * touch_all, pinned_time(machine, shape));
	case CRS_PATH_PINNED:
		return pinned_time(machine, shape);
	case CRS_PATH_DEVICE_TABLE:
		return fmax(memory_time(machine, shape), table_time(machine, shape));
	case CRS_PATH_DEVICE_XOR:
		break;
	}
	return fmax(memory_time(machine, shape), xor_time(machine, shape));
}

double crs_model_seconds(const struct crs_machine *machine, struct crs_shape shape,
			 enum crs_path path)
{
	return shape.outputs ? (double)shape.length * time_per_byte(machine, shape, path) : 0;
}

double crs_model_round_trip(const struct crs_machine *machine, double gpu_seconds)
{
	double awake = exp(-gpu_seconds / DOZE_SECONDS);
	return awake * machine->busy_round_trip_seconds + (1 - awake) * machine->round_trip_seconds;
}

bool crs_model_prefers_gpu(const struct crs_machine *machine, double gpu_seconds,
			   double cpu_seconds)
{
	/* Bulk work overlaps its round trips with other work, and is after the freed core. */
	if (cpu_seconds > BULK_CPU_SECONDS && cpu_seconds > BULK_SPEEDUP * gpu_seconds)
		return true;
	return machine->round_trip_seconds + gpu_seconds < cpu_seconds;
}

bool crs_model_prefers_xor(const struct crs_machine *machine, struct crs_shape shape)
{
	return crs_can_compile(shape.inputs, shape.outputs) &&
	       shape.length >= SMALLEST_COMPILED_LENGTH &&
	       table_time(machine, shape) > HIDDEN_ARITHMETIC * memory_time(machine, shape);
}

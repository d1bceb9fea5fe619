/*
 * The driver's own functions, for code that is compiled at run time: the runtime of older toolkits
 * cannot load that. They are looked up, not linked, so that programs start where there is no
 * driver.
 */
#ifndef GPU_DRIVER_H
#define GPU_DRIVER_H

#include <cauchy/engine.h>
#include <cuda.h>

#define GPU_DRIVER_FUNCTIONS(X)                        \
	X(cuGetErrorString)                            \
	X(cuLinkCreate)                                \
	X(cuLinkAddData)                               \
	X(cuLinkComplete)                              \
	X(cuLinkDestroy)                               \
	X(cuModuleLoadData)                            \
	X(cuModuleUnload)                              \
	X(cuModuleGetFunction)                         \
	X(cuFuncSetAttribute)                          \
	X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
	X(cuLaunchKernel)

#define GPU_DRIVER_MEMBER(name) __typeof__(name) *(name);
struct gpu_driver {
	GPU_DRIVER_FUNCTIONS(GPU_DRIVER_MEMBER)
};

/* NULL if there is no driver, or it lacks one of the functions. */
const struct gpu_driver *gpu_driver(void);

/* As gpu_check(), for what one of those functions returned. */
int gpu_check_driver(CUresult result, const char *action, char why[CAUCHY_MESSAGE_BYTES]);

#endif

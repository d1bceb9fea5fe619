#include "gpu/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

/* cuda.h renames some functions, to cuLinkCreate_v2 for one, so a name is expanded first. */
#define SYMBOL(name) #name
#define LOOK_UP(name) &&(driver.name = (__typeof__(name) *)dlsym(library, SYMBOL(name)))

static struct gpu_driver driver;
static bool is_complete;

static void look_up_all(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);
	is_complete = library GPU_DRIVER_FUNCTIONS(LOOK_UP);
}

const struct gpu_driver *gpu_driver(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, look_up_all);
	return is_complete ? &driver : NULL;
}

int gpu_check_driver(CUresult result, const char *action, char why[CAUCHY_MESSAGE_BYTES])
{
	if (result == CUDA_SUCCESS)
		return 0;
	const char *message = NULL;
	driver.cuGetErrorString(result, &message);
	if (why)
		snprintf(why, CAUCHY_MESSAGE_BYTES, "%s: %s", action, message ? message : "failed");
	return result == CUDA_ERROR_OUT_OF_MEMORY ? -ENOMEM : -EIO;
}

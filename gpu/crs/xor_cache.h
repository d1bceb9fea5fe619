/*
 * Kernels with a matrix compiled in. The driver compiles them, one at a time, so no toolkit is
 * needed at run time. Only the pool's threads may make the calls that touch the GPU.
 */
#ifndef GPU_CRS_XOR_CACHE_H
#define GPU_CRS_XOR_CACHE_H

#include "codec/crs/accelerator.h"
#include "gpu/driver.h"
#include "gpu/runtime_pool.h"

struct xor_cache;

/* Returns NULL when out of memory. */
struct xor_cache *xor_cache_new(struct gpu_pool *pool, const struct gpu_driver *driver);
/* Waits for the compiler and gives the kernels back to the GPU. */
void xor_cache_unload(struct xor_cache *cache);
void xor_cache_free(struct xor_cache *cache);

/*
 * Launches the kernel for `product`'s matrix on the thread's next stream; see xor_ptx(). If there
 * is none yet, it returns -EAGAIN at once, having started the compiler if that is idle.
 */
int xor_cache_launch(struct xor_cache *cache, const struct crs_product *product, uint8_t *buffers[],
		     unsigned tiles, unsigned stripes, char *why);

/* Returns once the kernel is ready. */
int xor_cache_compile(struct xor_cache *cache, const struct crs_product *product, char *why);

#endif

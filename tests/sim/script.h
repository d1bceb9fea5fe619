/* Steps for a scripted story. Each fails the simulation unless it works. */
#ifndef TESTS_SIM_SCRIPT_H
#define TESTS_SIM_SCRIPT_H

#include "tests/sim/site.h"

struct stage {
	struct site site;
	struct pool *pool; /* NULL while it is closed */
	struct why why;
};

#define REQUIRE(condition) \
	((condition) ? (void)0 : fail("%s:%d: %s does not hold", __FILE__, __LINE__, #condition))

/* Makes an empty pool, and leaves it closed. */
void stage_create(struct stage *stage, struct geometry geometry, unsigned drives);
void stage_open(struct stage *stage, struct open_options options);
void stage_close(struct stage *stage);

/* Cuts the power, and opens the pool for reading without the `lost` drives. */
void stage_recover(struct stage *stage, unsigned lost);

/* A file in the root directory, of at most FILES_MAX_IO bytes that follow from its name. */
void stage_write(struct stage *stage, const char *name, size_t bytes);
void stage_check(struct stage *stage, const char *name, size_t bytes);

/* Returns what heal_replace() does. The two sets of drives are paired in order. */
int stage_replace(struct stage *stage, unsigned old_drives, unsigned new_drives);

#endif

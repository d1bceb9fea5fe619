/* A machine with a pool on it, and what its operator knows. A crash is a copy of one. */
#ifndef TESTS_SIM_SITE_H
#define TESTS_SIM_SITE_H

#include "fs/pool/pool.h"
#include "tests/sim/machine.h"

#define TIGHT_DRIVE_BYTES (4 * MIB)

/* A change that the operator repeats, across crashes, until it succeeds. */
struct chore {
	enum {
		CHORE_NONE,
		CHORE_REPLACE,
		CHORE_ADD,
		CHORE_REMOVE,
		CHORE_RESHAPE
	} kind;
	unsigned old_drives;
	unsigned new_drives; /* paired with the old ones in order */
	struct geometry geometry;
};

struct site {
	struct machine machine;
	uint64_t shard_bytes;
	uint64_t drive_blocks;
	unsigned named; /* the directories that the pool is given */
	unsigned dead;  /* those of them that will never be back */
	struct geometry geometry;
	struct chore chore;
	bool may_have_forked; /* the pool has said that a replace goes on without enough disks */
	bool thin; /* a faulty drive has left, and the pool had no room or no disks to widen on */
	/* Until the pool is next restored to full health, faults fall in one of two ways. */
	unsigned victims; /* at most m drives suffer anything, lies and death included */
	bool stormy;      /* or all may fail, and memory too, but none lies */
};

void site_copy(struct site *copy, const struct site *original);
unsigned site_add_drive(struct site *site);
/* Whether the clients can fill it. */
bool site_is_tight(const struct site *site);
/* Without the drives that an unfinished chore adds. */
unsigned site_members(const struct site *site);
/* The fewest parity shards that a segment should have. */
unsigned site_parity(const struct site *site);
/* How many drives must stay online for the pool to keep writing with full parity. */
unsigned site_quorum(const struct site *site);

/* Its label, and the roots that repeat it, as far as they are sound. */
unsigned site_copies_of_label(const struct site *site, unsigned drive);
/* The drives that hold the newest root in sight. */
unsigned site_drives_ahead(const struct site *site);

/* Gives a site that has only its sizes and geometry a machine, with an empty pool. */
void site_create(struct site *site, unsigned drives);

struct open_options {
	enum log_access access;
	bool background;
	bool gpu;
};

/* Starts a process on the site's machine. After a failure it has ended already. */
int site_open(struct site *site, struct open_options options, struct pool **pool, struct why *why);
/* Returns what pool_close() does, once the process has ended. */
int site_close(struct pool *pool);

#endif

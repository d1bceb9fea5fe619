/* Bringing every segment to the disks and the geometry that the pool now has. */
#ifndef FS_HEAL_CONVERGE_H
#define FS_HEAL_CONVERGE_H

#include "fs/heal/job.h"

/* The segments that could not be brought there, so that they are not tried again and again. */
struct setbacks {
	GHashTable *segments;    /* a set of ids */
	uint64_t layout_version; /* they are tried again once this is out of date */
	bool lost;               /* one holds bytes that cannot be read */
	int error;               /* the first of any other sort */
};

struct setbacks setbacks_new(void);
void setbacks_forget(struct setbacks *setbacks);
void setbacks_clear(struct setbacks *setbacks);

/*
 * Rebuilds bad shards, empties leaving disks and rewrites segments of another geometry, those most
 * at risk first. If it did anything, it drops the disks that have left. It goes on past a segment
 * that fails, so an error means that the job was stopped or that the pool cannot be written.
 */
int converge(struct job *job, struct setbacks *setbacks);

/* The same, for only the segments that have a bad shard. */
int converge_repairs(struct job *job, struct setbacks *setbacks);

/*
 * Moves shards until new segments can use the room on every disk. `version` is the layout that
 * converge() last saw. It stops once that has changed, since redundancy comes first.
 */
int converge_balance(struct job *job, uint64_t version);

#endif

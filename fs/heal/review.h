/* The work that follows a change in the disks, and that no segment's record asks for. */
#ifndef FS_HEAL_REVIEW_H
#define FS_HEAL_REVIEW_H

#include "fs/heal/job.h"

/*
 * Mends labels, tries lost bytes again and evens out the room, once for each layout `version` that
 * the job, in its turn, has converged on. Returns 0, whatever could not be done, or -ECANCELED.
 */
int review_disks(struct job *job, uint64_t version);

#endif

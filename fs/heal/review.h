/* The work that follows a change in the disks, and that no segment's record asks for. */
#ifndef FS_HEAL_REVIEW_H
#define FS_HEAL_REVIEW_H

#include "fs/heal/job.h"

/*
 * Mends labels, tries lost bytes again and evens out the disks' room, once for each layout. The job
 * must have its turn to change the pool. Returns 0, whatever could not be done, or -ECANCELED.
 */
int review_disks(struct job *job);

#endif

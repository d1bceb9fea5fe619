/* What the files of fs/heal share. */
#ifndef FS_HEAL_STATE_H
#define FS_HEAL_STATE_H

#include "fs/heal/heal.h"

/* Lets one job of a sort work at a time. The background thread gives way to any command. */
struct turn {
	const struct job *holder;
	unsigned commands; /* running or waiting */
};

struct heal {
	struct txn *txn;
	struct log *log;
	struct background *background; /* or NULL */
	struct lister *lister;

	/* For the holder of `changing`: the disks have been looked over at this layout version. */
	bool reviewed;
	uint64_t reviewed_version;

	/* It guards the rest, and the jobs. No lower layer is called with it held. */
	struct os_mutex lock;
	struct os_cond changed;
	bool stopping;
	GPtrArray *jobs;
	struct turn changing;
	struct turn checking;
	GHashTable *leavers;   /* the paths and ids of the disks that were seen leaving */
	GTree *unsaved_losses; /* see losses.c */
	uint64_t loss_updates;
	struct why trouble; /* why the background thread could not finish */
};

/* So that a `remove` that is run again, after the background has finished it, is no mistake. */
void heal_note_leavers(struct heal *heal);
bool heal_saw_leave(struct heal *heal, const char *disk);

bool heal_is_stopping(struct heal *heal);
bool heal_is_writable(struct heal *heal);

/* Runs one bounded step of a long read of the metadata, or returns -ECANCELED. */
int heal_read_step(struct heal *heal, struct txn_op *op);

#endif

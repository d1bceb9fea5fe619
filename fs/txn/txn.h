/*
 * Operations and commits. An operation runs under the metadata lock, and a commit is a cut between
 * whole operations. Commits happen on request, when a burst of changes ends, and within 5 s.
 */
#ifndef FS_TXN_TXN_H
#define FS_TXN_TXN_H

#include "fs/meta/extent.h"

struct txn;

/* Opens the page map and the database on `log`, and loads the segment table. */
int txn_open(struct log *log, struct txn **result, struct why *why);
/* Commits, if it can, and returns how that went. No other call may be under way. */
int txn_close(struct txn *txn);

struct log *txn_log(struct txn *txn);
struct pages *txn_pages(struct txn *txn);

/* Rises with each operation that changes something. Takes no lock. */
uint64_t txn_changes(struct txn *txn);

enum txn_intent {
	TXN_READ,
	TXN_SHRINK, /* frees space or takes next to none, so it works on a full pool */
	TXN_GROW,
};

/*
 * One operation. Embed it beside its arguments and results.
 *
 * `run` first reads and checks, then changes. If it fails after a change, the change cannot be
 * undone, so the pool reverts to its last cut and turns read-only. Until its first change it may be
 * run again from the start, after a cold page was loaded with the lock released: it must pass on
 * every error from fs/meta, and must not add twice to its results.
 */
struct txn_op {
	int (*run)(struct txn_op *op, struct meta *meta);
	const GArray *pieces; /* set by txn_write(): struct piece, in order */
};

/* Returns what `run` returns, or -EROFS, -EIO or -ENOSPC without running it. */
int txn_run(struct txn *txn, enum txn_intent intent, struct txn_op *op);

/* Appends `payload` to the log and runs `op`, within one commit. May wait for the cleaner. */
int txn_write(struct txn *txn, const struct payload *payload, struct txn_op *op);

/* Returns once every operation that has ended is confirmed. Concurrent callers share a commit. */
int txn_commit(struct txn *txn);

/* Commits as often as it takes to delete dead segments, and gives back room that was set aside. */
int txn_settle(struct txn *txn);

/* 0, or the error that operations now get, with the reason. Takes no lock that a disk can hold. */
int txn_check_writable(struct txn *txn, struct why *why);

/* log_space(), with the latest deletions counted. */
void txn_space(struct txn *txn, struct log_space *space);

/* Lets a long job be paced and stopped: a result other than 0 ends it with that result. */
struct txn_progress {
	int (*step)(struct txn_progress *progress, uint64_t bytes);
};

/*
 * Rewrites a segment's live bytes into new segments, in order of file and offset, keeping shared
 * bytes shared. It commits only to close the segment; a later commit deletes it. Bytes that cannot
 * be read stay where they are, and give -EIO once all else has moved. `progress` may be NULL.
 */
int txn_rewrite_segment(struct txn *txn, uint32_t segment, struct txn_progress *progress);

/*
 * Appends the struct stripe_address of each live stripe in a segment, once, by row. A stripe whose
 * deletion is not yet committed is left out, though a crash would bring it back.
 */
int txn_list_stripes(struct txn *txn, uint32_t segment, GArray *stripes);

/* What a writer calls when the disks are full. It returns whether trying again may help. */
struct txn_reclaimer {
	bool (*reclaim)(struct txn_reclaimer *reclaimer);
};

/* Call it while no operation is under way. */
void txn_set_reclaimer(struct txn *txn, struct txn_reclaimer *reclaimer);

#endif

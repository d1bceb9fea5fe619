/*
 * What the files of fs/log share. `lock` guards all that is not marked otherwise, and is never held
 * across I/O. The other mutexes are held across I/O, and are taken before it.
 */
#ifndef FS_LOG_STATE_H
#define FS_LOG_STATE_H

#include <errno.h>

#include "fs/log/format.h"
#include "fs/log/mend.h"

/* After this long a read turns to the other disks, and a probe to other business. */
#define PROMPT_TIMEOUT (2 * SECOND)

#define BIT(n) (UINT64_C(1) << (n))
#define FOR_EACH_BIT(n, mask)                                               \
	for (uint64_t n##_left = (mask), (n) = 0;                           \
	     n##_left && ((n) = (uint64_t)__builtin_ctzll(n##_left), true); \
	     n##_left &= n##_left - 1)

static inline uint64_t low_bits(unsigned count)
{
	return count < 64 ? BIT(count) - 1 : UINT64_MAX;
}

static inline unsigned count_bits(uint64_t mask)
{
	return (unsigned)__builtin_popcountll(mask);
}

static inline bool is_out_of_space(int err)
{
	return err == -ENOSPC || err == -EDQUOT;
}

/* A path that the pool was given. `visit_lock` guards it. */
struct directory {
	char *path;
	struct disk *disk; /* attached, or detached and maybe still draining, or NULL */
	bool attached;
	bool complained;
	uint64_t retry_at;
	uint64_t admitted_at;
	uint64_t backoff;
};

struct member {
	struct member_record record;
	enum member_state state;
	struct disk *disk; /* NULL if it cannot even be read; a failed one may have one */
	bool named;
	unsigned next_root_slot;
	uint64_t departed_at;      /* the first root that omits it, or 0 */
	uint64_t held_sequence;    /* of the newest root that it is known to hold */
	uint64_t arrived_sequence; /* the same, when it was attached */
	uint64_t stalled_since;
	uint64_t shunned_until; /* it has refused room, whatever `space` may say since */
	uint64_t columns;
	uint64_t shard_bytes;
	uint64_t ballast_bytes;
	struct device_space space; /* its share of the free bytes */
	bool label_damaged;
	bool root_damaged;
};

struct segment {
	/* Identity and geometry never change. `rows` and `blob_bytes` are as of the last cut. */
	struct segment_record record;
	unsigned references;

	/* flushed_rows <= record.rows <= rows <= usable_rows <= reserved_rows <= row_limit */
	uint32_t flushed_rows;
	uint32_t rows;
	uint32_t usable_rows;
	uint32_t reserved_rows; /* more than usable_rows while the disks are being asked */
	uint32_t row_limit;
	uint32_t synced_rows;   /* written durably, so that they need no flush */
	uint32_t surveyed_rows; /* durable when the survey began */
	uint64_t surveyed;      /* the columns that it has found */
	uint32_t cell_blocks;   /* the payload of a full cell */
	unsigned unwritten;     /* stripes */

	int64_t blob_bytes;
	int64_t page_bytes;
	uint64_t layout_version;

	bool open;
	bool closing;
	bool reserving; /* its files are being grown or trimmed */
	bool resized;   /* since its last flush began */
	bool exposed;   /* rows past flushed_rows may be missing from a shard */
	bool has_no_blobs;
	bool mending;
	bool scrub_queued; /* all of it */
	bool dirty;
	bool stored; /* a root may name it */
	bool active;
	bool retired;
};

struct stream {
	enum stream_id id;    /* whose share of the room it uses; it never changes */
	struct os_mutex lock; /* guards these, and is held while a segment is made */
	struct segment *segment;
	struct stripe *stripe;
	uint64_t streak_rows; /* appended since the last trim */
};

/* A lane is a further user stream, for one large file at a time. */
#define MAX_LANES 16
#define LANE_OWNERS 32

struct lane_owner {
	uint64_t id;
	uint64_t bytes;
	uint64_t used_at;
	unsigned stream;
};

struct lanes {
	struct lane_owner owners[LANE_OWNERS];
	uint64_t last_shared; /* the owner of the last large write to STREAM_USER */
};

/* Bounds the buffers that loads of whole stripes hold. */
struct cell_gate {
	unsigned taken;
	struct os_cond freed;
};

struct log {
	struct log_config config; /* with no directories */
	struct uuid pool;
	bool read_only;
	bool maybe_stale;

	struct os_mutex lock;
	struct lineage lineage;  /* of the last root that was written or loaded */
	uint64_t confirmed_last; /* the sequences of the last two roots that this mount confirmed */
	uint64_t confirmed_before;
	uint64_t first_own_sequence; /* of the root that started the epoch */
	uint32_t highest_promise;
	bool epoch_started;
	bool forced;
	struct geometry geometry;
	uint32_t next_segment;
	uint32_t first_own_segment; /* next_segment as this mount found it */
	uint64_t next_stripe;
	struct map_root map;
	struct log_notes notes;
	uint64_t layout_version;
	atomic_uint_least64_t changes;
	atomic_uint_least64_t foreground_bytes;
	atomic_int write_error;

	struct member *members[LOG_MAX_MEMBERS];
	unsigned member_limit;
	struct os_mutex visit_lock;
	GPtrArray *directories;

	GHashTable *segments;
	GPtrArray *active; /* the segments that a commit or a trim has to look at */
	struct os_cond reserved;
	unsigned shard_takers;
	uint64_t shard_target;
	uint64_t largest_shard;
	int64_t page_bytes;
	atomic_bool has_room[STREAM_COUNT];
	atomic_bool has_room_for_names;
	atomic_bool is_short_of_room;
	atomic_uint_least64_t change_budget;

	struct stream streams[STREAM_COUNT + MAX_LANES];
	atomic_uint stream_count; /* those past it were never used */
	struct lanes lanes;
	struct writer *writer;
	unsigned small_commits;     /* in a row, each soon after the last */
	struct os_mutex flush_lock; /* a flush may consume the error of another's write */
	struct os_mutex root_lock;

	struct cache *cache;
	struct cell_gate read_gate;
	struct cell_gate mend_gate;

	struct os_mutex janitor_lock; /* keeps deletions and surveys apart from mends */
	GHashTable *retired;          /* shard files that wait to be deleted */
	GArray *damage;
	uint64_t troubles;
	struct os_cond trouble;

	struct os_task monitor;
	struct os_thread *monitor_thread;
	struct os_cond monitor_wake;
	struct os_cond monitor_done;
	uint64_t rounds_started;
	uint64_t rounds_ended;
	bool round_wanted;
	bool survey_wanted;
	bool survey_timed_out;
	bool tidy_wanted;
	bool gpu_failure_reported; /* the monitor's own */
	bool stopping;
};

#define FOR_EACH_MEMBER(log, each)                                 \
	for (struct member * (each) = member_from(log, 0); (each); \
	     (each) = member_from(log, (each)->record.slot + 1U))

/* member.c, all with the lock held */

struct member *member_from(const struct log *log, unsigned slot);
struct member *member_at(const struct log *log, unsigned slot);
struct member *member_by_id(const struct log *log, const struct uuid *id);
/* NULL if no member uses that disk any more. */
struct member *member_by_disk(const struct log *log, const struct disk *disk);
struct member *member_new(struct log *log, const struct member_record *record);
void member_free(struct log *log, struct member *member);
bool member_is_placeable(const struct member *member);
void member_lose(struct log *log, struct member *member, enum member_state state, int cause);
void layout_changed(struct log *log);
void writability_changed(struct log *log);
bool has_departed_members(const struct log *log);

/* Ayes less noes, among the voters and among those of the last confirmed root. */
struct tally {
	int lead;
	int old_lead;
};

void tally_vote(struct tally *tally, const struct member_record *member, bool aye);
bool tally_is_majority(const struct tally *tally);
/* Says why, unless the disks that are online may write with no force. */
bool has_enough_disks(const struct log *log, struct why *why);
bool has_online_majority(const struct log *log);

/* These take the lock, and draw the consequences from a batch that has run. */
void note_writes(struct log *log, const struct io_batch *batch);
void note_reads(struct log *log, const struct io_batch *batch);

/* segment.c, all with the lock held */

struct segment *segment_find(const struct log *log, uint32_t id);
struct segment *segment_insert(struct log *log, const struct segment_record *record);
int segment_load(struct log *log, const struct segment_record *record);
struct segment *segment_hold(struct segment *segment);
void segment_put(struct segment *segment);
void segment_activate(struct log *log, struct segment *segment);
void segment_touch(struct log *log, struct segment *segment);
void segment_set_reserved(struct log *log, struct segment *segment, uint32_t rows);
void segment_move_column(struct log *log, struct segment *segment, unsigned column, uint16_t slot);
void segment_mark_bad(struct log *log, struct segment *segment, unsigned column);
/* Takes it out of the table. Its shards go once two roots from `omitted_from` on are confirmed. */
void segment_retire(struct log *log, struct segment *segment, uint64_t omitted_from);
/* Whether it is open, or has rows that are not durable yet. */
bool segment_is_growing(const struct segment *segment);
uint64_t segment_unavailable(const struct log *log, const struct segment *segment);
struct member *segment_member(const struct log *log, const struct segment *segment,
			      unsigned column);
/* An I/O on a column's shard, tagged with the column, or NULL if its disk is not online. */
struct io *add_shard_io(struct io_batch *batch, enum io_kind kind, const struct log *log,
			const struct segment *segment, unsigned column);
void queue_scrub(struct log *log, struct stripe_address stripe);

/* space.c, all with the lock held */

void space_changed(struct log *log);
uint64_t member_room(const struct log *log, const struct member *member, enum stream_id stream);
struct geometry geometry_for(const struct log *log, enum segment_kind kind);
uint64_t shard_bytes_for(const struct log *log, enum stream_id stream);
uint64_t segment_reclaimable(const struct log *log, const struct segment *segment);
uint32_t cell_blocks_for(uint64_t shard_bytes);
/* Picks the disks for a new segment. */
int place_segment(const struct log *log, enum stream_id stream, struct segment_record *record);

/* grow.c, with no lock but the stream's */

/* Leaves the stream with an open segment that has `rows` set aside; 0 asks for a full stripe. */
int stream_make_room(struct log *log, struct stream *stream, uint32_t rows);
/* With the log's lock held too. */
bool stream_segment_is_fit(const struct log *log, const struct stream *stream);
void stream_close_segment(struct log *log, struct stream *stream);
/* With no lock: keeps room set aside ahead of a busy stream, off its path. */
void segment_reserve_ahead(struct log *log, struct segment *segment, enum stream_id id,
			   uint64_t streak_rows);
/* With the lock held: whether that would do anything. */
bool segment_is_short_ahead(const struct log *log, const struct segment *segment,
			    uint64_t streak_rows);
void trim_closed_segments(struct log *log);
bool release_ballast(struct log *log);
int add_shard_header(struct io_batch *batch, struct log *log, const struct segment *segment,
		     unsigned column, struct disk *disk);

/* lanes.c, with no lock */

struct stream *choose_user_stream(struct log *log, const struct payload *payload);

/* root.c */

int start_epoch(struct log *log, struct why *why);
int root_compare(const struct root_id *a, const struct root_id *b);
bool lineage_contains(const struct lineage *lineage, const struct root_id *id);

/* monitor.c, with no lock */

void probe_disks(struct log *log, uint64_t timeout);
void monitor_start(struct log *log);
void monitor_stop(struct log *log);
void monitor_request_tidy(struct log *log); /* with the lock held */

/* janitor.c */

GHashTable *retired_table_new(void);
/*
 * With no lock. A deletion or truncation that is late may still happen, so its disk must drain
 * before it takes writes again.
 */
void fail_late_disks(struct log *log, const struct io_batch *batch);
/* With the lock held. */
void retire_shard(struct log *log, uint16_t slot, const char *path, uint64_t bytes,
		  uint64_t omitted_from);
void add_retired_bytes(const struct log *log, uint64_t bytes[LOG_MAX_MEMBERS]);
/* For a full disk: the strays that this mount found wait for no further commit. */
void hasten_strays(struct log *log);
void suspect_old_copy(struct log *log, const struct member *member);
void reprieve_shard(struct log *log, uint16_t slot, const char *path);

/* Hands out whole blocks from one buffer after another. */
struct packer {
	struct buffer_pool *pool;
	struct buffer *buffer;
	size_t used;
};

/* Returns where `bytes` start in packer->buffer, or -ENOMEM. Put that buffer at the end. */
static inline ssize_t packer_take(struct packer *packer, size_t bytes)
{
	if (!packer->buffer || packer->used + bytes > BUFFER_BYTES) {
		buffer_put(packer->buffer);
		packer->buffer = buffer_get(packer->pool);
		packer->used = 0;
	}
	if (!packer->buffer)
		return -ENOMEM;
	packer->used += bytes;
	return (ssize_t)(packer->used - bytes);
}

#endif

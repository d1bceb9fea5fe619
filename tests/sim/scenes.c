/*
 * Scripted stories, for what chance seldom brings about. The script decides when a fault strikes,
 * and the seed only the rest. Given a part of a name, it plays just those, and traces them.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fs/heal/plan.h"
#include "fs/log/format.h"
#include "fs/log/mend.h"
#include "tests/sim/dice.h"
#include "tests/sim/hardware.h"
#include "tests/sim/scheduler.h"
#include "tests/sim/script.h"
#include "tests/sim/trace.h"

#define SEEDS 8
#define SMALL_FILE (10 * KIB) /* it goes to a mirrored segment */
#define LARGE_FILE (600 * KIB)
#define TIME_TO_NOTICE (10 * SECOND) /* that a drive has gone or come, and within a deadline */

static const uint8_t zeros[BLOCK_BYTES];
static const struct open_options for_writing = { .access = LOG_WRITE };

/* Runs `act` once, within the first call to a disk after which `is_due`. */
struct cue {
	struct os_task task;
	struct stage *stage;
	bool (*is_due)(const struct cue *cue);
	void (*act)(struct cue *cue);
	bool acted;
};

static void watch_for_cue(struct os_task *task)
{
	struct cue *cue = CONTAINER_OF(task, struct cue, task);
	if (!cue->is_due(cue))
		return;
	machine->on_change = NULL;
	cue->act(cue);
	cue->acted = true;
}

static void await_cue(struct cue *cue)
{
	cue->task.run = watch_for_cue;
	machine->on_change = &cue->task;
}

static void bring_drives_back(void)
{
	machine->away = 0;
	os_sleep(TIME_TO_NOTICE);
}

static bool last_drive_has_a_label(const struct cue *cue G_GNUC_UNUSED)
{
	return volume_find(machine->drives[machine->count - 1].volume, LABEL_FILE);
}

static void unplug_majority(struct cue *cue G_GNUC_UNUSED)
{
	machine_unplug(machine, DRIVE(1) | DRIVE(2));
	os_sleep(TIME_TO_NOTICE);
}

static void replacing_a_sound_disk_never_forks_the_pool(struct stage *stage)
{
	stage_create(stage, (struct geometry){ 1, 2 }, 3);
	stage_open(stage, for_writing);
	stage_write(stage, "old", LARGE_FILE);
	REQUIRE(!txn_commit(stage->pool->txn));

	unsigned spare = site_add_drive(&stage->site);
	struct cue cue = { .stage = stage,
			   .is_due = last_drive_has_a_label,
			   .act = unplug_majority };
	await_cue(&cue);
	int err = stage_replace(stage, DRIVE(0), spare);
	REQUIRE(cue.acted);
	if (!err || !log_check_writable(stage->pool->log))
		fail("the pool writes on, and the majority that it left could do so too");

	bring_drives_back();
	REQUIRE(!stage_replace(stage, DRIVE(0), spare));
	stage_close(stage);
	stage_recover(stage, DRIVE(0) | DRIVE(1) | DRIVE(2));
	stage_check(stage, "old", LARGE_FILE);
}

struct saboteur {
	struct job_control control;
	struct log *log;
};

/* A job first reports when it has stored what is wanted, and moved nothing. */
static bool unplug_at_first_report(struct job_control *control,
				   const struct job_progress *progress G_GNUC_UNUSED)
{
	control->report = NULL;
	machine_unplug(machine, DRIVE(2));
	log_probe(CONTAINER_OF(control, struct saboteur, control)->log, TIME_TO_NOTICE);
	return true;
}

/* On the two disks that remain, the old 1+1 is just what a new segment of 1+2 is narrowed to. */
static void a_finished_reshape_has_all_its_parity(struct stage *stage)
{
	stage_create(stage, (struct geometry){ 1, 1 }, 3);
	stage_open(stage, for_writing);
	stage_write(stage, "old", LARGE_FILE);

	const struct geometry safer = { 1, 2 };
	struct saboteur saboteur = { { .report = unplug_at_first_report }, stage->pool->log };
	if (!heal_reshape(stage->pool->heal, safer, &saboteur.control, &stage->why))
		fail("a reshape to 2 parity shards succeeds on 2 disks");
	REQUIRE(strstr(stage->why.text, "some data keeps its old shape"));

	bring_drives_back();
	REQUIRE(!heal_reshape(stage->pool->heal, safer, NULL, &stage->why));
	stage_close(stage);
	stage_recover(stage, dice_bits(stage->site.named, safer.m));
	stage_check(stage, "old", LARGE_FILE);
}

struct slow_commit {
	struct cue rebuild;
	struct cue cut;
	struct segment_info mirror;
	unsigned slow_drive;
	struct os_task task;
	struct os_thread *thread;
	struct stage crashed; /* just after the commit */
};

static struct segment_info find_segment_with_data(struct log *log, enum segment_kind kind)
{
	g_autoptr(GArray) segments = log_segments(log);
	for (unsigned i = 0; i < segments->len; i++) {
		const struct segment_info *info = &g_array_index(segments, struct segment_info, i);
		if (info->kind == kind && info->blob_bytes)
			return *info;
	}
	fail("no such segment holds file data");
}

/* The shard that a drive has of a segment, or NULL. */
static struct file *find_shard(unsigned drive, uint32_t segment)
{
	const GPtrArray *files = machine->drives[drive].volume->files;
	for (unsigned i = 0; i < files->len; i++) {
		const char *name = file_name_in(files->pdata[i], SHARD_DIRECTORY);
		struct shard_name shard;
		if (name && shard_name_parse(name, &shard) && shard.id == segment)
			return files->pdata[i];
	}
	return NULL;
}

static unsigned drives_with_shards(uint32_t segment)
{
	unsigned drives = 0;
	for (unsigned i = 0; i < machine->count; i++)
		drives |= find_shard(i, segment) ? DRIVE(i) : 0;
	return drives;
}

static bool mirror_is_being_copied(const struct cue *cue)
{
	const struct segment_info *mirror = &CONTAINER_OF(cue, struct slow_commit, rebuild)->mirror;
	return count_bits(drives_with_shards(mirror->id)) > mirror->geometry.k + mirror->geometry.m;
}

static void commit_and_crash(struct os_task *task)
{
	struct slow_commit *slow = CONTAINER_OF(task, struct slow_commit, task);
	REQUIRE(!txn_commit(slow->cut.stage->pool->txn));
	site_copy(&slow->crashed.site, &slow->cut.stage->site);
}

static bool data_has_been_cut(const struct cue *cue)
{
	g_autoptr(GArray) segments = log_segments(cue->stage->pool->log);
	bool cut = false;
	for (unsigned i = 0; i < segments->len; i++) {
		const struct segment_info *info = &g_array_index(segments, struct segment_info, i);
		cut |= info->kind == SEGMENT_DATA && info->rows;
	}
	return cut;
}

static void hang_slow_drive(struct cue *cue)
{
	unsigned drive = CONTAINER_OF(cue, struct slow_commit, cut)->slow_drive;
	machine->drives[drive].hung_until = os_now() + TIME_TO_NOTICE;
}

static void delete_behind_a_slow_commit(struct cue *cue)
{
	struct slow_commit *slow = CONTAINER_OF(cue, struct slow_commit, rebuild);
	stage_write(cue->stage, "other", LARGE_FILE);
	await_cue(&slow->cut);
	slow->thread = os_thread_start("sync", &slow->task);
	os_sleep(TIME_TO_NOTICE / 2);
	REQUIRE(slow->cut.acted);

	struct files *files = cue->stage->pool->files;
	REQUIRE(!files_unlink(files, ROOT_INODE, "kept"));
	struct statvfs room;
	REQUIRE(!files_statfs(files, &room)); /* which lets go of the file's blob */
}

/* The commit's cut comes before the deletion, and its root after the rebuild. */
static void a_rebuild_keeps_what_a_crash_can_bring_back(struct stage *stage)
{
	stage_create(stage, (struct geometry){ 3, 1 }, 4);
	stage_open(stage, for_writing);
	stage_write(stage, "kept", SMALL_FILE);
	REQUIRE(!txn_commit(stage->pool->txn));

	struct slow_commit slow = {
		.rebuild = { .stage = stage,
			     .is_due = mirror_is_being_copied,
			     .act = delete_behind_a_slow_commit },
		.cut = { .stage = stage, .is_due = data_has_been_cut, .act = hang_slow_drive },
		.mirror = find_segment_with_data(stage->pool->log, SEGMENT_MIRRORED),
		.task.run = commit_and_crash,
	};
	unsigned old_drives = drives_with_shards(slow.mirror.id);
	slow.slow_drive = __builtin_ctz(stage->site.named & ~old_drives);
	unsigned spares = 0;
	while (count_bits(spares) < count_bits(old_drives))
		spares |= site_add_drive(&stage->site);
	await_cue(&slow.rebuild);
	REQUIRE(!stage_replace(stage, old_drives, spares));
	REQUIRE(slow.rebuild.acted);
	os_thread_join(slow.thread);
	stage_close(stage);

	machine_clear(&stage->site.machine);
	stage->site = slow.crashed.site;
	stage_recover(stage, 0);
	stage_check(stage, "kept", SMALL_FILE);
}

static bool is_at_work(struct heal *heal)
{
	struct health health;
	heal_health(heal, NEVER, &health);
	bool at_work = health.advice == ADVICE_WAIT;
	health_clear(&health);
	return at_work;
}

/* Only if shards then move to the larger disk can new segments use the room on the others. */
static void a_finished_replace_leaves_no_work(struct stage *stage)
{
	stage_create(stage, (struct geometry){ 2, 1 }, 5);
	stage_open(stage, (struct open_options){ .access = LOG_WRITE, .background = true });
	for (char name[] = "a"; *name <= 'h'; ++*name)
		stage_write(stage, name, LARGE_FILE);

	stage->site.drive_blocks *= 8;
	REQUIRE(!stage_replace(stage, DRIVE(0), site_add_drive(&stage->site)));
	for (uint64_t end = os_now() + SECOND; os_now() < end; os_sleep(MILLISECOND))
		REQUIRE(!is_at_work(stage->pool->heal));
}

static bool at_once(const struct cue *cue G_GNUC_UNUSED)
{
	return true;
}

static void plug_in_again(struct cue *cue G_GNUC_UNUSED)
{
	bring_drives_back();
}

/* Spoils a different block on each of the first two drives. */
static void rot_two_copies(uint32_t segment)
{
	for (unsigned drive = 0; drive < 2; drive++)
		file_write(find_shard(drive, segment), zeros, 2 + drive, 1);
}

/* Leaves a file in segments of 1+1, written while the roomiest drive, the third, is away. */
static void write_without_roomy_drive(struct stage *stage, struct geometry geometry,
				      bool background)
{
	stage_create(stage, geometry, 3);
	machine->drives[2].volume->capacity_blocks *= 8;
	machine_unplug(machine, DRIVE(2));
	stage_open(stage, (struct open_options){ .access = LOG_WRITE, .background = background });
	stage_write(stage, "thin", LARGE_FILE);
	os_sleep(TIME_TO_NOTICE);
}

/* The drive returns during a repair. No shard may move to it while segments await a rewrite. */
static void segments_are_widened_before_room_is_evened_out(struct stage *stage)
{
	write_without_roomy_drive(stage, (struct geometry){ 2, 1 }, true);
	g_autoptr(GArray) segments = log_segments(stage->pool->log);
	const struct segment_info *infos = (const struct segment_info *)segments->data;
	for (unsigned i = 0; i < segments->len; i++) {
		if (infos[i].kind == SEGMENT_DATA)
			rot_two_copies(infos[i].id);
	}
	struct cue repair = { .stage = stage, .is_due = at_once, .act = plug_in_again };
	files_disable_atime(stage->pool->files);
	await_cue(&repair);
	stage_check(stage, "thin", LARGE_FILE);
	os_sleep(2 * TIME_TO_NOTICE);
	REQUIRE(repair.acted);
	for (unsigned i = 0; i < segments->len; i++)
		REQUIRE(segment_columns(&infos[i]) == 3 || !find_shard(2, infos[i].id));
}

/* As when there is no room to widen it. The drive that was away may be the next to fail. */
static void a_segment_short_of_parity_keeps_its_sound_disks(struct stage *stage)
{
	write_without_roomy_drive(stage, (struct geometry){ 1, 2 }, false);
	bring_drives_back();
	struct segment_info thin = find_segment_with_data(stage->pool->log, SEGMENT_DATA);
	struct layout layout = layout_load(stage->pool->log);
	REQUIRE(plan_balance(&layout, &thin).kind == STEP_NONE);
	layout.geometry = (struct geometry){ 2, 1 };
	REQUIRE(plan_balance(&layout, &thin).kind == STEP_REBUILD);
	layout_clear(&layout);
}

struct deleter {
	struct os_task task;
	struct pool *pool;
};

static void delete_for_good(struct os_task *task)
{
	struct pool *pool = CONTAINER_OF(task, struct deleter, task)->pool;
	os_sleep(SECOND);
	REQUIRE(!files_unlink(pool->files, ROOT_INODE, "doomed"));
	REQUIRE(!txn_settle(pool->txn));
}

/* A scrub waits for a failed disk, and commits do not. So the shard to repair goes meanwhile. */
static void a_scrub_blames_no_disk_for_a_deleted_segment(struct stage *stage)
{
	stage_create(stage, (struct geometry){ 1, 2 }, 3);
	stage_open(stage, for_writing);
	struct pool *pool = stage->pool;
	stage_write(stage, "doomed", LARGE_FILE);
	REQUIRE(!txn_commit(pool->txn));
	uint32_t id = find_segment_with_data(pool->log, SEGMENT_DATA).id;
	rot_two_copies(id);
	machine->drives[2].faults.write_errors = 1;
	stage_write(stage, "other", SMALL_FILE);
	REQUIRE(!txn_commit(pool->txn));

	g_autoptr(GArray) stripes = g_array_new(false, false, sizeof(struct stripe_address));
	struct mend *mend;
	struct mend_report report = { 0 };
	REQUIRE(!mend_begin(pool->log, id, MEND_SCRUB, NULL, 0, &mend, &report));
	REQUIRE(!txn_list_stripes(pool->txn, id, stripes));
	machine->drives[2].hung_until = os_now() + 15 * SECOND;
	struct deleter deleter = { { delete_for_good }, pool };
	struct os_thread *thread = os_thread_start("client", &deleter.task);
	int err = mend_stripe(mend, g_array_index(stripes, struct stripe_address, 0), &report);
	REQUIRE(err == -ESTALE && !find_shard(0, id)->listed);
	REQUIRE(!mend_finish(mend, false));
	os_thread_join(thread);
	REQUIRE(!log_check_writable(pool->log));
}

static void a_label_that_cannot_be_mended_stops_no_scrub(struct stage *stage)
{
	stage_create(stage, (struct geometry){ 2, 1 }, 3);
	stage_open(stage, for_writing);
	stage_write(stage, "old", LARGE_FILE);
	REQUIRE(!txn_settle(stage->pool->txn));
	file_write(volume_find(machine->drives[2].volume, LABEL_FILE), zeros, 0, 1);
	machine->drives[2].faults.write_errors = 1;

	struct check_report report;
	REQUIRE(!heal_scrub(stage->pool->heal, NULL, &report, &stage->why));
	REQUIRE(report.unrepaired && report.checked_bytes >= LARGE_FILE);
	check_report_clear(&report);
}

/* As when it is out of inodes, or over a quota: `df` shows room that it will not give. */
static void writes_go_around_a_roomy_disk_that_refuses(struct stage *stage)
{
	stage_create(stage, (struct geometry){ 2, 1 }, 4);
	machine->drives[3].volume->capacity_blocks *= 8;
	stage_open(stage, for_writing);
	machine->drives[3].faults.space_errors = 1;
	stage_write(stage, "large", LARGE_FILE);
	stage_write(stage, "small", SMALL_FILE);
	REQUIRE(!txn_commit(stage->pool->txn));

	stage_close(stage);
	stage_recover(stage, DRIVE(0));
	stage_check(stage, "large", LARGE_FILE);
	stage_check(stage, "small", SMALL_FILE);
}

/* Each leaves the pool open. */
static const struct scene {
	const char *name;
	void (*play)(struct stage *stage);
} scenes[] = {
#define SCENE(function)             \
	{                           \
#function, function \
	}
	SCENE(replacing_a_sound_disk_never_forks_the_pool),
	SCENE(a_finished_reshape_has_all_its_parity),
	SCENE(a_rebuild_keeps_what_a_crash_can_bring_back),
	SCENE(a_finished_replace_leaves_no_work),
	SCENE(segments_are_widened_before_room_is_evened_out),
	SCENE(a_segment_short_of_parity_keeps_its_sound_disks),
	SCENE(a_scrub_blames_no_disk_for_a_deleted_segment),
	SCENE(a_label_that_cannot_be_mended_stops_no_scrub),
	SCENE(writes_go_around_a_roomy_disk_that_refuses),
};

static void play(const struct scene *scene, uint64_t seed)
{
	uint32_t mark = blocks_mark();
	trace_seed = seed;
	dice_seed(seed);
	scheduler_reset();
	scheduler_set_rates((struct scheduler_rates){ .switches = seed % 2 ? 0 : 8 });
	struct stage stage = { 0 };
	scene->play(&stage);
	stage_close(&stage);
	machine_clear(&stage.site.machine);
	blocks_release(mark);
}

int main(int argc, char **argv)
{
	hardware_init();
	trace_level = argc > 1;
	unsigned played = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
		if (argc > 1 && !strstr(scenes[i].name, argv[1]))
			continue;
		puts(scenes[i].name);
		for (uint64_t seed = 1; seed <= SEEDS; seed++)
			play(&scenes[i], seed);
		played++;
	}
	if (!played)
		fprintf(stderr, "no scene has \"%s\" in its name\n", argv[1]);
	return played ? EXIT_SUCCESS : EXIT_FAILURE;
}

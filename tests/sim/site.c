#include "tests/sim/site.h"

#include <string.h>

#include "fs/log/format.h"
#include "tests/sim/dice.h"
#include "tests/sim/hardware.h"
#include "tests/sim/scheduler.h"
#include "tests/sim/trace.h"

#define DISK_TIMEOUT (20 * SECOND)
#define LONGEST_PROCESS (4 * 3600 * SECOND)

void site_copy(struct site *copy, const struct site *original)
{
	*copy = *original;
	machine_copy(&copy->machine, &original->machine);
}

unsigned site_add_drive(struct site *site)
{
	uint64_t blocks = site->drive_blocks + dice_below(site->drive_blocks / 2);
	unsigned drive = DRIVE(machine_add_drive(&site->machine, blocks));
	site->named |= drive;
	return drive;
}

unsigned site_members(const struct site *site)
{
	return site->named & ~site->chore.new_drives;
}

unsigned site_parity(const struct site *site)
{
	bool reshaping = site->chore.kind == CHORE_RESHAPE;
	return reshaping ? MIN(site->geometry.m, site->chore.geometry.m) : site->geometry.m;
}

unsigned site_quorum(const struct site *site)
{
	bool reshaping = site->chore.kind == CHORE_RESHAPE;
	unsigned m = MAX(site->geometry.m, reshaping ? site->chore.geometry.m : 0);
	return MAX(count_bits(site->named) / 2, m) + 1;
}

/* A number that grows from each root to the next, or 0 if the slot holds none. */
static uint64_t rank_root(const struct file *roots, unsigned slot)
{
	static uint8_t bytes[ROOT_SLOT_BYTES];
	size_t blocks = ROOT_SLOT_BYTES / BLOCK_BYTES;
	struct label label;
	if (!roots || file_read(roots, bytes, slot * blocks, blocks) < blocks ||
	    !envelope_length(bytes, ENVELOPE_ROOT) ||
	    !envelope_decode(bytes, ENVELOPE_ROOT, &label))
		return 0;
	struct root *root = root_decode(bytes + ENVELOPE_BYTES,
					envelope_length(bytes, ENVELOPE_ROOT) - ENVELOPE_BYTES);
	uint64_t rank = (uint64_t)root->lineage.id.epoch << 32 | root->lineage.id.sequence;
	root_free(root);
	return rank;
}

unsigned site_copies_of_label(const struct site *site, unsigned drive)
{
	const struct volume *volume = site->machine.drives[drive].volume;
	uint8_t bytes[BLOCK_BYTES];
	struct label label;
	const struct file *file = volume_find(volume, LABEL_FILE);
	unsigned copies = file && file_read(file, bytes, 0, 1) &&
			  envelope_decode(bytes, ENVELOPE_LABEL, &label);
	for (unsigned slot = 0; slot < ROOT_SLOTS; slot++)
		copies += rank_root(volume_find(volume, ROOTS_FILE), slot) != 0;
	return copies;
}

unsigned site_drives_ahead(const struct site *site)
{
	uint64_t newest = 0;
	unsigned drives = 0;
	FOR_EACH_DRIVE (i, site->named) {
		const struct file *roots = volume_find(site->machine.drives[i].volume, ROOTS_FILE);
		for (unsigned slot = 0; slot < ROOT_SLOTS; slot++) {
			uint64_t rank = rank_root(roots, slot);
			drives = rank > newest    ? DRIVE(i)
				 : rank == newest ? drives | DRIVE(i)
						  : drives;
			newest = MAX(newest, rank);
		}
	}
	return drives;
}

static void note_fork(struct site *site)
{
	unsigned faulty = site->machine.troubled | site->machine.spoiled;
	if (!(faulty & (site->chore.old_drives | site->chore.new_drives)))
		fail("the pool goes on without a majority to replace a sound disk");
	site->may_have_forked = true;
}

static void hear_event(struct event_sink *sink, enum event_level level, const char *name,
		       const char *message)
{
	(void)sink;
	(void)level;
	TRACE("event %s: %s", name, message);
	if (!strcmp(name, "forced"))
		note_fork(CONTAINER_OF(machine, struct site, machine));
	if (strcmp(name, "disk-failed") != 0 && strcmp(name, "disk-missing") != 0)
		return;
	g_autofree char *path = g_strndup(message, strcspn(message, " "));
	if (!((machine->troubled | machine->spoiled) & DRIVE(drive_index(path))))
		fail("a sound disk is given up: %s", message);
}

/* The directories come in any order. */
static struct log_config configure(struct site *site, const char *paths[static MAX_DRIVES + 1])
{
	static struct event_sink events = { hear_event };
	unsigned count = 0;
	FOR_EACH_DRIVE (i, site->named) {
		unsigned place = dice_below(++count);
		paths[count - 1] = drive_path(i);
		paths[count - 1] = paths[place];
		paths[place] = drive_path(i);
	}
	paths[count] = NULL;
	machine = &site->machine;
	scheduler_expect_progress(LONGEST_PROCESS);
	return (struct log_config){
		.directories = paths,
		.events = &events,
		.disk_timeout = DISK_TIMEOUT,
		.shard_bytes = site->shard_bytes,
	};
}

static void end_process(void)
{
	scheduler_drain();
	device_check_closed();
	hardware_end_process();
	machine->read_only = false;
}

void site_create(struct site *site, unsigned drives)
{
	while (site->machine.count < drives)
		site_add_drive(site);
	TRACE("a pool of %u+%u on %u drives of %u blocks or more, with shards of %u KiB",
	      site->geometry.k, site->geometry.m, drives, (unsigned)site->drive_blocks,
	      (unsigned)(site->shard_bytes / KIB));

	const char *paths[MAX_DRIVES + 1];
	struct log_config config = configure(site, paths);
	struct why why;
	if (pool_create(&config, site->geometry, 0, 0, &why))
		fail("cannot create a pool: %s", why.text);
	end_process();
}

int site_open(struct site *site, struct open_options options, struct pool **pool, struct why *why)
{
	static const char *paths[MAX_DRIVES + 1];
	struct pool_config config = {
		.log = configure(site, paths),
		.backend = options.gpu ? CAUCHY_BACKEND_GPU : CAUCHY_BACKEND_CPU,
		.background = options.background,
	};
	config.log.access = options.access;
	machine->read_only = options.access == LOG_READ_ONLY;
	TRACE("open with access %d: named %x, away %x, troubled %x, spoiled %x", options.access,
	      site->named, machine->away, machine->troubled, machine->spoiled);
	int err = pool_open(&config, pool, why);
	if (err) {
		TRACE("cannot open: %s", why->text);
		end_process();
	}
	return err;
}

int site_close(struct pool *pool)
{
	int err = pool_close(pool);
	TRACE("closed: %d", err);
	end_process();
	return err;
}

bool site_is_tight(const struct site *site)
{
	return site->drive_blocks * BLOCK_BYTES <= TIGHT_DRIVE_BYTES;
}

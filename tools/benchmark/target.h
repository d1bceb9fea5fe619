/* The filesystems that are timed, behind one interface. All their calls are steps (step.h). */
#ifndef TOOLS_BENCHMARK_TARGET_H
#define TOOLS_BENCHMARK_TARGET_H

#include "tools/benchmark/step.h"

/* What a row may need of a filesystem. */
enum ability {
	SURVIVES_LOSS = 1 << 0,  /* it runs with disks missing */
	REPAIRS = 1 << 1,        /* it can scrub, and rebuild a disk */
	FSYNC_IS_FINAL = 1 << 2, /* it leaves no parity to be computed later */
};

struct target {
	const struct target_type *type;
	unsigned k;
	unsigned m;
	const char *mount_options; /* for cauchyfs */

	char *folder; /* holds the following two */
	char **disks; /* k + m directories */
	char *mountpoint;
	uint64_t disk_bytes; /* the size of a disk's image */
	GPid daemon;         /* or 0 */
	GPtrArray *devices;  /* the loop devices attached now */
};

/* Since the mount. */
struct coding {
	double gpu_bytes;
	double cpu_bytes;
	double cpu_seconds;
};

struct target_type {
	const char *name;
	const char *const *programs; /* that must be installed */
	bool needs_root;
	bool uses_images; /* one file on each disk, from target_image() */
	unsigned min_parity;
	unsigned max_parity;
	enum ability abilities;

	/* It is left mounted. Lost disks are empty directories when `mount` is called. */
	void (*create)(struct target *target);
	void (*mount)(struct target *target);
	void (*unmount)(struct target *target);
	/* Returns when all that was written is durable and protected. */
	void (*sync)(struct target *target);

	/* The rest are optional. */
	void (*scrub)(struct target *target);
	void (*rebuild_first_disk)(struct target *target);
	struct coding (*coding)(struct target *target);
	/* Lets go of the machine from any state, after the mount has been detached. */
	void (*abandon)(struct target *target);
};

extern const struct target_type target_plain, target_cauchyfs, target_btrfs, target_zfs_fuse,
	target_snapraid;

/* The path of a disk's image, for g_free(); and the same after making it. */
char *target_image(const struct target *target, unsigned disk);
char *target_make_image(const struct target *target, unsigned disk);
/* Returns a loop device for the image, which goes into `devices`. */
const char *target_attach(struct target *target, const char *image);
void target_detach_all(struct target *target);
void target_syncfs(struct target *target);

#endif

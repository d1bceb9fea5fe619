/* One run of one scenario on one fresh filesystem, and the stopwatch for it. */
#ifndef TOOLS_BENCHMARK_TRIAL_H
#define TOOLS_BENCHMARK_TRIAL_H

#include "fs/os/os.h"
#include "tools/benchmark/slow_disk.h"
#include "tools/benchmark/target.h"

#define MAX_ROWS 5
#define SLOW_LATENCY_US 8000

struct settings {
	const char *scratch; /* a folder of our own */
	uint64_t bytes;
	unsigned files;
	double seconds; /* for rows that count operations */
	uint64_t warm_bytes;
	bool drop_caches;
	char **rows; /* the names that are wanted */
};

struct row {
	const char *name;
	const char *title;
	const char *unit; /* more is better if it ends in "/s" or is "disks" */
	enum ability needs;
};

enum disk_kind {
	DISKS_PLAIN,
	DISKS_SMALL, /* together they hold about `bytes`; needs root */
	DISKS_SLOW,  /* SLOW_LATENCY_US for each request while the stopwatch runs */
};

struct trial;

/* Rows that share their set-up. */
struct scenario {
	void (*run)(struct trial *trial);
	struct row rows[MAX_ROWS]; /* in the order of an enum beside `run`; some may be absent */
	unsigned streams;
	bool tenfold; /* ten times the data and the files; only when asked for by name */
	enum disk_kind disks;
};

/* Negative where there is nothing to report. */
struct sample {
	double value;
	double machine_cpu; /* seconds for each GiB */
	double daemon_cpu;
	double coding_cpu; /* this and the share are of the bytes coded since the mount */
	double gpu_share;
};

struct reading {
	double wall;
	double machine_cpu;
	double daemon_cpu;
};

struct trial {
	const struct settings *settings;
	const struct scenario *scenario;
	struct target target;
	uint64_t bytes;
	unsigned files;
	struct sample samples[MAX_ROWS];

	struct reading started;
	struct reading elapsed;
	GArray *slow_disks; /* of struct slow_disk */
	GPtrArray *paths;
};

struct slow_disk {
	GPid server;
	struct slow_disk_control *control;
};

bool trial_wants(const struct trial *trial, unsigned row);
/* The caller sets the first three fields. Returns the failure, for g_free(), or NULL. */
char *trial_run(struct trial *trial);

/* A path on the filesystem, or one beside it, that lasts as long as the trial. */
const char *trial_path(struct trial *trial, const char *format, ...) G_GNUC_PRINTF(2, 3);
void trial_sync(struct trial *trial);
/* Mounts afresh with cold caches, after wiping the first `lost` disks. */
void trial_remount(struct trial *trial, unsigned lost);
/* The same with no loss. Returns the space that the disks took up while unmounted. */
uint64_t trial_remount_and_weigh(struct trial *trial);

double trial_now(void);
void trial_start(struct trial *trial);
double trial_stop(struct trial *trial); /* seconds since the start */
/* After trial_stop(). `bytes` is what was moved, for the CPU cost, or 0. */
void trial_record(struct trial *trial, unsigned row, double value, uint64_t bytes);
/* Stops, and records MiB/s. */
void trial_record_speed(struct trial *trial, unsigned row, uint64_t bytes);

#endif

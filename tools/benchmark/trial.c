#include "tools/benchmark/trial.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Images are sparse, so room that is never used costs nothing. */
#define SPARE_IMAGE_BYTES (8 * GIB)
#define SMALLEST_DISK_BYTES (256 * MIB)

bool trial_wants(const struct trial *trial, unsigned row)
{
	const struct row *wanted = &trial->scenario->rows[row];
	return wanted->name && !(wanted->needs & ~trial->target.type->abilities) &&
	       g_strv_contains((const char *const *)trial->settings->rows, wanted->name);
}

const char *trial_path(struct trial *trial, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *name = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	char *path = g_canonicalize_filename(name, trial->target.mountpoint);
	g_ptr_array_add(trial->paths, path);
	return path;
}

static void start_slow_disk(struct trial *trial, unsigned disk)
{
	const char *backing = trial_path(trial, "../backing%u", disk);
	const char *control = trial_path(trial, "../control%u", disk);
	const char *path = trial->target.disks[disk];
	struct slow_disk slow = { .control = slow_disk_control_map(control) };
	step_check(slow.control ? 0 : -1, "map", control);
	if (!slow.control)
		return;
	RUN("mkdir", backing);
	slow.server = command_start(command_new("slow-disk", backing, path, control, NULL), -1);
	g_array_append_val(trial->slow_disks, slow);
	wait_for_mount(path, slow.server);
}

static void mount_small_disk(struct trial *trial, unsigned disk)
{
	struct target *target = &trial->target;
	g_autofree char *image = target_make_image(target, disk);
	const char *device = target_attach(target, image);
	RUN("mkfs.ext4", "-q", "-m0", "-Tlargefile", "-Elazy_itable_init=0", device);
	RUN("mount", device, target->disks[disk]);
}

static void make_disks(struct trial *trial)
{
	struct target *target = &trial->target;
	enum disk_kind kind = trial->scenario->disks;
	unsigned count = target->k + target->m;
	target->disk_bytes = kind == DISKS_SMALL
				     ? MAX(trial->bytes / target->k, SMALLEST_DISK_BYTES)
				     : trial->bytes + SPARE_IMAGE_BYTES;
	target->disks = g_new0(char *, count + 1);
	for (unsigned i = 0; i < count; i++) {
		target->disks[i] = g_strdup_printf("%s/disk%u", target->folder, i);
		step_check(mkdir(target->disks[i], 0755), "make", target->disks[i]);
		if (kind == DISKS_SLOW)
			start_slow_disk(trial, i);
		else if (kind == DISKS_SMALL && !target->type->uses_images)
			mount_small_disk(trial, i);
	}
}

static void detach(const char *path)
{
	if (geteuid())
		TRY("fusermount3", "-uz", path);
	else
		TRY("umount", "--lazy", "--no-canonicalize", path);
}

static void clean_up(struct trial *trial)
{
	struct target *target = &trial->target;
	detach(target->mountpoint);
	if (target->type->abandon)
		target->type->abandon(target);
	process_stop(target->daemon);
	target_detach_all(target);
	for (unsigned i = 0; trial->scenario->disks != DISKS_PLAIN && target->disks[i]; i++)
		detach(target->disks[i]);
	for (unsigned i = 0; i < trial->slow_disks->len; i++) {
		struct slow_disk *slow = &g_array_index(trial->slow_disks, struct slow_disk, i);
		process_stop(slow->server);
		slow_disk_control_unmap(slow->control);
	}
	TRY("rm", "-rf", "--one-file-system", target->folder);
}

char *trial_run(struct trial *trial)
{
	g_autofree char *folder = g_build_filename(trial->settings->scratch, "trial", NULL);
	g_autofree char *mountpoint = g_build_filename(folder, "mnt", NULL);
	g_autoptr(GPtrArray) devices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) slow_disks = g_array_new(false, false, sizeof(struct slow_disk));
	struct target *target = &trial->target;
	target->folder = folder;
	target->mountpoint = mountpoint;
	target->devices = devices;
	trial->paths = paths;
	trial->slow_disks = slow_disks;
	unsigned scale = trial->scenario->tenfold ? 10 : 1;
	trial->bytes = trial->settings->bytes * scale;
	trial->files = trial->settings->files * scale;

	RUN("mkdir", folder, mountpoint);
	make_disks(trial);
	target->type->create(target);
	if (!step_failed())
		trial->scenario->run(trial);
	target->type->unmount(target);
	clean_up(trial);
	g_strfreev(target->disks);
	return step_take_failure();
}

void trial_sync(struct trial *trial)
{
	trial->target.type->sync(&trial->target);
}

static uint64_t weighed_bytes;

static int evict_and_weigh(const char *path, const struct stat *status, int type, struct FTW *at)
{
	(void)at;
	weighed_bytes += (uint64_t)status->st_blocks * 512;
	int fd = type == FTW_F ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd >= 0) {
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		close(fd);
	}
	return 0;
}

static void drop_caches(void)
{
	const char *path = "/proc/sys/vm/drop_caches";
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (step_check(fd, "open", path))
		step_check(write(fd, "3", 1), "write to", path);
	if (fd >= 0)
		close(fd);
}

void trial_remount(struct trial *trial, unsigned lost)
{
	struct target *target = &trial->target;
	target->type->unmount(target);
	if (step_failed())
		return;
	for (unsigned i = 0; i < lost; i++)
		RUN("find", target->disks[i], "-mindepth", "1", "-delete");
	target_syncfs(target);
	weighed_bytes = 0;
	for (unsigned i = 0; target->disks[i]; i++)
		nftw(target->disks[i], evict_and_weigh, 64, FTW_PHYS);
	if (trial->settings->drop_caches)
		drop_caches();
	target->type->mount(target);
}

uint64_t trial_remount_and_weigh(struct trial *trial)
{
	trial_remount(trial, 0);
	return weighed_bytes;
}

static double seconds_on(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double trial_now(void)
{
	return seconds_on(CLOCK_MONOTONIC);
}

/* Of the whole machine, because a kernel filesystem works in threads that belong to nobody. */
static double machine_cpu_seconds(void)
{
	enum {
		IDLE = 3,
		IO_WAIT,
		STOLEN = 7
	};
	g_autofree char *text = NULL;
	if (!g_file_get_contents("/proc/stat", &text, NULL, NULL))
		return 0;
	char *next = text + strlen("cpu");
	uint64_t busy = 0;
	for (int field = 0; field < STOLEN; field++) {
		uint64_t ticks = g_ascii_strtoull(next, &next, 10);
		busy += field == IDLE || field == IO_WAIT ? 0 : ticks;
	}
	return (double)busy / (double)sysconf(_SC_CLK_TCK);
}

static struct reading read_clocks(const struct trial *trial)
{
	struct reading now = { .machine_cpu = machine_cpu_seconds() };
	clockid_t clock;
	if (trial->target.daemon && !clock_getcpuclockid(trial->target.daemon, &clock))
		now.daemon_cpu = seconds_on(clock);
	now.wall = trial_now();
	return now;
}

static void set_latency(struct trial *trial, unsigned latency_us)
{
	for (unsigned i = 0; i < trial->slow_disks->len; i++)
		g_array_index(trial->slow_disks, struct slow_disk, i).control->latency_us =
			latency_us;
}

/* A virtual machine's host takes idle pages back, and the first touch of one is then slow. */
static void warm_memory(uint64_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (pages != MAP_FAILED)
		munmap(pages, bytes);
}

void trial_start(struct trial *trial)
{
	warm_memory(trial->settings->warm_bytes);
	set_latency(trial, SLOW_LATENCY_US);
	trial->started = read_clocks(trial);
}

double trial_stop(struct trial *trial)
{
	struct reading now = read_clocks(trial);
	set_latency(trial, 0);
	trial->elapsed = (struct reading){
		now.wall - trial->started.wall,
		now.machine_cpu - trial->started.machine_cpu,
		now.daemon_cpu - trial->started.daemon_cpu,
	};
	return trial->elapsed.wall;
}

static void record_coding(struct sample *sample, struct coding coding)
{
	double bytes = coding.gpu_bytes + coding.cpu_bytes;
	if (bytes > 0)
		sample->coding_cpu = coding.cpu_seconds / bytes * (double)GIB;
	if (coding.gpu_bytes > 0)
		sample->gpu_share = coding.gpu_bytes / bytes;
}

void trial_record(struct trial *trial, unsigned row, double value, uint64_t bytes)
{
	struct sample *sample = &trial->samples[row];
	struct target *target = &trial->target;
	*sample = (struct sample){ value, -1, -1, -1, -1 };
	if (!bytes)
		return;
	double gib = (double)bytes / (double)GIB;
	sample->machine_cpu = trial->elapsed.machine_cpu / gib;
	if (target->daemon)
		sample->daemon_cpu = trial->elapsed.daemon_cpu / gib;
	if (target->type->coding)
		record_coding(sample, target->type->coding(target));
}

void trial_record_speed(struct trial *trial, unsigned row, uint64_t bytes)
{
	trial_record(trial, row, (double)bytes / (double)MIB / trial_stop(trial), bytes);
}

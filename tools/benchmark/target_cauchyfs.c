#include "tools/benchmark/target.h"

#include <jansson.h>

static void mount(struct target *target)
{
	GPtrArray *command = command_new("cauchyfs", "mount", "--foreground", NULL);
	if (*target->mount_options)
		command_add(command, "-o%s", target->mount_options);
	command_add_all(command, target->disks);
	command_add(command, "%s", target->mountpoint);
	target->daemon = command_start(command, -1);
	wait_for_mount(target->mountpoint, target->daemon);
}

static void create(struct target *target)
{
	GPtrArray *command = command_new("cauchyfs", "create", "--same-device", NULL);
	command_add(command, "--data=%u", target->k);
	command_add(command, "--parity=%u", target->m);
	command_add_all(command, target->disks);
	command_run(command);
	mount(target);
}

static void unmount(struct target *target)
{
	RUN("cauchyfs", "unmount", target->mountpoint);
	if (step_failed())
		return;
	process_finish(target->daemon, "cauchyfs mount");
	target->daemon = 0;
}

static void sync_all(struct target *target)
{
	RUN("cauchyfs", "sync", target->mountpoint);
}

static void scrub(struct target *target)
{
	RUN("cauchyfs", "scrub", target->mountpoint);
}

static void rebuild_first_disk(struct target *target)
{
	const char *disk = target->disks[0];
	RUN("cauchyfs", "replace", "--old", disk, "--new", disk, target->mountpoint);
}

static struct coding coding(struct target *target)
{
	g_autofree char *text = command_output(
		command_new("cauchyfs", "status", "--json", target->mountpoint, NULL), 1);
	json_t *status = json_loads(text, 0, NULL);
	double gpu[2] = { 0 };
	double cpu[2] = { 0 };
	double nanoseconds = 0;
	if (json_unpack(status, "{s:{s:F,s:F,s:F,s:F,s:F}}", "codec", "gpu_encoded_bytes", &gpu[0],
			"gpu_decoded_bytes", &gpu[1], "cpu_encoded_bytes", &cpu[0],
			"cpu_decoded_bytes", &cpu[1], "cpu_nanoseconds", &nanoseconds))
		step_fail("cauchyfs status did not give the codec's counters");
	json_decref(status);
	return (struct coding){ gpu[0] + gpu[1], cpu[0] + cpu[1], nanoseconds / 1e9 };
}

const struct target_type target_cauchyfs = {
	.name = "cauchyfs",
	.programs = (const char *const[]){ "cauchyfs", NULL },
	.min_parity = 1,
	.max_parity = G_MAXUINT,
	.abilities = SURVIVES_LOSS | REPAIRS | FSYNC_IS_FINAL,
	.create = create,
	.mount = mount,
	.unmount = unmount,
	.sync = sync_all,
	.scrub = scrub,
	.rebuild_first_disk = rebuild_first_disk,
	.coding = coding,
};

#include "tests/sim/script.h"

#include <string.h>

#include "tests/sim/observe.h"
#include "tests/sim/trace.h"

void stage_create(struct stage *stage, struct geometry geometry, unsigned drives)
{
	stage->site.geometry = geometry;
	stage->site.shard_bytes = 256 * KIB;
	stage->site.drive_blocks = 8 * MIB / BLOCK_BYTES;
	site_create(&stage->site, drives);
}

void stage_open(struct stage *stage, struct open_options options)
{
	if (site_open(&stage->site, options, &stage->pool, &stage->why))
		fail("the pool does not open: %s", stage->why.text);
}

void stage_close(struct stage *stage)
{
	REQUIRE(!site_close(g_steal_pointer(&stage->pool)));
}

void stage_recover(struct stage *stage, unsigned lost)
{
	machine_cut_power(&stage->site.machine);
	machine_unplug(&stage->site.machine, lost);
	stage_open(stage, (struct open_options){ .access = LOG_READ_ONLY });
}

static uint8_t *content_of(const char *name, size_t bytes)
{
	uint8_t *data = g_malloc(bytes);
	for (size_t i = 0; i < bytes; i++)
		data[i] = (uint8_t)(g_str_hash(name) + i % 251);
	return data;
}

void stage_write(struct stage *stage, const char *name, size_t bytes)
{
	struct files *files = stage->pool->files;
	struct new_file file = { .parent = ROOT_INODE, .name = name, .mode = S_IFREG | 0600 };
	struct file_status status;
	REQUIRE(!files_make(files, &(struct caller){ 0 }, &file, &status));
	g_autofree uint8_t *data = content_of(name, bytes);
	struct payload payload = { .data = data, .length = bytes };
	REQUIRE(files_write(files, NULL, status.stat.st_ino, 0, &payload, NULL) == (ssize_t)bytes);
	files_forget(files, status.stat.st_ino, 1);
}

void stage_check(struct stage *stage, const char *name, size_t bytes)
{
	struct file_status status;
	g_autofree uint8_t *data = g_malloc(bytes);
	int err = files_lookup(stage->pool->files, ROOT_INODE, name, &status);
	if (!err)
		err = read_exactly(stage->pool, status.stat.st_ino, NULL, 0, bytes, data);
	if (err)
		fail("the file \"%s\" cannot be read: %s", name, g_strerror(-err));
	g_autofree uint8_t *expected = content_of(name, bytes);
	REQUIRE(!memcmp(data, expected, bytes));
	files_forget(stage->pool->files, status.stat.st_ino, 1);
}

int stage_replace(struct stage *stage, unsigned old_drives, unsigned new_drives)
{
	struct replacement pairs[MAX_DRIVES];
	size_t count = 0;
	FOR_EACH_DRIVE (i, old_drives) {
		pairs[count++] = (struct replacement){ drive_path(i),
						       drive_path(__builtin_ctz(new_drives)) };
		new_drives &= new_drives - 1;
	}
	return heal_replace(stage->pool->heal, pairs, count, NULL, &stage->why);
}

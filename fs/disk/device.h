/*
 * The calls that reach a backing directory: the half of the simulator's seam that fs/os/os.h does
 * not cover. Any of them may fail or never return, so only a disk's own threads make them.
 * They return 0 (or a descriptor, or a count) or a negative errno.
 */
#ifndef FS_DISK_DEVICE_H
#define FS_DISK_DEVICE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum device_access {
	DEVICE_READ,
	DEVICE_WRITE,
	DEVICE_CREATE
};

struct device_entry {
	char *name;
	uint64_t bytes;
};

struct device_space {
	uint64_t filesystem; /* the same for directories that share their free space */
	uint64_t free_bytes;
	bool overwrites_in_place;
	bool allocates_by_page; /* so setting room aside takes about as long as writing it */
};

int device_open_directory(const char *path);
/* Fails unless `path` still leads to the directory, and `name` in it to the open file `fd`. */
int device_verify(const char *path, const char *name, int fd);
int device_space(int directory, struct device_space *space);

/* Names are relative to `directory`, and are "." or have at most two components. */
int device_open(int directory, const char *name, enum device_access access);
int device_make_directory(int directory, const char *name);
int device_delete(int directory, const char *name); /* a file or an empty directory */
int device_flush_directory(int directory, const char *name);
/* Appends a struct device_entry for each entry, with a name from g_strdup(). */
int device_list(int directory, const char *name, GArray *entries);
void device_close(int fd);

/* Buffers, offsets and lengths are multiples of 4 KiB. Only the end of the file shortens a read. */
ssize_t device_read(int fd, uint8_t *data, size_t length, uint64_t offset);
int device_write(int fd, const uint8_t *data, size_t length, uint64_t offset);
/* Promises only that these bytes are durable, since that is all that a ring's request does. */
int device_write_durably(int fd, const uint8_t *data, size_t length, uint64_t offset);
int device_flush(int fd);
/* Makes the file at least offset + length long, with room set aside where the filesystem can. */
int device_allocate(int fd, uint64_t offset, uint64_t length);
int device_truncate(int fd, uint64_t length);

enum device_lock {
	DEVICE_UNLOCK,
	DEVICE_LOCK_SHARED,
	DEVICE_LOCK_EXCLUSIVE
};

/* Locks one byte until `fd` is closed, or returns -EAGAIN at once. */
int device_lock(int fd, unsigned byte, enum device_lock lock);

#endif

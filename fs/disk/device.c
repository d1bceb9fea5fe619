#include "fs/disk/device.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static int or_errno(int result)
{
	return result < 0 ? -errno : result;
}

int device_open_directory(const char *path)
{
	return or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

int device_verify(const char *path, const char *name, int fd)
{
	char *whole = g_build_filename(path, name, NULL);
	struct stat named;
	int err = or_errno(stat(whole, &named));
	g_free(whole);
	struct stat opened;
	if (err || fstat(fd, &opened))
		return err ? err : -errno;
	return named.st_dev == opened.st_dev && named.st_ino == opened.st_ino ? 0 : -ENOENT;
}

int device_space(int directory, struct device_space *space)
{
	struct stat status;
	struct statfs filesystem;
	if (fstat(directory, &status) || fstatfs(directory, &filesystem))
		return -errno;
	space->filesystem = status.st_dev;
	space->overwrites_in_place =
		filesystem.f_type == EXT4_SUPER_MAGIC || filesystem.f_type == XFS_SUPER_MAGIC;
	space->allocates_by_page = filesystem.f_type == TMPFS_MAGIC;
	uint64_t unit = filesystem.f_frsize ? filesystem.f_frsize : filesystem.f_bsize;
	/* ramfs and some FUSE filesystems state no size. */
	space->free_bytes = filesystem.f_blocks ? filesystem.f_bavail * unit : UINT64_C(1) << 40;
	return 0;
}

/* A repair run as root must leave files that the pool's owner can open. */
static void give_to_owner(int directory, const char *name)
{
	struct stat model;
	if (geteuid() || (fstatat(directory, "shards", &model, 0) && fstat(directory, &model)))
		return;
	if (fchownat(directory, name, model.st_uid, model.st_gid, AT_SYMLINK_NOFOLLOW))
		return; /* the filesystem has no owners */
}

/* A FUSE daemon may hand O_DIRECT on with unaligned buffers, and then fail every request. */
static int prepare_file(int fd)
{
	struct stat status;
	struct statfs filesystem;
	if (fstat(fd, &status) || fstatfs(fd, &filesystem))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EBADFD;
	if (filesystem.f_type != FUSE_SUPER_MAGIC && !fcntl(fd, F_SETFL, O_DIRECT))
		return 0;
	return or_errno(fcntl(fd, F_SETFL, 0));
}

int device_open(int directory, const char *name, enum device_access access)
{
	static const int modes[] = {
		[DEVICE_READ] = O_RDONLY,
		[DEVICE_WRITE] = O_RDWR,
		[DEVICE_CREATE] = O_RDWR | O_CREAT,
	};
	/* O_NONBLOCK is only so that a FIFO in a shard's place cannot hang the open. */
	int fd = openat(directory, name, modes[access] | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
	if (fd < 0)
		return -errno;
	int err = prepare_file(fd);
	if (err) {
		close(fd);
		return err;
	}
	if (access == DEVICE_CREATE)
		give_to_owner(directory, name);
	return fd;
}

int device_make_directory(int directory, const char *name)
{
	struct stat model;
	if (fstat(directory, &model) || mkdirat(directory, name, 0700))
		return -errno;
	if (!geteuid() &&
	    fchownat(directory, name, model.st_uid, model.st_gid, AT_SYMLINK_NOFOLLOW))
		return 0; /* the filesystem has no owners */
	return 0;
}

int device_delete(int directory, const char *name)
{
	int err = or_errno(unlinkat(directory, name, 0));
	return err == -EISDIR ? or_errno(unlinkat(directory, name, AT_REMOVEDIR)) : err;
}

static int open_subdirectory(int directory, const char *name)
{
	return or_errno(openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW));
}

int device_flush_directory(int directory, const char *name)
{
	int fd = open_subdirectory(directory, name);
	if (fd < 0)
		return fd;
	int err = or_errno(fsync(fd));
	close(fd);
	/* SMB cannot flush a directory, as the server makes each entry durable itself. */
	return err == -EINVAL ? 0 : err;
}

static int list_next(DIR *stream, GArray *entries)
{
	errno = 0;
	const struct dirent *found = readdir(stream);
	if (!found)
		return -errno;
	if (!strcmp(found->d_name, ".") || !strcmp(found->d_name, ".."))
		return 1;
	struct stat status;
	if (fstatat(dirfd(stream), found->d_name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 1 : -errno;
	struct device_entry entry = { g_strdup(found->d_name), (uint64_t)status.st_size };
	g_array_append_val(entries, entry);
	return 1;
}

int device_list(int directory, const char *name, GArray *entries)
{
	int fd = open_subdirectory(directory, name);
	if (fd < 0)
		return fd;
	DIR *stream = fdopendir(fd);
	if (!stream) {
		int err = -errno;
		close(fd);
		return err;
	}
	int more;
	while ((more = list_next(stream, entries)) > 0)
		continue;
	closedir(stream);
	return more;
}

void device_close(int fd)
{
	close(fd);
}

/*
 * Some filesystems take O_DIRECT at the open, and then refuse it or want a coarser alignment.
 * Another thread may have just cleared the flag, so each call gets one try without it.
 */
static bool may_try_again(int fd, bool *buffered)
{
	int cause = errno;
	if (cause == EINTR)
		return true;
	if (cause == EINVAL && !*buffered && !fcntl(fd, F_SETFL, 0)) {
		*buffered = true;
		return true;
	}
	errno = cause;
	return false;
}

ssize_t device_read(int fd, uint8_t *data, size_t length, uint64_t offset)
{
	bool buffered = false;
	size_t done = 0;
	while (done < length) {
		ssize_t got = pread(fd, data + done, length - done, (off_t)(offset + done));
		if (!got)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (!may_try_again(fd, &buffered))
			return -errno;
	}
	return (ssize_t)done;
}

int device_write(int fd, const uint8_t *data, size_t length, uint64_t offset)
{
	bool buffered = false;
	for (size_t done = 0; done < length;) {
		ssize_t put = pwrite(fd, data + done, length - done, (off_t)(offset + done));
		if (!put)
			return -EIO;
		if (put > 0)
			done += (size_t)put;
		else if (!may_try_again(fd, &buffered))
			return -errno;
	}
	return 0;
}

int device_write_durably(int fd, const uint8_t *data, size_t length, uint64_t offset)
{
	int err = device_write(fd, data, length, offset);
	return err ? err : device_flush(fd);
}

int device_flush(int fd)
{
	return or_errno(fdatasync(fd));
}

int device_allocate(int fd, uint64_t offset, uint64_t length)
{
	int err = or_errno((int)TEMP_FAILURE_RETRY(fallocate(fd, 0, (off_t)offset, (off_t)length)));
	if (err != -EOPNOTSUPP)
		return err;
	struct stat status;
	if (fstat(fd, &status))
		return -errno;
	return (uint64_t)status.st_size < offset + length ? device_truncate(fd, offset + length)
							  : 0;
}

int device_truncate(int fd, uint64_t length)
{
	return or_errno(ftruncate(fd, (off_t)length));
}

int device_lock(int fd, unsigned byte, enum device_lock lock)
{
	static const short types[] = {
		[DEVICE_UNLOCK] = F_UNLCK,
		[DEVICE_LOCK_SHARED] = F_RDLCK,
		[DEVICE_LOCK_EXCLUSIVE] = F_WRLCK,
	};
	struct flock range = { .l_type = types[lock], .l_start = byte, .l_len = 1 };
	int err = or_errno(fcntl(fd, F_OFD_SETLK, &range));
	return err == -EACCES ? -EAGAIN : err;
}

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

#define DIRECT_BLOCK 4096
#define DIRECT_CHUNK (1024 * 1024)
#define STALL_MS 1000
#define READER_POLL_MS 20
#define AT_POSITION UINT64_MAX /* an offset that means "where the descriptor stands" */

static ssize_t read_fully(int fd, char *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = offset == AT_POSITION ? read(fd, bytes + done, size - done)
						    : pread(fd, bytes + done, size - done,
							    (off_t)(offset + done));

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return errno_result();
		if (!got)
			break;
		done += (size_t)got;
	}
	return (ssize_t)done;
}

ssize_t file_read(int fd, void *bytes, size_t size)
{
	return read_fully(fd, bytes, size, AT_POSITION);
}

ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return offset > INT64_MAX - size ? 0 : read_fully(fd, bytes, size, offset);
}

int file_read_all(int fd, struct buffer *out, size_t limit)
{
	for (size_t total = 0; total <= limit;) {
		size_t wanted = MIN_OF(MAX_OF(total, 4 * KIB), MIB);
		void *room = buffer_reserve(out, wanted);
		ssize_t got = room ? file_read(fd, room, wanted) : -ENOMEM;

		if (got < 0) {
			if (room)
				buffer_commit(out, 0);
			return (int)got;
		}
		buffer_commit(out, (size_t)got);
		total += (size_t)got;
		if ((size_t)got < wanted && total <= limit)
			return 0;
	}
	return -EFBIG;
}

int file_read_path(int folder, const char *path, struct buffer *out, size_t limit)
{
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC), ret;

	buffer_truncate(out, 0);
	if (fd < 0)
		return errno_result();
	ret = file_read_all(fd, out, limit);
	close(fd);
	return ret;
}

int file_load(struct buffer *out, const char *path, size_t limit, struct error *err)
{
	int fd = string_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	int ret;

	if (fd < 0)
		return error_system(err, errno, "cannot open %s", path);
	ret = file_read_all(fd, out, limit);
	close(fd);
	if (ret == -EFBIG)
		return error_set(err, EFBIG,
				 "%s is larger than the limit of %s: is it the right file?", path,
				 format_size(limit).text);
	return ret ? error_system(err, -ret, "cannot read %s", path) : 0;
}

int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const char *from = (const char *)bytes + done;
		ssize_t put = offset == AT_POSITION
				      ? write(fd, from, size - done)
				      : pwrite(fd, from, size - done, (off_t)(offset + done));

		if (put < 0 && errno == EINTR)
			continue;
		if (put <= 0)
			return put ? errno_result() : -EIO;
		done += (size_t)put;
	}
	return 0;
}

bool interruption_is_pending(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
		sigismember(&pending, SIGHUP));
}

int file_write_unless(int fd, const void *bytes, size_t size, const atomic_bool *is_interrupted)
{
	struct stat status;
	size_t most;

	if (fstat(fd, &status) || S_ISREG(status.st_mode))
		return file_write_at(fd, bytes, size, AT_POSITION);
	/* poll() promises room for PIPE_BUF. A shared descriptor's flags are not ours to set. */
	most = fcntl(fd, F_GETFL) & O_NONBLOCK ? size : PIPE_BUF;
	for (size_t done = 0; done < size;) {
		ssize_t put;

		if (poll(&(struct pollfd){ fd, POLLOUT }, 1, STALL_MS) == 0) {
			if ((is_interrupted && *is_interrupted) || interruption_is_pending())
				return -EINTR;
			continue;
		}
		put = write(fd, (const char *)bytes + done, MIN_OF(size - done, most));
		if (put > 0)
			done += (size_t)put;
		else if (!put || (errno != EINTR && errno != EAGAIN))
			return put ? errno_result() : -EIO;
	}
	return 0;
}

int file_write(int fd, const void *bytes, size_t size)
{
	return file_write_unless(fd, bytes, size, NULL);
}

/*
 * O_DIRECT needs aligned memory. Returns the bytes written; after a failure the caller writes the
 * rest normally.
 */
static size_t write_blocks(int fd, const char *bytes, size_t size)
{
	_Alignas(DIRECT_BLOCK) char aligned[DIRECT_CHUNK];
	int flags = fcntl(fd, F_GETFL);
	size_t done = 0;

	if (flags < 0 || fcntl(fd, F_SETFL, flags | O_DIRECT))
		return 0;
	while (done < size) {
		size_t part = MIN_OF(size - done, sizeof(aligned));
		ssize_t put = write(fd, memcpy(aligned, bytes + done, part), part);

		if (put <= 0)
			break;
		done += (size_t)put;
	}
	fcntl(fd, F_SETFL, flags);
	return done;
}

int file_write_uncached(int fd, const void *bytes, size_t size, uint64_t offset)
{
	size_t done = MIN_OF(size, -offset % DIRECT_BLOCK);
	int ret = file_write(fd, bytes, done);

	if (ret)
		return ret;
	done += write_blocks(fd, (const char *)bytes + done,
			     (size - done) / DIRECT_BLOCK * DIRECT_BLOCK);
	return file_write(fd, (const char *)bytes + done, size - done);
}

/* Refuses a FIFO that another user created, since that user would receive all that we write. */
static int open_special(const char *path, const struct stat *expected, struct error *err)
{
	struct stat opened;
	int fd;

	if (S_ISFIFO(expected->st_mode) && expected->st_uid != geteuid())
		return error_set(err, EPERM, "%s is another user's pipe: name another file", path);
	while ((fd = open(path, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) < 0 &&
	       errno == ENXIO && S_ISFIFO(expected->st_mode)) {
		if (interruption_is_pending())
			return error_set(err, EINTR, "interrupted while waiting for a reader of %s",
					 path);
		poll(NULL, 0, READER_POLL_MS);
	}
	if (fd < 0)
		return error_system(err, errno, "cannot open %s", path);
	if (fstat(fd, &opened) || opened.st_dev != expected->st_dev ||
	    opened.st_ino != expected->st_ino) {
		close(fd);
		return error_set(err, EBUSY, "%s was replaced while it was being opened", path);
	}
	return fd;
}

static int keep_as_old(const char *path, struct error *err)
{
	char old[PATH_MAX];

	if (snprintf(old, sizeof(old), "%s.old", path) >= (int)sizeof(old))
		return error_system(err, ENAMETOOLONG, "cannot create %s", path);
	if (rename(path, old))
		return error_system(err, errno, "cannot keep the previous %s as %s", path, old);
	return 0;
}

int file_create(const char *path, mode_t mode, struct error *err)
{
	struct stat previous;
	int fd, ret;

	if (lstat(path, &previous) == 0) {
		if (S_ISCHR(previous.st_mode) || S_ISFIFO(previous.st_mode))
			return open_special(path, &previous, err);
		if (S_ISLNK(previous.st_mode))
			return error_set(
				err, ELOOP,
				"%s is a symbolic link, and is not written through: remove it, or name another file",
				path);
		if (!S_ISREG(previous.st_mode))
			return error_set(err, EISDIR, "%s is not a regular file: name another",
					 path);
		if (!previous.st_size)
			unlink(path); /* an empty file is not worth the last good one */
		else if ((ret = keep_as_old(path, err)))
			return ret;
	}
	/* O_EXCL also refuses a link planted since the check above. */
	fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	return fd < 0 ? error_system(err, errno, "cannot create %s", path) : fd;
}

/* Creates a file whose name is @prefix and six random letters, and puts that name in @path. */
static int create_unique(char path[PATH_MAX], const char *prefix, const char *infix)
{
	int fd;

	if (snprintf(path, PATH_MAX, "%s%sXXXXXX", prefix, infix) >= PATH_MAX)
		return -ENAMETOOLONG;
	fd = mkostemp(path, O_CLOEXEC);
	return fd < 0 ? errno_result() : fd;
}

int file_create_unnamed(struct error *err)
{
	const char *folder = secure_getenv("TMPDIR");
	char path[PATH_MAX];
	int fd;

	/* /tmp is often in memory, which is the thing being measured. */
	if (!folder || !*folder)
		folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
	fd = create_unique(path, folder, "/memtype.");
	if (fd < 0)
		return error_system(err, -fd,
				    "cannot create a file in %s (set TMPDIR to another folder)",
				    folder);
	unlink(path);
	return fd;
}

int file_replace(const char *path, mode_t mode, const struct buffer *content, struct error *err)
{
	char draft[PATH_MAX];
	int fd, ret;

	if (content->failed)
		return -ENOMEM;
	fd = create_unique(draft, path, ".");
	if (fd < 0)
		return error_system(err, -fd, "cannot create a file beside %s", path);
	ret = file_write(fd, content->data, content->size);
	if (!ret && (fchmod(fd, mode) || fsync(fd) || rename(draft, path)))
		ret = errno_result();
	close(fd);
	if (!ret)
		return 0;
	unlink(draft);
	return error_system(err, -ret, "cannot write %s", path);
}

void file_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

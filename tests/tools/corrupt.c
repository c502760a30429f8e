/*
 * Runs a command on cut and corrupted copies of a file, and fails at the first that ends in a
 * signal, takes over 20 seconds, or fails with no message. That copy is left as "corrupt.data".
 *
 * usage: corrupt COUNT FILE COMMAND...
 */
#include <err.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "support/synth.h"

static void damage(struct buffer *bytes, uint64_t seed)
{
	static const uint64_t extremes[] = { 0,		 1,	     0x7fff,	0xffff,
					     0x7fffffff, UINT32_MAX, UINT64_MAX };
	uint64_t way = seed % 4;

	if (way == 0)
		buffer_truncate(bytes, synth_random(&seed) % bytes->size);
	for (uint64_t left = way ? 1 + synth_random(&seed) % 8 : 0; left; left--) {
		/* Headers are few bytes, and matter most. */
		size_t reach = synth_random(&seed) % 2 ? MIN_OF(bytes->size, 2 * KIB) : bytes->size;
		size_t at = synth_random(&seed) % (reach - 8);

		if (way == 1)
			buffer_patch(bytes, at & ~(size_t)3,
				     &extremes[synth_random(&seed) % ARRAY_SIZE(extremes)],
				     synth_random(&seed) % 2 ? 4 : 8);
		else
			bytes->data[at] =
				(char)((uint8_t)bytes->data[at] ^ (1 + synth_random(&seed) % 255));
	}
}

static void put(const char *path, const struct buffer *bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (fd < 0 || file_write(fd, bytes->data, bytes->size) || close(fd))
		err(2, "%s", path);
}

static bool ends_well(char **command)
{
	struct stat messages;
	pid_t child = fork();
	int status;

	if (child == 0) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		dup2(open("corrupt.log", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
		alarm(20);
		execv(command[0], command);
		_exit(127);
	}
	if (waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
	    stat("corrupt.log", &messages))
		return false;
	status = WEXITSTATUS(status);
	return status == 0 || status == 3 || (status == 1 && messages.st_size);
}

int main(int argc, char **argv)
{
	struct buffer original = { 0 }, copy = { 0 };
	struct error error;

	if (argc < 4 || file_load(&original, argv[2], GIB, &error))
		errx(2, "usage: corrupt COUNT FILE COMMAND...");
	for (uint64_t seed = 0; seed < strtoull(argv[1], NULL, 10); seed++) {
		buffer_truncate(&copy, 0);
		buffer_add(&copy, original.data, original.size);
		damage(&copy, seed);
		put("corrupt.data", &copy);
		if (!ends_well(argv + 3))
			errx(1, "%s did not end well on copy %ju of %s", argv[4], (uintmax_t)seed,
			     argv[2]);
	}
	buffer_free(&original);
	buffer_free(&copy);
	return 0;
}

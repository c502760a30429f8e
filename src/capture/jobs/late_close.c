#include "capture/jobs/late_close.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

/* Longer than we need to close ours, and than the next of a series of recordings needs to begin. */
#define HOLD_NS (250 * NS_PER_MS)
#define SHORT_RECORDING (10 * NS_PER_SEC)

static int close_between(unsigned int first, unsigned int last)
{
	return first > last ? 0 : (int)syscall(SYS_close_range, first, last, 0);
}

/* The lowest of the descriptors to be held that is at least @least, or UINT_MAX. */
static unsigned int next_held(const struct capture_event *events, size_t count, unsigned int least)
{
	unsigned int next = UINT_MAX;

	for (size_t i = 0; i < count; i++)
		if (events[i].descriptors.count &&
		    (unsigned int)events[i].descriptors.items[0].fd >= least)
			next = MIN_OF(next, (unsigned int)events[i].descriptors.items[0].fd);
	return next;
}

/* Whoever reads our output through a pipe would otherwise wait for the holder too. */
static bool close_all_others(const struct capture_event *events, size_t count)
{
	for (unsigned int first = 0;;) {
		unsigned int held = next_held(events, count, first);

		if (held && close_between(first, held - 1))
			return false;
		if (held == UINT_MAX)
			return true;
		first = held + 1;
	}
}

/* A grandchild, so that nobody of ours has to wait for it. Only system calls are safe here. */
static _Noreturn void hold(const struct capture_event *events, size_t count)
{
	if (close_all_others(events, count) && chdir("/") == 0 &&
	    prctl(PR_SET_NAME, "memtype-closing") == 0 && fork() == 0)
		nanosleep(&(struct timespec){ .tv_nsec = HOLD_NS }, NULL);
	_exit(0);
}

void late_close(const struct capture_event *events, size_t count)
{
	pid_t child = fork();

	if (child == 0)
		hold(events, count);
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
}

bool late_close_pays(const struct recorder *recorder)
{
	return record_options_switch(recorder->options) ||
	       monotonic_ns() - recorder->target.started < SHORT_RECORDING;
}

#include "capture/recorder/series.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

#define NAME_STEP (10 * NS_PER_MS)

static sigset_t switch_signal(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR2);
	return signals;
}

void series_catch_signal(void)
{
	sigset_t signals = switch_signal();

	pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool series_take_signal(void)
{
	sigset_t signals = switch_signal();

	return sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) == SIGUSR2;
}

/* OUTPUT.YYYYMMDDhhmmsscc in local time, or the next that is free. NULL without memory. */
static char *dated_name(const char *output)
{
	for (uint64_t step = clock_ns(CLOCK_REALTIME) / NAME_STEP;; step++) {
		time_t seconds = (time_t)(step / 100);
		struct tm local = { 0 };
		char date[32], *name;

		localtime_r(&seconds, &local);
		strftime(date, sizeof(date), "%Y%m%d%H%M%S", &local);
		if (asprintf(&name, "%s.%s%02u", output, date, (unsigned int)(step % 100)) < 0)
			return NULL;
		if (access(name, F_OK))
			return name;
		free(name);
	}
}

int series_keep_file(struct series *series, const struct record_options *options, struct error *err)
{
	uint64_t max_files = options->switches.max_files;
	char *name = dated_name(options->output);

	if (!name || vec_append(&series->names, name)) {
		free(name);
		return -ENOMEM;
	}
	if (rename(options->output, name))
		return error_system(err, errno, "cannot rename %s to %s", options->output, name);
	if (!options->is_quiet)
		target_say(&options->target, "finished %s", name);
	if (series->names.count <= max_files)
		return 0;
	name = series->names.items[0];
	/* The user may have moved it away already. */
	if (max_files && unlink(name) && errno != ENOENT)
		return error_system(err, errno, "cannot delete %s", name);
	free(name);
	vec_remove(&series->names, 0, 1);
	return 0;
}

void series_free(struct series *series)
{
	vec_foreach(name, &series->names)
		free(*name);
	vec_free(&series->names);
}

/* How long work tells the command line where it has got to. A zeroed one tells nobody. */
#pragma once

struct progress {
	/* Called often. @text is one short line; NULL means that the work is over. */
	void (*show)(void *context, const char *text);
	void *context;
};

static inline void progress_show(const struct progress *progress, const char *text)
{
	if (progress && progress->show)
		progress->show(progress->context, text);
}

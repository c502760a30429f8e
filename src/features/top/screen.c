/* The live screen. A thread of its own samples, so that keys are answered at once. */
#include "features/top/top.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/file.h"
#include "features/top/browser.h"

#define FIRST_WINDOW (500 * NS_PER_MS) /* so that the screen does not stay empty for long */

struct feed {
	const struct top_options *options;
	struct top_sampler *sampler;
	pthread_t thread;
	int ready_fd; /* readable when any of the following has changed */

	pthread_mutex_t lock;
	struct top_frame frame; /* the latest, until the screen takes it */
	bool has_frame, has_ended;
	int result;
};

static void publish(struct feed *feed, struct top_frame *frame, int result, bool is_last)
{
	pthread_mutex_lock(&feed->lock);
	top_frame_free(result ? frame : &feed->frame);
	if (!result)
		feed->frame = *frame;
	feed->has_frame |= !result;
	feed->has_ended = result || is_last;
	feed->result = result;
	pthread_mutex_unlock(&feed->lock);
	eventfd_write(feed->ready_fd, 1);
}

static void *run_feed(void *argument)
{
	struct feed *feed = argument;
	const struct top_options *options = feed->options;
	uint64_t window =
		options->frames ? options->window_ns : MIN_OF(options->window_ns, FIRST_WINDOW);
	int ret = 0;

	for (uint64_t done = 0; !ret && (!options->frames || done < options->frames); done++) {
		struct top_frame frame = { 0 };

		ret = top_sampler_next(feed->sampler, window, &frame);
		publish(feed, &frame, ret, done + 1 == options->frames);
		window = options->window_ns;
	}
	return NULL;
}

/* Returns 1 once the feed has ended. */
static int take_frame(struct feed *feed, struct browser *browser)
{
	eventfd_t changes;
	int ret;

	eventfd_read(feed->ready_fd, &changes);
	pthread_mutex_lock(&feed->lock);
	ret = feed->has_frame ? browser_set_frame(browser, &feed->frame) : 0;
	feed->has_frame = false;
	ret = ret ? ret : feed->has_ended;
	pthread_mutex_unlock(&feed->lock);
	return ret;
}

static int browse(struct feed *feed, struct top_terminal *terminal, struct browser *browser)
{
	struct pollfd watched[] = { { STDIN_FILENO, POLLIN },
				    { terminal->signal_fd, POLLIN },
				    { feed->ready_fd, POLLIN } };
	int ret = browser_draw(browser, terminal), key;

	while (!ret) {
		ppoll(watched, ARRAY_SIZE(watched), NULL, &terminal->waiting_mask);
		if (!terminal_take_signals(terminal) ||
		    watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
			return 0;
		while (!ret && (key = getch()) != ERR)
			ret = browser_press(browser, key);
		ret = ret ? ret : take_frame(feed, browser);
		if (ret >= 0 && browser_draw(browser, terminal))
			ret = -ENOMEM;
	}
	return MIN_OF(ret, 0);
}

/* The sampler ends its window at a signal, which stays pending if it comes between two. */
static int stop_feed(struct feed *feed)
{
	pthread_kill(feed->thread, SIGINT);
	pthread_join(feed->thread, NULL);
	top_frame_free(&feed->frame);
	return feed->result;
}

int top_show_screen(struct cli *cli, const struct top_options *options, struct top_sampler *sampler)
{
	struct feed feed = { options, sampler, .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			     .lock = PTHREAD_MUTEX_INITIALIZER };
	struct top_terminal terminal;
	struct browser browser;
	int ret, refusal;

	if (feed.ready_fd < 0)
		return error_system(&cli->err, errno, "cannot start the screen");
	ret = terminal_enter(&terminal, &cli->err);
	if (ret) {
		file_close(&feed.ready_fd);
		return ret;
	}
	browser_init(&browser, &options->choice);
	refusal = pthread_create(&feed.thread, NULL, run_feed, &feed);
	ret = refusal ? error_system(&cli->err, refusal, "cannot start a thread")
		      : browse(&feed, &terminal, &browser);
	terminal_leave(&terminal);
	if (!refusal && stop_feed(&feed) && !ret) {
		ret = feed.result;
		cli->err = sampler->err;
	}
	browser_free(&browser);
	file_close(&feed.ready_fd);
	return ret;
}

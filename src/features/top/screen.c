/* The live screen. A thread of its own samples, so that keys are answered at once. */
#include "features/top/top.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"
#include "features/top/browser.h"

#define FIRST_WINDOW (500 * NS_PER_MS) /* so that the screen does not stay empty for long */

struct feed {
	const struct top_options *options;
	struct watch *watch;
	pthread_t thread;
	/* A pipe of frames, which the reader then owns. The thread closes its end when it stops. */
	int frames[2];
	int result;
	struct error err;
};

static void *run_feed(void *argument)
{
	struct feed *feed = argument;
	const struct top_options *options = feed->options;
	uint64_t window =
		options->frames ? options->window_ns : MIN_OF(options->window_ns, FIRST_WINDOW);
	int ret = 0;

	for (uint64_t done = 0; !ret && (!options->frames || done < options->frames); done++) {
		struct top_frame frame = { 0 };

		ret = top_frame_take(&frame, feed->watch, window, &feed->err);
		ret = ret ? ret : file_write(feed->frames[1], &frame, sizeof(frame));
		if (ret)
			top_frame_free(&frame);
		window = options->window_ns;
	}
	feed->result = ret;
	file_close(&feed->frames[1]);
	return NULL;
}

/* Waits for one. Returns false once the feed has ended. */
static bool receive_frame(const struct feed *feed, struct top_frame *frame)
{
	return file_read(feed->frames[0], frame, sizeof(*frame)) == sizeof(*frame);
}

static int browse(struct feed *feed, struct top_terminal *terminal, struct browser *browser)
{
	struct pollfd watched[] = { { STDIN_FILENO, POLLIN },
				    { terminal->signal_fd, POLLIN },
				    { feed->frames[0], POLLIN } };
	int ret = browser_draw(browser, terminal), key;
	struct top_frame frame;

	while (!ret) {
		ppoll(watched, ARRAY_SIZE(watched), NULL, &terminal->waiting_mask);
		if (!terminal_take_signals(terminal) ||
		    watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
			return 0;
		while (!ret && (key = getch()) != ERR)
			ret = browser_press(browser, key);
		if (!ret && watched[2].revents)
			ret = receive_frame(feed, &frame) ? browser_set_frame(browser, &frame) : 1;
		if (ret >= 0 && browser_draw(browser, terminal))
			ret = -ENOMEM;
	}
	return MIN_OF(ret, 0);
}

/* The sampler ends its window at a signal, which stays pending if it comes between two. */
static int stop_feed(struct feed *feed)
{
	struct top_frame unseen;

	pthread_kill(feed->thread, SIGINT);
	while (receive_frame(feed, &unseen))
		top_frame_free(&unseen);
	pthread_join(feed->thread, NULL);
	return feed->result;
}

int top_show_screen(struct cli *cli, const struct top_options *options, struct watch *watch)
{
	struct feed feed = { options, watch };
	struct top_terminal terminal;
	struct browser browser;
	int ret, refusal;

	if (pipe2(feed.frames, O_CLOEXEC))
		return error_system(&cli->err, errno, "cannot start the screen");
	browser_init(&browser, &options->choice);
	ret = terminal_enter(&terminal, &cli->err);
	if (!ret) {
		refusal = pthread_create(&feed.thread, NULL, run_feed, &feed);
		ret = refusal ? error_system(&cli->err, refusal, "cannot start a thread")
			      : browse(&feed, &terminal, &browser);
		terminal_leave(&terminal);
		if (!refusal && stop_feed(&feed) && !ret) {
			ret = feed.result;
			cli->err = feed.err;
		}
	}
	browser_free(&browser);
	file_close(&feed.frames[0]);
	file_close(&feed.frames[1]);
	return ret;
}

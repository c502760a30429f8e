#include "features/stat/display.h"

#include <unistd.h>

#include "base/file.h"
#include "features/stat/view_counters.h"

#define LOG_MODE 0666

/* Takes over @lines. */
static int write_lines(struct stat_display *display, struct buffer *lines)
{
	int ret = buffer_status(lines);

	progress_show(&display->cli->progress, NULL);
	if (!ret && (ret = file_write(display->fd, lines->data, lines->size)))
		ret = error_system(&display->cli->err, -ret, "cannot write the counts");
	buffer_free(lines);
	return ret;
}

static int show_interval(void *context, const struct counter_values *values)
{
	struct stat_display *display = context;
	const char *separator = display->options->separator;
	struct buffer lines = { 0 };

	display->has_intervals = true;
	if (separator)
		view_counters_separated(values, &values->rows, true, separator, &lines);
	else if (display->cli->format == FORMAT_TEXT)
		view_counters_interval_text(values, &lines);
	else
		view_counters_add_interval(display->intervals, values);
	return write_lines(display, &lines);
}

int stat_display_begin(struct stat_display *display, struct cli *cli,
		       const struct stat_display_options *options, const struct session *session,
		       const struct events *events, const struct machine *machine)
{
	*display = (struct stat_display){
		.cli = cli,
		.options = options,
		.session = session,
		.fd = STDOUT_FILENO,
		.values = { .events = events,
			    .machine = machine,
			    .grouping = options->grouping,
			    .hides_idle_threads = session->target == TARGET_MACHINE,
			    .show_interval = show_interval,
			    .context = display,
			    .err = &cli->err },
	};
	display->intervals = view_counters_intervals(doc_init(&display->doc, NULL, "counters"));
	if (options->log && !string_equal(options->log, "-"))
		display->fd = file_create(options->log, LOG_MODE, &cli->err);
	return MIN_OF(display->fd, 0);
}

static const char *describe_target(struct doc_node *root, const struct session *session)
{
	switch (session->target) {
	case TARGET_MACHINE:
		return "the whole machine";
	case TARGET_CPUS:
		return doc_format(root, "CPUs %s", session->target_text);
	case TARGET_PROCESSES:
		return doc_format(root, "processes %s", session->target_text);
	case TARGET_CGROUP:
		return doc_format(root, "cgroup %s", session->target_text);
	default:
		return session->target_text;
	}
}

/* As with perf, the intervals have no totals after them, which a script would add in. */
static int print_separated(struct stat_display *display)
{
	const struct counter_values *values = &display->values;
	struct buffer lines = { .failed = display->doc.notes.failed || values->notes.failed };

	if (!display->has_intervals)
		view_counters_separated(
			values, values->grouping > GROUP_TOTAL ? &values->rows : &values->totals,
			false, display->options->separator, &lines);
	cli_say_notes(display->cli, &display->doc.notes);
	cli_say_notes(display->cli, &values->notes);
	return write_lines(display, &lines);
}

int stat_display_end(struct stat_display *display, struct recording *recording)
{
	struct counter_values *values = &display->values;
	struct doc *doc = &display->doc;
	const char *target = describe_target(&doc->root, display->session);
	struct buffer gap = { 0 };
	int ret = target ? counter_values_finish(values) : -ENOMEM;

	if (ret)
		return ret;
	if (recording && values->is_damaged)
		recording_mark_damaged(recording, "some of its readings are cut short or damaged");
	if (recording && recording->damage)
		notes_add(&doc->notes, NOTE_WARNING, "recording_incomplete",
			  "The recording is incomplete: %s. Every finished interval is reported.",
			  recording->damage);
	if (display->options->separator)
		return print_separated(display);
	doc_csv_field(&doc->root, "complete", NULL, value_bool(!recording || !recording->damage));
	view_counters(&doc->root, values, target);
	if (display->has_intervals)
		doc->csv_table = "intervals";
	else if (values->grouping > GROUP_TOTAL)
		doc->csv_table = "rows";
	if (display->has_intervals && display->cli->format == FORMAT_TEXT)
		buffer_add_char(&gap, '\n');
	ret = write_lines(display, &gap);
	return ret ? ret : cli_print_to(display->cli, doc, display->fd);
}

void stat_display_free(struct stat_display *display)
{
	if (display->fd != STDOUT_FILENO)
		file_close(&display->fd);
	counter_values_free(&display->values);
	doc_free(&display->doc);
}

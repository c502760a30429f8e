#include "features/stat/display.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define LOG_MODE 0666
#define CLEAR_SCREEN "\033[H\033[2J"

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

static bool prints_perf_lines(const struct stat_display *display)
{
	return display->options->style.separator || display->options->style.json_lines;
}

static void add_perf_lines(const struct stat_display *display, const struct count_rows *rows,
			   enum line_span span, struct buffer *lines)
{
	const struct counter_style *style = &display->options->style;

	if (style->separator)
		view_counters_separated(&display->values, rows, span, style->separator, lines);
	else
		view_counters_json_lines(&display->values, rows, span, style->cgroup, lines);
}

static int show_interval(void *context, const struct counter_values *values)
{
	struct stat_display *display = context;
	const struct counter_style *style = &display->options->style;
	struct buffer lines = { 0 };

	display->has_intervals = true;
	if (prints_perf_lines(display)) {
		add_perf_lines(display, &values->rows, LINES_INTERVAL, &lines);
	} else if (display->cli->format == FORMAT_TEXT) {
		if (style->repeats_header && isatty(display->fd))
			buffer_add_string(&lines, CLEAR_SCREEN);
		view_counters_interval_text(values, style, &lines);
	} else {
		view_counters_add_interval(display->intervals, values);
	}
	return write_lines(display, &lines);
}

static bool names_file(const struct stat_display_options *options)
{
	return options->log && !string_equal(options->log, "-");
}

bool stat_display_uses_stdout(const struct stat_display_options *options)
{
	return !options->is_silent && !names_file(options) && options->log_fd == STDOUT_FILENO;
}

static void begin_document(struct stat_display *display)
{
	display->intervals = view_counters_intervals(doc_init(&display->doc, NULL, "counters"));
}

void stat_display_init(struct stat_display *display, struct cli *cli,
		       const struct stat_display_options *options)
{
	*display = (struct stat_display){ .cli = cli, .options = options, .fd = options->log_fd };
	begin_document(display);
}

static int open_log(const struct stat_display_options *options, struct error *err)
{
	struct stat status;
	int fd;

	if (!options->appends || lstat(options->log, &status) || !S_ISREG(status.st_mode))
		return file_create(options->log, LOG_MODE, err);
	fd = open(options->log, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? error_system(err, errno, "cannot append to %s", options->log) : fd;
}

static const char *describe_target(struct doc_node *root, const struct session *session)
{
	const char *kind = session->target == TARGET_CPUS	 ? "CPUs "
			   : session->target == TARGET_PROCESSES ? "processes "
			   : session->target == TARGET_CGROUP	 ? "cgroup "
								 : "";

	if (session->target == TARGET_MACHINE)
		return "the whole machine";
	return doc_format(root, "%s%s", kind, session->target_text);
}

int stat_display_begin_run(struct stat_display *display, const struct session *session,
			   const struct events *events, const struct machine *machine)
{
	const struct stat_display_options *options = display->options;

	counter_values_free(&display->values);
	display->values = (struct counter_values){
		.events = events,
		.machine = machine,
		.grouping = options->grouping,
		.hides_idle_threads = session->target == TARGET_MACHINE,
		.is_unscaled = options->is_unscaled,
		.show_interval = options->is_silent ? NULL : show_interval,
		.context = display,
		.err = &display->cli->err,
	};
	display->target = describe_target(&display->doc.root, session);
	if (names_file(options) && !display->owns_fd) {
		display->fd = open_log(options, &display->cli->err);
		display->owns_fd = true;
	}
	return display->doc.failed ? -ENOMEM : MIN_OF(display->fd, 0);
}

int stat_display_end_run(struct stat_display *display, bool is_kept, struct cpu_time cpu_time)
{
	int ret = counter_values_finish(&display->values);

	if (ret || !is_kept)
		return ret;
	notes_add_all(&display->doc.notes, &display->values.notes);
	return run_series_add(&display->series, &display->values, cpu_time);
}

/* As with perf, intervals have no totals after them unless asked: a script would add them in. */
static int print_perf_lines(struct stat_display *display)
{
	const struct stat_display_options *options = display->options;
	const struct counter_values *values = &display->values;
	struct buffer lines = { .failed = display->doc.notes.failed };
	bool is_labelled = display->has_intervals && !options->omits_summary_word;

	if (!display->has_intervals || options->has_summary)
		add_perf_lines(display,
			       values->grouping > GROUP_TOTAL ? &values->rows : &values->totals,
			       is_labelled ? LINES_SUMMARY : LINES_WHOLE_RUN, &lines);
	cli_say_notes(display->cli, &display->doc.notes);
	return write_lines(display, &lines);
}

static int print_document(struct stat_display *display, bool is_complete)
{
	struct doc *doc = &display->doc;
	struct buffer gap = { 0 };
	int ret;

	doc_csv_field(&doc->root, "complete", NULL, value_bool(is_complete));
	view_counters(&doc->root, &display->values, &display->series, &display->options->style,
		      display->target);
	if (display->has_intervals)
		doc->csv_table = "intervals";
	else if (display->values.grouping > GROUP_TOTAL)
		doc->csv_table = "rows";
	if (display->has_intervals && display->cli->format == FORMAT_TEXT)
		buffer_add_char(&gap, '\n');
	ret = write_lines(display, &gap);
	return ret ? ret : cli_print_to(display->cli, doc, display->fd);
}

int stat_display_print(struct stat_display *display, struct recording *recording)
{
	int ret = 0;

	run_series_average(&display->series, &display->values);
	if (recording && display->values.is_damaged)
		recording_mark_damaged(recording, "some of its readings are cut short or damaged");
	if (recording && recording->damage)
		notes_add(&display->doc.notes, NOTE_WARNING, "recording_incomplete",
			  "The recording is incomplete: %s. Every finished interval is reported.",
			  recording->damage);
	if (!display->options->is_silent)
		ret = prints_perf_lines(display)
			      ? print_perf_lines(display)
			      : print_document(display, !recording || !recording->damage);
	run_series_free(&display->series);
	doc_free(&display->doc);
	begin_document(display);
	return ret;
}

void stat_display_free(struct stat_display *display)
{
	if (display->owns_fd)
		file_close(&display->fd);
	counter_values_free(&display->values);
	run_series_free(&display->series);
	doc_free(&display->doc);
}

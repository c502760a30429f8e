#include "options/command.h"

#include <langinfo.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "output/render.h"

#define PROGRESS_DELAY (700 * NS_PER_MS) /* work that ends sooner shows none */
#define PROGRESS_INTERVAL (250 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

static int set_format(void *member, const char *argument, struct error *err)
{
	static const char *const names[] = { "text", "json", "csv", "html" };
	struct cli *cli = member;
	enum format last = cli->command->has_html ? FORMAT_HTML : FORMAT_CSV;

	for (cli->format = FORMAT_TEXT; cli->format <= last; cli->format++)
		if (string_equal(argument, names[cli->format]))
			return 0;
	cli->format = FORMAT_TEXT;
	return error_usage(err, "'%s' is not one of text, json, csv%s", argument,
			   cli->command->has_html ? ", html" : "");
}

struct option_group cli_output_options(struct cli *cli)
{
	/* Of two options with one name the first counts, so a command without HTML skips that. */
	static const struct option_spec specs[] = {
		{ 0, "format", "FORMAT", "text, json, csv or html", set_format, 0 },
		{ 0, "format", "FORMAT", "text, json or csv", set_format, 0 },
		{ 0, "table", "NAME", "the table that CSV holds, by its key in the JSON",
		  option_string, offsetof(struct cli, csv_table) },
		{ 0 },
	};

	return (struct option_group){ "Output", cli->command->has_html ? specs : specs + 1, cli };
}

static int set_sysroot(void *member, const char *argument, struct error *err)
{
	/* With file capabilities, links in a folder of the user's could make us read any file. */
	if (getauxval(AT_SECURE))
		return error_usage(err, "it is not allowed with file capabilities; use sudo");
	return option_string(member, argument, err);
}

static void print_lines(const char *first_prefix, const char *prefix, const char *lines)
{
	for (const char *lead = first_prefix; *lines; lead = prefix) {
		size_t length = strcspn(lines, "\n");

		printf("%s%.*s\n", length ? lead : "", (int)length, lines);
		lines += length + (lines[length] == '\n');
	}
}

static void print_help(const struct command *command, const struct option_form *form,
		       const struct option_group *common)
{
	print_lines("Usage: memtype ", "       memtype ", command->usage);
	printf("\n");
	print_lines("", "", command->description);
	options_print_help(form, common);
	printf("  -h, --help                show this help\n\nExamples:\n");
	print_lines("  ", "  ", command->examples);
	printf("\nSee memtype-%s(1).\n", command->name);
}

int cli_parse_forms(struct cli *cli, const struct option_form *forms, int argc, char **argv,
		    struct parsed_options *parsed)
{
	static const struct option_spec general[] = {
		{ 'v', "verbose", NULL, "show every table in full, and the notes on the method",
		  option_flag, offsetof(struct cli, verbose) },
		{ 0, "sysroot", "DIR", "read /proc and /sys below this folder", set_sysroot,
		  offsetof(struct cli, root.path) },
		{ 0 },
	};
	const struct option_group common = { "General", general, cli };
	int ret = options_parse(forms, &common, argc, argv, parsed, &cli->err);

	cli->has_workload = forms[parsed->form].operands == OPERANDS_COMMAND && parsed->operands[0];
	if (parsed->wants_help) {
		print_help(cli->command, &forms[parsed->form], &common);
		cli->printed_help = true;
		return -ECANCELED;
	}
	if (!ret && cli->csv_table && cli->format != FORMAT_CSV)
		return error_usage(&cli->err, "--table is for --format csv");
	return ret;
}

int cli_parse(struct cli *cli, const struct option_group *groups, enum operands kind, int argc,
	      char **argv, char ***operands)
{
	const struct option_form forms[] = { { NULL, groups, kind }, { 0 } };
	struct parsed_options parsed;
	int ret = cli_parse_forms(cli, forms, argc, argv, &parsed);

	if (operands)
		*operands = parsed.operands;
	return ret;
}

int cli_check_table(struct cli *cli, const char *tables)
{
	const char *name = cli->csv_table;

	if (!name)
		return 0;
	for (const char *at = tables; (at = strstr(at, name)); at++) {
		const char *end = at + strlen(name);

		if ((at == tables || strchr(" .", at[-1])) && (!*end || *end == ',') &&
		    !strchr(name, ','))
			return 0;
	}
	return error_usage(&cli->err, NO_SUCH_TABLE "%s", name, tables);
}

static bool is_smart_terminal(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && !(term && string_equal(term, "dumb"));
}

static struct terminal terminal_of(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *columns = getenv("COLUMNS");
	struct terminal terminal = { 0 };
	struct winsize size;
	uint64_t width;

	if (!isatty(fd))
		return terminal;
	if (columns && !parse_u64(columns, &width) && width)
		terminal.width = width;
	else
		terminal.width = !ioctl(fd, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
	terminal.colour = is_smart_terminal(fd) && !(no_colour && *no_colour);
	terminal.unicode = string_equal(nl_langinfo(CODESET), "UTF-8");
	return terminal;
}

int cli_render(struct cli *cli, const struct doc *doc, int fd, struct buffer *out)
{
	struct terminal terminal = terminal_of(fd);

	terminal.verbose = cli->verbose;
	if (doc->failed || doc->notes.failed)
		return -ENOMEM;
	switch (cli->format) {
	case FORMAT_TEXT:
		render_text(doc, &terminal, out);
		break;
	case FORMAT_JSON:
		render_json(doc, out);
		break;
	case FORMAT_CSV:
		return render_csv(doc, cli->csv_table ? cli->csv_table : doc->csv_table, out,
				  &cli->err);
	case FORMAT_HTML:
		render_html(doc, out);
		break;
	}
	return 0;
}

static int write_result(struct cli *cli, const struct buffer *out, int fd)
{
	int ret = out->failed ? 0 : file_write(fd, out->data, out->size);

	return ret ? error_system(&cli->err, -ret, "cannot write the result") : buffer_status(out);
}

int cli_write(struct cli *cli, const struct buffer *out)
{
	return write_result(cli, out, STDOUT_FILENO);
}

int cli_print_to(struct cli *cli, struct doc *doc, int fd)
{
	struct buffer out = { 0 };
	int ret = cli_render(cli, doc, fd, &out);

	progress_show(&cli->progress, NULL);
	ret = ret ? ret : write_result(cli, &out, fd);
	if (!ret && cli->format == FORMAT_CSV)
		cli_say_notes(cli, &doc->notes);
	buffer_free(&out);
	doc_free(doc);
	return ret;
}

int cli_print(struct cli *cli, struct doc *doc)
{
	return cli_print_to(cli, doc, STDOUT_FILENO);
}

void cli_say(struct cli *cli, const char *format, ...)
{
	struct buffer safe = { 0 };
	char line[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_escape(&safe, line);
	progress_show(&cli->progress, NULL);
	fprintf(stderr, "memtype: %s\n", safe.failed ? "out of memory" : safe.data);
	buffer_free(&safe);
}

void cli_say_notes(struct cli *cli, const struct notes *notes)
{
	vec_foreach(note, &notes->list)
		if (note->level == NOTE_WARNING || cli->verbose)
			cli_say(cli, "%s: %s", note_level_name(note->level), note->text);
}

static void say_text(void *cli, const char *text)
{
	cli_say(cli, "%s", text);
}

void cli_set_command(struct cli *cli, struct target_options *target, char **operands)
{
	target->command = operands && operands[0] ? operands : NULL;
	target->inheritance = &cli->inheritance;
	target->say = say_text;
	target->say_context = cli;
}

static void show_progress(void *context, const char *text)
{
	struct cli *cli = context;
	uint64_t now = monotonic_ns();

	if (!text) {
		if (cli->progress_shown)
			fputs(ERASE_LINE, stderr);
		cli->progress_shown = false;
		cli->progress_due = 0;
	} else if (!cli->progress_due) {
		cli->progress_due = now + PROGRESS_DELAY;
	} else if (now >= cli->progress_due && tcgetpgrp(STDERR_FILENO) == getpgrp()) {
		/* The cursor goes back, so that a command's own output replaces the line. */
		fprintf(stderr, ERASE_LINE "memtype: %.68s\r", text);
		cli->progress_shown = true;
		cli->progress_due = now + PROGRESS_INTERVAL;
	}
}

void cli_init(struct cli *cli, char **argv)
{
	*cli = (struct cli){ .argv = argv };
	inheritance_read(&cli->inheritance);
	if (is_smart_terminal(STDERR_FILENO))
		cli->progress = (struct progress){ show_progress, cli };
}

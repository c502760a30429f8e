/* What all commands share. */
#pragma once

#include "base/progress.h"
#include "capture/target/target.h"
#include "machine/sysroot.h"
#include "options/parser.h"
#include "output/doc.h"

enum exit_code {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_DAMAGED = 3,
	EXIT_REGRESSION = 4,
	EXIT_FAILED_WITH_COMMAND = 125, /* any failure of ours, when there is a command to run */
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_HTML
};

struct cli {
	const struct command *command;
	char **argv; /* all of it */
	struct sysroot root;
	struct inheritance inheritance; /* as the program started */
	enum format format;
	const char *csv_table; /* from --table */
	bool has_workload;     /* so failures exit with 125; cli_parse() sets it */
	bool verbose;
	bool printed_help;
	struct progress progress; /* on standard error, if that is a terminal */
	uint64_t progress_due;
	bool progress_shown;
	struct error err;
};

struct command {
	const char *name;
	const char *summary; /* one line, for the list of commands */
	const char *usage;   /* a line for each form, each without "memtype " */
	const char *description;
	const char *examples; /* lines, as they are to be shown */
	bool has_html;
	/* Returns an exit code, or a negative errno with the message in @cli->err. */
	int (*run)(struct cli *cli, int argc, char **argv);
};

extern const struct command run_command, record_command, report_command, kmem_command, stat_command,
	mem_command, usage_command, top_command, plan_command, trial_command, move_command,
	diff_command, export_command, map_command, check_command, info_command;

/* --format and --table. */
struct option_group cli_output_options(struct cli *cli);

/*
 * Parses @groups, --verbose, --sysroot and --help. After printing the help it returns -ECANCELED,
 * which a command passes on like any failure. @operands may be NULL for OPERANDS_NONE.
 */
int cli_parse(struct cli *cli, const struct option_group *groups, enum operands kind, int argc,
	      char **argv, char ***operands);
/* The same for a command that has verbs, such as "stat record". */
int cli_parse_forms(struct cli *cli, const struct option_form *forms, int argc, char **argv,
		    struct parsed_options *parsed);

/*
 * For a command that measures first: a wrong --table would be found out only when the result is
 * drawn, and lose it. @tables are the result's, as render_csv() lists them.
 */
int cli_check_table(struct cli *cli, const char *tables);

/* Writes @doc to @fd in the chosen format, and frees it. */
int cli_print_to(struct cli *cli, struct doc *doc, int fd);
/* The same to standard output. */
int cli_print(struct cli *cli, struct doc *doc);
/* Its two steps. The first appends @doc to @out, as it would be written to @fd. */
int cli_render(struct cli *cli, const struct doc *doc, int fd, struct buffer *out);
int cli_write(struct cli *cli, const struct buffer *out);

/* A line on standard error, after "memtype: ", with any names in it made inert. */
void cli_say(struct cli *cli, const char *format, ...) PRINTF_LIKE(2, 3);
/* The warnings, and under --verbose the notes too. */
void cli_say_notes(struct cli *cli, const struct notes *notes);

/* Takes @operands, if there are any, as the command of @target, and lets it talk to the user. */
void cli_set_command(struct cli *cli, struct target_options *target, char **operands);

/* Sets up the progress line. It comes before any change to our signals or limits. */
void cli_init(struct cli *cli, char **argv);

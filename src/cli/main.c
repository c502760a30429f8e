#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "options/command.h"

static const struct command *const commands[] = {
	&run_command,	 &record_command, &report_command, &kmem_command,
	&stat_command,	 &mem_command,	  &usage_command,  &top_command,
	&plan_command,	 &trial_command,  &move_command,   &diff_command,
	&export_command, &map_command,	  &check_command,  &info_command,
};

static void print_commands(FILE *to)
{
	fputs("Usage: memtype COMMAND [OPTIONS]\n\n"
	      "Shows which kind of memory a workload uses: DRAM, persistent memory or CXL.\n\n"
	      "Commands:\n",
	      to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  sudo memtype check\n"
	      "  sudo memtype run -- ./app\n"
	      "  sudo memtype plan -p \"$(pidof mysqld)\" --duration 10m\n\n"
	      "See 'memtype COMMAND --help' and memtype(1). 'memtype --version' shows the version.\n",
	      to);
}

static bool asks_for_help(const char *word)
{
	return string_equal(word, "help") || string_equal(word, "--help") ||
	       string_equal(word, "-h");
}

static int run_named(struct cli *cli, int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!string_equal(argv[0], commands[i]->name))
			continue;
		cli->command = commands[i];
		return cli->command->run(cli, argc, argv);
	}
	return error_usage(&cli->err, "there is no command '%s'", argv[0]);
}

/* --sysroot means the same for all commands, so it may also come before their name. */
static void move_sysroot_after_name(int argc, char **argv)
{
	int words = string_equal(argv[0], "--sysroot") ? 2 : string_starts(argv[0], "--sysroot=");
	char *name;

	if (!words || words >= argc)
		return;
	name = argv[words];
	memmove(argv + 1, argv, (size_t)words * sizeof(*argv));
	argv[0] = name;
}

static int dispatch(struct cli *cli, int argc, char **argv)
{
	if (argc < 1) {
		print_commands(stderr);
		return EXIT_USAGE;
	}
	if (asks_for_help(argv[0]) && argc > 1)
		return run_named(cli, 2, (char *[]){ argv[1], "--help", NULL });
	if (asks_for_help(argv[0])) {
		print_commands(stdout);
		return EXIT_DONE;
	}
	if (string_equal(argv[0], "--version") || string_equal(argv[0], "-V")) {
		puts("memtype " MEMTYPE_VERSION);
		return EXIT_DONE;
	}
	move_sysroot_after_name(argc, argv);
	return run_named(cli, argc, argv);
}

static int report_failure(struct cli *cli, int result)
{
	cli_say(cli, "%s", error_message(&cli->err, result));
	if (cli->err.usage)
		fprintf(stderr, "Try 'memtype %s%s--help'.\n",
			cli->command ? cli->command->name : "", cli->command ? " " : "");
	if (cli->has_workload)
		return EXIT_FAILED_WITH_COMMAND;
	return cli->err.usage ? EXIT_USAGE : EXIT_FAILED;
}

static void ignore_signal(int number)
{
}

static void prepare_process(void)
{
	/* Unlike SIG_IGN, a handler is not inherited by the commands that we run. */
	const struct sigaction as_error = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };

	sigaction(SIGPIPE, &as_error, NULL);
	sigaction(SIGXFSZ, &as_error, NULL);
	/*
	 * If the caller closed a standard descriptor, fill it, or a recording could be opened as
	 * standard error.
	 */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
	setlocale(LC_CTYPE, "");
}

int main(int argc, char **argv)
{
	struct cli cli;
	int result;

	cli_init(&cli, argv);
	prepare_process();
	result = dispatch(&cli, argc - 1, argv + 1);
	if (cli.printed_help)
		result = EXIT_DONE;
	if (result >= 0 && (fflush(stdout) || ferror(stdout)))
		result = error_system(&cli.err, errno, "cannot write to standard output");
	return result < 0 ? report_failure(&cli, result) : result;
}

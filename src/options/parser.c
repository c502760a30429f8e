#include "options/parser.h"

#include <getopt.h>
#include <stdio.h>

#include "base/vec.h"

#define OPTIONS_MAX 256	    /* in one form */
#define FIRST_LONG_CODE 256 /* getopt's code for a long name is this plus the option's index */
#define VERB_LETTERS_LEAST 3
#define HELP_COLUMN 28

struct known_option {
	const struct option_spec *spec;
	void *target;
	const char *title;    /* of the group that it begins, else NULL */
	char letter;	      /* 0 if it has none, or an earlier option has taken it */
	const char *argument; /* once it is given */
};

/* The options of one form, and the same as getopt_long() wants them. */
struct option_table {
	struct known_option options[OPTIONS_MAX];
	size_t count;
	struct option longs[OPTIONS_MAX + 2];
	size_t long_count;
	char letters[3 * OPTIONS_MAX + 8];
};

struct parser {
	struct option_table table;
	/* None is applied until all are read: a later one may cancel it, by clearing its spec. */
	VEC(struct known_option) given;
	struct parsed_options *parsed;
	struct error *err;
	int failure;
};

static bool has_long_name(const struct option_table *table, const char *name)
{
	for (size_t i = 0; i < table->long_count; i++)
		if (string_equal(table->longs[i].name, name))
			return true;
	return false;
}

static void add_option(struct option_table *table, struct known_option option)
{
	static const char *const colons[] = {
		[no_argument] = "", [required_argument] = ":", [optional_argument] = "::"
	};
	const struct option_spec *spec = option.spec;
	int has_argument = !spec->argument	    ? no_argument
			   : *spec->argument == '[' ? optional_argument
						    : required_argument;

	if (table->count == OPTIONS_MAX || has_long_name(table, spec->name))
		return;
	if (spec->letter && !strchr(table->letters, spec->letter)) {
		char *end = table->letters + strlen(table->letters);

		*end = option.letter = spec->letter;
		stpcpy(end + 1, colons[has_argument]);
	}
	if (*spec->name)
		table->longs[table->long_count++] =
			(struct option){ spec->name, has_argument, NULL,
					 FIRST_LONG_CODE + (int)table->count };
	table->options[table->count++] = option;
}

static void add_group(struct option_table *table, const struct option_group *group)
{
	size_t first = table->count;

	for (const struct option_spec *spec = group->specs; spec->name; spec++)
		add_option(table,
			   (struct known_option){ spec, group->target,
						  table->count == first ? group->title : NULL });
}

static void build_table(struct option_table *table, const struct option_form *form,
			const struct option_group *common)
{
	memset(table, 0, sizeof(*table));
	stpcpy(table->letters, form->operands == OPERANDS_COMMAND ? "+:h" : ":h");
	table->longs[table->long_count++] = (struct option){ "help", no_argument, NULL, 'h' };
	for (const struct option_group *group = form->groups; group->specs; group++)
		add_group(table, group);
	add_group(table, common);
}

static bool are_opposites(const char *a, const char *b)
{
	return *a && *b &&
	       ((string_starts(a, "no-") && string_equal(a + strlen("no-"), b)) ||
		(string_starts(b, "no-") && string_equal(b + strlen("no-"), a)));
}

static void cancel_opposites(struct parser *parser, const char *name)
{
	vec_foreach(given, &parser->given)
		if (given->spec && are_opposites(given->spec->name, name))
			given->spec = NULL;
}

static const struct known_option *find_by_code(const struct option_table *table, int code)
{
	if (code >= FIRST_LONG_CODE)
		return &table->options[code - FIRST_LONG_CODE];
	for (size_t i = 0; i < table->count; i++)
		if (table->options[i].letter == code)
			return &table->options[i];
	return NULL;
}

static int take_known(struct parser *parser, struct known_option option, char **argv)
{
	const struct option_spec *spec = option.spec;

	option.argument = spec->argument ? optarg : NULL;
	if (!option.argument && spec->takes_word && argv[optind] && spec->takes_word(argv[optind]))
		option.argument = argv[optind++];
	cancel_opposites(parser, spec->name);
	return vec_append(&parser->given, option);
}

/* A long name that getopt does not know is either the opposite of an option, or a mistake. */
static int take_unknown_name(struct parser *parser, const char *word, struct error *err)
{
	const char *name = word + strlen("--");
	bool is_ambiguous = false;

	for (size_t i = 0; i < parser->table.long_count; i++) {
		const char *known = parser->table.longs[i].name;

		if (are_opposites(known, name)) {
			cancel_opposites(parser, name);
			return 0;
		}
		is_ambiguous |= strncmp(known, name, strcspn(name, "=")) == 0;
	}
	return error_usage(err,
			   is_ambiguous ? "%s is short for several options: spell it out"
					: "there is no option %s",
			   word);
}

static int take_unknown(struct parser *parser, int code, const char *word, struct error *err)
{
	const struct known_option *option = optopt ? find_by_code(&parser->table, optopt) : NULL;

	/* A refused option is reported as that, even if its value is missing or wrong. */
	if (option && option->spec->kind == OPTION_REFUSED)
		return vec_append(&parser->given, *option);
	if (code == ':')
		return error_usage(err, "%s needs a value", word);
	if (!optopt)
		return take_unknown_name(parser, word, err);
	if (option || optopt == 'h')
		return error_usage(err, "%s takes no value", word);
	return error_usage(err, "there is no option -%c", optopt);
}

/* It goes on after a mistake, because the exit code depends on whether a command follows. */
static void read_options(struct parser *parser, int argc, char **argv)
{
	int code;

	optind = opterr = 0;
	while ((code = getopt_long(argc, argv, parser->table.letters, parser->table.longs, NULL)) !=
	       -1) {
		const struct known_option *option = find_by_code(&parser->table, code);
		struct error later, *err = parser->failure ? &later : parser->err;
		int ret = 0;

		if (code == 'h')
			parser->parsed->wants_help = true;
		else if (option)
			ret = take_known(parser, *option, argv);
		else
			ret = take_unknown(parser, code, argv[optind - 1], err);
		if (!parser->failure)
			parser->failure = ret;
	}
	parser->parsed->operands = argv + optind;
}

/* Returns the index of the form whose verb is the first operand, or 0. A command follows "--". */
static size_t find_verb(const struct option_form *forms, char **operands)
{
	if (!*operands || string_equal(operands[-1], "--") ||
	    strlen(*operands) < VERB_LETTERS_LEAST)
		return 0;
	for (size_t i = 1; forms[i].groups; i++)
		if (string_starts(forms[i].verb, *operands))
			return i;
	return 0;
}

static int apply(const struct known_option *given, struct error *err)
{
	const struct option_spec *spec = given->spec, *explained = spec;
	int ret = 0;

	if (spec->kind == OPTION_REFUSED) {
		while (!explained->help)
			explained--;
		ret = error_usage(err, "this option of perf is not supported. %s", explained->help);
	} else if (spec->set) {
		ret = spec->set((char *)given->target + spec->offset, given->argument, err);
	}
	if (ret && given->letter)
		error_prefix(err, "-%c%s%s", given->letter, *spec->name ? ", --" : "", spec->name);
	else if (ret)
		error_prefix(err, "--%s", spec->name);
	return ret;
}

int options_parse(const struct option_form *forms, const struct option_group *common, int argc,
		  char **argv, struct parsed_options *parsed, struct error *err)
{
	struct parser parser = { .parsed = parsed, .err = err };
	int ret;

	*parsed = (struct parsed_options){ 0 };
	build_table(&parser.table, forms, common);
	read_options(&parser, argc, argv);
	parsed->form = find_verb(forms, parsed->operands);
	if (parsed->form) {
		build_table(&parser.table, &forms[parsed->form], common);
		read_options(&parser, argc - (int)(parsed->operands - argv), parsed->operands);
	}
	ret = parser.failure;
	vec_foreach(given, &parser.given)
		if (!ret && given->spec)
			ret = apply(given, err);
	vec_free(&parser.given);
	if (!ret && forms[parsed->form].operands == OPERANDS_NONE && *parsed->operands)
		return error_usage(err, "'%s' was not expected", *parsed->operands);
	return ret;
}

/* @column is where the option's own name ended. */
static void print_explanation(const char *help, int column)
{
	do {
		int length = (int)strcspn(help, "\n");

		printf("%*s%.*s\n", MAX_OF(HELP_COLUMN - column, 2), "", length, help);
		help += length + (help[length] == '\n');
		column = 0;
	} while (*help);
}

static void print_option(const struct known_option *option)
{
	const struct option_spec *spec = option->spec;
	int width = option->letter ? printf("  -%c", option->letter) : printf("    ");

	if (*spec->name)
		width += printf("%s--%s", option->letter ? ", " : "  ", spec->name);
	if (spec->argument)
		width += printf("%s%s", *spec->argument == '[' ? "" : " ", spec->argument);
	print_explanation(spec->help, width);
}

void options_print_help(const struct option_form *form, const struct option_group *common)
{
	struct option_table table;

	build_table(&table, form, common);
	for (size_t i = 0; i < table.count; i++) {
		if (table.options[i].title)
			printf("\n%s:\n", table.options[i].title);
		if (table.options[i].spec->kind == OPTION_LISTED)
			print_option(&table.options[i]);
	}
}

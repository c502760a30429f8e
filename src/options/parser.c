#include "options/parser.h"

#include <getopt.h>
#include <stdio.h>

#include "base/idlist.h"
#include "base/time_span.h"
#include "base/units.h"

#define OPTIONS_MAX 80
#define FIRST_LONG_CODE 256 /* getopt's codes for options with no letter */
#define HELP_COLUMN 28

int option_flag(void *member, const char *argument, struct error *err)
{
	*(bool *)member = true;
	return 0;
}

int option_string(void *member, const char *argument, struct error *err)
{
	*(const char **)member = argument;
	return *argument ? 0 : error_usage(err, "it must not be empty");
}

int option_strings(void *member, const char *argument, struct error *err)
{
	VEC(const char *) strings;
	int ret;

	/* Each VEC() is a type of its own, so this one cannot be reached through a pointer. */
	memcpy(&strings, member, sizeof(strings));
	ret = vec_append(&strings, argument);
	memcpy(member, &strings, sizeof(strings));
	return ret;
}

int option_count(void *member, const char *argument, struct error *err)
{
	if (parse_u64(argument, member) || !*(uint64_t *)member || *(uint64_t *)member > INT64_MAX)
		return error_usage(err, "'%s' is not a whole number above 0", argument);
	return 0;
}

int option_size(void *member, const char *argument, struct error *err)
{
	if (parse_size(argument, member) || !*(uint64_t *)member)
		return error_usage(err,
				   "'%s' is not a size above 0, such as 4096, 4K, 64GiB or 1.5t",
				   argument);
	return 0;
}

int option_duration(void *member, const char *argument, struct error *err)
{
	if (parse_duration(argument, member) || !*(uint64_t *)member)
		return error_usage(err, "'%s' is not a duration above 0, such as 10, 500ms or 2m",
				   argument);
	return 0;
}

int option_percent(void *member, const char *argument, struct error *err)
{
	if (parse_percent(argument, member) || *(double *)member > 1)
		return error_usage(err, "'%s' is not a percentage from 0 to 100", argument);
	return 0;
}

int option_ids(void *member, const char *argument, struct error *err)
{
	struct idlist *ids = member;
	int ret = idlist_parse(ids, argument);

	if (ret == -EINVAL || (!ret && !ids->count))
		return error_usage(err, "'%s' is not a list of numbers such as 1,4-7", argument);
	return ret;
}

int option_time_span(void *member, const char *argument, struct error *err)
{
	if (time_span_parse(member, argument))
		return error_usage(
			err,
			"'%s' is not START,END in the recording's seconds, such as 1234.5,1240; 'memtype info' shows its span",
			argument);
	return 0;
}

struct parser {
	struct option longs[OPTIONS_MAX + 2];
	char letters[2 * OPTIONS_MAX + 8];
	const struct option_spec *specs[OPTIONS_MAX];
	void *targets[OPTIONS_MAX];
	size_t count;
};

static void build_parser(struct parser *parser, const struct option_group *groups,
			 enum operands operands)
{
	char *letters = stpcpy(parser->letters, operands == OPERANDS_COMMAND ? "+:h" : ":h");

	for (const struct option_group *group = groups; group->specs; group++) {
		for (const struct option_spec *spec = group->specs;
		     spec->name && parser->count < OPTIONS_MAX; spec++) {
			char letter = spec->letter;

			if (letter)
				*letters++ = letter;
			if (letter && spec->argument)
				*letters++ = ':';
			parser->longs[parser->count] = (struct option){
				spec->name, spec->argument ? required_argument : no_argument, NULL,
				letter ? letter : FIRST_LONG_CODE + (int)parser->count
			};
			parser->specs[parser->count] = spec;
			parser->targets[parser->count++] = group->target;
		}
	}
	parser->longs[parser->count] = (struct option){ "help", no_argument, NULL, 'h' };
}

static int apply(const struct parser *parser, int code, const char *word, struct error *err)
{
	for (size_t i = 0; i < parser->count; i++) {
		const struct option_spec *spec = parser->specs[i];
		int ret;

		if (parser->longs[i].val != code)
			continue;
		ret = spec->set((char *)parser->targets[i] + spec->offset, optarg, err);
		if (ret && code < FIRST_LONG_CODE)
			error_prefix(err, "-%c, --%s", code, spec->name);
		else if (ret)
			error_prefix(err, "--%s", spec->name);
		return ret;
	}
	if (code == ':')
		return error_usage(err, "%s needs a value", word);
	if (optopt && optopt < FIRST_LONG_CODE && !string_starts(word, "--"))
		return error_usage(err, "there is no option -%c", optopt);
	return error_usage(err, optopt ? "%s takes no value" : "there is no option %s", word);
}

int options_parse(const struct option_group *groups, enum operands operands, int argc, char **argv,
		  struct parsed_options *parsed, struct error *err)
{
	struct parser parser = { 0 };
	int code, ret = 0;

	build_parser(&parser, groups, operands);
	*parsed = (struct parsed_options){ 0 };
	optind = opterr = 0;
	/* It goes on after a mistake: the exit code depends on whether a command follows. */
	while ((code = getopt_long(argc, argv, parser.letters, parser.longs, NULL)) != -1) {
		if (code == 'h')
			parsed->wants_help = true;
		else if (!ret)
			ret = apply(&parser, code, argv[optind - 1], err);
	}
	parsed->operands = argv + optind;
	if (!ret && operands == OPERANDS_NONE && optind < argc)
		return error_usage(err, "'%s' was not expected", argv[optind]);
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

void options_print_help(const struct option_group *groups)
{
	for (const struct option_group *group = groups; group->specs; group++) {
		if (group->title)
			printf("\n%s:\n", group->title);
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			char letter = spec->letter;
			int width = letter ? printf("  -%c, ", letter) : printf("      ");

			width += printf("--%s%s%s", spec->name, spec->argument ? " " : "",
					spec->argument ? spec->argument : "");
			print_explanation(spec->help, width);
		}
	}
}

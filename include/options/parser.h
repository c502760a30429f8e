/* Options, described once in tables from which both the parser and --help are driven. */
#pragma once

#include "base/error.h"

enum option_kind {
	OPTION_LISTED,	/* shown by --help */
	OPTION_HIDDEN,	/* another spelling, or one that has no effect; it may lack a setter */
	OPTION_REFUSED, /* perf's; its help names the alternative (NULL: as the option before) */
};

struct option_spec {
	char letter;	  /* 0 for none */
	const char *name; /* "" for none; NULL ends a table */
	/* Its placeholder in the help; NULL if it takes none; like "[=N]" if it may be left out. */
	const char *argument;
	const char *help;
	/* Gets the member at @offset in the group's target. It need not name the option. */
	int (*set)(void *member, const char *argument, struct error *err);
	size_t offset;
	enum option_kind kind;
	/* For an argument that may be left out: whether the next word is it. May be NULL. */
	bool (*takes_word)(const char *word);
};

/* Of two options with one letter or name, the first in the list of groups has it. */
struct option_group {
	const char *title;		 /* NULL continues the group before it */
	const struct option_spec *specs; /* NULL ends a list of groups */
	void *target;
};

/* Setters, by the member's type. */
int option_flag(void *member, const char *argument, struct error *err);	   /* bool */
int option_string(void *member, const char *argument, struct error *err);  /* const char * */
int option_strings(void *member, const char *argument, struct error *err); /* VEC(const char *) */
int option_count(void *member, const char *argument, struct error *err);   /* uint64_t, above 0 */
int option_size(void *member, const char *argument, struct error *err);	   /* uint64_t, above 0 */
int option_duration(void *member, const char *argument,
		    struct error *err); /* uint64_t ns, above 0 */
int option_percent(void *member, const char *argument, struct error *err);   /* double, 0 to 1 */
int option_ids(void *member, const char *argument, struct error *err);	     /* struct idlist */
int option_time_span(void *member, const char *argument, struct error *err); /* struct time_span */

enum operands {
	OPERANDS_NONE,
	OPERANDS_ANYWHERE, /* among the options */
	OPERANDS_COMMAND,  /* the first one ends the options */
};

/*
 * One form of a command. The first in a list has no verb, and holds the options that may come
 * before the verbs of the others. Three letters of a verb are enough, as in perf.
 */
struct option_form {
	const char *verb;
	const struct option_group *groups; /* NULL ends a list of forms */
	enum operands operands;
};

/* It is set even on failure. */
struct parsed_options {
	size_t form;	 /* its index */
	char **operands; /* ends with NULL */
	bool wants_help;
};

/*
 * @argv[0] is the command's name, and @common is a group that every form has. --no-NAME cancels
 * each --NAME before it, and the other way round. Of several mistakes, one is reported.
 */
int options_parse(const struct option_form *forms, const struct option_group *common, int argc,
		  char **argv, struct parsed_options *parsed, struct error *err);
void options_print_help(const struct option_form *form, const struct option_group *common);

/* Options, described once in tables from which both the parser and --help are driven. */
#pragma once

#include "base/error.h"

struct option_spec {
	char letter;	      /* 0 for none */
	const char *name;     /* NULL ends a table */
	const char *argument; /* its placeholder in the help; NULL if it takes none */
	const char *help;
	/* Gets the member at @offset in the group's target. It need not name the option. */
	int (*set)(void *member, const char *argument, struct error *err);
	size_t offset;
};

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

struct parsed_options {
	char **operands; /* ends with NULL; set even on failure */
	bool wants_help;
};

/* @argv[0] is the command's name. The first of several mistakes is the one reported. */
int options_parse(const struct option_group *groups, enum operands operands, int argc, char **argv,
		  struct parsed_options *parsed, struct error *err);
void options_print_help(const struct option_group *groups);

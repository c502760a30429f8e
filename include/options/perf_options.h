/*
 * perf's options. data/perf has a table for each of perf's commands, with three kinds of entry:
 *
 *   SAME(letter, name, remark)			supported, by the command's own table of options
 *   ACCEPTED(letter, name, argument, reason)	it asks for what happens anyway
 *   REFUSED(letter, name, argument, remedy)
 *
 * A last member of NULL shares the text of the entry before it.
 */
#pragma once

#include "capture/recorder/recorder.h"
#include "options/parser.h"

/* For an array of option_spec that includes such a table. */
#define SAME(letter, name, remark)
#define ACCEPTED(letter, name, argument, reason) { letter, name, argument, .kind = OPTION_HIDDEN },
#define REFUSED(letter, name, argument, remedy)                                                    \
	{ letter, name, argument, remedy, .kind = OPTION_REFUSED },

/* These two go last in a list of groups, so that a command's own options take precedence. */
struct option_group perf_stat_options(void);
/* It includes -g, -q, --all-user and the like. */
struct option_group perf_record_options(struct record_options *options);

/* -t, and -i. */
struct option_group thread_option(struct target_options *options);
struct option_group no_inherit_option(struct target_options *options);

/* Setters of an enum privilege_level. */
int option_user_level(void *member, const char *argument, struct error *err);
int option_kernel_level(void *member, const char *argument, struct error *err);

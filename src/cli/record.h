/* The options of "record", which "mem record" has too. */
#pragma once

#include "options/input.h"
#include "options/perf_options.h"
#include "options/record_options.h"

/* For a list of groups. @options is a struct record_options *. */
#define RECORD_OPTION_GROUPS(options)                                                              \
	target_options_group(&(options)->target), thread_option(&(options)->target),               \
		no_inherit_option(&(options)->target), sampling_options_group(options),            \
		record_file_options_group(options), record_switch_group(options),                  \
		record_extras_group(options), override_options(&(options)->overrides),             \
		perf_record_options(options)

#include <unistd.h>

#include "features/kmem/view_kmem.h"
#include "options/input.h"
#include "options/perf_options.h"
#include "options/record_options.h"

#define STACKS_SHOWN 10
#define CGROUP_MOUNT "/sys/fs/cgroup/"

struct options {
	struct kmem_options kmem;
	struct record_options record;
	struct map_options map;
	const char *input;
	bool names[KMEM_ALLOCATORS]; /* --slab and --page */
	bool command_only;
	bool details, folded;
	bool limits[KMEM_TABLES]; /* -l was given for it */
	struct attribution_query filters;
	struct buffer pids, cgroups; /* of -p and -G, as the values of filters */
	/* The allocator and the table last named on the command line; -s and -l apply to them. */
	enum kmem_allocator allocator;
	enum kmem_table table;
};

#define CHOICE(name, chosen, last, value)                                                          \
	static int name(void *member, const char *argument, struct error *err)                     \
	{                                                                                          \
		struct options *options = member;                                                  \
		options->chosen[value] = true;                                                     \
		options->last = (value);                                                           \
		return 0;                                                                          \
	}

CHOICE(set_slab, names, allocator, KMEM_SLAB)
CHOICE(set_page, names, allocator, KMEM_PAGES)
CHOICE(set_caller, kmem.wants, table, KMEM_BY_CALLER)
CHOICE(set_alloc, kmem.wants, table, KMEM_BY_ADDRESS)
CHOICE(set_cache, kmem.wants, table, KMEM_BY_CACHE)
CHOICE(set_process, kmem.wants, table, KMEM_BY_PROCESS)
CHOICE(set_stack, kmem.wants, table, KMEM_BY_STACK)

static int set_sort(void *member, const char *argument, struct error *err)
{
	struct options *options = member;

	return kmem_sort_parse(&options->kmem.sorts[options->allocator][options->table],
			       options->allocator, argument, err);
}

static int set_lines(void *member, const char *argument, struct error *err)
{
	struct options *options = member;
	uint64_t *lines = &options->kmem.lines[options->table];

	*lines = 0;
	options->limits[options->table] = true;
	return string_equal(argument, "-1") ? 0 : option_count(lines, argument, err);
}

static int add_filter(void *member, const char *argument, struct error *err)
{
	if (!string_starts(argument, "process") && !string_starts(argument, "pid") &&
	    !string_starts(argument, "cgroup"))
		return error_usage(err,
				   "kmem filters by process or cgroup, as in process=postgres");
	return attribution_parse_filter(member, argument, err);
}

#define MEMBER(name) offsetof(struct options, name)

static const struct option_spec allocator_specs[] = {
	{ 0, "slab", NULL, "the slab allocator", set_slab, 0 },
	{ 0, "page", NULL, "the page allocator", set_page, 0 },
	{ 0 },
};

static const struct option_spec command_specs[] = {
	{ 0, "no-all-cpus", NULL, "only the command and its children", option_flag,
	  MEMBER(command_only) },
	{ 0 },
};

static const struct option_spec table_specs[] = {
	{ 0, "details", NULL, "all totals and summaries, in place of one screen", option_flag,
	  MEMBER(details) },
	{ 0, "stack", NULL, "rank the kernel's stacks by live bytes; record with -g", set_stack,
	  0 },
	{ 0, "folded", NULL, "write only those stacks, folded for a flame graph", option_flag,
	  MEMBER(folded) },
	{ 0, "caller", NULL, "add a table by call site", set_caller, 0 },
	{ 0, "alloc", NULL, "add a table by pointer or frame", set_alloc, 0 },
	{ 0, "cache", NULL, "add a table by slab cache", set_cache, 0 },
	{ 0, "process", NULL, "add a table by process", set_process, 0 },
	{ 's', "sort", "KEYS",
	  "order the table and allocator named before it by:\ncallsite, bytes, hit, live; ptr, pingpong, frag (slab);\npage, order, migtype, gfp (pages)",
	  set_sort, 0 },
	{ 'l', "line", "ROWS", "limit the table named before it; -1 for all rows", set_lines, 0 },
	{ 0, "live", NULL, "show only what is still allocated", option_flag, MEMBER(kmem.live) },
	{ 0, "raw-ip", NULL, "show addresses in place of symbols", option_flag,
	  MEMBER(kmem.raw_ip) },
	{ 0 },
};

static const struct option_spec input_specs[] = {
	{ 0, "time", "START,END", "only this span, in the recording's seconds", option_time_span,
	  MEMBER(kmem.span) },
	{ 0, "filter", "KEY=VALUE",
	  "only what a process or cgroup allocated; != for the rest.\nWith stat, -p and -G are filters too",
	  add_filter, MEMBER(filters) },
	{ 0, "kallsyms", "FILE", "take symbols from a saved /proc/kallsyms", option_string,
	  MEMBER(kmem.kallsyms) },
	{ 'f', "force", NULL, "has no effect; perf needs it for others' files", NULL },
	{ 0 },
};

enum form {
	FORM_NO_VERB,
	FORM_RECORD,
	FORM_STAT,
};

static int parse(struct cli *cli, struct options *options, int argc, char **argv,
		 struct parsed_options *parsed)
{
	struct record_options *record = &options->record;
	const struct option_group groups[] = {
		/* Only "record" has this first group, and so perf record's -i. */
		no_inherit_option(&record->target),
		{ "Allocators (both, unless one is named)", allocator_specs, options },
		{ "Target of record (the whole machine, unless one is named)",
		  target_options_group(&record->target).specs, &record->target },
		thread_option(&record->target),
		{ NULL, command_specs, options },
		record_file_options_group(record),
		input_option(&options->input),
		{ NULL, input_specs, options },
		{ "Tables", table_specs, options },
		override_options(&options->map.overrides),
		iomem_option(&options->map),
		cli_output_options(cli),
		perf_record_options(record),
		{ 0 },
	};
	const struct option_form forms[] = {
		[FORM_NO_VERB] = { NULL, groups + 1, OPERANDS_COMMAND },
		[FORM_RECORD] = { "record", groups, OPERANDS_COMMAND },
		[FORM_STAT] = { "stat", groups + 1, OPERANDS_NONE },
		{ 0 },
	};

	return cli_parse_forms(cli, forms, argc, argv, parsed);
}

static bool is_chosen(const struct options *options, enum kmem_allocator allocator)
{
	return options->names[allocator] ||
	       (!options->names[KMEM_SLAB] && !options->names[KMEM_PAGES]);
}

static int run_record(struct cli *cli, struct options *options, char **command)
{
	struct record_options *record = &options->record;
	int ret = record_options_settle(cli, record, command);

	record->target.all_cpus |=
		!target_options_name_running(&record->target) && !options->command_only;
	record->target.stdout_to_stderr = record->output && string_equal(record->output, "-");
	record->skips_accesses = record->no_residency = true;
	record->call_chains |= options->kmem.wants[KMEM_BY_STACK] || options->folded;
	record->kmem_slab = is_chosen(options, KMEM_SLAB);
	record->kmem_pages = is_chosen(options, KMEM_PAGES);
	record->overrides = options->map.overrides;
	options->map.overrides = (struct overrides){ 0 };
	if (!ret && options->filters.filters.count)
		return error_usage(
			&cli->err,
			"--filter is for 'kmem stat', which needs the frees of every task: record without it");
	if (!ret && record->level == LEVEL_USER)
		return error_usage(
			&cli->err,
			"the kernel allocates nothing in user space: leave out --all-user");
	return ret ? ret : record_to_file(cli, record);
}

static int check_recorded(struct cli *cli, const struct options *options, const struct kmem *kmem)
{
	const char *missing = "kernel";

	if (options->names[KMEM_PAGES] && !kmem->results[KMEM_PAGES].is_measured)
		missing = "page";
	else if (options->names[KMEM_SLAB] && !kmem->results[KMEM_SLAB].is_measured)
		missing = "slab";
	else if (kmem_is_measured(kmem))
		return 0;
	return error_set(&cli->err, ENODATA,
			 "%s has no %s allocations. Record them with: sudo memtype kmem record",
			 kmem->recording->name, missing);
}

static int check_found(struct cli *cli, const struct kmem *kmem)
{
	if (kmem->reader.earliest == UINT64_MAX && !time_span_is_all(kmem->options.span))
		return error_set(
			&cli->err, ENODATA,
			"there are no allocations in that --time; 'memtype info' shows the recording's span");
	if (kmem->options.filters && !kmem->results[KMEM_SLAB].total.allocations &&
	    !kmem->results[KMEM_PAGES].total.allocations)
		return error_set(
			&cli->err, ENODATA,
			"no allocation passes the filters; 'memtype kmem stat --process' lists the processes that allocated");
	return 0;
}

static int print_folded(struct cli *cli, const struct kmem *kmem)
{
	struct buffer out = { 0 };
	int ret;

	view_kmem_folded(&out, kmem);
	ret = kmem->notes.failed ? -ENOMEM : cli_write(cli, &out);
	if (!ret) {
		cli_say_notes(cli, &kmem->model->notes);
		cli_say_notes(cli, &kmem->notes);
	}
	buffer_free(&out);
	return ret;
}

static int print(struct cli *cli, const struct options *options, const struct kmem *kmem)
{
	bool has_table = options->kmem.wants[options->table];
	const char *csv_table = has_table ? view_kmem_table_key(options->table) : "types";
	struct doc doc;

	if (options->folded)
		return print_folded(cli, kmem);
	view_kmem(doc_init(&doc, "Kernel allocations", csv_table), kmem);
	return cli_print(cli, &doc);
}

static int analyse(struct cli *cli, const struct options *options)
{
	struct recording recording;
	struct model model = { 0 };
	struct kmem kmem = { 0 };
	int ret = input_open(cli, &recording, options->input, &options->map);

	ret = ret ? ret : model_init(&model, &recording, options->kmem.span);
	ret = ret ? ret : kmem_begin(&kmem, &model, &options->kmem, &cli->err);
	ret = ret ? ret : check_recorded(cli, options, &kmem);
	ret = ret ? ret : input_replay(cli, &model);
	ret = ret ? ret : kmem_finish(&kmem);
	ret = ret ? ret : check_found(cli, &kmem);
	ret = ret ? ret : print(cli, options, &kmem);
	ret = ret ? ret : input_exit_code(&recording);
	kmem_free(&kmem);
	model_free(&model);
	recording_close(&recording);
	return ret;
}

/* As for record, @name may be a path or a systemd unit; but that need not exist here. */
static void add_cgroup_patterns(struct buffer *out, const char *name)
{
	if (string_starts(name, CGROUP_MOUNT))
		name += strlen(CGROUP_MOUNT) - 1;
	buffer_add_string(out, name);
	if (!strchr(name, '/'))
		buffer_printf(out,
			      ",*.slice/%s,*.slice/%s/*,*.slice/%s.service,*.slice/%s.service/*",
			      name, name, name, name);
}

static int settle_filters(struct options *options)
{
	const struct target_options *target = &options->record.target;
	struct attribution_query *query = &options->filters;
	struct buffer *pids = &options->pids, *cgroups = &options->cgroups;
	int ret;

	idlist_format(&target->pids, pids);
	if (target->cgroup)
		add_cgroup_patterns(cgroups, target->cgroup);
	ret = pids->failed || cgroups->failed ? -ENOMEM : 0;
	if (!ret && target->pids.count)
		ret = vec_append(&query->filters,
				 (struct attribution_filter){ KEY_PROCESS, false, pids->data });
	if (!ret && target->cgroup)
		ret = vec_append(&query->filters,
				 (struct attribution_filter){ KEY_CGROUP, false, cgroups->data });
	options->kmem.filters = query->filters.count ? query : NULL;
	return ret;
}

/* Any of perf's flags for tables gives all that perf shows. */
static void settle_tables(struct options *options, const struct cli *cli)
{
	struct kmem_options *kmem = &options->kmem;
	bool is_detailed = options->details || cli->verbose || kmem->live;

	kmem->verbose = cli->verbose;
	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++)
		kmem->skips[allocator] = !is_chosen(options, allocator);
	for (enum kmem_table table = 0; table < KMEM_BY_STACK; table++)
		is_detailed |= kmem->wants[table];
	kmem->wants[KMEM_BY_STACK] |= options->folded;
	if (!kmem->wants[KMEM_BY_STACK])
		is_detailed |= options->names[KMEM_SLAB] || options->names[KMEM_PAGES];
	kmem->wants_recorded_stacks = !is_detailed && !kmem->wants[KMEM_BY_STACK];
	kmem->is_brief = !is_detailed && cli->format == FORMAT_TEXT;
	if (!options->limits[KMEM_BY_STACK] && !options->folded && cli->format == FORMAT_TEXT)
		kmem->lines[KMEM_BY_STACK] = STACKS_SHOWN;
}

static int run_stat(struct cli *cli, struct options *options)
{
	const struct record_options *record = &options->record;
	const struct target_options *target = &record->target;

	if (target->all_cpus || target->cpus.count || target->tids.count || target->tree ||
	    options->command_only || target->duration_ns || target->user || record->output ||
	    record->ring_pages || record->compress || record->max_size || record->call_chains)
		return error_usage(
			&cli->err,
			"-o, -m, -z, -g, --max-size and targets other than -p and -G are for 'kmem record'; 'kmem stat' reads the file given with -i, and shows stacks with --stack");
	if (options->folded && cli->format != FORMAT_TEXT)
		return error_usage(&cli->err,
				   "--folded is a format of its own; for JSON or CSV use --stack");
	settle_tables(options, cli);
	return settle_filters(options) ? -ENOMEM : analyse(cli, options);
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct options options = { 0 };
	struct parsed_options parsed;
	int ret = parse(cli, &options, argc, argv, &parsed);

	cli->has_workload &= parsed.form == FORM_RECORD;
	if (!ret && parsed.form == FORM_RECORD)
		ret = run_record(cli, &options, parsed.operands);
	else if (!ret && parsed.form == FORM_STAT)
		ret = run_stat(cli, &options);
	else if (!ret && parsed.operands[0])
		ret = error_usage(&cli->err, "'%s' is neither 'record' nor 'stat'",
				  parsed.operands[0]);
	else if (!ret)
		ret = error_usage(&cli->err, "kmem needs 'record' or 'stat'");
	record_options_free(&options.record);
	vec_free(&options.map.overrides);
	vec_free(&options.filters.filters);
	buffer_free(&options.pids);
	buffer_free(&options.cgroups);
	return ret;
}

const struct command kmem_command = {
	.name = "kmem",
	.summary = "show what the kernel allocated, freed and kept",
	.usage = "kmem record [OPTIONS] [-- COMMAND [ARGUMENT...]]\n"
		 "kmem stat [OPTIONS]",
	.description =
		"Records the kernel's slab and page allocations. 'kmem stat' then says whether kernel\n"
		"memory grows, in which memory type, and at which call sites and stacks. It also reads\n"
		"the files of 'perf kmem record'. Options may come before the verb too.",
	.examples = "sudo memtype kmem record -g --duration 10\n"
		    "sudo memtype kmem stat\n"
		    "sudo memtype kmem stat --stack -G system.slice/nginx.service\n"
		    "sudo memtype kmem stat --folded | flamegraph.pl --countname bytes >live.svg\n"
		    "memtype kmem stat -i perf.data --kallsyms kallsyms.txt --page --caller -s hit",
	.run = run,
};

/* The part of a report that answers --by, --filter, --sort and --limit, and gives the locality. */
#include "cli/report.h"

#include "features/loads/attribution/view_attribution.h"

#define ROWS_FOR_A_SCREEN 30

struct attribution_state {
	struct locality locality;
	struct attribution_query query;
	struct attribution attribution;
};

/* The caller frees the filters even on failure. */
static int parse_query(struct attribution_query *query, const struct report_options *options,
		       struct error *err)
{
	const char *option = "--by";
	int ret = attribution_parse_keys(query, options->by ? options->by : "type", err);

	if (!ret && options->sort) {
		option = "--sort";
		ret = attribution_parse_sort(query, options->sort, err);
	}
	for (size_t i = 0; !ret && i < options->filters.count; i++) {
		option = "--filter";
		ret = attribution_parse_filter(query, options->filters.items[i], err);
	}
	if (ret)
		error_prefix(err, "%s", option);
	return ret;
}

int report_options_check(struct cli *cli, const struct report_options *options)
{
	struct attribution_query query = { 0 };
	int ret = parse_query(&query, options, &cli->err);

	vec_free(&query.filters);
	return ret;
}

static bool main_tables_suffice(const struct report_options *options)
{
	return !options->sort && !options->limit && !options->filters.count &&
	       (!options->by || string_equal(options->by, "type") ||
		string_equal(options->by, "region") || string_equal(options->by, "node"));
}

static enum rows_format rows_format_of(const struct cli *cli)
{
	if (cli->format == FORMAT_JSON)
		return ROWS_FOR_JSON;
	return cli->format == FORMAT_CSV ? ROWS_FOR_CSV : ROWS_FOR_PEOPLE;
}

static int begin_rows(struct attribution_state *state, struct report *report)
{
	const struct report_options *options = report->options;
	struct attribution_query *query = &state->query;
	int ret = parse_query(query, options, &report->cli->err);
	bool is_timeline = query->keys[0] == KEY_TIME && !options->sort;

	if (ret)
		return ret;
	if (is_timeline)
		query->sorts[query->sort_count++] = (struct attribution_sort){ SORT_BY_KEY };
	query->limit = options->limit;
	if (!query->limit && !is_timeline && rows_format_of(report->cli) == ROWS_FOR_PEOPLE)
		query->limit = ROWS_FOR_A_SCREEN;
	/* CSV of one of these keys has the intervals of the main table that it replaces. */
	query->wants_block_sums = report->cli->format == FORMAT_CSV && query->key_count == 1 &&
				  (query->keys[0] == KEY_TYPE || query->keys[0] == KEY_NODE ||
				   query->keys[0] == KEY_REGION);
	query->start = options->span.start;
	query->root = &report->cli->root;
	report->shows_rows = true;
	return attribution_begin(&state->attribution, &report->model, query);
}

static int begin(struct report *report, void **context)
{
	struct attribution_state *state = *context = calloc(1, sizeof(*state));
	int ret = state ? locality_begin(&state->locality, &report->model) : -ENOMEM;

	return ret || main_tables_suffice(report->options) ? ret : begin_rows(state, report);
}

static int finish(void *context, struct report *report)
{
	struct attribution_state *state = context;
	int ret = locality_finish(&state->locality, &report->model);

	return ret || !report->shows_rows ? ret : attribution_finish(&state->attribution);
}

static void show_measurement(const void *context, const struct report *report, size_t measurement,
			     struct doc_node *section)
{
	const struct attribution_state *state = context;

	view_attribution(section, report->shows_rows ? &state->attribution : NULL,
			 &report->loads.tables.items[measurement], measurement,
			 rows_format_of(report->cli));
	/* Locality is counted over all samples, so it is hidden beside filtered rows. */
	view_locality(section, &state->locality, measurement, !report->options->filters.count);
}

static void show(const void *context, const struct report *report, struct doc_node *root)
{
	const struct attribution_state *state = context;

	view_attribution_query(root, report->shows_rows ? &state->attribution : NULL);
}

static void free_state(void *context)
{
	struct attribution_state *state = context;

	attribution_free(&state->attribution);
	vec_free(&state->query.filters);
	locality_free(&state->locality);
	free(state);
}

const struct report_part attribution_part = { begin, finish, show_measurement, show, free_state };

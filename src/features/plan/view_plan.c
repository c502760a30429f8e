#include "features/plan/view_plan.h"

#include <stdio.h>
#include <time.h>

#define ROWS_FOR_PEOPLE 8

static struct short_text date_of(uint64_t wall_time, bool with_time)
{
	time_t seconds = (time_t)MIN_OF(wall_time, UINT32_MAX);
	struct short_text date = { "" };
	struct tm parts;

	if (wall_time && gmtime_r(&seconds, &parts))
		strftime(date.text, sizeof(date.text), with_time ? "%FT%TZ" : ", %F", &parts);
	return date;
}

static void show_quality(struct doc_node *root, const struct plan *plan)
{
	const struct measurement *measurement = &plan->detail.measurement;
	struct doc_node *basis;

	doc_csv_field(root, "complete", NULL, value_bool(!plan->is_damaged));
	doc_csv_field(root, "lost", NULL, value_count(plan->lost));
	doc_csv_field(root, "throttled", NULL, value_count(plan->throttles));
	doc_csv_field(root, "drifting", NULL, value_bool(plan->drifting));
	doc_csv_field(root, "lower_bound", NULL, value_bool(plan->is_lower_bound));
	doc_field(root, "cpu_time_covered", NULL, value_share(plan->detail.cpu_time_covered));
	doc_field(root, "unseen_share", NULL, value_share(plan->unseen_work));
	doc_csv_field(root, "observed_seconds", NULL, value_seconds(plan->observed_ns));
	doc_field(root, "granule_bytes", NULL, value_bytes(plan->detail.sampled.granule));
	doc_field(root, "event", NULL, value_text(measurement->name));
	doc_csv_field(root, "source", NULL, value_text(source_name(measurement->source)));
	doc_csv_field(root, "access", NULL, value_text(access_name(measurement->access)));
	doc_csv_field(root, "weight", NULL, value_text(weight_name(measurement->weight)));
	basis = doc_list(root, "basis");
	doc_field(basis, "", NULL, value_text(access_name(measurement->access)));
	if (plan->detail.has_stores && measurement->access != ACCESS_STORES)
		doc_field(basis, "", NULL, value_text("stores"));
	if (plan->detail.need.count)
		doc_field(basis, "", NULL, value_text("working_set"));
	notes_add_all(&root->doc->notes, &plan->notes);
}

static struct doc_node *add_slowdown(struct doc_node *parent, const char *key,
				     struct slowdown slowdown)
{
	struct doc_node *section = doc_section(parent, key, NULL);

	doc_field(section, "estimate", NULL, value_real(slowdown.estimate));
	doc_field(section, "low", NULL, value_real(slowdown.low));
	doc_field(section, "high", NULL, value_real(slowdown.high));
	return section;
}

static void show_answer(struct doc_node *root, const struct plan *plan)
{
	const struct plan_total *total = &plan->total;
	const double *edges = total->size.edges, *shares = total->answer.shares;
	struct doc_node *fast = doc_section(root, "fast", NULL);
	struct doc_node *workload = doc_section(root, "workload", NULL);
	bool is_sized = !plan->request->fast_bytes;
	bool has_upper_end =
		!plan->untimed || edges[NEED_HIGH] < plan->services.items[0].curve.reach_bytes;

	doc_field(fast, "bytes", NULL, value_size(total->answer.bytes));
	doc_field(fast, "share", NULL, value_share(shares[NEED_ESTIMATE]));
	doc_field(fast, "share_low", NULL, value_share(shares[NEED_HIGH]));
	doc_field(fast, "share_high", NULL, value_share(shares[NEED_LOW]));
	doc_field(fast, "in_sample_share", NULL,
		  value_share(fmax(plan->detail.sampled.in_sample, shares[NEED_ESTIMATE])));
	doc_field(fast, "bytes_low", NULL, value_if(is_sized, value_size(edges[NEED_LOW])));
	doc_field(fast, "bytes_high", NULL,
		  value_if(is_sized && has_upper_end, value_size(edges[NEED_HIGH])));
	doc_field(workload, "resident_bytes", NULL, value_known_size(total->holds.resident));
	doc_field(workload, "dram_bytes", NULL, value_size(total->answer.bytes));
	doc_field(workload, "slow_bytes", NULL,
		  value_if(total->holds.resident > 0, value_size(plan_slow_bytes(plan))));
	doc_field(workload, "dram_bytes_low", NULL, value_size(edges[NEED_LOW]));
	doc_field(workload, "dram_bytes_high", NULL,
		  value_if(has_upper_end, value_size(edges[NEED_HIGH])));
	doc_field(workload, "unseen_bytes", NULL,
		  value_if(!plan->untimed, value_size(total->unseen_bytes)));
	doc_field(workload, "least_dram_bytes", NULL,
		  value_if(!isnan(total->limit), value_size(edges[NEED_ESTIMATE])));
	doc_field(add_slowdown(root, "slowdown", total->answer.slowdown), "limit", NULL,
		  value_real(total->limit));
	doc_field(root, "memory_wait_share", NULL, value_share(total->wait_share));
	doc_field(root, "memory_bytes_per_second", NULL, value_size(total->traffic));
	doc_field(root, "slow_bytes_per_second", NULL, value_size(total->slow_traffic));
	doc_field(root, "slow_accesses_per_second", NULL, value_size(total->slow_accesses));
}

static void show_tier(struct doc_node *root, const struct plan *plan)
{
	const struct slow_tier *tier = plan_tier(plan);
	struct doc_node *latency = doc_section(root, "latency", NULL);
	struct doc_node *section = doc_section(root, "slow_tier", NULL);
	bool is_timed = !plan->untimed, has_drive = is_timed && tier->faults;

	doc_field(latency, "dram_ns", NULL, value_if(is_timed, value_real(tier->dram_ns)));
	doc_field(latency, "dram_from", NULL,
		  value_if(is_timed, value_text(figure_source_name(tier->dram_from))));
	doc_field(latency, "slow_factor", NULL, value_if(is_timed, value_real(tier->factor)));
	doc_field(latency, "slow_from", NULL,
		  value_if(is_timed, value_text(figure_source_name(tier->latency_from))));
	doc_field(section, "name", NULL, value_if(is_timed, value_text(tier->name)));
	doc_field(section, "bytes_per_second", NULL,
		  value_if(is_timed, value_known_size(tier->bandwidth)));
	doc_field(section, "compression", NULL,
		  value_if(tier->compression > 0, value_real(tier->compression)));
	doc_field(section, "reads_per_second", NULL,
		  value_if(has_drive, value_size(plan->drive_reads)));
	doc_field(section, "writes_per_second", NULL,
		  value_if(has_drive, value_size(plan->drive_writes)));
	doc_field(section, "dram_weight", NULL,
		  value_if(plan->interleave[0], value_count(plan->interleave[0])));
	doc_field(section, "slow_weight", NULL,
		  value_if(plan->interleave[0], value_count(plan->interleave[1])));
}

static int compare_savings(const void *left, const void *right)
{
	const struct plan_service *a = *(const struct plan_service *const *)left;
	const struct plan_service *b = *(const struct plan_service *const *)right;
	double more = (b->holds.resident - b->answer.bytes) - (a->holds.resident - a->answer.bytes);

	return more != 0 ? COMPARE(more, 0) : COMPARE(a, b);
}

static void add_service(struct doc_node *list, struct doc_node *table, const struct plan *plan,
			const struct plan_service *service)
{
	struct doc_node *item = doc_section(list, "", NULL);
	const char *host = plan->hosts.items[service->host].name;
	const double *edges = service->size.edges;

	doc_field(item, "host", NULL, value_if(*host, value_text(host)));
	doc_field(item, "name", NULL, value_text(service->name));
	doc_field(item, "resident_bytes", NULL, value_known_size(service->holds.resident));
	doc_field(item, "dram_bytes", NULL, value_size(service->answer.bytes));
	doc_field(item, "dram_bytes_low", NULL, value_size(edges[NEED_LOW]));
	doc_field(item, "dram_bytes_high", NULL, value_size(edges[NEED_HIGH]));
	doc_field(item, "unseen_bytes", NULL,
		  value_if(service->curve.is_timed, value_size(service->curve.unseen_bytes)));
	doc_field(item, "memory_high_bytes", NULL, value_known_size(service->cgroup_limit));
	doc_field(add_slowdown(item, "slowdown", service->answer.slowdown), "limit", NULL,
		  value_if(!plan->request->fast_bytes, value_real(service->limits.slowdown)));
	doc_row(table, value_if(plan->hosts.count > 1, value_text(host)), value_text(service->name),
		value_known_size(service->holds.resident), value_size(service->answer.bytes),
		value_size(edges[NEED_LOW]), value_size(edges[NEED_HIGH]),
		service->is_thin ? value_missing("unseen")
				 : value_share(service->answer.slowdown.estimate),
		value_if(service->cgroup_limit > 0,
			 value_text(doc_format(table, "MemoryHigh=%.0fM",
					       service->cgroup_limit / MIB))));
}

static void list_services(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "host", "Host", DOC_OPTIONAL | DOC_SHRINKS },
		{ "name", "Service", DOC_SHRINKS },
		{ "resident_bytes", "Held" },
		{ "dram_bytes", "DRAM" },
		{ "dram_bytes_low", "At least", DOC_SPARE },
		{ "dram_bytes_high", "At most", DOC_SPARE },
		{ "slowdown", "Slower by" },
		{ "setting", "Setting", DOC_OPTIONAL },
	};
	struct doc_node *list = doc_list(root, "services");
	struct doc_node *table = doc_table(root, "services", plan_name(plan) ? NULL : "", columns,
					   ARRAY_SIZE(columns));
	VEC(const struct plan_service *) order = { 0 };

	vec_foreach(service, &plan->services)
		root->doc->failed |= vec_append(&order, service) != 0;
	vec_sort(&order, compare_savings);
	vec_foreach(service, &order)
		add_service(list, table, plan, *service);
	doc_not_in_json(table);
	doc_brief_rows(table, ROWS_FOR_PEOPLE);
	vec_free(&order);
}

static void list_hosts(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "name", "Host", DOC_SHRINKS },
		{ "resident_bytes", "Held" },
		{ "dram_bytes", "DRAM" },
		{ "dram_total_bytes", "With the kernel" },
		{ "installed_bytes", "Installed" },
		{ "slow_needed_bytes", "Slow tier", DOC_SPARE },
		{ "file", "Peak in", DOC_SHRINKS | DOC_SPARE },
	};
	struct doc_node *table = doc_table(root, "hosts", plan->hosts.count > 1 ? "" : NULL,
					   columns, ARRAY_SIZE(columns));

	vec_foreach(host, &plan->hosts)
		doc_row(table, value_if(*host->name, value_text(host->name)),
			value_known_size(host->total.holds.resident),
			value_size(host->total.answer.bytes),
			value_known_size((double)host->dram.total),
			value_known_size((double)host->dram.installed),
			value_if(host->dram.knows_workload, value_bytes(host->dram.slow_needed)),
			value_text(plan->windows.items[host->ledger_window].name));
	doc_brief_rows(table, ROWS_FOR_PEOPLE / 2);
}

static void list_windows(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "file", "Recording", DOC_SHRINKS },
		{ "date", "Date", DOC_OPTIONAL | DOC_SPARE },
		{ "seconds", "Length", DOC_SPARE },
		{ "samples" },
		{ "bytes", "DRAM" },
		{ "share" },
		{ "dram_bytes", "With the kernel", DOC_OPTIONAL | DOC_SPARE },
		{ "drifting" },
		{ "peak", "Peak" },
		{ "slowdown", "Slower by", DOC_OPTIONAL | DOC_CSV_LAST },
		{ "warnings", "Warnings", DOC_OPTIONAL | DOC_SHRINKS | DOC_CSV_LAST },
	};
	struct doc_node *section =
		doc_verbose(doc_section(root, NULL, plan->windows.count > 1 ? "Recordings" : NULL));
	struct doc_node *table = doc_table(section, "windows", "", columns, ARRAY_SIZE(columns));

	vec_foreach(window, &plan->windows)
		doc_row(table, value_text(window->name),
			value_if(window->wall_time,
				 value_text(date_of(window->wall_time, true).text)),
			value_seconds(window->end - window->start), value_count(window->samples),
			window->is_answered ? value_size(window->answer.bytes)
					    : value_missing("cannot tell"),
			value_if(window->is_answered,
				 value_share(window->answer.shares[NEED_ESTIMATE])),
			value_known_size((double)window->dram_total),
			value_if(window->knows_drift, value_bool(window->drifting)),
			value_bool(window == plan_peak(plan)),
			value_if(window->is_answered,
				 value_share(window->answer.slowdown.estimate)),
			value_if(*window->warnings, value_text(window->warnings)));
}

void view_plan(struct doc *doc, const struct plan *plan)
{
	const char *host = plan->hosts.count == 1 ? plan->hosts.items[0].name : "";
	struct doc_node *root;
	char title[256];

	snprintf(title, sizeof(title), "Memory plan for %.120s%s%.64s%s",
		 plan_name(plan)	 ? plan_name(plan)
		 : plan->hosts.count > 1 ? "the fleet"
					 : "the services",
		 *host ? " on " : "", host, date_of(plan_peak(plan)->wall_time, false).text);
	root = doc_init(doc, title, "curve");
	view_opening(root, plan);
	show_quality(root, plan);
	show_answer(root, plan);
	show_tier(root, plan);
	view_what_if(root, plan);
	list_hosts(root, plan);
	list_services(root, plan);
	view_curve(root, plan);
	view_need(root, plan);
	view_placement(root, plan);
	view_dram(root, plan);
	list_windows(root, plan);
	view_closing(doc_section(root, NULL, ""), plan);
}

#include "features/plan/view_plan.h"

#include <stdio.h>

#include "features/plan/view_slowdown.h"

#define DAY_LENGTH 10 /* of 2026-01-31 */
#define SERVICES_FOR_PEOPLE 10
#define FLEET_ROWS_FOR_PEOPLE 4 /* of hosts, and of services */

/* The DRAM that a service or a host can do without. */
struct saving {
	double bytes;
	const void *of;
};

static void show_quality(struct doc_node *root, const struct plan *plan)
{
	const struct measurement *measurement = &plan->detail.measurement;
	struct doc_node *basis;

	doc_csv_field(root, "complete", NULL, value_bool(!plan->is_damaged));
	doc_csv_field(root, "lost", NULL, value_count(plan->lost));
	doc_csv_field(root, "throttled", NULL, value_count(plan->throttles));
	doc_csv_field(root, "drifting", NULL, value_bool(plan->drifting));
	doc_csv_field(root, "lower_bound", NULL, value_bool(plan->is_lower_bound));
	put(root, "cpu_time_covered", value_share(plan->detail.cpu_time_covered));
	put(root, "unseen_share", value_share(plan->unseen_work));
	doc_csv_field(root, "observed_seconds", NULL, value_seconds(plan->observed_ns));
	put(root, "granule_bytes", value_bytes(plan->detail.sampled.granule));
	put(root, "event", value_text(measurement->name));
	doc_csv_field(root, "source", NULL, value_text(source_name(measurement->source)));
	doc_csv_field(root, "access", NULL, value_text(access_name(measurement->access)));
	doc_csv_field(root, "weight", NULL, value_text(weight_name(measurement->weight)));
	basis = doc_list(root, "basis");
	put(basis, "", value_text(access_name(measurement->access)));
	if (plan->detail.has_stores && measurement->access != ACCESS_STORES)
		put(basis, "", value_text("stores"));
	if (plan->detail.need.count)
		put(basis, "", value_text("working_set"));
	notes_add_all(&root->doc->notes, &plan->notes);
}

struct doc_node *view_slowdown(struct doc_node *parent, const char *key, struct slowdown slowdown)
{
	struct doc_node *section = doc_section(parent, key, NULL);

	put(section, "estimate", value_real(slowdown.estimate));
	put(section, "low", value_real(slowdown.low));
	put(section, "high", value_real(slowdown.high));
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

	put(fast, "bytes", value_size(total->answer.bytes));
	put(fast, "share", value_share(shares[NEED_ESTIMATE]));
	put(fast, "share_low", value_share(shares[NEED_HIGH]));
	put(fast, "share_high", value_share(shares[NEED_LOW]));
	put(fast, "in_sample_share",
	    value_share(fmax(plan->detail.sampled.in_sample, shares[NEED_ESTIMATE])));
	put(fast, "bytes_low", value_if(is_sized, value_size(edges[NEED_LOW])));
	put(fast, "bytes_high", value_if(is_sized && has_upper_end, value_size(edges[NEED_HIGH])));
	put(workload, "resident_bytes", value_known_size(total->holds.resident));
	put(workload, "dram_bytes", value_size(total->answer.bytes - total->hot_files));
	put(workload, "slow_bytes",
	    value_if(total->holds.resident > 0, value_size(total_rest(total))));
	put(workload, "dram_bytes_low", value_size(edges[NEED_LOW] - total->hot_files));
	put(workload, "dram_bytes_high",
	    value_if(has_upper_end, value_size(edges[NEED_HIGH] - total->hot_files)));
	put(workload, "unseen_bytes", value_if(!plan->untimed, value_size(total->unseen_bytes)));
	put(workload, "least_dram_bytes",
	    value_if(!isnan(total->limit), value_size(edges[NEED_ESTIMATE])));
	put(view_slowdown(root, "slowdown", total->answer.slowdown), "limit",
	    value_real(total->limit));
	put(root, "memory_wait_share", value_share(total->wait_share));
	put(root, "memory_bytes_per_second", value_size(total->traffic));
	put(root, "slow_bytes_per_second", value_size(total->slow_traffic));
	put(root, "slow_accesses_per_second", value_size(total->slow_accesses));
}

static void show_tier(struct doc_node *root, const struct plan *plan)
{
	const struct slow_tier *tier = plan_tier(plan);
	struct doc_node *latency = doc_section(root, "latency", NULL);
	struct doc_node *section = doc_section(root, "slow_tier", NULL);
	bool is_timed = !plan->untimed, has_drive = is_timed && tier->faults;

	put(latency, "dram_ns", value_if(is_timed, value_real(tier->dram_ns)));
	put(latency, "dram_from",
	    value_if(is_timed, value_text(figure_source_name(tier->dram_from))));
	put(latency, "slow_factor", value_if(is_timed, value_real(tier->factor)));
	put(latency, "slow_from",
	    value_if(is_timed, value_text(figure_source_name(tier->latency_from))));
	put(section, "name", value_if(is_timed, value_text(tier->name)));
	put(section, "bytes_per_second", value_if(is_timed, value_known_size(tier->bandwidth)));
	put(section, "compression", value_if(tier->compression > 0, value_real(tier->compression)));
	put(section, "reads_per_second", value_if(has_drive, value_size(plan->total.drive_reads)));
	put(section, "writes_per_second",
	    value_if(has_drive, value_size(plan->total.drive_writes)));
	put(section, "dram_weight",
	    value_if(plan->interleave[0], value_count(plan->interleave[0])));
	put(section, "slow_weight",
	    value_if(plan->interleave[0], value_count(plan->interleave[1])));
}

static int compare_savings(const void *left, const void *right)
{
	const struct saving *a = left, *b = right;

	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->of, b->of);
}

static void add_service(struct doc_node *list, struct doc_node *table, const struct plan *plan,
			const struct plan_service *service)
{
	struct doc_node *item = doc_section(list, "", NULL);
	const char *host = plan->hosts.items[service->host].name;
	const char *setting = doc_format(table, "MemoryHigh=%.0fM", service->cgroup_limit / MIB);
	const double *edges = service->size.edges;

	put(item, "host", value_if(*host, value_text(host)));
	put(item, "name", value_text(service->name));
	put(item, "resident_bytes", value_known_size(service->holds.resident));
	put(item, "dram_bytes", value_size(service->answer.bytes));
	put(item, "dram_bytes_low", value_size(edges[NEED_LOW]));
	put(item, "dram_bytes_high", value_size(edges[NEED_HIGH]));
	put(item, "unseen_bytes",
	    value_if(service->curve.is_timed, value_size(service->curve.unseen_bytes)));
	put(item, "memory_high_bytes", value_known_size(service->cgroup_limit));
	put(view_slowdown(item, "slowdown", service->answer.slowdown), "limit",
	    value_if(!plan->request->fast_bytes, value_real(service->limits.slowdown)));
	doc_row(table, value_if(*host, value_text(host)), value_text(service->name),
		value_known_size(service->holds.resident), value_size(service->answer.bytes),
		value_size(edges[NEED_LOW]), value_size(edges[NEED_HIGH]),
		service->is_thin ? value_missing("unseen")
				 : value_share(service->answer.slowdown.estimate),
		value_if(service->cgroup_limit > 0, value_text(setting)));
}

static void list_services(struct doc_node *root, const struct plan *plan)
{
	bool is_fleet = plan->hosts.count > 1;
	const struct doc_column columns[] = {
		{ "host", is_fleet ? "Host" : NULL, DOC_SHRINKS },
		{ "name", "Service", DOC_SHRINKS },
		{ "resident_bytes", plan->growth == 1 ? "Held" : "Held today" },
		{ "dram_bytes", "DRAM" },
		{ "dram_bytes_low", "At least", DOC_SPARE },
		{ "dram_bytes_high", "At most", DOC_SPARE },
		{ "slowdown", "Slower by", DOC_OPTIONAL },
		{ "setting", "Setting", DOC_OPTIONAL },
	};
	const char *title = plan->untimed ? "" : slowdown_title(root, plan);
	struct doc_node *list = doc_list(root, "services");
	struct doc_node *table =
		doc_table(root, "services", plan_name(plan) ? NULL : title, columns);
	VEC(struct saving) order = { 0 };

	vec_foreach(service, &plan->services) {
		struct saving saving = { service->holds.resident - service->answer.bytes, service };

		root->doc->failed |= vec_append(&order, saving);
	}
	vec_sort(&order, compare_savings);
	vec_foreach(saving, &order)
		add_service(list, table, plan, saving->of);
	doc_not_in_json(table);
	doc_brief_rows(table, is_fleet ? FLEET_ROWS_FOR_PEOPLE : SERVICES_FOR_PEOPLE);
	vec_free(&order);
}

static void list_hosts(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "name", "Host", DOC_SHRINKS },
		{ "resident_bytes", "Held" },
		{ "dram_bytes", "DRAM" },
		{ "dram_total_bytes", "DRAM in all" },
		{ "installed_bytes", "Installed" },
		{ "slow_needed_bytes", "Slow tier", DOC_SPARE },
		{ "file", "Peak in", DOC_SHRINKS | DOC_SPARE },
	};
	struct doc_node *table =
		doc_table(root, "hosts", plan->hosts.count > 1 ? "" : NULL, columns);
	VEC(struct saving) order = { 0 };

	vec_foreach(host, &plan->hosts) {
		double bytes = host->total.holds.resident - host->total.answer.bytes;

		root->doc->failed |= vec_append(&order, (struct saving){ bytes, host });
	}
	vec_sort(&order, compare_savings);
	vec_foreach(saving, &order) {
		const struct plan_host *host = saving->of;

		doc_row(table, value_if(*host->name, value_text(host->name)),
			value_known_size(host->total.holds.resident),
			value_size(host->total.answer.bytes), value_known_size(host->dram.total),
			value_known_size(host->dram.installed),
			value_if(!host->dram.lacks_workload, value_size(host->dram.slow_needed)),
			value_text(plan->windows.items[host->window].name));
	}
	doc_brief_rows(table, FLEET_ROWS_FOR_PEOPLE);
	vec_free(&order);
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
		{ "dram_bytes", "DRAM in all", DOC_OPTIONAL | DOC_SPARE },
		{ "drifting" },
		{ "peak", "Peak" },
		{ "slowdown", "Slower by", DOC_OPTIONAL | DOC_CSV_LAST },
		{ "warnings", "Warnings", DOC_OPTIONAL | DOC_SHRINKS | DOC_CSV_LAST },
	};
	struct doc_node *section =
		doc_verbose(doc_section(root, NULL, plan->windows.count > 1 ? "Recordings" : NULL));
	struct doc_node *table = doc_table(section, "windows", "", columns);

	vec_foreach(window, &plan->windows)
		doc_row(table, value_text(window->name),
			value_if(window->wall_time,
				 value_text(format_date(window->wall_time).text)),
			value_seconds(window->end - window->start), value_count(window->samples),
			window->is_answered ? value_size(window->answer.bytes)
					    : value_missing("cannot tell"),
			value_if(window->is_answered,
				 value_share(window->answer.shares[NEED_ESTIMATE])),
			value_if(window->is_answered, value_known_size(window->dram_total)),
			value_if(window->knows_drift, value_bool(window->drifting)),
			value_bool(window->is_peak),
			value_if(window->is_answered,
				 value_share(window->answer.slowdown.estimate)),
			value_if(*window->warnings, value_text(window->warnings)));
}

void view_plan(struct doc *doc, const struct plan *plan)
{
	const char *host = plan->hosts.count == 1 ? plan->hosts.items[0].name : "";
	uint64_t date = plan_peak(plan)->wall_time;
	struct doc_node *root;
	char title[256];

	snprintf(title, sizeof(title), "Memory plan for %.120s%s%.64s%s%.*s",
		 plan_name(plan)	 ? plan_name(plan)
		 : plan->hosts.count > 1 ? "the fleet"
					 : "the services",
		 *host ? " on " : "", host, date ? ", " : "", date ? DAY_LENGTH : 0,
		 format_date(date).text);
	root = doc_init(doc, title, "curve");
	doc->is_spaced = true;
	view_opening(root, plan);
	show_quality(root, plan);
	show_answer(root, plan);
	show_tier(root, plan);
	view_what_if(root, plan);
	list_hosts(root, plan);
	list_services(root, plan);
	view_curve(root, plan);
	view_placement(root, plan);
	view_closing(root, plan);
	view_need(root, plan);
	view_dram(root, plan);
	list_windows(root, plan);
}

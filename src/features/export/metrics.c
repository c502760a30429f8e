/* The sampled part of an export: samples and hot sets, of the target and of each cgroup. */
#include "features/export/metrics.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "model/page_identity.h"

/* A window of this length has a reading of the working set, unless something else is wrong. */
#define AMPLE_WINDOW (10 * NS_PER_SEC)

const struct metrics_capture metrics_captures[METRICS_CAPTURES] = {
	{ 0.9, "0.9" },
	{ 0.95, "0.95" },
	{ 0.99, "0.99" },
};

/* A cgroup whose path is not known yet is not cached, so its next sample looks again. */
static struct metrics_group *cgroup_of(struct metrics *metrics, const struct sample *sample)
{
	uint64_t id = sample_cgroup(sample);
	size_t *number = hash_number(&metrics->cgroups_by_id, &id, sizeof(id));
	struct metrics_group *group;
	const char *path;

	if (!number)
		return NULL;
	if (*number)
		return &metrics->cgroups.items[*number - 1];
	path = processes_cgroup(&metrics->model->processes, id);
	group = metrics_cgroup(metrics, path);
	if (path && group)
		*number = (size_t)(group - metrics->cgroups.items) + 1;
	return group;
}

static int add_to_group(struct metrics *metrics, struct metrics_group *group,
			const struct page_sample *sample, bool is_ranked)
{
	size_t pages = group->pages.tallies.count;

	group->samples[sample->tag]++;
	group->weights[sample->tag] += (double)sample->weight;
	if (is_ranked && page_table_add(&group->pages, sample))
		return -ENOMEM;
	metrics->pages += group->pages.tallies.count - pages;
	return 0;
}

static int add_sample(void *state, const struct resolved_sample *sample)
{
	struct metrics *metrics = state;
	const struct recording *recording = metrics->recording;
	struct page_sample page = { .time = sample->time, .weight = sample->period };
	struct metrics_group *cgroup;
	bool is_ranked;

	/* The recorder works only in windows, so its own loads would count for too much. */
	if (sample->measurement_index != 0 ||
	    (recording->is_ours &&
	     sample->process->pid == (uint32_t)recording->session.recorder_pid))
		return 0;
	page.tag = (uint32_t)metrics_type_index(metrics, sample->segment->class.type);
	is_ranked = page_identify(&page.id, sample);
	metrics->unplaced_weight += is_ranked ? 0 : (double)page.weight;
	/* First touches cannot make a hot set. */
	is_ranked &=
		metrics->measurement.access != ACCESS_FAULTS && metrics->pages < METRICS_PAGES_MAX;
	if (add_to_group(metrics, &metrics->all, &page, is_ranked))
		return -ENOMEM;
	if (!metrics->options.top)
		return 0;
	cgroup = cgroup_of(metrics, sample->raw);
	return cgroup ? add_to_group(metrics, cgroup, &page, is_ranked && *cgroup->name == '/')
		      : -ENOMEM;
}

static int take_payload(void *state, const struct payload *payload)
{
	struct metrics *metrics = state;

	metrics->is_planned |= payload->kind == PAYLOAD_MEMORY_SPEED;
	metrics->has_readings |= payload->kind == PAYLOAD_TOUCHES;
	return 0;
}

static int metrics_init(struct metrics *metrics, struct model *model,
			const struct metrics_options *options)
{
	const struct recording *recording = model->recording;
	const struct session *session = &recording->session;
	const struct measurement *measurement = recording->measurements.items;
	char latency[32];

	*metrics = (struct metrics){
		.options = *options,
		.measurement = *measurement,
		.model = model,
		.recording = recording,
	};
	/* Installed types get their labels first, in case there are more types than labels. */
	vec_foreach(segment, &recording_map(recording, 0)->segments)
		if (segment->class.is_memory)
			metrics_type_index(metrics, segment->class.type);
	/* A command's arguments may hold secrets, and anyone can read the file. */
	if (session->target != TARGET_MACHINE && session->target != TARGET_COMMAND)
		metrics->target = metrics_label(metrics, session->target_text, METRICS_LABEL_MAX);
	snprintf(latency, sizeof(latency), "latency>%u", measurement->min_latency);
	if (measurement->access == ACCESS_OTHER || measurement_has(measurement, TRAIT_ONE_WORD))
		metrics->event = metrics_label(metrics, measurement->name, METRICS_LABEL_MAX);
	else if (measurement->min_latency)
		metrics->event = metrics_label(metrics, latency, METRICS_LABEL_MAX);
	return model_add(model,
			 (struct consumer){ metrics, .needs = NEEDS_MAPPING, .resolved = add_sample,
					    .payload = take_payload });
}

static int compare_held(const void *left, const void *right)
{
	const struct plan_service *a = left, *b = right;

	return a->holds.resident != b->holds.resident
		       ? COMPARE(b->holds.resident, a->holds.resident)
		       : strcmp(a->name, b->name);
}

static void add_need(struct metrics_need *need, const struct size_range *size, double unseen,
		     const struct holdings *holds)
{
	need->bytes[FIGURE_NEEDED] += size->answer;
	need->bytes[FIGURE_LOW] += size->edges[NEED_LOW];
	need->bytes[FIGURE_HIGH] += size->edges[NEED_HIGH];
	need->bytes[FIGURE_UNSEEN] += unseen;
	need->bytes[FIGURE_HELD] += holds->resident;
}

/* What a service holds changes less than what it needs, so that chooses which are named. */
static int list_needs(struct metrics *metrics)
{
	struct plan *plan = &metrics->plan;
	size_t named = 2 * metrics->options.top;

	add_need(&metrics->need, &plan->total.size, plan->total.unseen_bytes, &plan->total.holds);
	vec_sort(&plan->services, compare_held);
	vec_foreach(service, &plan->services) {
		struct metrics_need need = { METRICS_OTHER };

		if (!named || *service->name != '/')
			continue;
		if (metrics->services.count < named)
			need = (struct metrics_need){ metrics_label(metrics, service->name,
								    METRICS_SERVICE_LABEL_MAX),
						      .is_idle = service->is_thin };
		if (metrics->services.count <= named && vec_append(&metrics->services, need))
			return -ENOMEM;
		add_need(vec_last(&metrics->services), &service->size, service->curve.unseen_bytes,
			 &service->holds);
	}
	return 0;
}

/* For a missing working set, the planner's own message advises options that export lacks. */
static void note_refusal(struct metrics *metrics, struct error *refusal)
{
	uint64_t ns = model_duration(metrics->model);
	bool lacks_working_set = metrics->plan.is_lower_bound || !metrics->has_readings;

	if (lacks_working_set && metrics->is_planned && ns < AMPLE_WINDOW)
		error_format(
			refusal, false,
			"at %s it is too short to read a working set in. Make it longer, as with --duration 30s",
			format_duration(ns).text);
	else if (lacks_working_set)
		error_format(refusal, false,
			     "no working set was recorded. Record with 'memtype record --plan'");
	notes_add(&metrics->notes, NOTE_WARNING, "not_sized", "This window has no DRAM need: %s.",
		  refusal->message);
	*refusal = (struct error){ 0 };
}

/* A window that is too thin for a plan still has its other figures. */
int metrics_replay(struct metrics *metrics, struct cli *cli, struct model *model,
		   const struct metrics_options *options)
{
	int ret = metrics_init(metrics, model, options);

	if (ret || !options->with_plan || metrics->measurement.access == ACCESS_FAULTS)
		return ret ? ret : input_replay(cli, model);
	ret = plan_make(&metrics->plan, cli, &metrics->options.request, model);
	metrics->has_plan = !ret;
	if (ret != -ENODATA)
		return ret ? ret : list_needs(metrics);
	note_refusal(metrics, &cli->err);
	return 0;
}

/* A granule's pages that were never sampled are taken to lie where its sampled ones do. */
static void split_by_type(struct metrics_hot_set *hot, const struct hot_set *set, double share)
{
	struct hot_point point = hot_set_at(set, hot_set_size(set, share, false));
	double parts[METRICS_TYPES] = { 0 }, all, so_far = 0, given = 0;

	hot_set_place(set, point, parts);
	all = metrics_sum(parts);
	for (size_t type = 0; all > 0 && type < METRICS_TYPES; type++) {
		so_far += parts[type];
		hot->bytes[type] = round(so_far / all * (double)point.bytes) - given;
		given += hot->bytes[type];
	}
	hot->is_known = all > 0;
	hot->drifting = set->drifting;
}

static int size_hot_sets(const struct metrics *metrics, struct metrics_group *group)
{
	struct error ignored;
	struct hot_set set;
	int ret = page_table_finish(&group->pages);

	if (ret)
		return ret;
	ret = hot_set_make(&set, page_table_groups(&group->pages, 0, 1),
			   MAX_OF(metrics->recording->machine.page_size, SMALL_PAGE_BYTES), 0);
	for (size_t i = 0; !ret && i < METRICS_CAPTURES; i++)
		if (hot_set_can_tell(&set, 0, metrics_captures[i].share, &ignored))
			split_by_type(&group->hot[i], &set, metrics_captures[i].share);
	hot_set_free(&set);
	page_table_free(&group->pages);
	return ret;
}

int metrics_finish(struct metrics *metrics)
{
	struct unseen_work unseen = quality_unseen(
		metrics->model, 0, metrics->unplaced_weight / metrics_sum(metrics->all.weights));
	struct notes *notes = &metrics->notes;
	int ret = metrics->options.top ? metrics_keep_top_cgroups(metrics) : 0;

	metrics->observed = unseen.is_known ? 1 - unseen.share : NAN;
	ret = ret ? ret : size_hot_sets(metrics, &metrics->all);
	vec_foreach(cgroup, &metrics->cgroups)
		ret = ret ? ret : size_hot_sets(metrics, cgroup);
	notes_add_all(notes, metrics->has_plan ? &metrics->plan.notes : &metrics->model->notes);
	if (metrics->recording->measurements.count > 1)
		notes_add(notes, NOTE_INFO, "first_measurement_only",
			  "Only the first measurement, %s, is exported.",
			  metrics->measurement.name);
	if (metrics->measurement.access == ACCESS_FAULTS)
		notes_add(notes, NOTE_WARNING, "faults_not_loads",
			  "Faults are first touches and not loads, so there is no hot set.");
	return notes->failed || metrics->failed ? -ENOMEM : ret;
}

void metrics_free(struct metrics *metrics)
{
	vec_foreach(cgroup, &metrics->cgroups)
		page_table_free(&cgroup->pages);
	vec_free(&metrics->cgroups);
	page_table_free(&metrics->all.pages);
	plan_free(&metrics->plan);
	vec_free(&metrics->services);
	notes_free(&metrics->notes);
	hash_free(&metrics->cgroups_by_id);
	hash_free(&metrics->cgroups_by_name);
	vec_free(&metrics->type_indexes);
	names_free(&metrics->names);
}

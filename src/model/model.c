#include "model/model.h"

int model_init(struct model *model, struct recording *recording, struct time_span span)
{
	*model = (struct model){
		.recording = recording,
		.span = span,
		.residency = { recording, span },
		.unordered.model = model,
		.ordered.model = model,
	};
	vec_foreach(measurement, &recording->measurements)
		if (vec_append(&model->counts, (struct sample_counts){ measurement }))
			return -ENOMEM;
	return processes_init(&model->processes, recording);
}

void model_free(struct model *model)
{
	vec_foreach(counts, &model->counts)
		sample_counts_free(counts);
	vec_free(&model->counts);
	vec_free(&model->consumers);
	event_totals_free(&model->totals);
	residency_history_free(&model->residency);
	processes_free(&model->processes);
	notes_free(&model->notes);
}

int model_add(struct model *model, struct consumer consumer)
{
	struct resolver *resolver;

	consumer.in_time_order |= (consumer.needs & NEEDS_PROCESS) != 0;
	resolver = consumer.in_time_order ? &model->ordered : &model->unordered;
	model->needs |= consumer.needs;
	/* The replay fails if there are more than CONSUMERS_MAX. */
	if (consumer.resolved && resolver->count < CONSUMERS_MAX) {
		resolver->consumers[resolver->count++] = consumer;
		resolver->needs |= consumer.needs;
	}
	return vec_append(&model->consumers, consumer);
}

static ALWAYS_INLINE int resolve(const struct resolver *resolver, const struct sample *raw)
{
	struct processes *processes = &resolver->model->processes;
	struct resolved_sample sample;
	int ret = 0;

	if (!sample_resolve_memory(&sample, resolver->model->recording, raw))
		return 0;
	if (resolver->needs & NEEDS_PROCESS) {
		sample.process = processes_find(processes, sample_pid(raw));
		if (!sample.process)
			return -ENOMEM;
		if ((resolver->needs & NEEDS_MAPPING) == NEEDS_MAPPING) {
			sample.address = sample_data_address(sample.measurement, raw);
			sample.range =
				*processes_recent_range(processes, sample.process, sample.address);
		}
	}
	for (size_t i = 0; !ret && i < resolver->count; i++)
		ret = resolver->consumers[i].resolved(resolver->consumers[i].state, &sample);
	return ret;
}

static int resolve_run(void *state, const struct sample_run *run)
{
	const struct resolver *resolver = state;
	int ret = resolve(resolver, &run->first);

	for (size_t i = 1; !ret && i < run->count; i++) {
		struct sample sample = sample_run_at(run, i);

		ret = resolve(resolver, &sample);
	}
	return ret;
}

static struct consumer resolver_consumer(struct resolver *resolver, bool in_time_order)
{
	bool commutes = true;

	for (size_t i = 0; i < resolver->count; i++)
		commutes &= resolver->consumers[i].samples_commute;
	return (struct consumer){ resolver, in_time_order, .samples_commute = commutes,
				  .run = resolver->count ? resolve_run : NULL };
}

static int follow_record(void *state, const struct record *record, const struct origin *origin)
{
	struct model *model = state;

	if (!(model->needs & NEEDS_PROCESS) && record->type != PERF_RECORD_CGROUP)
		return 0;
	return processes_record(&model->processes, record, origin);
}

static int follow_payload(void *state, const struct payload *payload)
{
	return processes_payload(&((struct model *)state)->processes, payload);
}

static int count_run(void *state, const struct sample_run *run)
{
	struct model *model = state;
	int index = run->first.event->measurement;

	if (index == NO_MEASUREMENT)
		return 0;
	return sample_counts_add(&model->counts.items[index], model->recording, run);
}

static int take_payload(void *state, const struct payload *payload)
{
	struct model *model = state;
	int ret = timer_stats_add(&model->ticks, payload, model->span);

	ret = recording_survive(model->recording, ret, "a count of timer ticks is damaged");
	ret = ret ? ret : cpu_coverage_add(&model->coverage, payload, model->span);
	ret = recording_survive(model->recording, ret, "an account of CPU time is damaged");
	if (ret || !(model->needs & NEEDS_RESIDENCY))
		return ret;
	return residency_history_add(&model->residency, payload);
}

/* They go first, so that the process table is up to date when an analysis sees a record. */
static int add_own_consumers(struct model *model)
{
	struct consumer own[] = {
		{ model, model->needs & NEEDS_PROCESS, .record = follow_record,
		  .payload = follow_payload },
		{ model, .run = model->counts.count ? count_run : NULL, .payload = take_payload },
		resolver_consumer(&model->unordered, false),
		resolver_consumer(&model->ordered, true),
		{ 0 },
	};
	int ret = event_totals_begin(&model->totals, model->recording, model->span,
				     &own[ARRAY_SIZE(own) - 1]);

	return ret ? ret : vec_insert(&model->consumers, 0, own, ARRAY_SIZE(own));
}

int model_replay(struct model *model, struct progress progress, struct error *err)
{
	int ret = add_own_consumers(model);

	ret = ret ? ret
		  : replay(model->recording, model->consumers.items, model->consumers.count,
			   (struct replay_options){ model->span, progress }, err);
	if (ret)
		return ret;
	vec_foreach(counts, &model->counts)
		sample_counts_finish(counts, model->recording);
	event_totals_finish(&model->totals, model->counts.items);
	quality_judge(model);
	return model->notes.failed ? -ENOMEM : 0;
}

uint64_t model_duration(const struct model *model)
{
	uint64_t start = MAX_OF(recording_start(model->recording), model->span.start);
	uint64_t end = MIN_OF(recording_end(model->recording),
			      model->span.end ? model->span.end : UINT64_MAX);

	return excess_over(end, start);
}

#include "model/event_totals.h"

#include <math.h>

#include "base/units.h"
#include "recording/format/stat_records.h"
#include "recording/payloads/counter_readings.h"

#define SCOPES_MAX (1 << 16)	      /* measurements times CPUs; past it, only totals are kept */
#define LATENESS_MAX (20 * NS_PER_MS) /* of a reading, behind the samples that follow it */
#define READ_SKEW 1.01		      /* one CPU's counter is read a moment after another's */
#define SAMPLES_TO_SCALE_BY 100	      /* each counter is up to one period ahead of its samples */
#define COVERAGE_TOLERANCE 0.05
#define SILENT_PERIODS 10

static void add_to_scope(struct event_totals_scope *scope, double sampled, size_t samples)
{
	scope->now.sampled += sampled;
	scope->now.samples += samples;
}

/* Samples come ring by ring, so they are summed locally for as long as the CPU stays the same. */
static int add_run(void *state, const struct sample_run *run)
{
	struct sample_column periods = sample_run_periods(run), cpus = sample_run_cpus(run);
	int measurement = run->first.event->measurement;
	struct event_totals *totals = state;
	struct event_totals_table *table;

	if (totals->in_time_order)
		totals->latest_sample = MAX_OF(totals->latest_sample,
					       column_at(sample_run_times(run), run->count - 1));
	if (measurement == NO_MEASUREMENT)
		return 0;
	table = &totals->tables.items[measurement];
	for (size_t first = 0, next = 0; first < run->count; first = next) {
		uint32_t cpu = (uint32_t)column_at(cpus, first);
		uint64_t sampled = 0;

		for (; next < run->count && (uint32_t)column_at(cpus, next) == cpu; next++)
			sampled += column_at(periods, next);
		add_to_scope(&table->all, (double)sampled, next - first);
		if (cpu < table->cpus.count)
			add_to_scope(&table->cpus.items[cpu], (double)sampled, next - first);
	}
	return 0;
}

static void settle(const struct event_totals *totals, struct event_totals_scope *scope)
{
	scope->last = scope->now;
	if (totals->readings == 1 && !totals->starts_at_zero)
		scope->first = scope->now;
}

/* An event has two counters, and each can only be too low, so the higher value is used. */
static void add_to_cpu(const struct event_totals *totals, struct event_totals_scope *cpu,
		       double events)
{
	cpu->now.events = cpu->reading == totals->readings ? fmax(cpu->now.events, events) : events;
	cpu->reading = totals->readings;
	settle(totals, cpu);
}

static void add_reading(struct event_totals *totals, const struct counter_reading *reading)
{
	const struct event *event = events_by_id(&totals->recording->events, reading->id);
	double value = (double)reading->value, scaled = value;
	struct event_totals_table *table;
	struct event_totals_sum *sum;

	if (!event || event->measurement == NO_MEASUREMENT)
		return;
	table = &totals->tables.items[event->measurement];
	if (!table->is_wanted)
		return;
	if (table->all.reading != totals->readings) {
		table->own = table->separate = (struct event_totals_sum){ 0 };
		table->all.reading = totals->readings;
	}
	table->is_hardware = attr_is_hardware(&event->attr);
	if (table->is_hardware && !target_kind_is_tasks(totals->recording->session.target) &&
	    reading->running_ns && reading->running_ns < reading->enabled_ns)
		scaled *= (double)reading->enabled_ns / (double)reading->running_ns;
	sum = reading->flags & READING_SEPARATE ? &table->separate : &table->own;
	sum->value += value;
	sum->scaled_value += scaled;
	sum->running_ns += (double)reading->running_ns;
	sum->longest_enabled_ns = fmax(sum->longest_enabled_ns, (double)reading->enabled_ns);
	sum->entries++;
	if ((uint32_t)reading->cpu < table->cpus.count)
		add_to_cpu(totals, &table->cpus.items[reading->cpu], scaled);
}

/*
 * A task's counter on one CPU stays enabled while the task is on another. So it has waited for its
 * turn only if the counters of all CPUs together ran for less than that time.
 */
static double scale_sum(const struct event_totals *totals, const struct event_totals_table *table,
			const struct event_totals_sum *sum)
{
	if (table->is_hardware && target_kind_is_tasks(totals->recording->session.target) &&
	    sum->running_ns > 0 &&
	    (!table->own.entries ||
	     table->own.entries >= totals->recording->machine.online_cpus.count) &&
	    sum->longest_enabled_ns > sum->running_ns * READ_SKEW)
		return sum->value * sum->longest_enabled_ns / sum->running_ns;
	return sum->scaled_value;
}

static void end_reading(const struct event_totals *totals, struct event_totals_table *table)
{
	double own = scale_sum(totals, table, &table->own);
	double separate = scale_sum(totals, table, &table->separate);

	table->all.now.events = fmax(own, separate);
	table->has_separate = table->separate.running_ns > 0;
	table->is_scaled =
		own >= separate ? own > table->own.value : separate > table->separate.value;
	table->is_known = totals->starts_at_zero || totals->readings > 1;
	settle(totals, &table->all);
}

/* Whether the samples so far are those that came before the reading. */
static bool is_usable(const struct event_totals *totals, uint64_t time, bool is_final)
{
	if (time < totals->span.start || (totals->span.end && time > totals->span.end))
		return false;
	return is_final || (totals->in_time_order &&
			    totals->latest_sample <= add_saturating(time, LATENESS_MAX));
}

static int add_payload(void *state, const struct payload *payload)
{
	struct event_totals *totals = state;
	struct counter_readings readings;

	if (payload->kind != PAYLOAD_COUNTERS)
		return 0;
	if (counter_readings_decode(&readings, payload))
		return recording_survive(totals->recording, -EBADMSG,
					 "a reading of its counters is damaged");
	if (!is_usable(totals, payload->time, readings.is_final))
		return 0;
	totals->readings++;
	totals->ends_with_final = readings.is_final;
	for (size_t i = 0; i < readings.count; i++) {
		struct counter_reading reading = counter_readings_at(&readings, i);

		add_reading(totals, &reading);
	}
	vec_foreach(table, &totals->tables)
		if (table->all.reading == totals->readings)
			end_reading(totals, table);
	return 0;
}

int event_totals_begin(struct event_totals *totals, struct recording *recording,
		       struct time_span span, struct consumer *consumer)
{
	size_t cpus = recording->machine.cpus.count;

	*totals = (struct event_totals){
		.recording = recording,
		.span = span,
		.starts_at_zero = span.start <= recording->session.start,
		/* The final reading needs no order, but only a finished file is sure to have it. */
		.in_time_order = !time_span_is_all(span) || recording->is_pipe ||
				 recording->lacks_features || recording->damage,
	};
	*consumer = (struct consumer){ 0 };
	if (vec_extend(&totals->tables, recording->measurements.count))
		return -ENOMEM;
	for (size_t i = 0; recording->is_ours && i < totals->tables.count; i++) {
		struct event_totals_table *table = &totals->tables.items[i];

		table->is_wanted = measurement_is_counted(&recording->measurements.items[i]);
		if (!table->is_wanted)
			continue;
		if (cpus * totals->tables.count <= SCOPES_MAX && vec_extend(&table->cpus, cpus))
			return -ENOMEM;
		*consumer = (struct consumer){
			.state = totals,
			.in_time_order = totals->in_time_order,
			.run = add_run,
			.payload = add_payload,
		};
	}
	return 0;
}

static void note_silent_cpus(const struct event_totals_table *table, const char *name,
			     struct notes *notes)
{
	struct event_totals_point all = event_totals_between(&table->all);
	struct buffer text = { 0 };
	struct idlist silent = { 0 };
	double events = 0;

	for (size_t cpu = 0; all.samples && cpu < table->cpus.count; cpu++) {
		struct event_totals_point own = event_totals_between(&table->cpus.items[cpu]);

		if (own.samples || own.events < SILENT_PERIODS * all.sampled / (double)all.samples)
			continue;
		notes->failed |= idlist_add(&silent, (int)cpu) != 0;
		events += own.events;
	}
	idlist_format(&silent, &text);
	if (silent.count)
		notes_add(
			notes, NOTE_WARNING, "silent_cpus",
			"CPU%s %.200s counted %s of %s but gave no samples, so the shares say nothing about that work.",
			silent.count > 1 ? "s" : "", buffer_string(&text),
			format_percent(fmin(events / all.events, 1)).text, name);
	notes->failed |= text.failed;
	buffer_free(&text);
	vec_free(&silent);
}

static void add_caveats(const struct event_totals *totals, const struct event_totals_table *table,
			const char *name, struct notes *notes)
{
	struct event_totals_point all = event_totals_between(&table->all);

	if (all.sampled < all.events * (1 - COVERAGE_TOLERANCE))
		notes_add(
			notes, NOTE_WARNING, "samples_cover_few_events",
			"The samples of %s stand for only %s of the events that were counted. The counts by type take the rest to be like them.",
			name, format_percent(all.sampled / all.events).text);
	if (all.sampled > all.events * (1 + COVERAGE_TOLERANCE))
		notes_add(
			notes, NOTE_WARNING, "periods_exceed_count",
			"The periods of %s add up to more events than were counted, so the shares are rough. 'memtype record -c' samples at a fixed period.",
			name);
	if (table->is_scaled)
		notes_add(
			notes, NOTE_INFO, "count_scaled",
			"%s took turns with other events on the hardware counters, so its count is scaled up to all of the time.",
			name);
	if (table->is_hardware && !table->has_separate && totals->recording->losses.throttles)
		notes_add(
			notes, NOTE_INFO, "count_throttled",
			"Throttling also stopped the counter of %s, so its count is a lower bound.",
			name);
	note_silent_cpus(table, name, notes);
}

static void take_all_samples(struct event_totals_scope *scope)
{
	scope->last.sampled = scope->now.sampled;
	scope->last.samples = scope->now.samples;
}

void event_totals_finish(struct event_totals *totals, struct sample_counts *counts)
{
	totals->is_whole = totals->starts_at_zero && totals->ends_with_final;
	for (size_t i = 0; i < totals->tables.count; i++) {
		struct event_totals_table *table = &totals->tables.items[i];
		struct event_totals_point all;

		/* The final reading may stand before the last samples, but it covers them. */
		if (totals->ends_with_final) {
			take_all_samples(&table->all);
			vec_foreach(cpu, &table->cpus)
				take_all_samples(cpu);
		}
		if (!table->is_known)
			continue;
		all = event_totals_between(&table->all);
		if (totals->is_whole) {
			counts[i].total = all.events;
			counts[i].total_is_counted = !table->is_scaled;
		} else if (all.samples >= SAMPLES_TO_SCALE_BY && all.sampled > 0) {
			counts[i].total = table->all.now.sampled * all.events / all.sampled;
		}
	}
}

void event_totals_caveats(const struct event_totals *totals, struct notes *notes)
{
	for (size_t i = 0; i < totals->tables.count; i++)
		if (totals->tables.items[i].is_known)
			add_caveats(totals, &totals->tables.items[i],
				    totals->recording->measurements.items[i].name, notes);
}

void event_totals_free(struct event_totals *totals)
{
	vec_foreach(table, &totals->tables)
		vec_free(&table->cpus);
	vec_free(&totals->tables);
}

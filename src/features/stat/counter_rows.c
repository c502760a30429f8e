/* Scales each reading by its own share of the time, and only then adds them up. */
#include "features/stat/counter_values.h"

#include <limits.h>

#include "base/units.h"

int counter_values_refuse_size(struct error *err)
{
	return error_set(
		err, E2BIG,
		"events times CPUs or threads exceed the limit of %s counters: count fewer",
		format_count(COUNTER_SLOTS_MAX).text);
}

/*
 * A hybrid CPU's two events for one task are both enabled all the time, and each runs on its own
 * kind of core.
 */
static struct count slot_count(const struct count now[CORE_KINDS],
			       const struct count before[CORE_KINDS])
{
	struct count sum = { 0 };

	for (size_t kind = 0; kind < CORE_KINDS; kind++) {
		uint64_t enabled_ns = excess_over(now[kind].enabled_ns, before[kind].enabled_ns);
		uint64_t running_ns = excess_over(now[kind].running_ns, before[kind].running_ns);

		sum.value =
			add_saturating(sum.value, excess_over(now[kind].value, before[kind].value));
		sum.running_ns = add_saturating(sum.running_ns, running_ns);
		sum.enabled_ns = MAX_OF(sum.enabled_ns, enabled_ns);
	}
	return sum;
}

static int compare_topology(const void *left, const void *right)
{
	const struct machine_cpu *a = left, *b = right;

	if (a->socket != b->socket)
		return COMPARE(a->socket, b->socket);
	return a->die != b->die ? COMPARE(a->die, b->die) : COMPARE(a->core, b->core);
}

int counter_values_sort_cpus(struct counter_values *values)
{
	const struct machine *machine = values->machine;
	int ret = vec_append_all(&values->sorted_cpus, machine->cpus.items, machine->cpus.count);

	vec_sort(&values->sorted_cpus, compare_topology);
	return ret;
}

/* Ids of cores and dies repeat on each socket, so each is named by its first CPU's rank. */
static int rank_of(const struct counter_values *values, enum grouping grouping,
		   struct machine_cpu cpu)
{
	if (cpu.socket < 0 || cpu.die < 0 || (grouping == GROUP_CORE && cpu.core < 0))
		return -1;
	if (grouping == GROUP_DIE)
		cpu.core = INT_MIN;
	return (int)vec_lower_bound(&values->sorted_cpus, &cpu, compare_topology);
}

int counter_values_group_of_cpu(const struct counter_values *values, enum grouping grouping,
				int cpu)
{
	switch (grouping) {
	case GROUP_CPU:
		return cpu;
	case GROUP_CORE:
	case GROUP_DIE:
		if ((size_t)cpu >= values->machine->cpus.count)
			return -1;
		return rank_of(values, grouping, values->machine->cpus.items[cpu]);
	case GROUP_SOCKET:
		return machine_cpu_socket(values->machine, (uint32_t)cpu);
	case GROUP_NODE:
		return machine_cpu_node(values->machine, (uint32_t)cpu);
	default:
		return -1;
	}
}

/* As in perf, rows that add up CPUs are ordered by those CPUs first, and all others by event. */
static uint64_t order_of(enum grouping grouping, size_t counter, int group_id)
{
	if (grouping_joins_cpus(grouping))
		return (uint64_t)(uint32_t)group_id << 32 | counter;
	return (uint64_t)counter << 32 | (uint32_t)group_id;
}

/* A thread's counter that is kept to some CPUs also waits while the thread is on the others. */
static bool is_confined(const struct counter_values *values, const struct count_slot *slot)
{
	return values->threads.items[slot->thread].tid >= 0 &&
	       (slot->cpu >= 0 || values->counters.items[slot->counter].is_one_core_kind);
}

static struct count_row row_of(const struct counter_values *values, enum grouping grouping,
			       const struct count_slot *slot, struct count count)
{
	struct count_row row = {
		.counter = &values->counters.items[slot->counter],
		.group_id = grouping == GROUP_THREAD
				    ? (int)values->threads.items[slot->thread].tid
				    : counter_values_group_of_cpu(values, grouping, slot->cpu),
		.thread =
			grouping == GROUP_THREAD ? values->threads.items[slot->thread].name : NULL,
		.cpus = slot->cpu >= 0,
		.value = count.value,
	};

	if (grouping == GROUP_CORE || grouping == GROUP_DIE)
		row.topology = values->machine->cpus.items[slot->cpu];
	if (is_confined(values, slot))
		count.enabled_ns = count.running_ns;
	if (!values->is_unscaled && count.running_ns && count.running_ns < count.enabled_ns)
		row.value = round_saturating((double)count.value * (double)count.enabled_ns /
					     (double)count.running_ns);
	row.has_gap = count.enabled_ns && !count.running_ns;
	row.raw = count;
	row.is_confined = is_confined(values, slot);
	row.order = order_of(grouping, slot->counter, row.group_id);
	return row;
}

static void merge_row(struct count_row *into, const struct count_row *from)
{
	into->cpus += from->cpus;
	into->has_gap |= from->has_gap;
	into->value = add_saturating(into->value, from->value);
	into->raw.value = add_saturating(into->raw.value, from->raw.value);
	into->raw.enabled_ns = add_saturating(into->raw.enabled_ns, from->raw.enabled_ns);
	into->raw.running_ns = add_saturating(into->raw.running_ns, from->raw.running_ns);
}

static void merge_rows(struct count_rows *rows, bool drops_idle)
{
	size_t kept = 0;

	vec_sort(rows, compare_u64);
	vec_foreach(row, rows) {
		if (drops_idle && !row->raw.enabled_ns)
			continue;
		if (kept && rows->items[kept - 1].order == row->order)
			merge_row(&rows->items[kept - 1], row);
		else
			rows->items[kept++] = *row;
	}
	rows->count = kept;
}

/* An event that could not be opened has no readings; it gets a row wherever the first event has. */
static int add_unsupported(const struct counter_values *values, enum grouping grouping,
			   struct count_rows *rows)
{
	size_t measured = rows->count;

	for (size_t index = 0; index < values->counters.count; index++) {
		const struct counter *counter = &values->counters.items[index];

		for (size_t i = 0; !counter->is_supported && i < measured; i++) {
			const struct count_row *model = &rows->items[i];
			struct count_row row = { order_of(grouping, index, model->group_id),
						 counter,
						 model->group_id,
						 model->topology,
						 model->thread,
						 model->cpus };

			if (model->counter != rows->items[0].counter)
				continue;
			if (rows->count >= 2 * (size_t)COUNTER_SLOTS_MAX)
				return counter_values_refuse_size(values->err);
			if (vec_append(rows, row))
				return -ENOMEM;
		}
	}
	if (rows->count > measured)
		vec_sort(rows, compare_u64);
	return 0;
}

static enum count_status status_of(const struct count_row *row, bool is_unscaled)
{
	if (!row->counter->is_supported)
		return COUNT_NOT_SUPPORTED;
	if (!row->raw.running_ns)
		return COUNT_NOT_COUNTED;
	if (!row->has_gap && row->raw.running_ns >= row->raw.enabled_ns)
		return COUNT_EXACT;
	return is_unscaled ? COUNT_PARTIAL : COUNT_SCALED;
}

uint64_t count_rows_clock_ns(const struct count_rows *rows, const struct count_row *row,
			     const struct counter_values *values)
{
	for (size_t i = 0; i < values->counters.count; i++) {
		uint64_t order = order_of(values->grouping, i, row->group_id);
		const struct count_row *clock = values->counters.items[i].is_clock
							? vec_search(rows, &order, compare_u64)
							: NULL;

		if (clock)
			return clock->value;
	}
	return 0;
}

int counter_values_fill(const struct counter_values *values, enum grouping grouping, bool of_round,
			struct count_rows *rows)
{
	static const struct count start[CORE_KINDS];
	int ret;

	rows->count = 0;
	for (size_t i = 0; i < (of_round ? values->round_slots.count : values->slots.count); i++) {
		const struct count_slot *slot =
			&values->slots.items[of_round ? values->round_slots.items[i] : i];
		struct count count = of_round ? slot_count(slot->read, slot->settled)
					      : slot_count(slot->settled, start);

		if (vec_append(rows, row_of(values, grouping, slot, count)))
			return -ENOMEM;
	}
	merge_rows(rows, grouping == GROUP_THREAD && values->hides_idle_threads);
	ret = add_unsupported(values, grouping, rows);
	vec_foreach(row, rows)
		row->status = status_of(row, values->is_unscaled);
	return ret;
}

static void add_caveats(struct counter_values *values, const struct count_row *total)
{
	const char *name = total->counter->name;

	if (total->status == COUNT_SCALED)
		notes_add(
			&values->notes, NOTE_INFO, "count_scaled",
			"Scaled counts are estimates: their events took turns on too few hardware counters. Count fewer at once (-e) for exact ones.");
	if (total->status == COUNT_PARTIAL)
		notes_add(
			&values->notes, NOTE_WARNING, "count_partial",
			"Some counts are too low: their events took turns on too few hardware counters, and --no-scale leaves them as they were read.");
	if (total->status == COUNT_SCALED && total->has_gap)
		notes_add(
			&values->notes, NOTE_WARNING, "counter_never_ran",
			"%s never got its turn on some CPUs or threads, and its total leaves those out.",
			name);
	if (total->is_confined && total->counter->is_hardware)
		notes_add(
			&values->notes, NOTE_INFO, "counter_not_scaled",
			"Hardware events that follow a thread on some CPUs only are not scaled: if they took turns on the counters, they are too low.");
	if (total->status <= COUNT_SCALED && total->counter->is_one_core_kind)
		notes_add(&values->notes, NOTE_INFO, "one_core_kind",
			  "%s counts on one of this CPU's two kinds of core only.", name);
}

int counter_values_finish(struct counter_values *values)
{
	int ret = counter_values_fill(values, GROUP_TOTAL, false, &values->totals);

	/* After its last interval, perf reads all counters once more and ends no round. */
	values->is_damaged |=
		values->round_slots.count && values->round_slots.count < values->slots.count;
	values->rows.count = 0;
	if (!ret && values->grouping > GROUP_TOTAL)
		ret = counter_values_fill(values, values->grouping, false, &values->rows);
	vec_foreach(total, &values->totals)
		add_caveats(values, total);
	if (values->grouping == GROUP_THREAD)
		notes_add(
			&values->notes, NOTE_INFO, "thread_counts_inherited",
			"A thread's counts include the threads and processes that it started meanwhile.");
	return ret;
}

/* Scales each reading by its own share of the time, and only then adds them up. */
#include "features/stat/counter_values.h"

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

struct ranked_cpu {
	struct machine_cpu topology;
	size_t cpu;
};

static int compare_topology(const void *left, const void *right)
{
	const struct machine_cpu *a = left, *b = right;

	if (a->socket != b->socket)
		return COMPARE(a->socket, b->socket);
	return a->die != b->die ? COMPARE(a->die, b->die) : COMPARE(a->core, b->core);
}

/* The ids of cores and dies repeat from socket to socket, so each gets a number of its own. */
int counter_values_rank_cpus(struct counter_values *values)
{
	const struct machine *machine = values->machine;
	VEC(struct ranked_cpu) cpus = { 0 };
	int ret, rank = -1;

	if (values->grouping != GROUP_CORE && values->grouping != GROUP_DIE)
		return 0;
	ret = vec_extend(&values->cpu_ranks, machine->cpus.count);
	for (size_t cpu = 0; !ret && cpu < machine->cpus.count; cpu++) {
		struct machine_cpu topology = machine->cpus.items[cpu];

		if (values->grouping == GROUP_DIE)
			topology.core = 0;
		values->cpu_ranks.items[cpu] = -1;
		if (topology.socket >= 0 && topology.die >= 0 && topology.core >= 0)
			ret = vec_append(&cpus, (struct ranked_cpu){ topology, cpu });
	}
	vec_sort(&cpus, compare_topology);
	vec_foreach(cpu, &cpus) {
		rank += cpu == cpus.items || compare_topology(cpu - 1, cpu);
		values->cpu_ranks.items[cpu->cpu] = rank;
	}
	vec_free(&cpus);
	return ret;
}

int counter_values_group_of_cpu(const struct counter_values *values, enum grouping grouping,
				int cpu)
{
	switch (grouping) {
	case GROUP_CPU:
		return cpu;
	case GROUP_CORE:
	case GROUP_DIE:
		return (size_t)cpu < values->cpu_ranks.count ? values->cpu_ranks.items[cpu] : -1;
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

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct count_row *)a)->order, ((const struct count_row *)b)->order);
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

	vec_sort(rows, compare_rows);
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
			struct count_row row = {
				counter,	 model->group_id,
				model->topology, model->thread,
				model->cpus,	 .order = order_of(grouping, index, model->group_id)
			};

			if (model->counter != rows->items[0].counter)
				continue;
			if (rows->count >= 2 * (size_t)COUNTER_SLOTS_MAX)
				return counter_values_refuse_size(values->err);
			if (vec_append(rows, row))
				return -ENOMEM;
		}
	}
	if (rows->count > measured)
		vec_sort(rows, compare_rows);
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

static int finish_rows(const struct counter_values *values, enum grouping grouping,
		       struct count_rows *rows)
{
	int ret;

	merge_rows(rows, grouping == GROUP_THREAD && values->hides_idle_threads);
	ret = add_unsupported(values, grouping, rows);
	vec_foreach(row, rows)
		row->status = status_of(row, values->is_unscaled);
	return ret;
}

uint64_t count_rows_clock_ns(const struct count_rows *rows, const struct count_row *row,
			     const struct counter_values *values)
{
	vec_foreach(counter, &values->counters) {
		struct count_row key = {
			.order = order_of(values->grouping,
					  (size_t)(counter - values->counters.items), row->group_id)
		};
		const struct count_row *clock =
			counter->is_clock ? vec_search(rows, &key, compare_rows) : NULL;

		if (clock)
			return clock->value;
	}
	return 0;
}

int counter_values_fill_round(const struct counter_values *values, struct count_rows *rows)
{
	rows->count = 0;
	vec_foreach(number, &values->round_slots) {
		const struct count_slot *slot = &values->slots.items[*number];

		if (vec_append(rows, row_of(values, values->grouping, slot,
					    slot_count(slot->read, slot->settled))))
			return -ENOMEM;
	}
	return finish_rows(values, values->grouping, rows);
}

int counter_values_fill_all(const struct counter_values *values, enum grouping grouping,
			    struct count_rows *rows)
{
	static const struct count start[CORE_KINDS];

	rows->count = 0;
	vec_foreach(slot, &values->slots)
		if (vec_append(rows,
			       row_of(values, grouping, slot, slot_count(slot->settled, start))))
			return -ENOMEM;
	return finish_rows(values, grouping, rows);
}

/* Joins the rows of "report --by process,cgroup,mapping" to those of "usage". */
#include "features/top/frame.h"

#include <math.h>

#include "base/units.h"
#include "features/usage/residency_rows.h"
#include "machine/proc/process.h"
#include "model/small_mappings.h"

enum query_position {
	AT_PROCESS,
	AT_CGROUP,
	AT_MAPPING,
};

struct row_key {
	uint64_t rows, pid, name, start;
};

struct scanned_process {
	uint64_t pid;
	const struct residency_process *process;
};

struct builder {
	struct top_frame *frame;
	const struct top_sources *sources;
	uint32_t types[TOP_TYPES];
	struct hash row_numbers, scanned;
};

struct attribution_query top_frame_query(void)
{
	return (struct attribution_query){
		.keys = { [AT_PROCESS] = KEY_PROCESS,
			  [AT_CGROUP] = KEY_CGROUP,
			  [AT_MAPPING] = KEY_MAPPING },
		.key_count = AT_MAPPING + 1,
	};
}

static int describe_type(struct builder *builder, const struct resident_type *line)
{
	const struct memory_types *types = &builder->sources->model->recording->types;
	struct top_frame *frame = builder->frame;
	struct top_type type = { names_add(&frame->names, memory_type_name(types, line->type)),
				 memory_type_tier(types, line->type), line->installed_bytes };

	vec_foreach(capacity, &builder->sources->capacity->types) {
		if (capacity->type != line->type)
			continue;
		type.knows_use = capacity->has_counters && capacity->uses[CAPACITY_ONLINE];
		type.used_bytes = memory_counters_used(&capacity->counters);
	}
	if (frame->type_count == TOP_TYPES) {
		struct top_type *rest = &frame->types[TOP_TYPES - 1];

		*rest = (struct top_type){ "other types", TIER_UNKNOWN,
					   rest->installed_bytes + type.installed_bytes };
		return 0;
	}
	builder->types[frame->type_count] = line->type;
	frame->types[frame->type_count++] = type;
	return type.name ? 0 : -ENOMEM;
}

static int list_types(struct builder *builder, const struct attribution_table *table)
{
	const struct top_sources *sources = builder->sources;
	struct resident_types lines = { 0 };
	int ret = resident_types_list(&lines, recording_map(sources->model->recording, UINT64_MAX),
				      sources->residency);

	for (size_t row = 0; row < table->row_count; row++)
		for (size_t i = 0; !ret && i < table->rows[row].split_count; i++)
			ret = resident_types_add(&lines, table->rows[row].splits[i].type) ? 0
											  : -ENOMEM;
	vec_foreach(line, &lines)
		ret = ret ? ret : describe_type(builder, line);
	vec_free(&lines);
	return ret;
}

static size_t type_index(const struct builder *builder, uint32_t type)
{
	size_t index = 0;

	while (index + 1 < builder->frame->type_count && builder->types[index] != type)
		index++;
	return index;
}

/* The row is made if need be, and lasts until the next is made in @rows. NULL if out of memory. */
static struct top_row *find_row(struct builder *builder, struct top_rows *rows, int pid,
				const char *name, uint64_t start)
{
	const char *kept = names_add(&builder->frame->names, name);
	/* A process stays one row when it changes its name. */
	struct row_key key = { (uintptr_t)rows, (uint32_t)pid,
			       rows == &builder->frame->processes ? 0 : (uintptr_t)kept, start };

	if (!kept)
		return NULL;
	return vec_find_or_add(rows, &builder->row_numbers, &key,
			       (struct top_row){ pid, kept, .start = start });
}

static int read_cgroup(struct builder *builder, struct top_row *process)
{
	char path[PATH_MAX];

	if (process_cgroup(path, builder->sources->root, process->pid, "perf_event") == -ENOMEM)
		return -ENOMEM;
	process->cgroup = *path ? names_add(&builder->frame->names, path) : NULL;
	return *path && !process->cgroup ? -ENOMEM : 0;
}

/* Sets @rows to those of the process and of its cgroup. @cgroup is the samples' word, or NULL. */
static int find_owners(struct builder *builder, int pid, const char *name, const char *cgroup,
		       struct top_row *rows[2])
{
	struct top_frame *frame = builder->frame;
	size_t before = frame->processes.count;
	struct top_row *process = find_row(builder, &frame->processes, pid, name, 0);
	bool is_new = frame->processes.count > before;

	if (!process || (is_new && read_cgroup(builder, process)))
		return -ENOMEM;
	if (is_new && !process->cgroup && cgroup &&
	    !(process->cgroup = names_add(&frame->names, cgroup)))
		return -ENOMEM;
	rows[0] = process;
	rows[1] = find_row(builder, &frame->cgroups, -1,
			   process->cgroup ? process->cgroup : UNKNOWN_NAME, 0);
	if (!rows[1])
		return -ENOMEM;
	rows[1]->processes += is_new;
	return 0;
}

/* A file is one row, however many times it is mapped, and so is all small anonymous memory. */
static struct top_row *find_mapping(struct builder *builder, int pid, const char *name,
				    uint64_t start, uint64_t bytes)
{
	if (!string_starts(name, "[anon"))
		start = 0;
	else if (mapping_is_small(name, bytes))
		return find_row(builder, &builder->frame->mappings, pid, RESIDENCY_OTHER_MAPPINGS,
				0);
	return find_row(builder, &builder->frame->mappings, pid, name, start);
}

static void add_bytes(struct top_row *row, size_t type, uint64_t bytes)
{
	row->is_scanned = true;
	row->bytes += bytes;
	row->type_bytes[type] += bytes;
}

static int add_scanned_process(struct builder *builder, const struct residency_process *process)
{
	const struct residency *residency = builder->sources->residency;
	struct scanned_process *scanned =
		hash_insert(&builder->scanned, &(uint64_t){ (uint32_t)process->pid });
	struct top_row *owners[2];

	if (!scanned || find_owners(builder, process->pid, process->name, NULL, owners))
		return -ENOMEM;
	scanned->process = process;
	residency_foreach_mapping(mapping, residency, process) {
		struct top_row *row = find_mapping(builder, process->pid, mapping->name,
						   mapping->start, mapping->end - mapping->start);

		if (!row)
			return -ENOMEM;
		residency_foreach_amount(amount, residency, mapping) {
			size_t type = type_index(builder, residency_range(residency, amount)->type);

			add_bytes(row, type, amount->process_bytes);
			add_bytes(owners[0], type, amount->process_bytes);
			add_bytes(owners[1], type, amount->total_bytes);
		}
	}
	return 0;
}

static int add_residency(struct builder *builder)
{
	const struct residency *residency = builder->sources->residency;
	struct top_frame *frame = builder->frame;
	int ret = 0;

	vec_foreach(process, &residency->processes)
		ret = ret ? ret : add_scanned_process(builder, process);
	for (size_t i = 0; residency->has_target && i < frame->type_count; i++)
		add_bytes(&frame->all, i, residency_bytes(residency, builder->types[i]));
	frame->resident_age_ns = monotonic_ns() - residency->time;
	return ret;
}

/* The kernel merges anonymous neighbours, so samples go to the mapping that holds them now. */
static struct top_row *find_sampled_mapping(struct builder *builder, int pid,
					    const struct label *label)
{
	const struct scanned_process *scanned =
		hash_find(&builder->scanned, &(uint64_t){ (uint32_t)pid });

	if (scanned && string_starts(label->name, "[anon"))
		residency_foreach_mapping(mapping, builder->sources->residency, scanned->process)
			if (label->number >= mapping->start && label->number < mapping->end)
				return find_mapping(builder, pid, mapping->name, mapping->start,
						    mapping->end - mapping->start);
	return find_mapping(builder, pid, label->name, label->number, label->extra);
}

static void add_samples(const struct builder *builder, struct top_row *row,
			const struct attribution_row *sampled)
{
	row->samples += sampled->amount.samples;
	row->weight += sampled->amount.weight;
	for (size_t i = 0; i < sampled->split_count; i++) {
		const struct attribution_split *split = &sampled->splits[i];
		size_t type = type_index(builder, split->type);

		row->type_weights[type] += split->amount.weight;
		if (builder->frame->types[type].tier == TIER_SLOW)
			row->slow_weight += split->amount.weight;
	}
}

static int add_sampled_row(struct builder *builder, const struct attribution_row *sampled)
{
	const struct label *labels = sampled->labels;
	int pid = labels[AT_PROCESS].number == NO_NUMBER ? -1 : (int)labels[AT_PROCESS].number;
	struct top_row *owners[2],
		*mapping = find_sampled_mapping(builder, pid, &labels[AT_MAPPING]);

	if (!mapping ||
	    find_owners(builder, pid, labels[AT_PROCESS].name,
			*labels[AT_CGROUP].name == '/' ? labels[AT_CGROUP].name : NULL, owners))
		return -ENOMEM;
	add_samples(builder, mapping, sampled);
	add_samples(builder, owners[0], sampled);
	add_samples(builder, owners[1], sampled);
	add_samples(builder, &builder->frame->all, sampled);
	return 0;
}

static void set_shares(struct top_row *row, double all_weight)
{
	row->share = all_weight > 0 ? row->weight / all_weight : NAN;
	for (size_t type = 0; type < TOP_TYPES; type++)
		row->type_shares[type] =
			row->weight > 0 ? row->type_weights[type] / row->weight : NAN;
}

static double bytes_per_second(const struct top_sources *sources, enum tiering_counter counter)
{
	int64_t pages = tiering_increase(sources->before, sources->after, counter);

	if (pages == TIERING_UNKNOWN || !sources->tiering_ns)
		return NAN;
	return (double)pages * sources->model->recording->machine.page_size * NS_PER_SEC /
	       (double)sources->tiering_ns;
}

static void copy_notes(struct top_frame *frame, const struct top_sources *sources)
{
	vec_foreach(note, &sources->model->notes.list) {
		if (string_equal(note->code, "thin_samples"))
			notes_add(
				&frame->notes, note->level, note->code,
				"This window has too few samples for its shares to be trusted. Make it longer (-d), or sample more often (-F).");
		/* Each window starts from freshly read maps, so it need not follow moves. */
		else if (!string_equal(note->code, "remaps_not_followed"))
			notes_add(&frame->notes, note->level, note->code, "%s", note->text);
	}
	if (sources->residency->has_target)
		residency_caveats(sources->residency, &frame->notes);
}

static int finish(struct top_frame *frame, const struct top_sources *sources)
{
	struct top_rows *const lists[] = { &frame->processes, &frame->cgroups, &frame->mappings };
	const struct recording *recording = sources->model->recording;

	set_shares(&frame->all, frame->all.weight);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_foreach(row, lists[i])
			set_shares(row, frame->all.weight);
	frame->window_ns = model_duration(sources->model);
	frame->wall_time = recording->session.wall_time + frame->window_ns / NS_PER_SEC;
	frame->measurement = recording->measurements.items[0];
	frame->lost = losses_total(&recording->losses);
	frame->promoted_per_second = bytes_per_second(sources, TIERING_PROMOTED);
	frame->demoted_per_second = bytes_per_second(sources, TIERING_DEMOTED);
	copy_notes(frame, sources);
	if (recording->session.target != TARGET_MACHINE &&
	    !(frame->target = names_format(&frame->names, "%s %s",
					   recording->session.target == TARGET_CGROUP ? "cgroup"
										      : "process",
					   recording->session.target_text)))
		return -ENOMEM;
	return frame->notes.failed ? -ENOMEM : 0;
}

int top_frame_build(struct top_frame *frame, const struct top_sources *sources)
{
	const struct attribution_table *table = sources->attribution->tables.items;
	struct builder builder = {
		frame,
		sources,
		.scanned = HASH_INIT(struct scanned_process, sizeof(uint64_t)),
	};
	int ret = list_types(&builder, table);

	ret = ret ? ret : add_residency(&builder);
	for (size_t i = 0; !ret && i < table->row_count; i++)
		ret = add_sampled_row(&builder, &table->rows[i]);
	hash_free(&builder.row_numbers);
	hash_free(&builder.scanned);
	return ret ? ret : finish(frame, sources);
}

void top_frame_free(struct top_frame *frame)
{
	vec_free(&frame->processes);
	vec_free(&frame->cgroups);
	vec_free(&frame->mappings);
	notes_free(&frame->notes);
	names_free(&frame->names);
	*frame = (struct top_frame){ 0 };
}

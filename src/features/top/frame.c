/* Joins the rows of "report --by process,cgroup,mapping" to those of "usage". */
#include "features/top/frame.h"

#include <math.h>

#include "base/units.h"
#include "features/usage/residency_rows.h"
#include "features/usage/tiering_activity.h"
#include "machine/meminfo/capacity.h"
#include "model/small_mappings.h"

enum query_position {
	AT_PROCESS,
	AT_CGROUP,
	AT_MAPPING,
};

struct row_key {
	uint64_t rows, pid, name, start;
};

struct builder {
	struct top_frame *frame;
	const struct sysroot *root;
	const struct residency *residency;
	struct model model;
	struct capacity capacity;
	struct tiering_activity tiering;
	uint32_t types[TOP_TYPES];
	struct hash row_numbers;
};

static int describe_type(struct builder *builder, const struct resident_type *line)
{
	const struct memory_types *types = &builder->model.recording->types;
	struct top_frame *frame = builder->frame;
	struct top_type type = { names_add(&frame->names, memory_type_name(types, line->type)),
				 memory_type_tier(types, line->type), line->installed_bytes };

	vec_foreach(capacity, &builder->capacity.types) {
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
	struct resident_types lines = { 0 };
	int ret = resident_types_list(&lines, recording_map(builder->model.recording, UINT64_MAX),
				      builder->residency);

	for (size_t row = 0; row < table->rows.count; row++)
		for (size_t i = 0; i < table->rows.items[row].splits.count; i++)
			if (!resident_types_add(&lines,
						table->rows.items[row].splits.items[i].type))
				ret = -ENOMEM;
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

/* A process that has ended keeps @sampled_cgroup, the one that its samples name, or NULL. */
static int read_cgroup(struct builder *builder, struct top_row *process, const char *sampled_cgroup)
{
	char path[PATH_MAX];
	int ret = process_cgroup(path, builder->root, process->pid, "perf_event");
	const char *cgroup = ret != -ENOMEM && *path ? path : sampled_cgroup;

	process->cgroup = cgroup ? names_add(&builder->frame->names, cgroup) : NULL;
	return ret == -ENOMEM || (cgroup && !process->cgroup) ? -ENOMEM : 0;
}

/* Sets @rows to those of the process and of its cgroup. @cgroup is for read_cgroup(). */
static int find_owners(struct builder *builder, int pid, const char *name, const char *cgroup,
		       struct top_row *rows[2])
{
	struct top_frame *frame = builder->frame;
	size_t before = frame->processes.count;
	struct top_row *process = find_row(builder, &frame->processes, pid, name, 0);
	bool is_new = frame->processes.count > before;

	if (!process || (is_new && read_cgroup(builder, process, cgroup)))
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
	const struct residency *residency = builder->residency;
	struct top_row *owners[2];

	if (find_owners(builder, process->pid, process->name, NULL, owners))
		return -ENOMEM;
	owners[0]->scanned = process;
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
	const struct residency *residency = builder->residency;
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
static struct top_row *find_sampled_mapping(struct builder *builder, const struct top_row *process,
					    const struct label *label)
{
	int pid = process->pid;

	if (process->scanned && string_starts(label->name, "[anon"))
		residency_foreach_mapping(mapping, builder->residency, process->scanned)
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
	for (size_t i = 0; i < sampled->splits.count; i++) {
		const struct attribution_split *split = &sampled->splits.items[i];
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
	const char *cgroup = *labels[AT_CGROUP].name == '/' ? labels[AT_CGROUP].name : NULL;
	struct top_row *owners[2], *mapping;

	if (find_owners(builder, pid, labels[AT_PROCESS].name, cgroup, owners))
		return -ENOMEM;
	mapping = find_sampled_mapping(builder, owners[0], &labels[AT_MAPPING]);
	if (!mapping)
		return -ENOMEM;
	add_samples(builder, mapping, sampled);
	add_samples(builder, owners[0], sampled);
	add_samples(builder, owners[1], sampled);
	add_samples(builder, &builder->frame->all, sampled);
	return 0;
}

static void copy_notes(struct top_frame *frame, const struct builder *builder)
{
	vec_foreach(note, &builder->model.notes.list) {
		if (string_equal(note->code, "thin_samples"))
			notes_add(
				&frame->notes, note->level, note->code,
				"This window has too few samples for its shares to be trusted. Make it longer (-d), or sample more often (-F).");
		/* Each window starts from freshly read maps, so it need not follow moves. */
		else if (!string_equal(note->code, "remaps_not_followed"))
			notes_add(&frame->notes, note->level, note->code, "%s", note->text);
	}
	if (builder->residency->has_target)
		residency_caveats(builder->residency, &frame->notes);
}

static int describe_window(struct top_frame *frame, const struct model *model)
{
	const struct session *session = &model->recording->session;

	frame->window_ns = model_duration(model);
	frame->wall_time = session->wall_time + frame->window_ns / NS_PER_SEC;
	frame->measurement = model->recording->measurements.items[0];
	frame->lost = losses_total(&model->recording->losses);
	if (session->target == TARGET_MACHINE)
		return 0;
	frame->target = names_format(&frame->names, "%s %s",
				     session->target == TARGET_CGROUP ? "cgroup" : "process",
				     session->target_text);
	return frame->target ? 0 : -ENOMEM;
}

static void add_kernel_moves(struct builder *builder)
{
	const struct recording *recording = builder->model.recording;
	struct tiering_activity *moves = &builder->tiering;
	double seconds = (double)(moves->last_time - moves->first_time) / NS_PER_SEC;

	tiering_activity_finish(moves, recording_map(recording, UINT64_MAX),
				recording->machine.page_size);
	builder->frame->promoted_per_second =
		moves->promoted_bytes < 0 ? NAN : (double)moves->promoted_bytes / seconds;
	builder->frame->demoted_per_second =
		moves->demoted_bytes < 0 ? NAN : (double)moves->demoted_bytes / seconds;
}

static int fill_frame(struct builder *builder, const struct attribution_table *table)
{
	int ret = list_types(builder, table);

	ret = ret ? ret : add_residency(builder);
	for (size_t i = 0; !ret && i < table->rows.count; i++)
		ret = add_sampled_row(builder, &table->rows.items[i]);
	ret = ret ? ret : describe_window(builder->frame, &builder->model);
	add_kernel_moves(builder);
	copy_notes(builder->frame, builder);
	return builder->frame->notes.failed ? -ENOMEM : ret;
}

int top_frame_take(struct top_frame *frame, struct watch *watch, uint64_t window_ns,
		   struct error *err)
{
	const struct attribution_query query = {
		.keys = { [AT_PROCESS] = KEY_PROCESS,
			  [AT_CGROUP] = KEY_CGROUP,
			  [AT_MAPPING] = KEY_MAPPING },
		.key_count = AT_MAPPING + 1,
	};
	struct builder builder = { frame, watch->root, &watch->residency };
	struct attribution attribution = { 0 };
	struct recording recording;
	int ret;

	watch->record->target.duration_ns = window_ns;
	ret = watch_open_window(watch, &recording, err);
	ret = ret ? ret : model_init(&builder.model, &recording, (struct time_span){ 0 });
	ret = ret ? ret : attribution_begin(&attribution, &builder.model, &query);
	ret = ret ? ret : tiering_activity_begin(&builder.tiering, &builder.model);
	ret = ret ? ret : model_replay(&builder.model, (struct progress){ 0 }, err);
	ret = ret ? ret : attribution_finish(&attribution);
	if (!ret)
		ret = capacity_read(&builder.capacity, builder.root, &recording.machine,
				    recording_map(&recording, UINT64_MAX), err);
	ret = ret ? ret : watch_update_residency(watch, &recording, err);
	ret = ret ? ret : fill_frame(&builder, attribution.tables.items);
	hash_free(&builder.row_numbers);
	capacity_free(&builder.capacity);
	attribution_free(&attribution);
	model_free(&builder.model);
	watch_close_window(&recording);
	return ret;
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

/* Counts samples in cells. attribution_labels.c reads the words that are written here. */
#include "features/loads/attribution/attribution_cells.h"

#include "model/locality.h"

#define FINEST_TIME_STEP UINT64_C(1000)

static uint64_t halves(uint64_t high, uint64_t low)
{
	return high << 32 | low;
}

/*
 * Rounds a time down to a provisional step, since the length of the recording is not known yet. A
 * power of ten that is at most a twentieth of the time so far divides any step that
 * choose_time_step() can choose.
 */
static uint64_t time_word(struct attribution *attribution, uint64_t time)
{
	uint64_t step = attribution->query->time_step, elapsed;

	if (!attribution->cells->has_time_origin)
		attribution->time_origin = time;
	attribution->cells->has_time_origin = true;
	elapsed = excess_over(time, attribution->time_origin);
	if (!step)
		for (step = FINEST_TIME_STEP; elapsed / TIME_STEPS_MAX / 10 >= step;)
			step *= 10;
	return elapsed - elapsed % step;
}

static uint64_t choose_time_step(const struct attribution *attribution)
{
	uint64_t last = attribution->recording->last_sample_time;
	uint64_t least = excess_over(last, attribution->time_origin) / TIME_STEPS_MAX;

	for (uint64_t step = FINEST_TIME_STEP;; step *= 10)
		if (5 * step > least)
			return step > least ? step : 2 * step > least ? 2 * step : 5 * step;
}

static int write_thread(struct attribution_cells *cells, const struct resolved_sample *sample,
			uint64_t *words)
{
	const struct thread *thread =
		processes_find_thread(cells->processes, sample->process, sample_tid(sample->raw));

	if (!thread)
		return -ENOMEM;
	words[0] = halves(thread->serial, thread->tid);
	words[1] = (uintptr_t)thread->name;
	return 0;
}

static inline const struct mapped_range *code_range(struct attribution_cells *cells,
						    const struct resolved_sample *sample)
{
	return processes_recent_range(cells->processes, sample->process, sample_ip(sample->raw));
}

static inline int write_symbol(struct attribution_cells *cells,
			       const struct resolved_sample *sample, uint64_t *words)
{
	struct code_location location;
	int ret = symbolizer_locate(&cells->symbolizer, sample->process, code_range(cells, sample),
				    sample->raw, &location);

	words[0] = (uintptr_t)location.code;
	words[1] = location.address;
	return ret;
}

static int write_data(struct attribution_cells *cells, const struct resolved_sample *sample,
		      enum attribution_key key, uint64_t *words)
{
	struct data_location location;
	int ret = data_names_locate(&cells->data, sample, key_data_kinds(key), &location);

	words[0] = location.which;
	words[1] = location.where;
	return ret;
}

static inline uint64_t mapping_word(const struct attribution_cells *cells,
				    const struct resolved_sample *sample)
{
	uint64_t frame = data_names_frame(&cells->data, sample);

	return frame ? FRAME_WORD | frame : sample->range.mapping->index;
}

static inline int write_words(struct attribution *attribution, const struct resolved_sample *sample,
			      enum attribution_key key, uint64_t *words)
{
	struct attribution_cells *cells = attribution->cells;
	const struct sample *raw = sample->raw;

	switch (key) {
	case KEY_REGION:
		*words = halves(sample->map_index,
				(uint32_t)sample_iomem_range(
					sample->measurement, raw,
					&attribution->recording->maps.items[sample->map_index]->map,
					sample->segment));
		break;
	case KEY_TIER:
		*words = sample->segment->class.tier;
		break;
	case KEY_NODE:
		*words = (uint32_t)sample->segment->node;
		break;
	case KEY_LOCALITY:
		*words = locality_of(&attribution->recording->machine, sample_cpu(raw),
				     sample->segment);
		break;
	case KEY_PROCESS:
		words[0] = halves(sample->process->serial, sample->process->pid);
		words[1] = (uintptr_t)sample->process->name;
		break;
	case KEY_THREAD:
		return write_thread(cells, sample, words);
	case KEY_CGROUP:
		*words = sample_cgroup(raw);
		break;
	case KEY_CPU:
		*words = sample_cpu(raw);
		break;
	case KEY_MAPPING:
		*words = mapping_word(cells, sample);
		break;
	case KEY_VARIABLE:
	case KEY_ALLOCATOR:
	case KEY_DATA:
		return write_data(cells, sample, key, words);
	case KEY_SYMBOL:
		return write_symbol(cells, sample, words);
	case KEY_DSO:
		*words = code_range(cells, sample)->mapping->index;
		break;
	case KEY_PAGE:
		*words = sample->physical ? sample->physical / cells->page_size * cells->page_size
					  : NO_NUMBER;
		break;
	case KEY_TIME:
		*words = sample_has(raw, PERF_SAMPLE_TIME) ? time_word(attribution, sample->time)
							   : NO_NUMBER;
		break;
	default:
		break;
	}
	return 0;
}

static inline int count_oldest(struct attribution *attribution)
{
	struct attribution_cells *cells = attribution->cells;
	const struct waiting_sample *sample = &cells->waiting[cells->counted++ % WAITING_SAMPLES];
	ssize_t cell = dense_hash_insert(&cells->table, sample->words, sample->hash);
	struct amount amount = { 1, (double)sample->period };

	if (cell < 0)
		return -ENOMEM;
	if (__builtin_mul_overflow(sample->page_size, sample->period, &amount.page_bytes))
		amount.page_bytes = UINT64_MAX;
	if (attribution->query->wants_block_sums) {
		if (vec_extend(&cells->by_block.rows, cells->table.count))
			return -ENOMEM;
		block_table_add(&cells->by_block, (size_t)cell, sample->time, amount.weight);
	}
	amount_add(cell_amount(cells, (size_t)cell), amount);
	return 0;
}

static int take_sample(void *state, const struct resolved_sample *sample)
{
	struct attribution *attribution = state;
	struct attribution_cells *cells = attribution->cells;
	struct waiting_sample *waiting = &cells->waiting[cells->taken % WAITING_SAMPLES];
	uint64_t *words = waiting->words, *next = words + 1;

	words[0] = halves(sample->measurement_index, sample->segment->class.type);
	for (size_t i = 0; i < cells->key_count; next += key_words(cells->keys[i++]))
		if (write_words(attribution, sample, cells->keys[i], next))
			return -ENOMEM;
	waiting->hash = hash_key(words, cells->table.key_size);
	waiting->time = sample->time;
	waiting->period = sample->period;
	waiting->page_size = sample_data_page_size(sample->raw);
	dense_hash_prefetch_slot(&cells->table, waiting->hash);
	dense_hash_prefetch_entry(
		&cells->table,
		cells->waiting[(cells->taken + WAITING_SAMPLES / 2) % WAITING_SAMPLES].hash);
	return ++cells->taken - cells->counted < WAITING_SAMPLES ? 0 : count_oldest(attribution);
}

static int take_record(void *state, const struct record *record, const struct origin *origin)
{
	struct attribution_cells *cells = ((struct attribution *)state)->cells;

	kernel_symbols_take_record(&cells->symbolizer.kernel, record);
	return 0;
}

static int take_payload(void *state, const struct payload *payload)
{
	struct attribution_cells *cells = ((struct attribution *)state)->cells;

	if (cells_have_key(cells, KEY_SYMBOL) &&
	    kernel_symbols_take_payload(&cells->symbolizer.kernel, payload))
		return -ENOMEM;
	return data_names_take_payload(&cells->data, payload);
}

static void add_key(struct attribution_cells *cells, enum attribution_key key)
{
	if (cells_have_key(cells, key))
		return;
	cells->key_set |= UINT32_C(1) << key;
	cells->keys[cells->key_count++] = key;
	cells->table.key_size += key_words(key) * sizeof(uint64_t);
	cells->data.kinds |= key_data_kinds(key);
	if (key_data_kinds(key))
		cells->needs |= NEEDS_MAPPING;
	else if (key == KEY_PROCESS || key == KEY_THREAD || key == KEY_SYMBOL || key == KEY_DSO)
		cells->needs |= NEEDS_PROCESS;
}

int attribution_begin(struct attribution *attribution, struct model *model,
		      const struct attribution_query *query)
{
	const struct recording *recording = model->recording;
	struct attribution_cells *cells = calloc(1, sizeof(*cells));
	bool starts_at_first_sample;

	*attribution =
		(struct attribution){ .recording = recording, .query = query, .cells = cells };
	if (!cells || vec_extend(&attribution->tables, recording->measurements.count))
		return -ENOMEM;
	cells->processes = &model->processes;
	cells->table.key_size = sizeof(uint64_t);
	for (size_t i = 0; i < query->key_count; i++)
		add_key(cells, query->keys[i]);
	vec_foreach(filter, &query->filters)
		add_key(cells, filter->key);
	cells->table.entry_size = cells->table.key_size + sizeof(struct amount);
	cells->page_size = recording->machine.page_size ? recording->machine.page_size : 4 * KIB;
	attribution->time_origin = MAX_OF(query->start, recording->session.start);
	cells->has_time_origin = attribution->time_origin;
	symbolizer_init(&cells->symbolizer, recording,
			cells_have_key(cells, KEY_SYMBOL) || cells->data.kinds ? query->root
									       : NULL);
	data_names_init(&cells->data, model->recording, cells->processes, &cells->symbolizer,
			cells->data.kinds);
	starts_at_first_sample = cells_have_key(cells, KEY_TIME) && !cells->has_time_origin;
	return model_add(model, (struct consumer){
					.state = attribution,
					.in_time_order = starts_at_first_sample,
					.samples_commute = !starts_at_first_sample,
					.record = take_record,
					.payload = take_payload,
					.resolved = take_sample,
					.needs = cells->needs,
				});
}

static void free_cells(struct attribution *attribution)
{
	struct attribution_cells *cells = attribution->cells;

	if (!cells)
		return;
	dense_hash_free(&cells->table);
	vec_free(&cells->by_block.rows);
	symbolizer_free(&cells->symbolizer);
	data_names_free(&cells->data);
	hash_free(&cells->small_sizes);
	free(cells);
	attribution->cells = NULL;
}

/* A key that the samples have no field for would give one row of "[unknown]" and no reason. */
static void note_missing_fields(struct attribution *attribution)
{
	static const struct {
		enum attribution_key key;
		uint64_t field;
		const char *option;
	} needs[] = {
		{ KEY_CGROUP, PERF_SAMPLE_CGROUP, "--all-cgroups" },
		{ KEY_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
		{ KEY_LOCALITY, PERF_SAMPLE_CPU, "--sample-cpu" },
		{ KEY_TIME, PERF_SAMPLE_TIME, "-T" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		vec_foreach(event, &attribution->recording->events)
			if (cells_have_key(attribution->cells, needs[i].key) &&
			    (*event)->measurement != NO_MEASUREMENT &&
			    !((*event)->attr.sample_type & needs[i].field))
				notes_add(
					&attribution->notes, NOTE_WARNING, "key_not_recorded",
					"These samples do not tell their %s. memtype record saves it where the kernel can, and perf record with %s.",
					attribution_key_name(needs[i].key), needs[i].option);
}

int attribution_finish(struct attribution *attribution)
{
	struct attribution_cells *cells = attribution->cells;
	uint64_t step = attribution->query->time_step;
	int ret = symbolizer_finish(&cells->symbolizer, &attribution->notes);

	while (!ret && cells->counted < cells->taken)
		ret = count_oldest(attribution);
	attribution->time_step = step ? step : choose_time_step(attribution);
	note_missing_fields(attribution);
	if (cells_have_key(cells, KEY_ALLOCATOR) && !cells->data.calls.count)
		notes_add(
			&attribution->notes, NOTE_WARNING, "no_allocations",
			"The recording saw no block of 1 MiB or more being allocated, so none has a name. Start the program under memtype to see its allocations. Those from the brk heap take 'memtype record --remaps'.");
	dense_hash_seal(&cells->table);
	ret = ret ? ret : attribution_count_small_mappings(attribution);
	ret = ret ? ret : attribution_fill_tables(attribution);
	free_cells(attribution);
	return attribution->notes.failed ? -ENOMEM : ret;
}

void attribution_free(struct attribution *attribution)
{
	free_cells(attribution);
	vec_foreach(table, &attribution->tables) {
		attribution_omit_rows(table, 0);
		vec_free(&table->rows);
	}
	vec_free(&attribution->tables);
	names_free(&attribution->names);
	notes_free(&attribution->notes);
}

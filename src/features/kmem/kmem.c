/*
 * Joins the analysis to the model. Samples become changes as they are read (events/), the model
 * puts those in time order, and the tracker takes them in batches (accounts/).
 */
#include "features/kmem/kmem_parts.h"

#include "machine/meminfo/capacity.h"

static int explain(struct kmem *kmem, int failure)
{
	if (failure != -E2BIG)
		return recording_survive(kmem->recording, failure,
					 "some of its allocations make no sense");
	return error_set(
		kmem->err, E2BIG,
		"%s is past a limit: %d kinds of allocation, %d frames in stacks, or live pages in %u runs of %d frames. Read a part of it with --time",
		kmem->recording->name, KMEM_KINDS_MAX, KMEM_STACK_FRAMES_MAX, FRAME_RUNS_MAX,
		FRAME_RUN);
}

/* The head of the recording, with its symbols, has been read by the time of the first sample. */
static int load_symbols_once(struct kmem *kmem)
{
	if (kmem->symbols.is_loaded)
		return 0;
	return kernel_symbols_load(&kmem->symbols, kmem->recording, kmem->err);
}

static int condense(void *state, struct condenser *condenser)
{
	struct kmem *kmem = state;
	int ret = load_symbols_once(kmem);

	return ret ? ret : explain(kmem, kmem_reader_condense(&kmem->reader, condenser));
}

/* Every event before @time has been read. */
static void start_clocks(struct kmem *kmem, uint64_t time)
{
	uint64_t stated = MAX_OF(kmem->recording->session.start, kmem->options.span.start);

	time = MIN_OF(time, kmem->reader.earliest);
	kmem->start = kmem->recording->session.start ? MIN_OF(stated, time) : time;
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
		kmem->tracker.accounts[i].clock.start = kmem->start;
}

static int submit_batch(struct kmem *kmem)
{
	struct kmem_batch *batch = kmem_tracker_batch(&kmem->tracker);
	const struct kmem_catalog *catalog = &kmem->reader.catalog;

	while (kmem->origins_submitted < catalog->origins.count)
		if (vec_append(&batch->new_origins,
			       catalog->origins.items[kmem->origins_submitted++]))
			return -ENOMEM;
	kmem->locator.linear = kmem->layout.map;
	batch->locator = kmem->locator;
	return explain(kmem, kmem_tracker_submit(&kmem->tracker));
}

/* A batch has one memory map. */
static int follow_map(struct kmem *kmem, uint64_t time)
{
	const struct memory_map *map = recording_map(kmem->recording, time);
	const struct machine *machine = &kmem->recording->machine;
	int ret = 0;

	if (likely(map == kmem->locator.map))
		return 0;
	if (kmem->locator.map)
		ret = submit_batch(kmem);
	else
		start_clocks(kmem, time);
	/* Where all RAM is of one type, or on one node, so is slab, whatever its address. */
	kmem->locator = (struct kmem_locator){
		.map = map,
		.sole_type = capacity_ram_type(map),
		.sole_node = machine->nodes.count == 1 ? machine->nodes.items[0].id : -1,
	};
	return ret;
}

/* They all fall under one memory map. */
static int add_changes(struct kmem *kmem, const struct kmem_change *changes, size_t count)
{
	int ret = follow_map(kmem, changes[0].time);
	struct kmem_batch *batch = kmem_tracker_batch(&kmem->tracker);

	ret = ret ? ret : vec_append_all(&batch->changes, changes, count);
	if (ret || batch->changes.count < kmem_tracker_batch_size(&kmem->tracker))
		return ret;
	return submit_batch(kmem);
}

static int take_changes(void *state, const void *items, size_t count)
{
	const struct kmem_change *changes = items;
	struct kmem *kmem = state;
	int ret = 0;

	if (likely(!kmem->reader.tasks && kmem->recording->maps.count == 1))
		return add_changes(kmem, changes, count);
	for (size_t i = 0; !ret && i < count; i++) {
		struct kmem_change change = changes[i];

		ret = kmem->reader.tasks ? kmem_tasks_resolve(&kmem->tasks, &change) : 1;
		if (ret > 0)
			ret = add_changes(kmem, &change, 1);
	}
	return ret;
}

/* When another analysis needs whole samples in time order too. */
static int take_run(void *state, const struct sample_run *run)
{
	struct kmem *kmem = state;
	int ret = load_symbols_once(kmem);

	for (size_t i = 0; !ret && i < run->count; i++) {
		struct sample sample = sample_run_at(run, i);
		struct kmem_change change = { .time = sample_time(&sample) };

		ret = explain(kmem, kmem_reader_read(&kmem->reader, &sample, &change));
		ret = ret > 0 ? take_changes(state, &change, 1) : ret;
	}
	return ret;
}

static int take_record(void *state, const struct record *record, const struct origin *origin)
{
	struct kmem *kmem = state;

	kernel_symbols_take_record(&kmem->symbols, record);
	return 0;
}

static int take_counters(struct kmem *kmem, struct cursor *data)
{
	struct memory_stats stats = { 0 };
	uint64_t kept_by_cpus = cursor_u64(data);
	int ret = memory_stats_decode(&stats, data);

	stats.machine.bytes[MEMSTAT_FREE] += kept_by_cpus;
	if (!ret)
		kmem->counters[kmem->counter_readings++ > 0] = stats.machine;
	memory_stats_free(&stats);
	return ret;
}

static int take_payload(void *state, const struct payload *payload)
{
	struct cursor data = cursor_over(payload->data, payload->size);
	struct kmem *kmem = state;
	int ret;

	if (payload->kind == PAYLOAD_KERNEL_LAYOUT)
		ret = kernel_layout_decode(&kmem->layout, &data);
	else if (payload->kind == PAYLOAD_KERNEL_COUNTERS)
		ret = take_counters(kmem, &data);
	else
		ret = kernel_symbols_take_payload(&kmem->symbols, payload);
	return recording_survive(kmem->recording, ret, "its description of the kernel is damaged");
}

static void choose_allocator(struct kmem *kmem, enum kmem_allocator allocator, unsigned int actions)
{
	const struct kmem_options *options = &kmem->options;
	struct kmem_accounts *accounts = &kmem->tracker.accounts[allocator];

	accounts->is_measured =
		!options->skips[allocator] && (kmem->reader.decoder.actions & actions);
	accounts->keeps_processes = options->wants[KMEM_BY_PROCESS];
	if (options->wants[KMEM_BY_ADDRESS])
		accounts->keeps_addresses = options->live ? ADDRESSES_LIVE : ADDRESSES_ALL;
	kmem->results[allocator].is_measured = accounts->is_measured;
	if (!accounts->is_measured)
		kmem_reader_skip(&kmem->reader, actions);
}

static int check_filters(const struct kmem *kmem)
{
	const struct attribution_query *filters = kmem->options.filters;

	for (size_t i = 0; filters && i < filters->filters.count; i++)
		if (filters->filters.items[i].key == KEY_CGROUP &&
		    kmem->reader.decoder.lacks_cgroups)
			return error_set(
				kmem->err, ENODATA,
				"%s does not say which cgroup made each allocation. 'memtype kmem record' saves that on Linux 5.7 or later; or choose processes with -p",
				kmem->recording->name);
	return 0;
}

int kmem_begin(struct kmem *kmem, struct model *model, const struct kmem_options *options,
	       struct error *err)
{
	const struct kmem_decoder *decoder = &kmem->reader.decoder;
	bool needs_tasks = options->wants[KMEM_BY_PROCESS] || options->filters;
	int ret;

	*kmem = (struct kmem){ .model = model,
			       .recording = model->recording,
			       .options = *options,
			       .err = err,
			       .symbols.path = options->kallsyms };
	ret = kmem_reader_init(&kmem->reader, model->recording, err);
	if (ret)
		return ret;
	kmem_tracker_init(&kmem->tracker, decoder->page_size, decoder->lacks_frames);
	kmem_tasks_init(&kmem->tasks, &model->processes, options->filters);
	choose_allocator(kmem, KMEM_SLAB, KMEM_SLAB_ACTIONS);
	choose_allocator(kmem, KMEM_PAGES, KMEM_PAGE_ACTIONS);
	kmem->options.wants[KMEM_BY_STACK] |= options->wants_recorded_stacks && decoder->has_stacks;
	kmem->reader.wants_stacks = kmem->options.wants[KMEM_BY_STACK];
	kmem->reader.symbols = &kmem->symbols.table;
	kmem->reader.tasks = needs_tasks ? &kmem->tasks : NULL;
	ret = check_filters(kmem);
	if (ret || !kmem_is_measured(kmem))
		return ret;
	return model_add(model, (struct consumer){ kmem, true, take_run, take_record, take_payload,
						   .item_size = sizeof(struct kmem_change),
						   .condense = condense, .items = take_changes,
						   .needs = needs_tasks ? NEEDS_PROCESS : 0 });
}

static int finish_tracking(struct kmem *kmem)
{
	const struct time_span *span = &kmem->options.span;
	uint64_t end = recording_end(kmem->recording);
	int ret = kmem->locator.map ? submit_batch(kmem) : 0;

	ret = ret ? ret : explain(kmem, kmem_tracker_finish(&kmem->tracker));
	if (!kmem->locator.map)
		start_clocks(kmem, end);
	kmem->end = MAX_OF(span->end ? MIN_OF(span->end, end) : end, kmem->start);
	for (size_t i = 0; !ret && i < KMEM_ALLOCATORS; i++)
		kmem_accounts_close(&kmem->tracker.accounts[i], kmem->end);
	return ret;
}

int kmem_finish(struct kmem *kmem)
{
	int ret = finish_tracking(kmem);

	ret = ret ? ret : kernel_symbols_load(&kmem->symbols, kmem->recording, kmem->err);
	ret = ret ? ret : kmem_identify_caches(kmem);
	for (enum kmem_allocator allocator = 0; !ret && allocator < KMEM_ALLOCATORS; allocator++)
		ret = kmem_make_tables(kmem, allocator);
	ret = ret ? ret : kmem_check_counters(kmem);
	if (ret)
		return ret;
	kmem_judge(kmem);
	kmem_add_caveats(kmem);
	return 0;
}

static void free_result(struct kmem_result *result)
{
	vec_free(&result->types);
	vec_free(&result->nodes);
	vec_free(&result->owners);
	vec_free(&result->grid);
	for (size_t i = 0; i < KMEM_TABLES; i++)
		vec_free(&result->tables[i]);
	vec_free(&result->growth);
}

void kmem_free(struct kmem *kmem)
{
	kmem_tracker_free(&kmem->tracker);
	kmem_reader_free(&kmem->reader);
	kmem_tasks_free(&kmem->tasks);
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
		free_result(&kmem->results[i]);
	vec_free(&kmem->checks);
	notes_free(&kmem->notes);
	kernel_symbols_free(&kmem->symbols);
	vec_free(&kmem->layout.caches);
}

/* Takes a recording's records in time order, and hands them to the two allocators' accounts. */
#include "features/kmem/kmem_parts.h"

int kmem_enter_process(struct kmem *kmem, struct kmem_ledger *ledger, const struct sample *sample,
		       bool in_interrupt)
{
	const struct process *process =
		in_interrupt ? NULL : processes_find(&kmem->model->processes, sample_pid(sample));
	int index;

	if (!process && !in_interrupt)
		return -ENOMEM;
	index = kmem_ledger_process(ledger, process ? process->serial : 0);
	if (index < 0)
		return index;
	ledger->processes.items[index].pid =
		process && process->pid <= INT32_MAX ? (int64_t)process->pid : -1;
	ledger->processes.items[index].name = process ? process->name : "[interrupts]";
	return index;
}

/* The head of the recording, with its symbols, has been read by the time of the first event. */
static int begin_events(struct kmem *kmem, uint64_t time)
{
	uint64_t stated = MAX_OF(kmem->recording->session.start, kmem->options.span.start);

	kmem->has_begun = true;
	kmem->start = kmem->recording->session.start ? MIN_OF(stated, time) : time;
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
		kmem->results[i].ledger.clock.start = kmem->start;
	return kernel_symbols_load(&kmem->symbols, kmem->recording, kmem->err);
}

static int explain(struct kmem *kmem, int failure)
{
	if (failure == -EBADMSG) {
		recording_mark_damaged(kmem->recording, "some of its allocations make no sense");
		return 0;
	}
	if (failure != -E2BIG)
		return failure;
	return error_set(
		kmem->err, E2BIG,
		"%s has more than %d kinds of allocation, or live pages in more than %u runs of %d frames, which is the limit. Read a part of it with --time",
		kmem->recording->name, KMEM_KINDS_MAX, FRAME_RUNS_MAX, FRAME_RUN);
}

static int take_sample(void *state, const struct sample *sample)
{
	static kmem_taker *const takers[] = {
		[KMEM_KMALLOC] = kmem_slab_allocate,	 [KMEM_CACHE_ALLOC] = kmem_slab_allocate,
		[KMEM_KFREE] = kmem_slab_release,	 [KMEM_CACHE_FREE] = kmem_slab_release,
		[KMEM_PAGE_ALLOC] = kmem_pages_allocate, [KMEM_PAGE_FREE] = kmem_pages_release,
	};
	struct kmem *kmem = state;
	const struct kmem_layout *layout = &kmem->decoder.layouts[sample->event->index];
	struct kmem_result *result =
		&kmem->results[layout->action >= KMEM_PAGE_ALLOC ? KMEM_PAGES : KMEM_SLAB];
	uint64_t time = sample_time(sample);
	int ret;

	if (layout->action == KMEM_NO_ACTION || !result->is_measured)
		return 0;
	if (unlikely(sample->raw.size < layout->size))
		return explain(kmem, -EBADMSG);
	result->ledger.now = time;
	if (unlikely(time >= result->ledger.slot_end)) {
		if (!kmem->has_begun && (ret = begin_events(kmem, time)))
			return ret;
		kmem_ledger_advance(&result->ledger, time);
	}
	ret = takers[layout->action](kmem, sample, layout);
	return likely(!ret) ? 0 : explain(kmem, ret);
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
	if (ret != -EBADMSG)
		return ret;
	recording_mark_damaged(kmem->recording, "its description of the kernel is damaged");
	return 0;
}

static void open_books(struct kmem *kmem, enum kmem_allocator allocator, unsigned int actions)
{
	const struct kmem_options *options = &kmem->options;
	struct kmem_result *result = &kmem->results[allocator];

	result->is_measured = !options->skips[allocator] && (kmem->decoder.actions & actions);
	kmem_ledger_init(&result->ledger);
	result->ledger.parts_addresses_by_kind = allocator == KMEM_PAGES;
	if (options->wants[KMEM_BY_ADDRESS])
		result->ledger.keeps_addresses = options->live ? ADDRESSES_LIVE : ADDRESSES_ALL;
}

int kmem_begin(struct kmem *kmem, struct model *model, const struct kmem_options *options,
	       struct error *err)
{
	struct recording *recording = model->recording;
	int ret;

	*kmem = (struct kmem){ .model = model,
			       .recording = recording,
			       .options = *options,
			       .err = err,
			       .symbols.path = options->kallsyms };
	ret = kmem_decoder_init(&kmem->decoder, recording, err);
	if (ret)
		return ret;
	open_books(kmem, KMEM_SLAB, KMEM_SLAB_ACTIONS);
	open_books(kmem, KMEM_PAGES, KMEM_PAGE_ACTIONS);
	if (!kmem_is_measured(kmem))
		return 0;
	frame_table_init(&kmem->frames);
	kmem_callchain_init(kmem);
	ret = kmem_slab_init(kmem);
	return ret ? ret
		   : model_add(model, (struct consumer){ kmem, true, take_sample, take_record,
							 take_payload,
							 .needs = options->wants[KMEM_BY_PROCESS]
									  ? NEEDS_PROCESS
									  : 0 });
}

int kmem_finish(struct kmem *kmem)
{
	const struct time_span *span = &kmem->options.span;
	uint64_t end = recording_end(kmem->recording);
	int ret = kmem->has_begun ? 0 : begin_events(kmem, end);

	kmem->end = MAX_OF(span->end ? MIN_OF(span->end, end) : end, kmem->start);
	ret = ret ? ret : kernel_symbols_load(&kmem->symbols, kmem->recording, kmem->err);
	ret = ret ? ret : kmem_slab_identify(kmem);
	for (enum kmem_allocator allocator = 0; !ret && allocator < KMEM_ALLOCATORS; allocator++) {
		kmem_ledger_close(&kmem->results[allocator].ledger, kmem->end);
		ret = kmem_make_tables(kmem, allocator);
	}
	ret = ret ? ret : kmem_check_counters(kmem);
	if (!ret)
		kmem_add_caveats(kmem);
	return ret;
}

static void free_result(struct kmem_result *result)
{
	kmem_ledger_free(&result->ledger);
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
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
		free_result(&kmem->results[i]);
	vec_free(&kmem->checks);
	notes_free(&kmem->notes);
	kmem_decoder_free(&kmem->decoder);
	kernel_symbols_free(&kmem->symbols);
	vec_free(&kmem->layout.caches);
	names_free(&kmem->names);
	hash_free(&kmem->objects);
	frame_table_free(&kmem->frames);
	vec_free(&kmem->blocks);
	hash_free(&kmem->frame_roles);
}

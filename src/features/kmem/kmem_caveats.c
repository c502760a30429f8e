/* What the traced allocations leave out: set beside the kernel's counters, and said in words. */
#include "features/kmem/kmem_parts.h"

static uint64_t live_of(const struct kmem_result *result, enum kmem_owner owner)
{
	vec_foreach(row, &result->owners)
		if (row->kind.owner == owner)
			return kmem_live(&row->account);
	return 0;
}

static struct kmem_check check_of(const struct kmem *kmem, const char *name, enum memory_stat first,
				  enum memory_stat last, enum kmem_allocator allocator,
				  uint64_t traced)
{
	return (struct kmem_check){ name, memory_counters_sum(&kmem->counters[0], first, last),
				    memory_counters_sum(&kmem->counters[1], first, last),
				    kmem->results[allocator].is_measured, (int64_t)traced };
}

int kmem_check_counters(struct kmem *kmem)
{
	const struct kmem_result *pages = &kmem->results[KMEM_PAGES];
	uint64_t older_freed = kmem->tracker.accounts[KMEM_PAGES].older_freed;
	const struct kmem_check checks[] = {
		{ "used", memory_counters_used(&kmem->counters[0]),
		  memory_counters_used(&kmem->counters[1]), pages->is_measured,
		  (int64_t)(kmem_live(&pages->total) - older_freed) },
		check_of(kmem, "anonymous", MEMSTAT_ANONYMOUS, MEMSTAT_ANONYMOUS, KMEM_PAGES,
			 live_of(pages, OWNER_ANONYMOUS)),
		check_of(kmem, "page_cache", MEMSTAT_PAGE_CACHE, MEMSTAT_SHMEM, KMEM_PAGES,
			 live_of(pages, OWNER_PAGE_CACHE)),
		check_of(kmem, "page_tables", MEMSTAT_PAGE_TABLES, MEMSTAT_PAGE_TABLES, KMEM_PAGES,
			 live_of(pages, OWNER_PAGE_TABLES)),
		check_of(kmem, "slab", MEMSTAT_SLAB_RECLAIMABLE, MEMSTAT_SLAB_UNRECLAIMABLE,
			 KMEM_SLAB, kmem_live(&kmem->results[KMEM_SLAB].total)),
	};

	if (kmem->counter_readings < 2 || !time_span_is_all(kmem->options.span) ||
	    kmem->options.filters)
		return 0;
	return vec_append_all(&kmem->checks, checks, ARRAY_SIZE(checks));
}

static bool lacks_tracepoints(const struct kmem *kmem)
{
	unsigned int needed = (kmem->results[KMEM_SLAB].is_measured ? KMEM_SLAB_ACTIONS : 0) |
			      (kmem->results[KMEM_PAGES].is_measured ? KMEM_PAGE_ACTIONS : 0);

	return needed & ~kmem->reader.decoder.actions;
}

bool kmem_lacks_events(const struct kmem *kmem)
{
	return kmem->reader.decoder.is_sampled || lacks_tracepoints(kmem);
}

static void note_gaps(struct kmem *kmem)
{
	const struct recording *recording = kmem->recording;
	struct notes *notes = &kmem->notes;

	if (losses_total(&recording->losses))
		notes_add(
			notes, NOTE_WARNING, "kmem_events_lost",
			"With events lost, allocated and freed bytes are lower bounds, and live bytes and trends may be wrong either way.");
	if (kmem->reader.decoder.is_sampled)
		notes_add(
			notes, NOTE_WARNING, "kmem_sampled",
			"The tracepoints were sampled, so most allocations and frees are missing and these figures are not totals. Record with: memtype kmem record");
	if (lacks_tracepoints(kmem))
		notes_add(
			notes, NOTE_WARNING, "kmem_tracepoints_missing",
			"Only some of the allocation and free tracepoints were recorded, so freed, net and live bytes are not to be trusted. Record with: memtype kmem record");
	if (recording->session.target == TARGET_UNKNOWN)
		notes_add(
			notes, NOTE_INFO, "kmem_target_unknown",
			"perf's file does not say what was recorded. Unless it was the whole machine, live bytes are an upper bound and no proof of a leak. What perf itself caused, such as the cache of its file, is included.");
	else if (recording->session.target != TARGET_MACHINE)
		notes_add(
			notes, NOTE_WARNING, "kmem_partial_target",
			"Only a part of the machine was recorded. Frees by other tasks, on other CPUs, through RCU and at exit are missing, so live bytes are an upper bound and no proof of a leak. 'memtype kmem record -a' sees them.");
	if (kmem->options.wants[KMEM_BY_PROCESS] || kmem->options.filters)
		notes_add(
			notes, NOTE_INFO, "kmem_charged_to_allocator",
			"Memory counts for the process that allocated it, whoever uses it now. A process's live bytes are an upper bound and no proof of a leak.");
}

/* These explain tables that the one screen leaves out. */
static void note_details(struct kmem *kmem)
{
	notes_add(
		&kmem->notes, NOTE_INFO, "kmem_untraced_paths",
		"Bulk allocations and frees have no tracepoint. A free that was missed shows as implied once its address is used again, and as live until then. Slab is made of pages: do not add the two.%s",
		kmem->checks.count
			? " Unexplained bytes come from those paths, and from just before and after the tracing. Except for 'used', they also hold frees of older memory and the recorder's own pages; and the kernel counts whole slabs, not objects."
			: "");
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
		vec_foreach(site, &kmem->results[i].growth)
			if (site->growth.trend == TREND_UNCLEAR)
				notes_add(
					&kmem->notes, NOTE_INFO, "kmem_unclear_trend",
					"An unclear trend is no sign of a leak: more of that site's frees went unrecorded than it rose by.");
}

void kmem_add_caveats(struct kmem *kmem)
{
	const struct kmem_result *slab = &kmem->results[KMEM_SLAB];
	bool has_symbols = kmem->symbols.table.symbols.count;
	struct notes *notes = &kmem->notes;

	note_gaps(kmem);
	if (!kmem->options.is_brief)
		note_details(kmem);
	if (!has_symbols)
		notes_add(
			notes, NOTE_INFO, "no_kernel_symbols",
			"There are no kernel symbols of the recorded boot, so call sites have no names. Save its /proc/kallsyms as root, and add --kallsyms FILE.");
	if (kmem->results[KMEM_PAGES].is_measured &&
	    (kmem->reader.lacks_call_chains || !has_symbols))
		notes_add(
			notes, NOTE_INFO, "kmem_no_page_callers",
			"Without %s, pages have no call site, and their owners are told from the flags of the request alone.",
			kmem->reader.lacks_call_chains ? "call chains" : "symbols");
	if (kmem->options.wants[KMEM_BY_STACK] && !kmem->reader.decoder.has_stacks)
		notes_add(
			notes, NOTE_WARNING, "kmem_short_stacks",
			"The recording has no whole call chains, so a stack of slab is only its call site, and one of pages is cut short. Record with: memtype kmem record -g");
	if (slab->is_measured && kmem->options.wants[KMEM_BY_CACHE])
		notes_add(
			notes, NOTE_INFO, "kmem_merged_caches",
			"The kernel merges caches of like size under the name of the first, unless it is booted with slab_nomerge.");
	if (kmem->reader.decoder.lacks_frames)
		notes_add(
			notes, NOTE_WARNING, "kmem_no_frames",
			"This kernel traces pages without frame numbers. Their memory type is unknown, and partial frees assume a struct page of 64 bytes.");
	if (kmem->recording->map_origin == MAP_NONE)
		notes_add(
			notes, NOTE_WARNING, "kmem_no_map",
			"The file has no memory map, so memory types are unknown. Save /proc/iomem as root on the recorded machine, and add --iomem FILE.");
	else if (slab->types.count && vec_last(&slab->types)->type == MEMORY_UNKNOWN)
		notes_add(
			notes, NOTE_INFO, "kmem_slab_type_unknown",
			"The memory type of slab objects under N/A is unknown. Their addresses are virtual, and placing them takes a recording by memtype that could read /proc/kcore.");
}

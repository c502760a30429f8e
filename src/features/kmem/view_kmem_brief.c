#include "features/kmem/view_kmem_parts.h"

#include "base/units.h"

#define FRAMES_SHOWN 6

static uint64_t per_minute(double per_second)
{
	return round_saturating(per_second * SECONDS_PER_MINUTE);
}

static const char *subject_of(const struct kmem *kmem)
{
	if (kmem->options.filters)
		return "The chosen tasks' kernel memory";
	if (kmem->results[KMEM_SLAB].is_measured != kmem->results[KMEM_PAGES].is_measured)
		return kmem->results[KMEM_SLAB].is_measured ? "Slab memory"
							    : "Kernel memory in pages";
	return "Kernel memory";
}

static void add_growing(struct doc_node *root, const struct kmem *kmem)
{
	const struct kmem_verdict *verdict = &kmem->verdict;
	const struct kmem_row *first = &verdict->sites[0].row;

	/* The sentence names a site of the allocator whose rate it gives. */
	for (size_t i = verdict->site_count; i--;)
		if (verdict->sites[i].row.allocator == verdict->allocator &&
		    verdict->sites[i].growth.trend == TREND_GROWING)
			first = &verdict->sites[i].row;
	doc_paragraph(root, "%s is growing by %s a minute in %s, fastest at %s%s.",
		      subject_of(kmem), format_size(per_minute(verdict->per_second)).text,
		      verdict->allocator == KMEM_SLAB ? "slab" : "pages",
		      view_kmem_site_label(root, kmem, first->kind.call_site),
		      first->kind.owner == OWNER_SLAB_RECLAIMABLE
			      ? ", whose cache the kernel gives back when memory runs short"
			      : "");
}

static void add_sentence(struct doc_node *root, const struct kmem *kmem)
{
	struct short_text length = format_duration(kmem->end - kmem->start);

	switch (kmem->verdict.state) {
	case KMEM_GROWING:
		add_growing(root, kmem);
		break;
	case KMEM_LEVEL:
		doc_paragraph(root, "%s is level: no call site kept growing in the %s recorded.",
			      subject_of(kmem), length.text);
		break;
	case KMEM_TOO_BRIEF:
		doc_paragraph(root, "No verdict: %s is too brief to tell. Record for %s or more.",
			      length.text, format_duration(KMEM_LEVEL_MIN_NS).text);
		break;
	case KMEM_UNSTEADY:
		doc_paragraph(
			root,
			"No verdict: live bytes rose in the %s recorded, but not steadily. Record for longer.",
			length.text);
		break;
	case KMEM_UNTRACED:
		doc_paragraph(
			root,
			"No verdict: the kernel's counters rose by %s more than was traced. vmalloc and network drivers take pages with no trace: see /proc/vmallocinfo.",
			format_size(kmem->verdict.untraced).text);
		break;
	case KMEM_EVENTS_MISSING:
		doc_paragraph(root, "No verdict: not every allocation and free was recorded.");
		break;
	}
}

void view_kmem_verdict(struct doc_node *root, const struct kmem *kmem)
{
	static const char *const names[] = {
		[KMEM_TOO_BRIEF] = "too_brief", [KMEM_LEVEL] = "level",
		[KMEM_GROWING] = "growing",	[KMEM_UNSTEADY] = "unsteady",
		[KMEM_UNTRACED] = "untraced",	[KMEM_EVENTS_MISSING] = "events_missing",
	};
	const struct kmem_verdict *verdict = &kmem->verdict;
	struct doc_node *section = doc_section(root, "growth", NULL);
	bool grows = verdict->state == KMEM_GROWING;

	doc_field(section, "verdict", NULL, value_text(names[verdict->state]));
	doc_field(section, "allocator", NULL,
		  value_if(grows, value_text(kmem_allocator_key(verdict->allocator))));
	doc_field(section, "bytes_per_second", NULL,
		  value_if(grows, value_size(verdict->per_second)));
	add_sentence(root, kmem);
}

static void add_totals(struct doc_node *root, const struct kmem *kmem)
{
	static const struct doc_column columns[] = {
		{ NULL, "Memory type", DOC_SHRINKS },
		{ NULL, "In" },
		{ NULL, "Allocated", DOC_SPARE },
		{ NULL, "Net" },
		{ NULL, "Implied freed" },
		{ NULL, "Live" },
		{ NULL, "Kernel's" },
	};
	struct doc_node *table = doc_table(root, NULL, "Totals by memory type", columns);

	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++)
		vec_foreach(row, &kmem->results[allocator].types)
			doc_row(table,
				value_text(memory_type_name(&kmem->recording->types, row->type)),
				value_text(kmem_allocator_title(allocator)),
				value_bytes(row->account.allocated),
				value_bytes(row->account.allocated - row->account.freed),
				value_bytes(row->account.implied_freed),
				value_bytes(kmem_live(&row->account)),
				value_bytes(row->kernel_live));
}

static void add_top_sites(struct doc_node *root, const struct kmem *kmem)
{
	static const struct doc_column columns[] = {
		{ NULL, "Call site", DOC_SHRINKS },
		{ NULL, "In" },
		{ NULL, "Trend" },
		{ NULL, "Live" },
		{ NULL, "A minute", DOC_OPTIONAL },
		{ NULL, "Cache", DOC_OPTIONAL | DOC_SHRINKS | DOC_SPARE },
	};
	struct doc_node *table = doc_table(root, NULL, "", columns);

	for (size_t i = 0; i < kmem->verdict.site_count; i++) {
		const struct kmem_growth_row *site = &kmem->verdict.sites[i];

		doc_row(table,
			value_text(view_kmem_site_label(table, kmem, site->row.kind.call_site)),
			value_text(kmem_allocator_title(site->row.allocator)),
			value_text(trend_name(site->growth.trend)),
			value_bytes(kmem_live(&site->row.account)),
			value_if(site->growth.trend <= TREND_UNCLEAR,
				 value_bytes(per_minute(site->growth.per_second))),
			value_text(site->row.kind.cache));
	}
}

void view_kmem_brief(struct doc_node *root, const struct kmem *kmem)
{
	add_totals(root, kmem);
	add_top_sites(root, kmem);
	if (kmem->options.wants_recorded_stacks && kmem->verdict.stack)
		view_kmem_stack_line(root, kmem, "Largest stack", kmem->verdict.stack,
				     FRAMES_SHOWN);
	for (enum kmem_allocator allocator = 0;
	     !kmem->options.wants_recorded_stacks && allocator < KMEM_ALLOCATORS; allocator++)
		view_kmem_stack_list(root, kmem, allocator);
	if (kmem->options.wants_recorded_stacks)
		doc_paragraph(root, "For more, add --details, --caller, --process or --stack.");
}

#include "features/kmem/view_kmem.h"

#include "base/units.h"
#include "features/inspect/view_recording.h"

#define LEVELS_SHOWN 6

static struct value measured(const struct kmem_view *view, struct value value)
{
	return value_if(view->result->is_measured, value);
}

/* With --live, people see nothing of what is gone. */
static const char *unless_live(const struct kmem_view *view, const char *title)
{
	return view->kmem->options.live ? NULL : title;
}

static const char *only_for(const struct kmem_view *view, enum kmem_allocator allocator,
			    const char *title)
{
	return view->allocator == allocator ? title : NULL;
}

static void add_bytes(const struct kmem_view *view)
{
	const struct kmem_account *total = &view->result->total;
	struct doc_node *bytes = doc_section(view->section, "bytes", "");
	/* A filter hides allocations, so their frees cannot be told from those of older memory. */
	bool knows_older = view->allocator == KMEM_PAGES && !view->kmem->options.filters;
	const struct {
		const char *key, *title;
		struct value value;
	} fields[] = {
		{ "requested", only_for(view, KMEM_SLAB, unless_live(view, "Requested")),
		  value_bytes(total->requested) },
		{ "allocated", unless_live(view, "Allocated"), value_bytes(total->allocated) },
		{ "freed", unless_live(view, "Freed"), value_bytes(total->freed) },
		{ "net", "Net", value_bytes(total->allocated - total->freed) },
		{ "implied_freed", "Implied freed", value_bytes(total->implied_freed) },
		{ "live", "Live", value_bytes(kmem_live(total)) },
		{ "kernel_live", "Live, the kernel's own",
		  value_bytes(growth_level(&view->accounts->kernel_live)) },
		{ "peak", "Peak live", value_bytes(view->accounts->peak) },
		{ "older_freed",
		  only_for(view, KMEM_PAGES, unless_live(view, "Older memory freed")),
		  value_if(knows_older, value_bytes(view->accounts->older_freed)) },
		{ "change", only_for(view, KMEM_PAGES, unless_live(view, "Change in memory held")),
		  value_if(knows_older,
			   value_signed_bytes(
				   (int64_t)(kmem_live(total) - view->accounts->older_freed))) },
		{ "failed", view->accounts->failures ? "Failed" : NULL,
		  value_bytes(view->accounts->failed_bytes) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		doc_field(bytes, fields[i].key, fields[i].title, measured(view, fields[i].value));
}

struct kmem_view view_kmem_begin(struct doc_node *parent, const struct kmem *kmem,
				 enum kmem_allocator allocator, bool is_shown)
{
	const char *key = kmem_allocator_key(allocator);
	struct kmem_view view = { kmem, &kmem->results[allocator],
				  &kmem->tracker.accounts[allocator], allocator };

	is_shown &= view.result->is_measured;
	view.section = doc_section(parent, key, is_shown ? kmem_allocator_title(allocator) : NULL);
	doc_csv_field(view.section, "allocator", NULL, value_text(key));
	add_bytes(&view);
	return view;
}

static void add_counts(const struct kmem_view *view)
{
	const struct kmem_result *result = view->result;
	const struct kmem *kmem = view->kmem;
	struct doc_node *counts = doc_section(view->section, "counts", "");
	bool is_slab = view->allocator == KMEM_SLAB;
	const struct {
		const char *key, *title;
		struct value value;
	} fields[] = {
		{ "allocations", unless_live(view, "Allocations"),
		  value_count(result->total.allocations) },
		{ "frees", unless_live(view, "Frees"), value_count(view->accounts->frees) },
		{ "older_frees", unless_live(view, "Unmatched frees"),
		  value_if(!kmem->options.filters, value_count(view->accounts->older_frees)) },
		{ "failures", unless_live(view, "Failures"),
		  value_count(view->accounts->failures) },
		{ "live", "Live allocations", value_count(result->total.live_allocations) },
		{ "cross_node",
		  only_for(view, KMEM_SLAB, unless_live(view, "Cross-node allocations")),
		  value_if(is_slab && !kmem->reader.lacks_cpu_nodes,
			   value_count(view->accounts->cross_node)) },
		{ "ping_pongs", only_for(view, KMEM_SLAB, unless_live(view, "Ping-pong frees")),
		  value_if(is_slab, value_count(result->total.ping_pongs)) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		doc_field(counts, fields[i].key, fields[i].title, measured(view, fields[i].value));
}

static void add_fragmentation(const struct kmem_view *view)
{
	const struct kmem_account *total = &view->result->total;
	bool is_slab = view->allocator == KMEM_SLAB, live = view->kmem->options.live;
	struct doc_node *section = doc_section(view->section, NULL, "");

	doc_field(section, "fragmentation", is_slab && !live ? "Internal fragmentation" : NULL,
		  value_if(is_slab, value_share(kmem_figures(total, false).fragmentation)));
	doc_field(section, "live_fragmentation", is_slab && live ? "Internal fragmentation" : NULL,
		  value_if(is_slab, value_share(kmem_figures(total, true).fragmentation)));
}

/* From the start of the recording to the end of @slot. */
static uint64_t slot_end(const struct kmem_view *view, size_t slot)
{
	const struct growth_clock *clock = &view->accounts->clock;

	return slot == clock->slot ? view->kmem->end - view->kmem->start
				   : (uint64_t)(slot + 1) << clock->shift;
}

static void add_timeline(const struct kmem_view *view)
{
	static const struct doc_column columns[] = {
		{ "seconds" }, { "live" }, { "lowest" }, { "highest" }, { "kernel_live" },
	};
	const struct kmem_accounts *accounts = view->accounts;
	struct doc_node *table =
		doc_table(view->section, "timeline", NULL, columns, ARRAY_SIZE(columns));

	for (size_t i = 0; view->result->is_measured && i <= accounts->clock.slot; i++) {
		const struct growth_slot *slot = &accounts->live.slots[i];

		doc_row(table, value_seconds(slot_end(view, i)), value_bytes(slot->last),
			value_bytes(slot->low), value_bytes(slot->high),
			value_bytes(accounts->kernel_live.slots[i].last));
	}
	doc_field(view->section, "peak_seconds", NULL,
		  value_if(accounts->peak,
			   value_seconds(MAX_OF(accounts->peak_time, view->kmem->start) -
					 view->kmem->start)));
}

/* The timeline, in a few columns for people. */
static void add_levels(const struct kmem_view *view)
{
	const struct kmem_accounts *accounts = view->accounts;
	const struct growth_series *series[] = { &accounts->live, &accounts->kernel_live };
	size_t slots[LEVELS_SHOWN];
	struct doc_node *table;

	if (accounts->clock.slot < LEVELS_SHOWN)
		return;
	table = doc_table(
		view->section, NULL,
		doc_format(view->section, "%s over time", kmem_allocator_title(view->allocator)),
		&(struct doc_column){ NULL, "After" }, 1);
	for (size_t i = 0; i < LEVELS_SHOWN; i++) {
		slots[i] = (accounts->clock.slot + 1) * (i + 1) / LEVELS_SHOWN - 1;
		doc_column(table, (struct doc_column){
					  NULL, format_duration(slot_end(view, slots[i])).text });
	}
	for (size_t row = 0; row < ARRAY_SIZE(series); row++) {
		doc_row(table, value_text(row ? "The kernel's own" : "Live"));
		for (size_t i = 0; i < LEVELS_SHOWN; i++)
			doc_row(table, value_bytes(series[row]->slots[slots[i]].last));
	}
}

static void add_checks(struct doc_node *root, const struct kmem *kmem)
{
	static const struct doc_column columns[] = {
		{ "counter", "Counter" }, { "start", "At start" }, { "end", "At end" },
		{ "change", "Change" },	  { "traced", "Traced" },  { "unexplained", "Unexplained" },
	};
	struct doc_node *table =
		doc_table(root, "kernel_counters",
			  kmem->options.is_brief ? NULL : "The kernel's own counters", columns,
			  ARRAY_SIZE(columns));

	vec_foreach(check, &kmem->checks) {
		uint64_t change = check->end - check->start;

		doc_row(table, value_text(check->name), value_bytes(check->start),
			value_bytes(check->end), value_signed_bytes((int64_t)change),
			value_if(check->is_traced, value_signed_bytes(check->traced)),
			value_if(check->is_traced,
				 value_signed_bytes((int64_t)(change - (uint64_t)check->traced))));
	}
}

void view_kmem(struct doc_node *root, const struct kmem *kmem)
{
	view_recording_quality(root, kmem->model);
	view_recording_origin(root, kmem->recording, false);
	doc_field(root, "seconds", NULL, value_seconds(kmem->end - kmem->start));
	doc_field(root, "page_size", NULL, value_bytes(kmem->reader.decoder.page_size));
	doc_field(root, "live_only", NULL, value_bool(kmem->options.live));
	view_kmem_verdict(root, kmem);
	if (kmem->options.is_brief)
		view_kmem_brief(root, kmem);
	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++) {
		struct kmem_view view =
			view_kmem_begin(root, kmem, allocator, !kmem->options.is_brief);

		add_counts(&view);
		add_fragmentation(&view);
		add_timeline(&view);
		add_levels(&view);
		view_kmem_growth(&view);
		view_kmem_types(&view);
		view_kmem_tables(&view);
	}
	add_checks(root, kmem);
	if (root)
		notes_add_all(&root->doc->notes, &kmem->notes);
}

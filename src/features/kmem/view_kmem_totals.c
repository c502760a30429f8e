#include "features/kmem/view_kmem_totals.h"

static struct value measured(const struct kmem_view *view, struct value value)
{
	return value_if(view->result->is_measured, value);
}

/* With --live, text leaves out the figures that include freed memory. */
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

void view_kmem_counts(const struct kmem_view *view)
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
	add_fragmentation(view);
}

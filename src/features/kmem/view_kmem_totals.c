/* The section of one allocator, with its totals. */
#include "features/kmem/view_kmem_parts.h"

static void add_total(const struct kmem_view *view, struct doc_node *parent, const char *key,
		      const char *title, struct value value)
{
	doc_field(parent, key, title, value_if(view->result->is_measured, value));
}

static void add_bytes(const struct kmem_view *view)
{
	const struct kmem_account *total = &view->result->total;
	const struct kmem_accounts *accounts = view->accounts;
	struct doc_node *node = doc_section(view->section, "bytes", "");
	/* With --live, text leaves out the figures that include freed memory. */
	bool all = !view->kmem->options.live, is_slab = view->allocator == KMEM_SLAB;
	/* A filter hides allocations, so their frees cannot be told from those of older memory. */
	bool knows_older = !is_slab && !view->kmem->options.filters;
	int64_t change = (int64_t)(kmem_live(total) - accounts->older_freed);

	add_total(view, node, "requested", title_if(all && is_slab, "Requested"),
		  value_bytes(total->requested));
	add_total(view, node, "allocated", title_if(all, "Allocated"),
		  value_bytes(total->allocated));
	add_total(view, node, "freed", title_if(all, "Freed"), value_bytes(total->freed));
	add_total(view, node, "net", "Net", value_bytes(total->allocated - total->freed));
	add_total(view, node, "implied_freed", "Implied freed", value_bytes(total->implied_freed));
	add_total(view, node, "live", "Live", value_bytes(kmem_live(total)));
	add_total(view, node, "kernel_live", "Live, the kernel's own",
		  value_bytes(growth_level(&accounts->kernel_live)));
	add_total(view, node, "peak", "Peak live", value_bytes(accounts->peak));
	add_total(view, node, "older_freed", title_if(all && !is_slab, "Older memory freed"),
		  value_if(knows_older, value_bytes(accounts->older_freed)));
	add_total(view, node, "change", title_if(all && !is_slab, "Change in memory held"),
		  value_if(knows_older, value_signed_bytes(change)));
	add_total(view, node, "failed", title_if(accounts->failures, "Failed"),
		  value_bytes(accounts->failed_bytes));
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

void view_kmem_counts(const struct kmem_view *view)
{
	const struct kmem_account *total = &view->result->total;
	const struct kmem_accounts *accounts = view->accounts;
	const struct kmem *kmem = view->kmem;
	struct doc_node *node = doc_section(view->section, "counts", "");
	bool all = !kmem->options.live, is_slab = view->allocator == KMEM_SLAB;

	add_total(view, node, "allocations", title_if(all, "Allocations"),
		  value_count(total->allocations));
	add_total(view, node, "frees", title_if(all, "Frees"), value_count(accounts->frees));
	add_total(view, node, "older_frees", title_if(all, "Unmatched frees"),
		  value_if(!kmem->options.filters, value_count(accounts->older_frees)));
	add_total(view, node, "failures", title_if(all, "Failures"),
		  value_count(accounts->failures));
	add_total(view, node, "live", "Live allocations", value_count(total->live_allocations));
	add_total(view, node, "cross_node", title_if(all && is_slab, "Cross-node allocations"),
		  value_if(is_slab && !kmem->reader.lacks_cpu_nodes,
			   value_count(accounts->cross_node)));
	add_total(view, node, "ping_pongs", title_if(all && is_slab, "Ping-pong frees"),
		  value_if(is_slab, value_count(total->ping_pongs)));

	node = doc_section(view->section, NULL, "");
	doc_field(node, "fragmentation", title_if(all && is_slab, "Internal fragmentation"),
		  value_if(is_slab, value_share(kmem_figures(total, false).fragmentation)));
	doc_field(node, "live_fragmentation", title_if(!all && is_slab, "Internal fragmentation"),
		  value_if(is_slab, value_share(kmem_figures(total, true).fragmentation)));
}

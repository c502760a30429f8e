#include "features/kmem/view_kmem_parts.h"

#include <inttypes.h>

#include "base/units.h"
#include "features/inspect/view_recording.h"

#define LEVELS_SHOWN 6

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
	struct doc_node *table = doc_table(view->section, "timeline", NULL, columns);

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

/* The timeline, reduced to a few columns for text. */
static void add_levels(const struct kmem_view *view)
{
	const struct kmem_accounts *accounts = view->accounts;
	const struct growth_series *series[] = { &accounts->live, &accounts->kernel_live };
	size_t slots[LEVELS_SHOWN];
	struct doc_node *table;

	if (accounts->clock.slot < LEVELS_SHOWN)
		return;
	table = doc_table_of(
		view->section, NULL,
		doc_format(view->section, "%s over time", kmem_allocator_title(view->allocator)),
		&(struct doc_column){ NULL, "After" }, 1);
	for (size_t i = 0; i < LEVELS_SHOWN; i++) {
		slots[i] = (accounts->clock.slot + 1) * (i + 1) / LEVELS_SHOWN - 1;
		doc_columns(table, { NULL, format_duration(slot_end(view, slots[i])).text });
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
			  kmem->options.is_brief ? NULL : "The kernel's own counters", columns);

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

		view_kmem_counts(&view);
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

void view_kmem_folded(struct buffer *out, const struct kmem *kmem)
{
	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++)
		vec_foreach(row, &kmem->results[allocator].tables[KMEM_BY_STACK]) {
			if (!kmem_live(&row->account) ||
			    kmem_row_repeats_slab(kmem, allocator, row))
				continue;
			buffer_printf(out, "%s;", kmem_allocator_key(allocator));
			view_kmem_fold_stack(out, kmem, row->stack);
			buffer_printf(out, " %" PRIu64 "\n", kmem_live(&row->account));
		}
}

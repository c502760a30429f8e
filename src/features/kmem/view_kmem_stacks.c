/* Stacks: for people from the allocating function outwards, and folded for flame graphs. */
#include "features/kmem/view_kmem_parts.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

/* A sample has no room for more. */
#define FRAMES_MAX (UINT16_MAX / sizeof(uint64_t))

/* Spaces and semicolons divide a folded line, so a name may have neither. */
static void add_word(struct buffer *out, const char *name)
{
	size_t start = out->size;

	text_escape(out, name);
	for (size_t at = start; at < out->size; at++)
		if (out->data[at] == ' ' || out->data[at] == ';')
			out->data[at] = '_';
}

static void add_function(struct buffer *out, const struct kmem *kmem, uint64_t address)
{
	const struct kernel_symbol *symbol = kallsyms_find(&kmem->symbols.table, address);

	if (!symbol || kmem->options.raw_ip) {
		buffer_printf(out, "0x%" PRIx64, address);
		return;
	}
	add_word(out, symbol->name);
	if (!symbol->module)
		return;
	buffer_add_char(out, '[');
	add_word(out, symbol->module);
	buffer_add_char(out, ']');
}

/* Unless it is folded, it goes from the innermost function outwards, and stops after @most. */
static void add_stack(struct buffer *out, const struct kmem *kmem, uint32_t stack, bool is_folded,
		      size_t most)
{
	const struct kmem_stack *stacks = kmem->reader.catalog.stacks.items;
	uint64_t functions[FRAMES_MAX];
	size_t count = 0;

	for (; stack && count < FRAMES_MAX; stack = stacks[stack - 1].inner)
		functions[count++] = stacks[stack - 1].function;
	if (!count)
		buffer_add_string(out, UNKNOWN_NAME);
	for (size_t i = 0; i < MIN_OF(count, most); i++) {
		if (i)
			buffer_add_string(out, is_folded ? ";" : " < ");
		add_function(out, kmem, functions[is_folded ? i : count - 1 - i]);
	}
	if (count > most)
		buffer_add_string(out, " < ...");
}

void view_kmem_fold_stack(struct buffer *out, const struct kmem *kmem, uint32_t stack)
{
	add_stack(out, kmem, stack, true, FRAMES_MAX);
}

void view_kmem_stack_line(struct doc_node *parent, const struct kmem *kmem, const char *label,
			  const struct kmem_row *row, size_t most_frames)
{
	struct buffer text = { 0 };

	add_stack(&text, kmem, row->stack, false, most_frames);
	doc_paragraph(parent, "%s, %s live: %s", label, format_size(kmem_live(&row->account)).text,
		      doc_take_text(parent, &text));
}

void view_kmem_stack_list(struct doc_node *parent, const struct kmem *kmem,
			  enum kmem_allocator allocator)
{
	const struct kmem_rows *rows = &kmem->results[allocator].tables[KMEM_BY_STACK];
	struct doc_node *section;

	if (!rows->count)
		return;
	section = doc_section(parent, NULL,
			      doc_format(parent, "%s by stack, the kernel's own",
					 kmem_allocator_title(allocator)));
	vec_foreach(row, rows)
		view_kmem_stack_line(section, kmem,
				     doc_format(section, "#%td", row - rows->items + 1), row,
				     FRAMES_MAX);
	if (rows->omitted)
		doc_paragraph(section, "Stacks left out: %s, with %s live; -l -1 shows all.",
			      format_count(rows->omitted).text,
			      format_size(rows->omitted_live).text);
}

const char *view_kmem_site_label(struct doc_node *node, const struct kmem *kmem, uint64_t address)
{
	const struct kernel_symbol *symbol = kallsyms_find(&kmem->symbols.table, address);

	if (symbol && !kmem->options.raw_ip)
		return doc_format(node, "%s+0x%" PRIx64 "%s%s%s", symbol->name,
				  address - symbol->address, symbol->module ? " [" : "",
				  symbol->module ? symbol->module : "", symbol->module ? "]" : "");
	return address ? doc_format(node, "0x%" PRIx64, address) : UNKNOWN_NAME;
}

#include "machine/symbols/symbol_table.h"

#include "base/text.h"
#include "base/units.h"

int symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
		     uint32_t rank)
{
	struct symbol symbol = { start, MIN_OF(size, UINT64_MAX - start),
				 (uint32_t)table->names.size, rank };

	if (!symbol.size || !*name || table->symbols.count >= SYMBOLS_MAX ||
	    table->names.size >= SYMBOL_NAMES_MAX)
		return 0;
	buffer_add(&table->names, name, strlen(name) + 1);
	return table->names.failed ? -ENOMEM : vec_append(&table->symbols, symbol);
}

/* A search ends at the last symbol of an address, so the best name goes there. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(b->name, a->name);
}

void symbol_table_sort(struct symbol_table *table)
{
	vec_sort(&table->symbols, compare_symbols);
}

/* Makes one symbol of those that overlap and agree, and drops those that disagree. */
static void settle_overlaps(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols.items;
	size_t kept = 0;

	for (size_t next = 0; next < table->symbols.count;) {
		struct symbol whole = symbols[next++];
		bool agree = true;

		for (;
		     next < table->symbols.count && symbols[next].start - whole.start < whole.size;
		     next++) {
			whole.size = MAX_OF(whole.size,
					    symbols[next].start + symbols[next].size - whole.start);
			agree &= string_equal(symbol_name(table, &whole),
					      symbol_name(table, &symbols[next]));
		}
		if (agree)
			symbols[kept++] = whole;
	}
	table->symbols.count = kept;
}

static bool take_hex(char **line, uint64_t *value)
{
	const char *word = strsep(line, " \t");

	if (!*line)
		return false;
	*line += strspn(*line, " \t");
	return parse_hex(word, value) == 0;
}

int symbol_table_parse_perf_map(struct symbol_table *table, char *text)
{
	struct lines lines = { .rest = text };
	uint64_t start, size;
	int ret = 0;

	for (char *line; !ret && (line = lines_next(&lines));)
		if (take_hex(&line, &start) && take_hex(&line, &size))
			ret = symbol_table_add(table, start, size, line, 0);
	symbol_table_sort(table);
	settle_overlaps(table);
	return ret;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *first = table->symbols.items;

	if (!table->symbols.count)
		return NULL;
	for (size_t left = table->symbols.count; left > 1; left -= left / 2)
		first = first[left / 2].start <= address ? first + left / 2 : first;
	return address - first->start < first->size ? first : NULL;
}

void symbol_table_free(struct symbol_table *table)
{
	vec_free(&table->symbols);
	buffer_free(&table->names);
}

/* The options of attribution, a JIT's perf map, and a line of /proc/PID/maps. */
#include <stdlib.h>

#include "features/loads/attribution/attribution_query.h"
#include "machine/proc/maps.h"
#include "machine/symbols/symbol_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct label label = { "/usr/lib/libc.so.6", 4096, 4096 };
	char *text = strndup((const char *)data, size);
	struct attribution_query query = { 0 };
	struct symbol_table table = { 0 };
	struct error err = { 0 };
	struct proc_map map;

	if (!text)
		return 0;
	attribution_parse_keys(&query, text, &err);
	attribution_parse_sort(&query, text, &err);
	if (!attribution_parse_filter(&query, text, &err))
		attribution_keeps(&query, query.filters.items[0].key, &label);
	vec_free(&query.filters);
	proc_map_parse(&map, text);
	symbol_table_parse_perf_map(&table, text);
	vec_foreach(symbol, &table.symbols)
		if (symbol_table_find(&table, symbol->start + symbol->size - 1) != symbol)
			abort();
	symbol_table_free(&table);
	free(text);
	return 0;
}

/* Functions or variables by address. An address that no symbol is known to cover has none. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

#define SYMBOLS_MAX 16000000
#define SYMBOL_NAMES_MAX GIB
#define PERF_MAP_SIZE_MAX (512 * MIB)

struct symbol {
	uint64_t start;
	uint64_t size;
	uint32_t name; /* an offset in the table's names */
	uint32_t rank; /* among the names of one function, the lowest is shown */
};

/* A zeroed table is empty. */
struct symbol_table {
	VEC(struct symbol) symbols;
	struct buffer names;
	uint64_t end; /* of a file's variables, those without a symbol included */
};

/* Symbols without a size or a name, and those past the limits, are left out. */
int symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
		     uint32_t rank);
/* After the last addition. */
void symbol_table_sort(struct symbol_table *table);

/*
 * Fills and sorts the table from the lines of a JIT's /tmp/perf-PID.map, which it cuts up. They
 * have no times, so addresses that were given to several functions get no name.
 */
int symbol_table_parse_perf_map(struct symbol_table *table, char *text);

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_free(struct symbol_table *table);

static inline const char *symbol_name(const struct symbol_table *table, const struct symbol *symbol)
{
	return table->names.data + symbol->name;
}

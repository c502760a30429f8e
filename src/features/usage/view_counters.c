/* The columns of the kernel's counters, which several tables have. */
#include "features/usage/view_usage.h"

void view_bytes_column(struct doc_node *table, const char *name)
{
	doc_columns(table, { doc_format(table, "%s_bytes", name) });
}

void view_counter_columns(struct doc_node *table)
{
	for (enum memory_stat stat = MEMSTAT_ANONYMOUS; stat <= MEMSTAT_UNEVICTABLE; stat++)
		view_bytes_column(table, memory_stat_name(stat));
	view_bytes_column(table, "kernel");
	view_bytes_column(table, "other");
}

void view_counter_cells(struct doc_node *table, const struct memory_counters *counters, bool known)
{
	for (enum memory_stat stat = MEMSTAT_ANONYMOUS; stat <= MEMSTAT_UNEVICTABLE; stat++)
		doc_row(table, value_if(known, value_bytes(counters->bytes[stat])));
	doc_row(table, value_if(known, value_bytes(memory_counters_kernel(counters))),
		value_if(known, value_bytes(memory_counters_other(counters))));
}

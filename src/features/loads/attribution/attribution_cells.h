/*
 * For attribution alone. While the samples go by they are counted in cells, under words that are
 * cheap to find. Names, filters and merging wait until the end, and cost nothing for each sample.
 */
#pragma once

#include "base/dense_hash.h"
#include "features/loads/attribution/attribution.h"
#include "model/symbols/data_names.h"

#define TIME_STEPS_MAX 20
#define KEY_WORDS_MAX 2
#define FRAME_WORD (UINT64_C(1) << 63) /* marks a kernel frame among the indexes of mappings */
#define WAITING_SAMPLES 16

/* It is counted a few samples later, when the CPU has fetched its cell. */
struct waiting_sample {
	uint64_t hash, time, period, page_size;
	uint64_t words[1 + KEY_WORDS_MAX * ATTRIBUTION_KEYS];
};

struct attribution_cells {
	/* Those of the query, then those that are only filtered on. */
	enum attribution_key keys[ATTRIBUTION_KEYS];
	size_t key_count;
	uint32_t key_set; /* a bit for each */
	/* A cell is words and an amount. The first word holds the measurement and the type. */
	struct dense_hash table;
	struct waiting_sample waiting[WAITING_SAMPLES];
	uint64_t taken, counted;     /* samples; those in between are waiting */
	struct block_table by_block; /* a row for each cell, if the query wants block sums */
	unsigned int needs;	     /* of the model */
	struct processes *processes;
	struct symbolizer symbolizer;
	struct data_names data;
	struct hash small_sizes; /* how many small anonymous mappings of each size had samples */
	uint64_t page_size;
	bool has_time_origin;
	bool failed; /* there was no memory for the name of a label */
};

static inline size_t key_words(enum attribution_key key)
{
	if (key == KEY_TYPE)
		return 0;
	return key == KEY_PROCESS || key == KEY_THREAD || key == KEY_SYMBOL || key_names_data(key)
		       ? 2
		       : 1;
}

/* The kinds of data that @key tells apart. */
static inline unsigned int key_data_kinds(enum attribution_key key)
{
	switch (key) {
	case KEY_MAPPING:
		return DATA_KIND(DATA_PAGE_CACHE);
	case KEY_VARIABLE:
		return DATA_KIND(DATA_VARIABLE);
	case KEY_ALLOCATOR:
		return DATA_KIND(DATA_BLOCK);
	case KEY_DATA:
		return DATA_KIND(DATA_VARIABLE) | DATA_KIND(DATA_BLOCK) |
		       DATA_KIND(DATA_PAGE_CACHE);
	default:
		return 0;
	}
}

static inline bool cells_have_key(const struct attribution_cells *cells, enum attribution_key key)
{
	return cells->key_set >> key & 1;
}

static inline struct amount *cell_amount(const struct attribution_cells *cells, size_t cell)
{
	return (struct amount *)((char *)dense_hash_at(&cells->table, cell) +
				 cells->table.key_size);
}

/* Fills @small_sizes, before the first cell is labelled. */
int attribution_count_small_mappings(struct attribution *attribution);
/* Gives a cell's label for each of the cells' keys, with its names in @attribution. */
int attribution_label_cell(struct attribution *attribution, const uint64_t *words,
			   struct label *labels);
/* Fills the tables from the cells. */
int attribution_fill_tables(struct attribution *attribution);
/* Frees all rows after the first @kept, and counts them as omitted. */
void attribution_omit_rows(struct attribution_table *table, size_t kept);
/* Puts @rows in the query's order, as far as its limit; the others follow in any order. */
void attribution_sort_rows(struct attribution *attribution, struct attribution_row *rows,
			   size_t count);

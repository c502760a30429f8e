/*
 * Filters the cells, and merges those with the same labels into rows.
 *
 * Rows take several times the memory of cells. So under a limit, the cells go through in batches
 * that each make whole rows, and the rows past the limit are dropped after each batch.
 */
#include "features/loads/attribution/attribution_cells.h"

#define BATCH_CELLS 8192

/* A hash key: only as many labels count as the query has keys. */
struct row_key {
	uint64_t measurement;
	struct label labels[ATTRIBUTION_KEYS];
};

static bool passes_filters(const struct attribution *attribution, const struct label *labels)
{
	const struct attribution_cells *cells = attribution->cells;

	for (size_t i = 0; attribution->query->filters.count && i < cells->key_count; i++)
		if (!attribution_keeps(attribution->query, cells->keys[i], &labels[i]))
			return false;
	return true;
}

static void forget_numbers(const struct attribution_query *query, struct label *labels)
{
	for (size_t i = 0; i < query->key_count; i++)
		if (query->keys[i] == KEY_PROCESS || query->keys[i] == KEY_THREAD ||
		    query->keys[i] == KEY_MAPPING)
			labels[i] = (struct label){ labels[i].name, NO_NUMBER };
}

/* Adds the row if it is new. NULL when out of memory. */
static struct attribution_row *find_row(struct attribution *attribution, struct hash *row_numbers,
					const struct row_key *key)
{
	const struct attribution_query *query = attribution->query;
	struct attribution_table *table = &attribution->tables.items[key->measurement];
	size_t size = query->key_count * sizeof(struct label);
	size_t *number = hash_number(row_numbers, key, offsetof(struct row_key, labels) + size);
	struct attribution_row *row;

	if (number && *number)
		return &table->rows.items[*number - 1];
	row = number ? vec_push(&table->rows) : NULL;
	if (!row)
		return NULL;
	*number = table->rows.count;
	row->labels = malloc(MAX_OF(size, 1));
	row->sums = query->wants_block_sums ? calloc(1, sizeof(*row->sums)) : NULL;
	if (!row->labels || (query->wants_block_sums && !row->sums))
		return NULL;
	memcpy(row->labels, key->labels, size);
	return row;
}

static int add_to_row(struct attribution_row *row, uint32_t type, struct amount amount)
{
	size_t at = 0;

	while (at < row->splits.count && memory_type_compare(row->splits.items[at].type, type) < 0)
		at++;
	if ((at == row->splits.count || row->splits.items[at].type != type) &&
	    vec_insert(&row->splits, at, &(struct attribution_split){ type }, 1))
		return -ENOMEM;
	amount_add(&row->splits.items[at].amount, amount);
	amount_add(&row->amount, amount);
	return 0;
}

static int take_cell(struct attribution *attribution, struct hash *row_numbers, uint32_t cell)
{
	const struct attribution_cells *cells = attribution->cells;
	const uint64_t *words = dense_hash_at(&cells->table, cell);
	struct attribution_table *table = &attribution->tables.items[*words >> 32];
	struct amount amount = *cell_amount(cells, cell);
	struct attribution_row *row;
	struct row_key key;

	key.measurement = *words >> 32;
	if (attribution_label_cell(attribution, words, key.labels))
		return -ENOMEM;
	amount_add(&table->all, amount);
	if (attribution->query->wants_block_sums)
		block_sums_merge(&table->sums, &cells->by_block.rows.items[cell]);
	if (!passes_filters(attribution, key.labels)) {
		amount_add(&table->filtered_out, amount);
		return 0;
	}
	if (attribution->query->by_name)
		forget_numbers(attribution->query, key.labels);
	row = find_row(attribution, row_numbers, &key);
	if (row && row->sums)
		block_sums_merge(row->sums, &cells->by_block.rows.items[cell]);
	return row ? add_to_row(row, (uint32_t)*words, amount) : -ENOMEM;
}

void attribution_omit_rows(struct attribution_table *table, size_t kept)
{
	for (; table->rows.count > kept; table->omitted_rows++) {
		struct attribution_row *row = &table->rows.items[--table->rows.count];

		amount_add(&table->omitted, row->amount);
		free(row->labels);
		free(row->sums);
		vec_free(&row->splits);
	}
}

static int merge_batch(struct attribution *attribution, const uint32_t *cells, size_t count)
{
	struct hash row_numbers = { 0 };
	int ret = 0;

	for (size_t i = 0; !ret && i < count; i++)
		ret = take_cell(attribution, &row_numbers, cells[i]);
	hash_free(&row_numbers);
	vec_foreach(table, &attribution->tables) {
		if (!ret && table->rows.count)
			attribution_sort_rows(attribution, table->rows.items, table->rows.count);
		if (attribution->query->limit)
			attribution_omit_rows(table, attribution->query->limit);
	}
	return ret;
}

/* The place of a word that all cells of a row have in common and that tells many apart, or 0. */
static size_t find_batch_word(const struct attribution *attribution)
{
	const struct attribution_query *query = attribution->query;
	size_t found = 0, at = 1;

	for (size_t i = 0; i < query->key_count; at += key_words(query->keys[i++])) {
		if (query->keys[i] == KEY_PAGE)
			return at;
		if (!query->by_name &&
		    (query->keys[i] == KEY_PROCESS || query->keys[i] == KEY_THREAD))
			found = at;
	}
	return found;
}

static size_t batch_of(const struct dense_hash *table, size_t cell, size_t word, size_t batches)
{
	return hash_mix(((const uint64_t *)dense_hash_at(table, cell))[word]) % batches;
}

int attribution_fill_tables(struct attribution *attribution)
{
	const struct dense_hash *table = &attribution->cells->table;
	uint64_t limit = attribution->query->limit;
	size_t word = limit ? find_batch_word(attribution) : 0;
	size_t batches = 1 + (word ? table->count / 4 / MAX_OF(limit, BATCH_CELLS / 4) : 0);
	uint32_t *order = malloc((table->count + 1) * sizeof(*order));
	size_t *starts = calloc(batches + 1, sizeof(*starts));
	int ret = order && starts ? 0 : -ENOMEM;

	/* A counting sort, which fills each batch from its end. */
	for (size_t cell = 0; !ret && cell < table->count; cell++)
		starts[batch_of(table, cell, word, batches)]++;
	for (size_t i = 1; !ret && i <= batches; i++)
		starts[i] += starts[i - 1];
	for (size_t cell = table->count; !ret && cell--;)
		order[--starts[batch_of(table, cell, word, batches)]] = (uint32_t)cell;
	for (size_t i = 0; !ret && i < batches; i++)
		ret = merge_batch(attribution, order + starts[i], starts[i + 1] - starts[i]);
	free(order);
	free(starts);
	return ret;
}

/* Filters the cells, and merges those with the same labels into rows. */
#include "features/loads/attribution/attribution_cells.h"

/* A hash key: only as many labels count as the query has keys. Its row's number follows them. */
struct row_key {
	uint64_t measurement;
	struct label labels[ATTRIBUTION_KEYS];
};

/* A cell that passed the filters. */
struct piece {
	uint32_t measurement;
	uint32_t type;
	size_t row; /* which also finds its labels */
	const struct cell *cell;
};

struct merger {
	struct attribution *attribution;
	struct hash row_numbers; /* each plus 1 */
	VEC(struct piece) pieces;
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

static int add_piece(struct merger *merger, const struct row_key *key, struct piece piece)
{
	struct attribution *attribution = merger->attribution;
	char *entry = hash_insert(&merger->row_numbers, key);
	size_t *number;

	if (!entry)
		return -ENOMEM;
	number = (size_t *)(entry + merger->row_numbers.key_size);
	if (!*number) {
		*number = merger->row_numbers.count;
		for (size_t i = 0; i < attribution->query->key_count; i++)
			if (vec_append(&attribution->labels, key->labels[i]))
				return -ENOMEM;
	}
	piece.row = *number - 1;
	return vec_append(&merger->pieces, piece);
}

static int take_cell(struct merger *merger, uint64_t *words)
{
	struct attribution *attribution = merger->attribution;
	const struct attribution_cells *cells = attribution->cells;
	const struct cell *cell = cell_of(cells, words);
	struct attribution_table *table = &attribution->tables.items[*words >> 32];
	struct row_key key;
	int ret = attribution_label_cell(attribution, words, key.labels);

	if (ret)
		return ret;
	amount_add(&table->all, cell->amount);
	if (attribution->query->wants_block_sums)
		block_sums_merge_row(&table->sums, &cells->by_block, cell->sums);
	if (!passes_filters(attribution, key.labels)) {
		amount_add(&table->filtered_out, cell->amount);
		return 0;
	}
	if (attribution->query->by_name)
		forget_numbers(attribution->query, key.labels);
	key.measurement = *words >> 32;
	return add_piece(
		merger, &key,
		(struct piece){ (uint32_t)key.measurement, (uint32_t)*words, .cell = cell });
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	if (a->measurement != b->measurement)
		return COMPARE(a->measurement, b->measurement);
	return a->row != b->row ? COMPARE(a->row, b->row) : memory_type_compare(a->type, b->type);
}

static struct attribution_row *begin_row(struct attribution *attribution, const struct piece *piece)
{
	struct attribution_table *table = &attribution->tables.items[piece->measurement];
	size_t index = attribution->rows.count++;
	struct attribution_row *row = &attribution->rows.items[index];

	*row = (struct attribution_row){
		.labels = &attribution->labels.items[piece->row * attribution->query->key_count],
		.splits = &attribution->splits.items[attribution->splits.count],
		.sums = attribution->query->wants_block_sums ? &attribution->by_block.items[index]
							     : NULL,
	};
	if (!table->row_count++)
		table->rows = row;
	return row;
}

/* Rows point into the other arrays, which therefore have all their room beforehand. */
static int build_rows(struct merger *merger)
{
	struct attribution *attribution = merger->attribution;
	bool has_block_sums = attribution->query->wants_block_sums;
	size_t rows = merger->row_numbers.count;
	struct attribution_row *row = NULL;

	hash_free(&merger->row_numbers);
	if (vec_reserve(&attribution->rows, rows) ||
	    vec_reserve(&attribution->labels, attribution->labels.count) ||
	    vec_reserve(&attribution->splits, merger->pieces.count) ||
	    vec_extend(&attribution->by_block, has_block_sums ? rows : 0))
		return -ENOMEM;
	vec_sort(&merger->pieces, compare_pieces);
	vec_foreach(piece, &merger->pieces) {
		if (!row || piece->row != piece[-1].row)
			row = begin_row(attribution, piece);
		if (!row->split_count || piece->type != piece[-1].type) {
			attribution->splits.items[attribution->splits.count++] =
				(struct attribution_split){ piece->type };
			row->split_count++;
		}
		amount_add(&vec_last(&attribution->splits)->amount, piece->cell->amount);
		amount_add(&row->amount, piece->cell->amount);
		if (has_block_sums)
			block_sums_merge_row(
				&attribution->by_block.items[attribution->rows.count - 1],
				&attribution->cells->by_block, piece->cell->sums);
	}
	return 0;
}

static int sort_and_limit(struct attribution *attribution, struct attribution_table *table)
{
	uint64_t limit = attribution->query->limit;
	int ret = table->row_count ? attribution_sort_rows(attribution,
							   (struct attribution_row *)table->rows,
							   table->row_count)
				   : 0;

	for (; limit && table->row_count > limit; table->omitted_rows++)
		amount_add(&table->omitted, table->rows[--table->row_count].amount);
	return ret;
}

int attribution_fill_tables(struct attribution *attribution)
{
	const struct measurements *measurements = &attribution->recording->measurements;
	size_t key_size = offsetof(struct row_key, labels) +
			  attribution->query->key_count * sizeof(struct label);
	struct merger merger = {
		attribution, { .key_size = key_size, .entry_size = key_size + sizeof(size_t) }
	};
	int ret = vec_extend(&attribution->tables, measurements->count);

	hash_foreach(uint64_t, words, &attribution->cells->table)
		ret = ret ? ret : take_cell(&merger, words);
	ret = ret ? ret : build_rows(&merger);
	for (size_t i = 0; !ret && i < measurements->count; i++) {
		attribution->tables.items[i].measurement = &measurements->items[i];
		ret = sort_and_limit(attribution, &attribution->tables.items[i]);
	}
	hash_free(&merger.row_numbers);
	vec_free(&merger.pieces);
	return ret;
}

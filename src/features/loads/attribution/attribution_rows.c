/*
 * Filters the cells, and merges those with the same labels into rows.
 *
 * Rows take several times the memory of cells. So under a limit, the cells go through in batches,
 * and only those of the rows that are still within the limit join the next batch.
 */
#include "features/loads/attribution/attribution_cells.h"

#define BATCH_CELLS 8192
#define PREFETCH_CELLS 8

/* A hash key: only as many labels count as the query has keys. */
struct row_key {
	uint64_t measurement;
	struct label labels[ATTRIBUTION_KEYS];
};

/* A cell that passed the filters. */
struct piece {
	uint32_t measurement;
	uint32_t type;
	uint32_t row; /* which also finds its labels */
	uint32_t cell;
};

struct merger {
	struct attribution *attribution;
	struct hash row_numbers; /* each plus 1 */
	VEC(struct piece) pieces;
	VEC(uint32_t) kept; /* the cells of the last batch's rows */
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
	size_t labels = merger->attribution->query->key_count;
	size_t *number =
		hash_number(&merger->row_numbers, key,
			    offsetof(struct row_key, labels) + labels * sizeof(struct label));

	if (!number)
		return -ENOMEM;
	if (!*number) {
		*number = merger->row_numbers.count;
		if (vec_append_all(&merger->attribution->labels, key->labels, labels))
			return -ENOMEM;
	}
	piece.row = (uint32_t)(*number - 1);
	return vec_append(&merger->pieces, piece);
}

static int take_cell(struct merger *merger, uint32_t cell, bool is_new)
{
	struct attribution *attribution = merger->attribution;
	const struct attribution_cells *cells = attribution->cells;
	const uint64_t *words = dense_hash_at(&cells->table, cell);
	struct attribution_table *table = &attribution->tables.items[*words >> 32];
	struct row_key key;
	int ret = attribution_label_cell(attribution, words, key.labels);

	if (ret)
		return ret;
	if (is_new)
		amount_add(&table->all, *cell_amount(cells, cell));
	if (is_new && attribution->query->wants_block_sums)
		block_sums_merge_row(&table->sums, &cells->by_block, cell);
	if (!passes_filters(attribution, key.labels)) {
		amount_add(&table->filtered_out, *cell_amount(cells, cell));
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
		struct amount amount = *cell_amount(attribution->cells, piece->cell);

		if (!row || piece->row != piece[-1].row)
			row = begin_row(attribution, piece);
		if (!row->split_count || piece->type != piece[-1].type) {
			attribution->splits.items[attribution->splits.count++] =
				(struct attribution_split){ piece->type };
			row->split_count++;
		}
		amount_add(&vec_last(&attribution->splits)->amount, amount);
		amount_add(&row->amount, amount);
		if (has_block_sums)
			block_sums_merge_row(
				&attribution->by_block.items[attribution->rows.count - 1],
				&attribution->cells->by_block, piece->cell);
	}
	return 0;
}

static int sort_and_limit(struct attribution *attribution, struct attribution_table *table)
{
	uint64_t limit = attribution->query->limit;
	int ret = table->row_count
			  ? attribution_sort_rows(attribution, table->rows, table->row_count)
			  : 0;

	for (; limit && table->row_count > limit; table->omitted_rows++)
		amount_add(&table->omitted, table->rows[--table->row_count].amount);
	return ret;
}

/* Notes the cells of the rows that are within the limit, and forgets all rows. */
static int end_batch(struct merger *merger)
{
	struct attribution *attribution = merger->attribution;
	bool *is_kept = calloc(attribution->rows.count + 1, sizeof(*is_kept));
	int ret = 0;

	if (!is_kept)
		return -ENOMEM;
	vec_foreach(table, &attribution->tables) {
		for (size_t i = 0; i < table->row_count; i++)
			is_kept[(size_t)(table->rows[i].labels - attribution->labels.items) /
				attribution->query->key_count] = true;
		table->row_count = 0;
	}
	merger->kept.count = 0;
	vec_foreach(piece, &merger->pieces)
		if (!ret && is_kept[piece->row])
			ret = vec_append(&merger->kept, piece->cell);
	free(is_kept);
	merger->pieces.count = attribution->rows.count = attribution->labels.count = 0;
	attribution->splits.count = attribution->by_block.count = 0;
	return ret;
}

static int merge_batch(struct merger *merger, const uint32_t *cells, size_t count)
{
	struct attribution *attribution = merger->attribution;
	int ret = merger->pieces.count ? end_batch(merger) : 0;

	vec_foreach(cell, &merger->kept)
		ret = ret ? ret : take_cell(merger, *cell, false);
	for (size_t i = 0; !ret && i < count; i++) {
		if (i + PREFETCH_CELLS < count)
			__builtin_prefetch(dense_hash_at(&attribution->cells->table,
							 cells[i + PREFETCH_CELLS]));
		ret = take_cell(merger, cells[i], true);
	}
	ret = ret ? ret : build_rows(merger);
	vec_foreach(table, &attribution->tables)
		ret = ret ? ret : sort_and_limit(attribution, table);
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

static int merge_in_batches(struct merger *merger)
{
	const struct dense_hash *table = &merger->attribution->cells->table;
	uint64_t limit = merger->attribution->query->limit;
	size_t word = limit ? find_batch_word(merger->attribution) : 0;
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
		ret = merge_batch(merger, order + starts[i], starts[i + 1] - starts[i]);
	free(order);
	free(starts);
	return ret;
}

int attribution_fill_tables(struct attribution *attribution)
{
	struct merger merger = { attribution };
	int ret = vec_extend(&attribution->tables, attribution->recording->measurements.count);

	dense_hash_seal(&attribution->cells->table);
	ret = ret ? ret : merge_in_batches(&merger);
	hash_free(&merger.row_numbers);
	vec_free(&merger.pieces);
	vec_free(&merger.kept);
	return ret;
}

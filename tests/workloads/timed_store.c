/*
 * A store that times what a slow tier would cost it. There, each read waits a second time, for a
 * line of a twin heap on huge pages. The twin's line is cached about as often, so the tier is twice
 * as slow as DRAM. The pages that are read most are the ones in DRAM.
 *
 * usage: timed_store SHAPE LOAD MIB WORK BUSY_PERCENT            prints "ready" and serves
 *        timed_store SHAPE LOAD MIB WORK 100 DRAM_MIB...         prints the slowdown at each size
 *
 * SHAPE is what a request reads:
 *   record   one line of a record of 256 bytes
 *   scan     all lines of a record of 1 KiB
 *   chain    a bucket in the first sixteenth of the heap, and then two nodes
 *   value    two nodes of an index in the first eighth, and then six lines of a record in turn
 *   tree     a binary search of the whole heap
 *   batch    eight records whose addresses do not depend on each other
 *
 * LOAD is how keys are chosen: "even", "zipfN" with an exponent of N hundredths, "hot" with nine
 * requests in ten for a twentieth of the keys, or "bell". WORK is multiplications for a request.
 * A MIB that ends in "h" puts the heap on huge pages.
 */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096UL
#define LINE 64UL
/*
 * The heap is folded onto so much. That is far more than a core's share of any cache. In a larger
 * twin, a virtual machine's reads also miss in the host's page tables, which no slow tier adds.
 */
#define TWIN_BYTES (256UL << 20)
#define BATCH_KEYS 8
#define SLICE_SECONDS 0.004
#define TIMED_PAIRS 400
#define COUNTED_READS_A_PAGE 100

enum shape {
	RECORD,
	SCAN,
	CHAIN,
	VALUE,
	TREE,
	BATCH,
	SHAPES
};

struct store {
	enum shape shape;
	const char *load;
	double exponent, zipf_span;
	uint64_t bytes, keys, work, state;
	char *heap, *twin;
	uint64_t *slow_pages; /* a bit for each */
	uint32_t *reads;      /* of each page, while they are being counted */
};

static uint64_t scramble(uint64_t value)
{
	value = (value ^ value >> 33) * 0xff51afd7ed558ccdUL;
	value = (value ^ value >> 29) * 0xc4ceb9fe1a85ec53UL;
	return value ^ value >> 32;
}

static uint64_t below(uint64_t random, uint64_t limit)
{
	return (uint64_t)((unsigned __int128)random * limit >> 64);
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint64_t choose_key(const struct store *store, uint64_t seed)
{
	uint64_t random = scramble(seed), rank;

	if (store->exponent > 0)
		rank = (uint64_t)pow(1 + ldexp((double)random, -64) * store->zipf_span,
				     1 / (1 - store->exponent));
	else if (*store->load == 'h' && random % 10)
		rank = below(random, store->keys / 20);
	else if (*store->load == 'b') /* the sum of four even draws, in neighbouring keys */
		return below(((random & 0xffff) + (random >> 16 & 0xffff) +
			      (random >> 32 & 0xffff) + (random >> 48))
				     << 46,
			     store->keys) ^
		       (scramble(random) & 63);
	else
		return below(random, store->keys);
	return below(scramble(rank), store->keys);
}

/* Always 0, but the CPU knows that only once the memory has answered. */
static inline uint64_t read_at(const struct store *store, uint64_t offset)
{
	uint64_t page = offset / PAGE, value = *(volatile uint64_t *)(store->heap + offset);
	uint64_t if_slow = -(store->slow_pages[page / 64] >> page % 64 & 1);

	if (store->reads)
		store->reads[page]++;
	/* Each fold is shifted by a line, so that records do not all meet on their first lines. */
	offset = (offset + offset / TWIN_BYTES * LINE) % TWIN_BYTES;
	return *(volatile uint64_t *)(store->twin + ((offset + value) & if_slow));
}

static uint64_t search(const struct store *store, uint64_t wanted)
{
	uint64_t low = 0, lines = store->bytes / LINE;

	/* Odd steps keep the upper levels from sharing one set of the cache. */
	while (lines > 1) {
		uint64_t half = lines / 2 - lines / 34,
			 middle = low + half + read_at(store, (low + half) * LINE);
		uint64_t if_above = -(uint64_t)(wanted >= middle);

		low += half & if_above;
		lines = ((lines - half) & if_above) | (half & ~if_above);
	}
	return low - wanted;
}

static uint64_t request(const struct store *store, uint64_t seed)
{
	uint64_t key = choose_key(store, seed), size = store->bytes / store->keys, zero = 0;
	uint64_t buckets = store->bytes / 16;

	switch (store->shape) {
	case SCAN:
		for (uint64_t at = 0; at < size; at += LINE)
			zero += read_at(store, key * size + at);
		return zero;
	case CHAIN:
		zero = read_at(store, below(scramble(key), buckets / 8) * 8);
		for (uint64_t hop = 1; hop <= 2; hop++)
			zero = read_at(store, buckets + LINE * below(scramble(key * 3 + hop + zero),
								     15 * buckets / LINE));
		return zero;
	case VALUE:
		for (uint64_t hop = 1; hop <= 2; hop++)
			zero = read_at(store, LINE * below(scramble(key * 3 + hop + zero),
							   2 * buckets / LINE));
		key = 2 * buckets + PAGE * below(scramble(key), 14 * buckets / PAGE);
		for (uint64_t hop = 0; hop < 6; hop++)
			zero = read_at(store,
				       key + scramble(seed + hop + zero) % (PAGE / LINE) * LINE);
		return zero;
	case TREE:
		return search(store, key * size / LINE);
	case BATCH:
		for (uint64_t i = 1; i < BATCH_KEYS; i++)
			zero += read_at(store, choose_key(store, seed + (i << 56)) * size);
		break;
	default:
		break;
	}
	return zero + read_at(store, key * size);
}

static double serve(struct store *store, uint64_t requests)
{
	double started = cpu_seconds();
	uint64_t state = store->state;

	while (requests--) {
		state += 1 + request(store, state);
		for (uint64_t step = 0; step < store->work; step++)
			__asm__ volatile("imul $1, %0" : "+r"(state));
	}
	store->state = state;
	return cpu_seconds() - started;
}

static char *map_zeros(uint64_t bytes, int advice)
{
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED) {
		perror("mmap");
		exit(1);
	}
	madvise(memory, bytes, advice);
	return memset(memory, 0, bytes);
}

static int compare_falling(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

/* Each entry has a page's count of reads in its upper half, and its number in the lower. */
static uint64_t *rank_pages(struct store *store)
{
	uint64_t pages = store->bytes / PAGE, work = store->work;
	uint64_t *order = (uint64_t *)map_zeros(pages * sizeof(*order), MADV_NORMAL);

	store->reads = (uint32_t *)map_zeros(pages * sizeof(*store->reads), MADV_NORMAL);
	store->work = 0;
	serve(store, COUNTED_READS_A_PAGE * pages / (store->shape >= TREE ? BATCH_KEYS : 1));
	for (uint64_t page = 0; page < pages; page++)
		order[page] = (uint64_t)store->reads[page] << 32 | page;
	qsort(order, pages, sizeof(*order), compare_falling);
	store->reads = NULL;
	store->work = work;
	return order;
}

/* The two placements take turns, since a shared host's speed wanders by more than they differ. */
static void time_sizes(struct store *store, uint64_t slice, char **sizes)
{
	uint64_t pages = store->bytes / PAGE, *order = rank_pages(store);
	uint64_t *none = store->slow_pages;

	store->twin = map_zeros(TWIN_BYTES, MADV_HUGEPAGE);
	for (; *sizes; sizes++) {
		uint64_t *slow = (uint64_t *)map_zeros(pages / 8, MADV_NORMAL);
		double seconds[2] = { 0 };

		for (uint64_t rank = (uint64_t)(strtod(*sizes, NULL) * 256); rank < pages; rank++)
			slow[(uint32_t)order[rank] / 64] |= 1UL << order[rank] % 64;
		for (int turn = 0; turn < 2 * TIMED_PAIRS; turn++) {
			store->slow_pages = turn % 2 ? slow : none;
			seconds[turn % 2] += serve(store, slice);
		}
		printf("%.4f\n", seconds[1] / seconds[0] - 1);
	}
}

int main(int argc, char **argv)
{
	static const char *const shapes[SHAPES] = { "record", "scan", "chain",
						    "value",  "tree", "batch" };
	struct store store = { 0 };
	uint64_t slice;

	while (argc >= 6 && store.shape < SHAPES && strcmp(argv[1], shapes[store.shape]) != 0)
		store.shape++;
	if (argc < 6 || store.shape == SHAPES) {
		fputs("usage: timed_store SHAPE LOAD MIB WORK BUSY_PERCENT [DRAM_MIB...]\n",
		      stderr);
		return 2;
	}
	store.load = argv[2];
	store.bytes = strtoull(argv[3], NULL, 10) << 20;
	store.keys = store.bytes / (store.shape == SCAN ? 1024 : 256);
	store.exponent = *store.load == 'z' ? strtod(store.load + strlen("zipf"), NULL) / 100 : 0;
	store.zipf_span = pow((double)store.keys, 1 - store.exponent) - 1;
	store.work = strtoull(argv[4], NULL, 10);
	store.heap = map_zeros(store.bytes, strchr(argv[3], 'h') ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	store.twin = map_zeros(PAGE, MADV_NORMAL);
	store.slow_pages = (uint64_t *)map_zeros(store.bytes / PAGE / 8, MADV_NORMAL);
	slice = (uint64_t)(SLICE_SECONDS * 10000 / serve(&store, 10000)) + 1;
	if (argc > 6) {
		time_sizes(&store, slice, argv + 6);
		return 0;
	}
	puts("ready");
	fflush(stdout);
	for (double rest = 100 / strtod(argv[5], NULL) - 1;;) {
		double took = serve(&store, slice);

		if (rest > 0)
			usleep((useconds_t)(took * rest * 1e6));
	}
}

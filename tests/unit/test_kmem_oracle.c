/* Seeded random streams of allocations, against plain arrays with an element for each address. */
#include <setjmp.h>
#include <stdarg.h>

#include "support/synth_kmem.h"

#include <cmocka.h>

#define EVENTS 6000
#define ROUND 200
#define CPUS 2
#define SITES 5
#define PIDS 3
#define POINTERS 64
#define FRAMES 4096 /* the first half is System RAM, and the second Persistent Memory */
#define FIRST_SITE UINT64_C(0xc1000000)
#define FIRST_POINTER UINT64_C(0xd0000000)
#define FIRST_PID 10

struct step {
	struct kmem_event event;
	uint32_t cpu, pid;
	size_t slot, site; /* the pointer or the first frame, and the call site */
};

struct expected {
	struct kmem_account total, sites[SITES], pids[PIDS], types[2];
	uint64_t live, peak, frees, older_frees, older_freed, failures, cross_node;
	const struct step *holders[FRAMES];
};

struct trial {
	uint32_t page_size;
	bool leaves_out_last_pid;
	struct step steps[EVENTS];
	struct expected expected[KMEM_ALLOCATORS];
};

static uint64_t below(uint64_t *seed, uint64_t limit)
{
	return synth_random(seed) % limit;
}

static struct step random_step(uint64_t *seed, uint32_t page_size)
{
	static const uint8_t orders[] = { 0, 0, 0, 0, 0, 1, 2, 3, 3, 6, 9, 10 };
	struct step step = { .event.action = (enum kmem_action)(1 + below(seed, 6)) };
	struct kmem_event *event = &step.event;

	step.cpu = (uint32_t)below(seed, CPUS);
	step.pid = (uint32_t)below(seed, PIDS);
	step.site = below(seed, SITES);
	event->call_site = FIRST_SITE + 0x100 * step.site;
	event->failed = !below(seed, 30);
	event->node = (int)below(seed, 3) - 1;
	if (event->action < KMEM_PAGE_ALLOC) {
		step.slot = below(seed, POINTERS);
		event->address = FIRST_POINTER + 4096 * step.slot;
		event->bytes = 8U << below(seed, 8);
		event->requested = event->bytes - (uint32_t)below(seed, event->bytes / 2);
		return step;
	}
	event->order = orders[below(seed, ARRAY_SIZE(orders))];
	event->migrate_type = (enum migrate_type)below(seed, 3);
	step.slot = below(seed, FRAMES) >> event->order << event->order;
	event->address = (step.slot < FRAMES / 2 ? SYNTH_RAM : SYNTH_PMEM) / page_size + step.slot;
	return step;
}

static void add_change(struct expected *known, const struct step *step, struct kmem_account change)
{
	struct kmem_account *accounts[] = { &known->total, &known->sites[step->site],
					    &known->pids[step->pid],
					    &known->types[step->slot >= FRAMES / 2] };

	for (size_t i = 0; i < ARRAY_SIZE(accounts); i++) {
		accounts[i]->allocations += change.allocations;
		accounts[i]->requested += change.requested;
		accounts[i]->allocated += change.allocated;
		accounts[i]->freed += change.freed;
		accounts[i]->implied_freed += change.implied_freed;
		accounts[i]->ping_pongs += change.ping_pongs;
	}
	known->live += change.allocated - change.freed - change.implied_freed;
	known->peak = MAX_OF(known->peak, known->live);
}

static void follow(struct trial *trial, const struct step *step)
{
	const struct kmem_event *event = &step->event;
	bool is_pages = event->action >= KMEM_PAGE_ALLOC, matched = false;
	bool allocates = event->action <= KMEM_CACHE_ALLOC || event->action == KMEM_PAGE_ALLOC;
	uint64_t bytes = is_pages ? (uint64_t)trial->page_size << event->order : event->bytes;
	struct expected *known = &trial->expected[is_pages];
	bool counts = allocates && !(trial->leaves_out_last_pid && step->pid == PIDS - 1);

	known->failures += event->failed && counts;
	if (event->failed)
		return;
	for (size_t slot = step->slot; slot < step->slot + (1U << event->order); slot++) {
		const struct step *old = known->holders[slot];
		uint64_t size = is_pages ? trial->page_size : old ? old->event.bytes : 0;

		if (old && allocates)
			add_change(known, old, (struct kmem_account){ .implied_freed = size });
		else if (old)
			add_change(known, old,
				   (struct kmem_account){ .freed = size,
							  .ping_pongs = !is_pages &&
									old->cpu != step->cpu });
		else if (!allocates)
			known->older_freed += size;
		matched |= old != NULL;
		known->holders[slot] = counts ? step : NULL;
	}
	known->frees += !allocates && matched;
	known->older_frees += !allocates && !matched;
	known->cross_node += counts && event->node > 0;
	if (counts)
		add_change(known, step,
			   (struct kmem_account){ .allocations = 1,
						  .requested = is_pages ? bytes : event->requested,
						  .allocated = bytes });
}

/* Each round holds one CPU's records after the other's, so the file is not in time order. */
static void write_file(const struct trial *trial, enum synth_kernel kernel, const char *path)
{
	struct synth_kmem synth;

	synth_kmem_init(&synth, kernel, trial->page_size);
	synth_begin(&synth.synth, path);
	synth_kmem_symbols(&synth, "c0000000 T __alloc_pages\nc1000000 T callers\n");
	for (size_t round = 0; round < EVENTS; round += ROUND) {
		for (size_t n = 0; n < (size_t)CPUS * ROUND; n++) {
			size_t at = round + n % ROUND;
			const struct step *step = &trial->steps[at];
			uint64_t chain[] = { PERF_CONTEXT_KERNEL, 0xc0000010,
					     step->event.call_site };

			if (step->cpu != n / ROUND)
				continue;
			synth_kmem_event(&synth, step->event,
					 (struct synth_sample){ .pid = FIRST_PID + step->pid,
								.cpu = step->cpu,
								.time = 1000 + 1000 * at,
								.callchain = chain,
								.callchain_count = 3 });
		}
		synth_round(&synth.synth);
	}
	synth_finish(&synth.synth);
}

static void expect_account(const struct kmem_account *found, const struct kmem_account *expected)
{
	assert_int_equal(found->allocations, expected->allocations);
	assert_int_equal(found->requested, expected->requested);
	assert_int_equal(found->allocated, expected->allocated);
	assert_int_equal(found->freed, expected->freed);
	assert_int_equal(found->implied_freed, expected->implied_freed);
	assert_int_equal(found->ping_pongs, expected->ping_pongs);
}

static uint64_t count_live(const struct expected *known)
{
	bool seen[EVENTS * 2] = { false };
	const struct step *any = NULL;
	uint64_t count = 0;

	for (size_t slot = 0; slot < FRAMES; slot++) {
		const struct step *holder = known->holders[slot];

		if (!holder)
			continue;
		any = any ? any : holder;
		count += !seen[holder - any + EVENTS];
		seen[holder - any + EVENTS] = true;
	}
	return count;
}

static void expect_totals(const struct kmem_result *result, const struct kmem_accounts *accounts,
			  const struct expected *known, bool live)
{
	const struct kmem_rows *tables[] = { &result->types,
					     &result->nodes,
					     &result->owners,
					     &result->tables[KMEM_BY_CALLER],
					     &result->tables[KMEM_BY_ADDRESS],
					     &result->tables[KMEM_BY_PROCESS] };
	size_t count = ARRAY_SIZE(tables) - (accounts->keeps_processes ? 0 : 2);

	expect_account(&result->total, &known->total);
	assert_int_equal(result->total.live_allocations, count_live(known));
	assert_int_equal(accounts->peak, known->peak);
	assert_int_equal(growth_level(&accounts->live), known->live);
	assert_int_equal(accounts->frees, known->frees);
	assert_int_equal(accounts->older_frees, known->older_frees);
	assert_int_equal(accounts->older_freed, known->older_freed);
	assert_int_equal(accounts->failures, known->failures);
	for (size_t i = 0; i < count; i++) {
		struct kmem_account sum = { 0 };

		vec_foreach(row, tables[i]) {
			assert_true(!live || kmem_live(&row->account));
			kmem_account_add(&sum, &row->account);
		}
		assert_int_equal(kmem_live(&sum), known->live);
		assert_int_equal(sum.live_allocations, result->total.live_allocations);
		if (!live)
			expect_account(&sum, &known->total);
	}
}

static void expect_rows(const struct kmem_result *result, const struct expected *known,
			size_t processes)
{
	struct kmem_account sites[SITES] = { 0 };

	vec_foreach(row, &result->tables[KMEM_BY_CALLER]) {
		assert_in_range(row->kind.call_site, FIRST_SITE, FIRST_SITE + 0x100 * SITES - 1);
		kmem_account_add(&sites[(row->kind.call_site - FIRST_SITE) / 0x100], &row->account);
	}
	for (size_t site = 0; site < SITES; site++)
		expect_account(&sites[site], &known->sites[site]);
	assert_int_equal(result->tables[KMEM_BY_PROCESS].count, processes);
	vec_foreach(row, &result->tables[KMEM_BY_PROCESS])
		expect_account(&row->account, &known->pids[row->pid - FIRST_PID]);
}

static void expect_types_and_grid(const struct kmem_result *pages, const struct trial *trial,
				  enum synth_kernel kernel)
{
	assert_int_equal(pages->types.count, kernel == SYNTH_LINUX_4_0 ? 1 : 2);
	vec_foreach(row, &pages->types) {
		if (kernel == SYNTH_LINUX_4_0)
			assert_int_equal(row->type, MEMORY_UNKNOWN);
		else
			expect_account(
				&row->account,
				&trial->expected[KMEM_PAGES].types[row->type == MEMORY_PERSISTENT]);
	}
	vec_foreach(row, &pages->grid) {
		uint64_t hits = 0;

		for (const struct step *step = trial->steps; step < trial->steps + EVENTS; step++)
			hits += step->event.action == KMEM_PAGE_ALLOC && !step->event.failed &&
				step->event.order == row->kind.order &&
				step->event.migrate_type == row->kind.migrate_type;
		assert_int_equal(row->account.allocations, hits);
	}
}

static const struct kmem_options all_tables = { .wants = { true, true, true, true, true } };

static void run_trial(uint64_t seed, enum synth_kernel kernel, uint32_t page_size,
		      struct kmem_options options)
{
	size_t processes = options.wants[KMEM_BY_PROCESS] ? PIDS - !!options.filters : 0;
	bool live = options.live;
	struct trial *trial = calloc(1, sizeof(*trial));
	struct synth_kmem_reading reading;
	char path[64];

	assert_non_null(trial);
	trial->page_size = page_size;
	trial->leaves_out_last_pid = options.filters;
	for (size_t i = 0; i < EVENTS; i++) {
		trial->steps[i] = random_step(&seed, page_size);
		follow(trial, &trial->steps[i]);
	}
	synth_temporary_path(path);
	write_file(trial, kernel, path);
	assert_int_equal(synth_kmem_read(&reading, path, options), 0);
	assert_string_equal(reading.recording.damage ? reading.recording.damage : "", "");
	assert_int_equal(reading.kmem.tracker.accounts[KMEM_SLAB].cross_node,
			 trial->expected[KMEM_SLAB].cross_node);
	for (size_t i = 0; i < KMEM_ALLOCATORS; i++) {
		assert_true(trial->expected[i].total.implied_freed &&
			    trial->expected[i].older_frees);
		expect_totals(&reading.kmem.results[i], &reading.kmem.tracker.accounts[i],
			      &trial->expected[i], live);
		if (!live)
			expect_rows(&reading.kmem.results[i], &trial->expected[i], processes);
	}
	if (!live && !options.filters)
		expect_types_and_grid(&reading.kmem.results[KMEM_PAGES], trial, kernel);
	synth_kmem_close(&reading);
	free(trial);
}

static void random_streams_match_the_oracle(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++)
		run_trial(seed, seed % SYNTH_KERNELS, seed % 3 ? 4096 : 65536, all_tables);
}

static void live_tables_agree_with_the_summary(void **state)
{
	struct kmem_options options = all_tables;

	options.live = true;
	for (uint64_t seed = 100; seed < 110; seed++)
		run_trial(seed, seed % SYNTH_KERNELS, 4096, options);
}

/* Without tables by process and address, single pages are tracked in another way. */
static void the_table_by_call_site_alone_matches_too(void **state)
{
	for (uint64_t seed = 200; seed < 210; seed++)
		run_trial(seed, seed % SYNTH_KERNELS, 4096,
			  (struct kmem_options){ .wants[KMEM_BY_CALLER] = true });
}

static void a_filter_keeps_allocations_with_their_frees_by_any_task(void **state)
{
	struct attribution_query query = { 0 };
	struct kmem_options options = all_tables;

	assert_int_equal(attribution_parse_filter(&query, "process!=12", NULL), 0);
	options.filters = &query;
	for (uint64_t seed = 300; seed < 310; seed++)
		run_trial(seed, seed % SYNTH_KERNELS, 4096, options);
	vec_free(&query.filters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_streams_match_the_oracle),
		cmocka_unit_test(live_tables_agree_with_the_summary),
		cmocka_unit_test(the_table_by_call_site_alone_matches_too),
		cmocka_unit_test(a_filter_keeps_allocations_with_their_frees_by_any_task),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

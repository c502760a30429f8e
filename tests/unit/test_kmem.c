/* Call sites, owners, places and trends, on streams whose right answer is plain. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include "features/kmem/view_kmem_parts.h"
#include "support/synth_kmem.h"

#include <cmocka.h>

#define TEXT UINT64_C(0xffffffff81000000)
#define LINEAR UINT64_C(0xffff888000000000)
#define RECORDER_PID 2

enum function {
	NEW_ALLOCATOR,
	WRAPPER,
	PTE,
	SLAB,
	FILEMAP,
	HELPER,
	FAULT,
	DRIVER,
	DENTRY
};

static const char symbols[] = "ffffffff81000000 T allocator_of_the_future\n"
			      "ffffffff81000100 T __alloc_frozen_pages_noprof\n"
			      "ffffffff81000200 T pte_alloc_one\n"
			      "ffffffff81000300 t allocate_slab\n"
			      "ffffffff81000400 T filemap_alloc_folio_noprof\n"
			      "ffffffff81000500 t helper\n"
			      "ffffffff81000600 T __handle_mm_fault\n"
			      "ffffffff81000700 t driver_probe\t[driver]\n"
			      "ffffffff81000800 t __d_alloc\n";

struct script {
	struct synth_kmem synth;
	struct synth_kmem_reading reading;
	char path[64];
	uint64_t time, frame;
	uint32_t pid;
};

static uint64_t in(enum function function)
{
	return TEXT + 0x100 * (uint64_t)function + 0x10;
}

static void begin(struct script *script, enum synth_kernel kernel)
{
	*script = (struct script){ .time = 1000, .frame = SYNTH_RAM / 4096, .pid = 50 };
	synth_temporary_path(script->path);
	synth_kmem_init(&script->synth, kernel, 4096);
	synth_begin(&script->synth.synth, script->path);
	synth_kmem_symbols(&script->synth, symbols);
}

static const struct kmem_result *finish(struct script *script, enum kmem_allocator allocator)
{
	struct kmem_options options = { .wants = { true, true, true, true, true } };

	assert_int_equal(kmem_sort_parse(&options.sorts[allocator][KMEM_BY_ADDRESS], allocator,
					 allocator == KMEM_SLAB ? "ptr" : "page", NULL),
			 0);
	script->synth.synth.session.end = script->time;
	synth_finish(&script->synth.synth);
	assert_int_equal(synth_kmem_read(&script->reading, script->path, options), 0);
	return &script->reading.kmem.results[allocator];
}

static void add(struct script *script, struct kmem_event event)
{
	synth_kmem_event(&script->synth, event,
			 (struct synth_sample){ .pid = script->pid, .time = script->time++ });
}

static void add_object(struct script *script, enum kmem_action action, uint64_t site,
		       uint64_t number, const char *cache)
{
	add(script, (struct kmem_event){ .action = action,
					 .address = LINEAR + SYNTH_RAM + 64 * number,
					 .call_site = site,
					 .requested = 60,
					 .bytes = 64,
					 .node = -1,
					 .cache = cache });
}

/* The @nth row from the lowest address. */
static const struct kmem_kind *kind_at(const struct kmem_result *result, size_t nth)
{
	const struct kmem_rows *rows = &result->tables[KMEM_BY_ADDRESS];

	assert_true(nth < rows->count);
	return &rows->items[rows->count - 1 - nth].kind;
}

static void pages_get_the_first_frame_outside_the_allocator_and_an_owner(void **state)
{
	static const struct {
		uint64_t gfp;
		enum migrate_type type;
		enum function site, caller;
		enum kmem_owner owner;
	} cases[] = {
		{ SYNTH_GFP_ZERO, MIGRATE_UNMOVABLE, PTE, FAULT, OWNER_PAGE_TABLES },
		{ 0, MIGRATE_UNMOVABLE, SLAB, FAULT, OWNER_SLAB_UNRECLAIMABLE },
		{ 0, MIGRATE_RECLAIMABLE, SLAB, DRIVER, OWNER_SLAB_RECLAIMABLE },
		{ SYNTH_GFP_ZERO, MIGRATE_UNMOVABLE, DRIVER, FAULT, OWNER_OTHER_KERNEL },
		{ 0, MIGRATE_MOVABLE, FILEMAP, FAULT, OWNER_PAGE_CACHE },
		{ 0, MIGRATE_UNMOVABLE, FILEMAP, DRIVER, OWNER_PAGE_CACHE },
		{ 0, MIGRATE_MOVABLE, HELPER, FAULT, OWNER_ANONYMOUS },
		{ SYNTH_GFP_ZERO, MIGRATE_MOVABLE, HELPER, DRIVER, OWNER_ANONYMOUS },
		{ SYNTH_GFP_WRITE, MIGRATE_MOVABLE, HELPER, DRIVER, OWNER_PAGE_CACHE },
		{ 0, MIGRATE_MOVABLE, HELPER, DRIVER, OWNER_OTHER_USER },
	};
	const struct kmem_result *pages;
	struct script script;

	begin(&script, SYNTH_LINUX_7);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t chain[] = { PERF_CONTEXT_KERNEL, in(NEW_ALLOCATOR), in(WRAPPER),
				     in(cases[i].site), in(cases[i].caller) };

		synth_kmem_event(&script.synth,
				 (struct kmem_event){ .action = KMEM_PAGE_ALLOC,
						      .address = script.frame++,
						      .gfp_flags = cases[i].gfp,
						      .migrate_type = cases[i].type },
				 (struct synth_sample){ .time = script.time++,
							.callchain = chain,
							.callchain_count = ARRAY_SIZE(chain) });
	}
	pages = finish(&script, KMEM_PAGES);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(kind_at(pages, i)->call_site, in(cases[i].site));
		assert_int_equal(kind_at(pages, i)->owner, cases[i].owner);
	}
	assert_int_equal(
		growth_level(&script.reading.kmem.tracker.accounts[KMEM_PAGES].kernel_live),
		4 * 4096);
	synth_kmem_close(&script.reading);
}

static void add_layout(struct script *script)
{
	struct slab_cache caches[] = { { "inode", 60, 64, true },
				       { "cred", 60, 64, false },
				       { "dentry", 60, 64, true } };
	struct kernel_layout layout = { { LINEAR, LINEAR + 1024 * GIB }, { caches, 3 } };
	struct buffer data = { 0 };

	kernel_layout_encode(&layout, &data);
	synth_payload(&script->synth.synth, PAYLOAD_KERNEL_LAYOUT, 0, &data);
	buffer_free(&data);
}

static void caches_are_named_by_frees_and_marked_reclaimable(void **state)
{
	const struct kmem_result *slab;
	struct script script;

	begin(&script, SYNTH_LINUX_6_1);
	add_layout(&script);
	add_object(&script, KMEM_CACHE_ALLOC, in(HELPER), 0, NULL);
	add_object(&script, KMEM_CACHE_ALLOC, in(HELPER), 1, NULL);
	add_object(&script, KMEM_CACHE_FREE, in(HELPER), 1, "inode");
	add_object(&script, KMEM_CACHE_ALLOC, in(DRIVER), 2, NULL);
	add_object(&script, KMEM_CACHE_ALLOC, in(DENTRY), 3, NULL);
	add_object(&script, KMEM_KMALLOC, in(DENTRY), 4, NULL);
	slab = finish(&script, KMEM_SLAB);
	assert_string_equal(kind_at(slab, 0)->cache, "inode");
	assert_int_equal(kind_at(slab, 0)->owner, OWNER_SLAB_RECLAIMABLE);
	/* Caches of its size disagree. */
	assert_null(kind_at(slab, 2)->cache);
	assert_int_equal(kind_at(slab, 2)->owner, OWNER_SLAB_UNKNOWN);
	assert_int_equal(kind_at(slab, 3)->owner, OWNER_SLAB_RECLAIMABLE);
	assert_int_equal(kind_at(slab, 4)->owner, OWNER_SLAB_UNRECLAIMABLE);
	synth_kmem_close(&script.reading);
}

static void slab_is_placed_by_the_linear_map_or_not_at_all(void **state)
{
	for (int has_layout = 0; has_layout < 2; has_layout++) {
		const struct kmem_result *slab;
		struct script script;

		begin(&script, SYNTH_LINUX_7);
		if (has_layout)
			add_layout(&script);
		add_object(&script, KMEM_KMALLOC, in(DRIVER), 0, NULL);
		add_object(&script, KMEM_KMALLOC, in(DRIVER), (SYNTH_CXL - SYNTH_RAM) / 64, NULL);
		add_object(&script, KMEM_KMALLOC, in(DRIVER), 2048 * GIB / 64, NULL);
		slab = finish(&script, KMEM_SLAB);
		assert_int_equal(slab->nodes.count, has_layout ? 3 : 1);
		assert_int_equal(vec_last(&slab->nodes)->type, MEMORY_UNKNOWN);
		assert_int_equal(vec_last(&slab->nodes)->node, -1);
		if (has_layout) {
			assert_int_equal(slab->nodes.items[1].type, MEMORY_CXL);
			assert_int_equal(slab->nodes.items[1].node, 2);
		}
		synth_kmem_close(&script.reading);
	}
}

static void add_tick(struct script *script, uint64_t tick, uint64_t ticks)
{
	const uint64_t apart = 1000000, batch = 37;

	/* Churn, freed in batches as RCU does it. */
	add_object(script, KMEM_KMALLOC, 1, tick % batch, NULL);
	for (uint64_t i = 0; tick % batch == batch - 1 && i < batch; i++)
		add_object(script, KMEM_KFREE, 1, i, NULL);
	/* Churn whose frees are never traced, over a pool that takes all the time to go round. */
	add_object(script, KMEM_KMALLOC, 2, apart + tick / 4, NULL);
	if (tick < ticks / 4)
		add_object(script, KMEM_KMALLOC, 3, 2 * apart + tick, NULL);
	if (tick % 5 == 0)
		add_object(script, KMEM_KMALLOC, 4, 3 * apart + tick, NULL);
	if (tick % 2 == 0)
		add_object(script, KMEM_KMALLOC, 5, 4 * apart + tick, NULL);
	for (uint64_t i = 0; tick == ticks * 4 / 5 && i < 50; i++)
		add_object(script, KMEM_KMALLOC, 6, 5 * apart + i, NULL);
	script->pid = RECORDER_PID;
	add_object(script, KMEM_KMALLOC, 7, 6 * apart + tick, NULL);
	script->pid = 50;
}

static void leaks_rank_first_and_nothing_else_grows(void **state)
{
	static const struct {
		uint64_t site;
		enum trend trend;
	} ranking[] = { { 5, TREND_GROWING },
			{ 4, TREND_GROWING },
			{ 2, TREND_UNCLEAR },
			{ 3, TREND_WARM_UP },
			{ 6, TREND_STEP } };

	for (uint64_t ticks = 1100; ticks <= 8800; ticks *= 8) {
		const struct kmem_result *slab;
		struct script script;

		begin(&script, SYNTH_LINUX_7);
		for (uint64_t tick = 0; tick < ticks; tick++) {
			script.time = NS_PER_SEC + tick * NS_PER_MS;
			add_tick(&script, tick, ticks);
		}
		slab = finish(&script, KMEM_SLAB);
		assert_int_equal(slab->growing_sites, 2);
		assert_int_equal(slab->growth.count, ARRAY_SIZE(ranking));
		for (size_t i = 0; i < ARRAY_SIZE(ranking); i++) {
			assert_int_equal(slab->growth.items[i].row.kind.call_site, ranking[i].site);
			assert_int_equal(slab->growth.items[i].growth.trend, ranking[i].trend);
		}
		assert_in_range((uint64_t)slab->growth.items[0].growth.per_second, 31000, 33000);
		assert_int_equal(
			growth_level(&script.reading.kmem.tracker.accounts[KMEM_SLAB].kernel_live),
			kmem_live(&slab->total) - 64 * ticks);
		synth_kmem_close(&script.reading);
	}
}

static void a_cache_that_fills_ever_more_slowly_is_warming_up(void **state)
{
	const struct kmem_result *slab;
	struct script script;
	uint64_t objects = 0;

	begin(&script, SYNTH_LINUX_7);
	for (uint64_t tick = 0; tick < 1000; tick++) {
		script.time = NS_PER_SEC + tick * NS_PER_MS;
		while ((double)objects < 5000 * (1 - exp(-(double)tick / 150)))
			add_object(&script, KMEM_KMALLOC, 1, objects++, NULL);
	}
	slab = finish(&script, KMEM_SLAB);
	assert_int_equal(slab->growth.items[0].growth.trend, TREND_WARM_UP);
	synth_kmem_close(&script.reading);
}

/* One site keeps an object at each of @steps, and another frees its own again. */
static enum kmem_state state_after(uint64_t ns, uint64_t steps, bool leaks)
{
	struct script script;
	enum kmem_state state;

	begin(&script, SYNTH_LINUX_7);
	for (uint64_t step = 0; step <= steps; step++) {
		script.time = NS_PER_SEC + ns / steps * step;
		add_object(&script, KMEM_KMALLOC, 1, 0, NULL);
		add_object(&script, KMEM_KFREE, 1, 0, NULL);
		if (leaks)
			add_object(&script, KMEM_KMALLOC, 2, 1 + step, NULL);
	}
	assert_int_equal(finish(&script, KMEM_SLAB)->growing_sites, leaks && ns >= NS_PER_SEC);
	state = script.reading.kmem.verdict.state;
	synth_kmem_close(&script.reading);
	return state;
}

static void too_short_a_recording_gets_no_verdict(void **state)
{
	assert_int_equal(state_after(2500000, 500, true), KMEM_TOO_BRIEF);
	assert_int_equal(state_after(2 * NS_PER_SEC, 500, true), KMEM_GROWING);
	assert_int_equal(state_after(2 * NS_PER_SEC, 500, false), KMEM_TOO_BRIEF);
	/* This many events are tracked on a second thread. */
	assert_int_equal(state_after(10 * NS_PER_SEC, 50000, false), KMEM_LEVEL);
	assert_int_equal(state_after(10 * NS_PER_SEC, 50000, true), KMEM_GROWING);
}

static void add_page(struct script *script, enum migrate_type type, uint64_t site, uint64_t caller)
{
	uint64_t chain[] = { PERF_CONTEXT_KERNEL, in(NEW_ALLOCATOR), in(WRAPPER), site, caller,
			     PERF_CONTEXT_USER,	  0x401000 };

	synth_kmem_event(&script->synth,
			 (struct kmem_event){ KMEM_PAGE_ALLOC, .address = script->frame++,
					      .migrate_type = type },
			 (struct synth_sample){ .pid = script->pid,
						.time = script->time++,
						.callchain = chain,
						.callchain_count = ARRAY_SIZE(chain) });
}

static void stacks_are_the_kernels_own_by_function_without_the_allocators(void **state)
{
	struct buffer folded = { 0 };
	const struct kmem_rows *rows;
	struct script script;

	begin(&script, SYNTH_LINUX_7);
	add_page(&script, MIGRATE_UNMOVABLE, in(PTE), in(FAULT));
	for (uint64_t offset = 0; offset < 3; offset++)
		add_page(&script, MIGRATE_UNMOVABLE, in(DRIVER) + offset, in(HELPER) + offset);
	for (size_t i = 0; i < 2; i++)
		add_page(&script, MIGRATE_UNMOVABLE, in(SLAB), in(DENTRY));
	for (size_t i = 0; i < 9; i++)
		add_page(&script, MIGRATE_MOVABLE, in(HELPER), in(FAULT));
	add_object(&script, KMEM_KMALLOC, in(DENTRY), 0, NULL);
	rows = &finish(&script, KMEM_PAGES)->tables[KMEM_BY_STACK];
	assert_int_equal(rows->count, 3);
	view_kmem_fold_stack(&folded, &script.reading.kmem, rows->items[1].stack);
	assert_string_equal(buffer_string(&folded), "__d_alloc");
	buffer_free(&folded);
	/* The pages of slab would count its objects twice. */
	view_kmem_folded(&folded, &script.reading.kmem);
	assert_string_equal(buffer_string(&folded), "slab;__d_alloc 64\n"
						    "page;helper;driver_probe[driver] 12288\n"
						    "page;__handle_mm_fault;pte_alloc_one 4096\n");
	buffer_free(&folded);
	synth_kmem_close(&script.reading);
}

static void interrupts_are_not_charged_to_the_task_they_land_on(void **state)
{
	const struct kmem_result *slab;
	struct script script;

	begin(&script, SYNTH_LINUX_7);
	script.pid = RECORDER_PID;
	add(&script, (struct kmem_event){ KMEM_KMALLOC, .in_interrupt = true, .address = LINEAR,
					  .bytes = 32 });
	slab = finish(&script, KMEM_SLAB);
	assert_string_equal(slab->tables[KMEM_BY_PROCESS].items[0].name, "[interrupts]");
	assert_int_equal(growth_level(&script.reading.kmem.tracker.accounts[KMEM_SLAB].kernel_live),
			 32);
	synth_kmem_close(&script.reading);
}

static void an_impossible_order_is_damage_and_the_rest_is_kept(void **state)
{
	struct script script;

	begin(&script, SYNTH_LINUX_7);
	add(&script, (struct kmem_event){ KMEM_PAGE_ALLOC, .address = 0x100000, .order = 200 });
	add(&script, (struct kmem_event){ KMEM_PAGE_ALLOC, .address = 0x100000, .order = 13 });
	add(&script, (struct kmem_event){ KMEM_PAGE_FREE, .address = 0x100000, .order = 18 });
	assert_int_equal(finish(&script, KMEM_PAGES)->total.freed, 32 * MIB);
	assert_non_null(script.reading.recording.damage);
	assert_int_equal(script.reading.kmem.tracker.frames.runs.count, 0);
	synth_kmem_close(&script.reading);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_get_the_first_frame_outside_the_allocator_and_an_owner),
		cmocka_unit_test(caches_are_named_by_frees_and_marked_reclaimable),
		cmocka_unit_test(slab_is_placed_by_the_linear_map_or_not_at_all),
		cmocka_unit_test(leaks_rank_first_and_nothing_else_grows),
		cmocka_unit_test(a_cache_that_fills_ever_more_slowly_is_warming_up),
		cmocka_unit_test(too_short_a_recording_gets_no_verdict),
		cmocka_unit_test(stacks_are_the_kernels_own_by_function_without_the_allocators),
		cmocka_unit_test(interrupts_are_not_charged_to_the_task_they_land_on),
		cmocka_unit_test(an_impossible_order_is_damage_and_the_rest_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Scans made-up processes in a sysroot, where pagemap is a plain file with no PAGEMAP_SCAN. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/scan/residency_scan.h"
#include "machine/pages/pagemap.h"
#include "model/model.h"
#include "support/synth.h"

#define PAGE ((uint64_t)sysconf(_SC_PAGESIZE))
#define PROCESSES 3
#define MAPPINGS 4
#define PAGES 3000  /* of each mapping */
#define FRAMES 8192 /* half below the border of RAM and persistent memory, and half above */
#define BORDER (8 * GIB)
#define FIRST_FRAME (BORDER / PAGE - FRAMES / 2)

struct world {
	char folder[64];
	struct sysroot root;
	struct machine machine;
	struct memory_types types;
	struct memory_map map;
	struct residency residency;
	/* The oracle, by type: a plain count of each page. */
	uint64_t of_mapping[PROCESSES][MAPPINGS][2], of_process[PROCESSES][2], of_all[2];
	bool seen[FRAMES];
};

static void put(struct world *world, const char *name, const void *bytes, size_t size, uint64_t at)
{
	char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", world->folder, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	fd = open(path, O_WRONLY | O_CREAT, 0600);
	assert_int_equal(file_write_at(fd, bytes, size, at), 0);
	close(fd);
}

static void put_text(struct world *world, const char *name, const char *text)
{
	put(world, name, text, strlen(text), 0);
}

static int set_up(void **state)
{
	struct world *world = calloc(1, sizeof(*world));

	*state = world;
	if (!world)
		return -1;
	string_copy(world->folder, sizeof(world->folder), "/tmp/memtype-test-XXXXXX");
	world->root.path = mkdtemp(world->folder);
	machine_init(&world->machine);
	buffer_add_string(&world->machine.iomem, "100000000-1ffffffff : System RAM\n"
						 "200000000-2ffffffff : Persistent Memory\n");
	put_text(world, "proc/meminfo", "MemTotal: 4096 kB\nMlocked: 12 kB\n");
	put_text(world, "proc/self/pagemap", "");
	return memory_map_build(&world->map, &world->types, &world->machine, NULL,
				&(struct error){ 0 });
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int tear_down(void **state)
{
	struct world *world = *state;

	nftw(world->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	residency_free(&world->residency);
	memory_map_free(&world->map);
	memory_types_free(&world->types);
	machine_free(&world->machine);
	free(world);
	return 0;
}

/* Holes, single pages, and runs that overlap each other and cross the border. */
static void fill_randomly(uint64_t *entries, uint64_t *random)
{
	for (size_t at = 0; at < PAGES;) {
		uint64_t length = synth_random(random) % 3 ? 1 : synth_random(random) % 700;
		uint64_t frame = synth_random(random) % FRAMES;
		uint64_t flags = synth_random(random) % 2 ? PAGEMAP_FILE_OR_SHARED : 0;
		bool is_hole = synth_random(random) % 3 == 0;

		for (; length-- && at < PAGES && frame < FRAMES; frame++)
			entries[at++] =
				is_hole ? 0 : PAGEMAP_PRESENT | flags | (FIRST_FRAME + frame);
	}
}

static void add_process(struct world *world, int index, uint64_t *random)
{
	bool seen_here[FRAMES] = { false };
	struct buffer maps = { 0 };
	uint64_t entries[PAGES];
	char name[64];

	snprintf(name, sizeof(name), "proc/%d/pagemap", 100 + index);
	for (uint64_t mapping = 0; mapping < MAPPINGS; mapping++) {
		uint64_t page = 77 + mapping * 5000;

		fill_randomly(entries, random);
		put(world, name, entries, sizeof(entries), page * sizeof(*entries));
		buffer_printf(&maps, "%" PRIx64 "-%" PRIx64 " rw-s 00000000 08:01 7 /data\n",
			      page * PAGE, (page + PAGES) * PAGE);
		for (size_t i = 0; i < PAGES; i++) {
			uint64_t frame = (entries[i] & PAGEMAP_FRAME) - FIRST_FRAME;
			size_t type = frame < FRAMES / 2 ? MEMORY_RAM : MEMORY_PERSISTENT;

			if (!entries[i])
				continue;
			world->of_mapping[index][mapping][type] += PAGE;
			world->of_process[index][type] += seen_here[frame] ? 0 : PAGE;
			world->of_all[type] += world->seen[frame] ? 0 : PAGE;
			seen_here[frame] = world->seen[frame] = true;
		}
	}
	snprintf(name, sizeof(name), "proc/%d/maps", 100 + index);
	put_text(world, name, buffer_string(&maps));
	buffer_free(&maps);
}

static int scan(struct world *world, bool (*goes_on)(void *context, uint64_t bytes))
{
	const struct residency_request request = { &world->root, &world->machine, &world->map,
						   .goes_on = goes_on, .context = world };

	return residency_scan(&world->residency, &request, &(struct error){ 0 });
}

static void scan_random_processes(struct world *world, uint64_t seed)
{
	memset(&world->of_mapping, 0, sizeof(*world) - offsetof(struct world, of_mapping));
	for (int i = 0; i < PROCESSES; i++)
		add_process(world, i, &seed);
	assert_int_equal(scan(world, NULL), 0);
}

static void check(const struct world *world, const struct residency *residency, bool has_mappings)
{
	assert_int_equal(residency->processes.count, PROCESSES);
	for (uint32_t type = MEMORY_RAM; type <= MEMORY_PERSISTENT; type++) {
		assert_int_equal(residency_bytes(residency, type), world->of_all[type]);
		for (size_t i = 0; i < PROCESSES; i++)
			assert_int_equal(residency_process_bytes(
						 residency, &residency->processes.items[i], type),
					 world->of_process[i][type]);
		for (size_t i = 0; has_mappings && i < PROCESSES * MAPPINGS; i++)
			assert_int_equal(residency_mapping_bytes(
						 residency, &residency->mappings.items[i], type),
					 world->of_mapping[i / MAPPINGS][i % MAPPINGS][type]);
	}
}

static void a_scan_agrees_with_counting_page_by_page(void **state)
{
	struct world *world = *state;

	for (uint64_t seed = 0; seed < 20; seed++) {
		scan_random_processes(world, seed);
		check(world, &world->residency, true);
	}
}

#define POOL_TABLES 64
#define POOL_PAGES (POOL_TABLES * PAGE / sizeof(uint64_t))

/* It maps the pool's pages from @first on. */
static void add_sharer(struct world *world, int pid, uint64_t first)
{
	uint64_t *entries = calloc(POOL_PAGES, sizeof(*entries));
	char name[64], maps[128];

	assert_non_null(entries);
	for (uint64_t page = first; page < POOL_PAGES; page++)
		entries[page] = PAGEMAP_PRESENT | PAGEMAP_FILE_OR_SHARED | (BORDER / PAGE + page);
	snprintf(name, sizeof(name), "proc/%d/pagemap", pid);
	put(world, name, entries, POOL_PAGES * sizeof(*entries), POOL_PAGES * sizeof(*entries));
	snprintf(name, sizeof(name), "proc/%d/maps", pid);
	snprintf(maps, sizeof(maps), "%" PRIx64 "-%" PRIx64 " rw-s 00000000 08:01 7 /pool\n",
		 POOL_PAGES * PAGE, 2 * POOL_PAGES * PAGE);
	put_text(world, name, maps);
	free(entries);
}

/* Thirty processes map half of a pool, and the last maps all of it. */
static void what_is_new_in_a_sampled_pool_counts_by_its_weight(void **state)
{
	struct world *world = *state;
	struct residency_request request = { &world->root, &world->machine, &world->map };

	for (int pid = 100; pid <= 130; pid++)
		add_sharer(world, pid, pid < 130 ? POOL_PAGES / 2 : 0);
	for (int samples = 0; samples <= 1; samples++) {
		request.samples_pools = samples;
		assert_int_equal(residency_scan(&world->residency, &request, &(struct error){ 0 }),
				 0);
		assert_int_equal(residency_bytes(&world->residency, RESIDENCY_ANY_TYPE),
				 POOL_PAGES * PAGE);
		assert_int_equal(residency_process_bytes(&world->residency,
							 &world->residency.processes.items[29],
							 RESIDENCY_ANY_TYPE),
				 POOL_PAGES / 2 * PAGE);
		assert_int_equal(world->residency.sampling_error_bytes > 0, samples);
	}
}

static void recode(struct world *world, size_t mappings_max, struct residency *decoded)
{
	struct buffer data = { 0 };

	residency_encode(&world->residency, mappings_max, &data);
	buffer_add_u32(&data, 999); /* an entry of a later version */
	buffer_add_u32(&data, 4);
	buffer_add_u32(&data, 0);
	assert_int_equal(residency_decode(decoded, data.data, data.size - 1, 0, &world->map),
			 -EBADMSG);
	assert_int_equal(residency_decode(decoded, data.data, data.size, 0, &world->map), 0);
	buffer_free(&data);
}

static void a_payload_keeps_the_sums_when_it_folds_mappings(void **state)
{
	struct world *world = *state;
	struct residency decoded = { 0 };
	size_t named = 0;

	scan_random_processes(world, 1);
	recode(world, SIZE_MAX, &decoded);
	check(world, &decoded, true);
	assert_int_equal(decoded.machine.nodes.items[0].bytes[MEMSTAT_LOCKED], 12 * KIB);
	recode(world, 2, &decoded);
	check(world, &decoded, false);
	vec_foreach(mapping, &decoded.mappings)
		named += string_equal(mapping->name, "/data");
	assert_int_equal(named, 2);
	residency_free(&decoded);
}

static void a_place_that_the_reader_cuts_in_two_is_unknown(void **state)
{
	struct world *world = *state;
	struct error err = { 0 };

	scan_random_processes(world, 2);
	memory_map_free(&world->map);
	assert_int_equal(
		overrides_add_rule(&world->machine.overrides, "280000000-2ffffffff=CXL", &err), 0);
	assert_int_equal(memory_map_build(&world->map, &world->types, &world->machine, NULL, &err),
			 0);
	residency_classify(&world->residency, &world->map);
	assert_int_equal(residency_bytes(&world->residency, MEMORY_UNKNOWN),
			 world->of_all[MEMORY_PERSISTENT]);
}

static bool end_process_99(void *context, uint64_t bytes)
{
	const struct world *world = context;
	char path[128];

	snprintf(path, sizeof(path), "%s/proc/99/pagemap", world->folder);
	return !bytes || truncate(path, 0) == 0;
}

static void a_process_that_ends_midway_leaves_no_trace(void **state)
{
	struct world *world = *state;
	uint64_t seed = 3;

	/* It has the very frames of the process after it. */
	add_process(world, 0, &(uint64_t){ seed });
	assert_int_equal(chdir(world->folder) || rename("proc/100", "proc/99") || chdir("/"), 0);
	scan_random_processes(world, seed);
	assert_int_equal(world->residency.processes.count, PROCESSES + 1);
	assert_int_equal(scan(world, end_process_99), 0);
	assert_int_equal(world->residency.ended_processes, 1);
	check(world, &world->residency, true);
}

/* Each mapping has a page at its very end, of which smaps does not know. */
static void only_anonymous_mappings_are_skipped_on_the_word_of_smaps(void **state)
{
	static const char *const names[] = { "00:00 0", "103:00 12 /mnt/pmem/table" };
	struct world *world = *state;
	struct buffer maps = { 0 }, smaps = { 0 };

	for (uint64_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint64_t first = (i + 1) << 18, end = first + (1 << 18);
		uint64_t entry = PAGEMAP_PRESENT | (FIRST_FRAME + i);
		size_t line = maps.size;

		buffer_printf(&maps, "%" PRIx64 "-%" PRIx64 " rw-p 00000000 %s\n", first * PAGE,
			      end * PAGE, names[i]);
		buffer_printf(&smaps, "%sRss: 0 kB\nSwap: 0 kB\n", buffer_string(&maps) + line);
		put(world, "proc/1/pagemap", &entry, sizeof(entry), (end - 1) * sizeof(entry));
	}
	put_text(world, "proc/1/maps", buffer_string(&maps));
	put_text(world, "proc/1/smaps", buffer_string(&smaps));
	assert_int_equal(scan(world, NULL), 0);
	assert_int_equal(world->residency.mappings.count, 1);
	assert_string_equal(world->residency.mappings.items[0].name, "/mnt/pmem/table");
	buffer_free(&maps);
	buffer_free(&smaps);
}

static void devdax_in_gigantic_pages_is_owned_up_to(void **state)
{
	struct world *world = *state;

	put(world, "proc/1/pagemap", &(uint64_t){ 0 }, sizeof(uint64_t), 0);
	put_text(world, "proc/1/maps", "40000000-c0000000 rw-s 00000000 00:05 9 /dev/dax0.0\n");
	put_text(world, "sys/bus/dax/devices/dax0.0/align", "1073741824\n");
	assert_int_equal(scan(world, NULL), 0);
	assert_int_equal(world->residency.unscanned_bytes, 2 * GIB);
}

/* Snapshots at seconds 1 to 5, of as many MiB as in @sizes. */
static void record_snapshots(const char *path)
{
	static const uint64_t sizes[] = { 10, 50, 30, 40, 20 };
	struct residency_range range = { SYNTH_RAM, SYNTH_RAM + GIB - 1 };
	struct residency_process process = { 1, "a", .mapping_count = 1 };
	struct residency_mapping mapping = { 1, 2, "b", .amount_count = 1 };
	struct residency_amount amount;
	struct residency snapshot = { .has_target = true,
				      .ranges = { &range, 1 },
				      .processes = { &process, 1 },
				      .mappings = { &mapping, 1 },
				      .amounts = { &amount, 1 } };
	struct synth synth;

	synth_init(&synth);
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	synth_begin(&synth, path);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct buffer data = { 0 };

		amount = (struct residency_amount){ 0, sizes[i] * MIB, sizes[i] * MIB,
						    sizes[i] * MIB };
		residency_encode(&snapshot, 10, &data);
		synth_payload(&synth, PAYLOAD_RESIDENCY, (i + 1) * NS_PER_SEC, &data);
		buffer_free(&data);
	}
	synth_finish(&synth);
}

static void check_history(const char *path, const char *times, uint64_t last, uint64_t peak)
{
	struct recording recording;
	struct error err = { 0 };
	struct time_span span;
	struct model model;

	assert_int_equal(time_span_parse(&span, times), 0);
	assert_int_equal(recording_open(&recording, path, &(struct recording_options){ 0 }, &err),
			 0);
	assert_int_equal(model_init(&model, &recording, span), 0);
	assert_int_equal(model_add(&model, (struct consumer){ .needs = NEEDS_RESIDENCY }), 0);
	assert_int_equal(model_replay(&model, (struct progress){ 0 }, &err), 0);
	assert_int_equal(residency_bytes(residency_history_last(&model.residency), MEMORY_RAM),
			 last * MIB);
	assert_int_equal(residency_bytes(residency_history_peak(&model.residency), MEMORY_RAM),
			 peak * MIB);
	model_free(&model);
	recording_close(&recording);
}

static void a_history_has_the_last_and_the_largest_of_its_span(void **state)
{
	char path[64];

	synth_temporary_path(path);
	record_snapshots(path);
	check_history(path, "0.5,", 20, 50);
	check_history(path, ",2.5", 50, 50);
	check_history(path, "2.5,", 20, 40);
	check_history(path, "3.2,3.8", 30, 30);
	unlink(path);
}

#define WORLD_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_scan_agrees_with_counting_page_by_page),
		WORLD_TEST(what_is_new_in_a_sampled_pool_counts_by_its_weight),
		WORLD_TEST(a_payload_keeps_the_sums_when_it_folds_mappings),
		WORLD_TEST(a_place_that_the_reader_cuts_in_two_is_unknown),
		WORLD_TEST(a_process_that_ends_midway_leaves_no_trace),
		WORLD_TEST(only_anonymous_mappings_are_skipped_on_the_word_of_smaps),
		WORLD_TEST(devdax_in_gigantic_pages_is_owned_up_to),
		cmocka_unit_test(a_history_has_the_last_and_the_largest_of_its_span),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

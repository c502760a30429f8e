/*
 * The survey and the mover against a made-up kernel, which moves whole folios and, as Linux 6.1
 * does, takes a page that NUMA balancing has marked for absent. It assumes pages of 4 KiB.
 */
#include "support/unit.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <numa.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "features/move/mover.h"
#include "features/move/survey_private.h"
#include "machine/pages/pagemap.h"
#include "support/fake_root.h"

#define PID 7
#define PAGE (4 * KIB)
#define HEAP GIB /* its address; each page's frame is at the same physical address */
#define SLOW_NODE 1
#define PAGES_MAX (GIB / PAGE)

static struct kernel {
	struct fake_root fake;
	uint64_t bytes, folio_bytes;
	struct {
		int node;
		bool is_marked;
	} pages[PAGES_MAX];
	int moving_calls;
} kernel;

int numa_move_pages(int pid, unsigned long count, void **pages, const int *nodes, int *status,
		    int flags)
{
	uint64_t folio_pages = kernel.folio_bytes / PAGE;

	kernel.moving_calls += !!nodes;
	for (size_t i = 0; i < count; i++) {
		uint64_t page = ((uintptr_t)pages[i] - HEAP) / PAGE;
		bool moves = nodes && !kernel.pages[page].is_marked &&
			     kernel.pages[page].node != nodes[i];

		for (uint64_t part = 0; moves && part < folio_pages; part++)
			kernel.pages[page - page % folio_pages + part].node = nodes[i];
		status[i] = kernel.pages[page].is_marked ? -ENOENT : kernel.pages[page].node;
	}
	return 0;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long to_count,
			 const struct iovec *from, unsigned long from_count, unsigned long flags)
{
	kernel.pages[((uintptr_t)from->iov_base - HEAP) / PAGE].is_marked = false;
	return 1;
}

static void write_words(const char *path, const struct buffer *words)
{
	int fd;

	fake_root_write(&kernel.fake, path, "%s", "");
	fd = sysroot_open(&kernel.fake.root, O_WRONLY, "%s", path);
	assert_int_equal(file_write_at(fd, words->data, words->size, HEAP / PAGE * 8), 0);
	close(fd);
}

/* The heap is on node 0. Each of its pagemap entries has @flags. */
static void boot(uint64_t bytes, uint64_t folio_bytes, uint64_t flags, bool is_marked)
{
	struct buffer entries = { 0 }, page_flags = { 0 };

	memset(&kernel, 0, sizeof(kernel));
	kernel.bytes = bytes;
	kernel.folio_bytes = folio_bytes;
	fake_root_create(&kernel.fake);
	for (uint64_t at = 0; at < bytes; at += PAGE) {
		kernel.pages[at / PAGE].is_marked = is_marked;
		buffer_add_u64(&entries, PAGEMAP_PRESENT | flags | (HEAP + at) / PAGE);
		buffer_add_u64(&page_flags, at % folio_bytes ? 1 << KPF_COMPOUND_TAIL : 0);
	}
	write_words("/proc/7/pagemap", &entries);
	write_words("/proc/kpageflags", &page_flags);
	fake_root_write(&kernel.fake, "/proc/7/maps", "40000000-80000000 rw-p 00000000 00:00 0 \n");
	fake_root_write(&kernel.fake, "/proc/7/stat",
			"7 (db) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 0\n");
	fake_root_write(&kernel.fake, "/proc/meminfo", "MemTotal: 4194304 kB\nMemFree: 1 kB\n");
	fake_root_write(&kernel.fake, "/sys/devices/system/node/node1/meminfo",
			"Node 1 MemTotal: 2097152 kB\nNode 1 MemFree: 2097152 kB\n");
	buffer_free(&entries);
	buffer_free(&page_flags);
}

static void add_heap(struct move_set *set)
{
	assert_int_equal(vec_append(&set->processes, (struct move_process){ PID }), 0);
	assert_int_equal(
		vec_append(&set->mappings, (struct move_mapping){ 0, HEAP, HEAP + kernel.bytes }),
		0);
}

/*
 * How many bytes a plan demotes in which only the page at @hot_offset is hot. What lies below that
 * page has half of the samples, and *@share gets those of the demoted pages.
 */
static uint64_t demote(uint64_t hot_offset, double *share)
{
	struct placement_range ranges[] = { { HEAP, HEAP + hot_offset, false, 0.5 },
					    { HEAP + hot_offset, HEAP + hot_offset + PAGE, true,
					      0.5 },
					    { HEAP + hot_offset + PAGE, HEAP + kernel.bytes } };
	const struct placement_mapping planned = { .range_count = ARRAY_SIZE(ranges) };
	struct surveyed_mapping mapping = { &planned,
					    { HEAP, HEAP + kernel.bytes },
					    .may_reach = { [TIER_SLOW] = true } };
	const struct plan plan = { .detail.placement.ranges = { ranges, ARRAY_SIZE(ranges) } };
	struct machine_node node = { 0 };
	struct node_range addresses = { 0, 4 * GIB - 1, 0 };
	struct machine machine = { .nodes = { &node, 1 }, .node_ranges = { &addresses, 1 } };
	struct memory_types types = { 0 };
	struct memory_map map;
	const struct survey_request request = { &kernel.fake.root, &machine, &map, &plan };
	struct survey survey = { 0 };
	struct surveyor surveyor = {
		&survey,
		&request,
		&(struct error){ 0 },
		.mappings = { &mapping, 1 },
		.has_tier = { [TIER_DRAM] = true, [TIER_SLOW] = true },
		.page_flags_fd = sysroot_open(request.root, O_RDONLY, "/proc/kpageflags"),
	};
	uint64_t bytes;

	buffer_add_string(&machine.iomem, "00100000-ffffffff : System RAM\n");
	assert_int_equal(memory_map_build(&map, &types, &machine, NULL, surveyor.err), 0);
	add_heap(&survey.set);
	assert_int_equal(page_walk_init(&surveyor.walk, request.root), 0);
	assert_int_equal(vec_extend(&surveyor.ranges, ARRAY_SIZE(ranges)), 0);
	assert_int_equal(survey_pages(&surveyor, true), 0);
	assert_int_equal(survey_pages(&surveyor, false), 0);
	survey_weigh(&surveyor);
	bytes = move_set_bytes(&survey.set);
	*share = 0;
	vec_foreach(run, &survey.set.runs)
		*share += run->share;
	vec_free(&surveyor.ranges);
	close(surveyor.page_flags_fd);
	page_walk_free(&surveyor.walk);
	frame_set_free(&surveyor.frames);
	survey_free(&survey);
	memory_map_free(&map);
	memory_types_free(&types);
	buffer_free(&machine.iomem);
	fake_root_remove(&kernel.fake);
	return bytes;
}

static uint64_t demoted_bytes(uint64_t hot_offset)
{
	return demote(hot_offset, &(double){ 0 });
}

/* Undoes a promotion of the whole heap, at a rate that makes batches of 64 MiB. */
static uint64_t moved_bytes(void)
{
	const struct mover_options options = { &kernel.fake.root, 256 * MIB, .is_undo = true };
	struct move_set set = { 0 };
	uint64_t bytes;

	add_heap(&set);
	assert_int_equal(move_set_add_run(&set, (struct move_run){ HEAP, HEAP + kernel.bytes,
								   .to = SLOW_NODE }),
			 0);
	assert_int_equal(mover_run(&set, &options, &(struct error){ 0 }), 0);
	bytes = set.runs.items[0].moved_bytes;
	assert_int_equal(bytes + set.failed_bytes[FAILURE_OTHER], kernel.bytes);
	move_set_free(&set);
	fake_root_remove(&kernel.fake);
	return bytes;
}

static void one_hot_page_keeps_its_whole_folio_in_dram(void **state)
{
	static const uint64_t sizes[] = { PAGE, 64 * KIB, 2 * MIB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		boot(8 * MIB, sizes[i], PAGEMAP_EXCLUSIVE, false);
		assert_int_equal(demoted_bytes(3 * MIB + 5 * PAGE), 8 * MIB - sizes[i]);
	}
	boot(GIB, GIB, PAGEMAP_EXCLUSIVE, false);
	assert_int_equal(demoted_bytes(700 * MIB), 0);
}

static void so_it_does_where_page_cache_is_mapped_in_pieces(void **state)
{
	int fd;

	boot(MIB, 256 * KIB, PAGEMAP_EXCLUSIVE | PAGEMAP_FILE_OR_SHARED, false);
	fd = sysroot_open(&kernel.fake.root, O_WRONLY, "/proc/7/pagemap");
	assert_int_equal(file_write_at(fd, &(uint64_t){ 0 }, 8, (HEAP + 64 * KIB) / PAGE * 8), 0);
	close(fd);
	assert_int_equal(demoted_bytes(128 * KIB), 768 * KIB);
}

static void samples_beside_a_hot_page_stay_in_dram_with_its_folio(void **state)
{
	double share;

	boot(8 * MIB, PAGE, PAGEMAP_EXCLUSIVE, false);
	demote(3 * MIB, &share);
	assert_float_equal(share, 0.5, 1e-6);
	boot(8 * MIB, 2 * MIB, PAGEMAP_EXCLUSIVE, false);
	demote(3 * MIB, &share);
	assert_float_equal(share, 0.5 * 2 / 3, 1e-6);
}

/* Where a run of 2 GiB in pages of @page_bytes leaves a node that has room for 1.5 GiB. */
static uint64_t bytes_on_first_node(uint64_t page_bytes)
{
	struct memory_node nodes[] = {
		{ .id = 1, .tier = TIER_SLOW, .ram_bytes = 2 * GIB, .home = -1 },
		{ .id = 2, .tier = TIER_SLOW, .ram_bytes = 2 * GIB, .home = -1 }
	};
	const struct memory_map map = { .nodes = { nodes, ARRAY_SIZE(nodes) } };
	const struct survey_request request = { &kernel.fake.root, .map = &map };
	struct survey survey = { 0 };
	struct surveyor surveyor = { &survey,
				     &request,
				     &(struct error){ 0 },
				     { &(struct idlist){ 0 }, 1 },
				     { &(struct surveyed_mapping){ 0 }, 1 } };
	uint64_t bytes;

	boot(PAGE, PAGE, 0, false);
	for (int node = 1; node <= 2; node++) {
		char path[64];

		snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/meminfo", node);
		fake_root_write(&kernel.fake, path,
				"Node %d MemTotal: 2097152 kB\nNode %d MemFree: 1572864 kB\n", node,
				node);
	}
	add_heap(&survey.set);
	assert_int_equal(
		move_set_add_run(&survey.set, (struct move_run){ HEAP, HEAP + 2 * GIB, .from = -1,
								 .page_bytes = page_bytes }),
		0);
	assert_int_equal(survey_choose_targets(&surveyor), 0);
	assert_false(survey.lacks_room);
	bytes = move_run_bytes(survey.set.runs.items);
	survey_free(&survey);
	fake_root_remove(&kernel.fake);
	return bytes;
}

static void no_page_is_split_between_two_nodes(void **state)
{
	assert_int_equal(bytes_on_first_node(PAGE), 1536 * MIB);
	assert_int_equal(bytes_on_first_node(GIB), GIB);
}

static void marked_pages_are_listed_and_moved(void **state)
{
	boot(MIB, PAGE, PAGEMAP_EXCLUSIVE, true);
	assert_int_equal(demoted_bytes(PAGE), MIB - PAGE);
	assert_true(kernel.pages[0].is_marked); /* a preview changes nothing */
	boot(MIB, PAGE, PAGEMAP_EXCLUSIVE, true);
	assert_int_equal(moved_bytes(), MIB);
}

static void a_marked_page_that_a_fork_shares_is_not_copied(void **state)
{
	boot(MIB, PAGE, 0, true);
	assert_int_equal(moved_bytes(), 0);
	assert_true(kernel.pages[0].is_marked);
}

static void batches_are_large_and_split_no_folio(void **state)
{
	boot(128 * MIB, PAGE, PAGEMAP_EXCLUSIVE, false);
	assert_int_equal(moved_bytes(), 128 * MIB);
	assert_int_equal(kernel.moving_calls, 2);
	boot(GIB, GIB, PAGEMAP_EXCLUSIVE, false);
	assert_int_equal(moved_bytes(), GIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_hot_page_keeps_its_whole_folio_in_dram),
		cmocka_unit_test(so_it_does_where_page_cache_is_mapped_in_pieces),
		cmocka_unit_test(samples_beside_a_hot_page_stay_in_dram_with_its_folio),
		cmocka_unit_test(no_page_is_split_between_two_nodes),
		cmocka_unit_test(marked_pages_are_listed_and_moved),
		cmocka_unit_test(a_marked_page_that_a_fork_shares_is_not_copied),
		cmocka_unit_test(batches_are_large_and_split_no_folio),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

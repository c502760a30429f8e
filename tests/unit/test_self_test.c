/*
 * Hardware that opens but gives no usable address. The PMU is played by a ring that the test fills,
 * or by this kernel's fault events. Like the self-test, it needs CAP_SYS_ADMIN.
 */
#include "support/unit.h"

#include <fcntl.h>
#include <numaif.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "features/inspect/support_check.h"
#include "machine/pages/pagemap.h"
#include "output/render.h"
#include "support/rig.h"

#define NODES "/sys/devices/system/node"
#define SAMPLES 64
#define RING_BYTES (8 * MIB) /* more than the self-test maps, whatever the page size */

/* What the played hardware does. */
struct pmu {
	struct rig rig; /* first, since the host's test state points to it */
	int (*open_in_rig)(const struct host *, struct perf_event_attr *, pid_t, int, int,
			   unsigned long);
	bool is_silent, lacks_virtual, lacks_physical;
	bool only_raw;	       /* IBS before Linux 6.1 */
	uint64_t flipped;      /* bits of each physical address */
	uint64_t fault_event;  /* if not 0, this kernel's event of that config stands in */
	uint64_t only_on_node; /* if not 0, the one config that sees a buffer with a policy */
};

/* The self-test's buffer is this process's only shared anonymous mapping. NULL before the test. */
static uint8_t *find_buffer(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uint8_t *start = NULL;
	char line[512];

	assert_non_null(maps);
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "/dev/zero"))
			start = (uint8_t *)strtoul(line, NULL, 16);
	fclose(maps);
	return start;
}

static uint64_t physical_address(uint8_t *byte)
{
	uint64_t page_size = (uint64_t)getpagesize(), entry = 0;
	int fd = open("/proc/self/pagemap", O_RDONLY);

	*byte = 1;
	assert_int_equal(pread(fd, &entry, 8, (off_t)((uintptr_t)byte / page_size * 8)), 8);
	close(fd);
	return (entry & PAGEMAP_FRAME) * page_size;
}

/* The fields of a hardware source, in the order of perf_event_open(2). */
static void add_load(struct buffer *out, const struct pmu *pmu, uint64_t fields, uint8_t *byte)
{
	uint64_t virtual = pmu->lacks_virtual ? 0 : (uintptr_t)byte;
	uint64_t physical = pmu->lacks_physical ? 0 : physical_address(byte) ^ pmu->flipped;
	const uint64_t head[] = {
		1, 0x401000, (uint64_t)gettid() << 32, 1000, pmu->only_raw ? 0 : virtual, 0, 1009
	};
	const uint64_t registers[] = { 0, 0x401000, 0, 0, 0x60001, virtual, physical };
	size_t start = out->size;

	buffer_add(out, &(struct record){ PERF_RECORD_SAMPLE }, sizeof(struct record));
	buffer_add(out, head, sizeof(head));
	if (fields & PERF_SAMPLE_RAW) {
		buffer_add_u32(out, 4 + sizeof(registers));
		buffer_add_u32(out, 0);
		buffer_add(out, registers, sizeof(registers));
	}
	if (fields & PERF_SAMPLE_DATA_SRC) {
		buffer_add_u64(out, 0);
		buffer_add_u64(out, pmu->only_raw ? PERF_MEM_OP_NA : PERF_MEM_OP_LOAD);
	}
	buffer_add_u64(out, pmu->only_raw ? 0 : physical);
	buffer_add_u64(out, 1); /* the cgroup */
	assert_int_equal(buffer_status(out), 0);
	((struct record *)(out->data + start))->size = (uint16_t)(out->size - start);
}

static int open_filled_ring(const struct pmu *pmu, uint64_t fields, uint8_t *buffer)
{
	int fd = memfd_create("ring", 0);
	struct perf_event_mmap_page control = { 0 };
	struct buffer records = { 0 };

	for (size_t page = 0; !pmu->is_silent && page < SAMPLES; page++)
		add_load(&records, pmu, fields, buffer + page * (size_t)getpagesize());
	control.data_head = records.size;
	assert_int_equal(ftruncate(fd, RING_BYTES), 0);
	assert_int_equal(pwrite(fd, &control, sizeof(control), 0), sizeof(control));
	assert_int_equal(pwrite(fd, buffer_string(&records), records.size, getpagesize()),
			 records.size);
	buffer_free(&records);
	return fd;
}

static bool is_on_chosen_node(uint8_t *buffer)
{
	int policy = MPOL_DEFAULT;

	get_mempolicy(&policy, NULL, 0, buffer, MPOL_F_ADDR);
	return policy != MPOL_DEFAULT;
}

static int open_in_pmu(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
		       int group_fd, unsigned long flags)
{
	const struct pmu *pmu = host->test_state;
	int fd = pmu->open_in_rig(host, attr, pid, cpu, group_fd, flags);
	uint8_t *buffer = find_buffer();

	if (fd < 0 || !buffer)
		return fd;
	close(fd);
	if (pmu->only_on_node && attr->config != pmu->only_on_node && is_on_chosen_node(buffer))
		return open_filled_ring(&(struct pmu){ .is_silent = true }, 0, buffer);
	if (!pmu->fault_event)
		return open_filled_ring(pmu, attr->sample_type, buffer);
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = pmu->fault_event;
	attr->precise_ip = 0;
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, 0);
}

static void begin(struct pmu *pmu, const char *vendor, int family, int model, const char *release)
{
	struct rig *rig = &pmu->rig;

	if (pagemap_check_access(&(struct sysroot){ 0 }, &rig->err))
		skip();
	rig_begin(rig, vendor, family, model, release);
	fake_root_write(&rig->fake, "/sys/devices/system/cpu/online", "%d\n", sched_getcpu());
	fake_root_add_core_pmu(&rig->fake, "cpu", PERF_TYPE_RAW, NULL);
	fake_root_write(&rig->fake, "/sys/bus/event_source/devices/ibs_op/type", "%d\n", IBS_TYPE);
	if (pmu->only_on_node) { /* this machine's node 0 plays the slow one */
		fake_root_write(&rig->fake, NODES "/node0/meminfo", "Node 0 MemTotal: 4096 kB\n");
		fake_root_write(&rig->fake, NODES "/node1/cpulist", "%d\n", sched_getcpu());
	}
	rig_boot(rig);
	pmu->open_in_rig = rig->host.open_event;
	rig->host.open_event = open_in_pmu;
}

/* Expects --source auto to take @kind; or another source, with a note that holds @reason. */
static void assert_auto(struct pmu *pmu, enum source_kind kind, const char *reason)
{
	struct rig *rig = &pmu->rig;
	struct notes notes = { 0 };

	assert_int_equal(source_add_best(&rig->host, &(struct source_request){ 0 }, &rig->events,
					 &rig->measurement, &notes, &rig->err),
			 0);
	assert_int_equal(rig->measurement.source == kind, !reason);
	if (reason) {
		assert_int_equal(rig->events.items[0].attr.type, PERF_TYPE_SOFTWARE);
		assert_string_equal(notes.list.items[0].code, "source_fallback");
		assert_contains(notes.list.items[0].text, "failed the self-test");
		assert_contains(notes.list.items[0].text, reason);
	}
	notes_free(&notes);
}

static void auto_falls_back_and_says_why(void **state)
{
	static const struct {
		struct pmu pmu;
		const char *reason;
	} rows[] = {
		{ { .flipped = 0 }, NULL },
		{ { .lacks_physical = true }, "0 were right, 64 zero and 0 wrong" },
		{ { .flipped = 1 << 20 }, "0 were right, 0 zero and 64 wrong" },
		{ { .lacks_virtual = true }, "gave 64 samples, 0 of them in the test buffer" },
		{ { .is_silent = true }, "gave 0 samples" },
		/* These two fire after and before the page is there. */
		{ { .fault_event = PERF_COUNT_SW_PAGE_FAULTS_MIN }, NULL },
		{ { .fault_event = PERF_COUNT_SW_PAGE_FAULTS }, "0 were right, 256 zero" },
	};
	cpu_set_t before, after;

	sched_getaffinity(0, sizeof(before), &before);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct pmu pmu = rows[i].pmu;

		begin(&pmu, "GenuineIntel", 6, 0x8f, "6.12.0");
		assert_auto(&pmu, SOURCE_PEBS, rows[i].reason);
		rig_end(&pmu.rig);
	}
	sched_getaffinity(0, sizeof(after), &after);
	assert_true(CPU_EQUAL(&before, &after));
}

static void an_unknown_model_gets_the_usual_event_if_it_passes(void **state)
{
	for (int works = 0; works < 2; works++) {
		struct pmu pmu = { .lacks_virtual = !works };

		begin(&pmu, "GenuineIntel", 19, 1, "6.18.0");
		assert_auto(&pmu, SOURCE_PEBS, works ? NULL : "family 19 model 0x1");
		if (works)
			assert_int_equal(pmu.rig.events.items[0].attr.config, 0x81d0);
		rig_end(&pmu.rig);
	}
}

/* RHEL's 4.18 and 5.14 may have either kind of driver. */
static void raw_ibs_is_kept_where_the_fields_stay_empty(void **state)
{
	for (int only_raw = 0; only_raw < 2; only_raw++) {
		struct pmu pmu = { .only_raw = only_raw };

		begin(&pmu, "AuthenticAMD", 25, 1, "5.14.0");
		assert_auto(&pmu, SOURCE_IBS, NULL);
		assert_int_equal(pmu.rig.events.items[0].attr.sample_type & PERF_SAMPLE_RAW,
				 only_raw ? PERF_SAMPLE_RAW : 0);
		rig_end(&pmu.rig);
	}
}

static void the_encryption_bit_is_no_part_of_an_ibs_address(void **state)
{
	for (int bit = 46; bit <= 51; bit++) {
		struct pmu pmu = { .flipped = UINT64_C(1) << bit, .only_raw = bit < 50 };

		begin(&pmu, "AuthenticAMD", 25, 1, "6.12.0");
		assert_auto(&pmu, SOURCE_IBS, bit == 47 || bit == 51 ? NULL : "64 wrong");
		rig_end(&pmu.rig);
	}
}

static void assert_check_prints(const struct node_tests *tests, const char *words)
{
	struct support_check check = { .nodes = *tests, .map.types = &check.types };
	struct terminal terminal = { .verbose = true };
	struct buffer text = { 0 };
	struct doc doc;

	/* Only a failure is printed without --verbose. */
	vec_foreach(result, tests)
		terminal.verbose &= result->test.passed || !result->test.has_run;
	view_check(doc_init(&doc, "", ""), &check);
	render_text(&doc, &terminal, &text);
	assert_contains(buffer_string(&text), "node 0: mem_load_retired.");
	assert_contains(buffer_string(&text), words);
	buffer_free(&text);
	doc_free(&doc);
}

static void a_node_that_the_miss_event_cannot_see_gets_another_or_is_refused(void **state)
{
	static const struct {
		int model;
		uint64_t only_on_node;
		size_t events; /* 0 if it is refused */
		const char *named;
	} rows[] = {
		{ 0x6a, 0x20d1, 1, "l3_miss:P gave 64" },
		{ 0x6a, 0x80d1, 2, "local_pmm:P gave 64" },
		{ 0xad, 0x80d1, 2, "local_cxl_mem:P gave 64" },
		{ 0xcf, 0x80d1, 0, "l3_miss:P gave 0" }, /* Emerald Rapids has no such event */
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct pmu pmu = { .only_on_node = rows[i].only_on_node };
		struct node_tests tests = { 0 };
		struct rig *rig = &pmu.rig;

		begin(&pmu, "GenuineIntel", 6, rows[i].model, "6.12.0");
		assert_int_equal(
			source_add(&pebs_source, &rig->host,
				   &(struct source_request){ ACCESS_WAITS, .node_tests = &tests },
				   &rig->events, &rig->measurement, &rig->err),
			rows[i].events ? 0 : -EIO);
		assert_int_equal(rig->events.count, rows[i].events);
		if (rows[i].events)
			assert_int_equal(vec_last(&rig->events)->attr.config, rows[i].only_on_node);
		assert_int_equal(tests.count, 1);
		assert_contains(tests.items[0].test.summary, rows[i].named);
		assert_check_prints(&tests, rows[i].named);
		vec_free(&tests);
		rig_end(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(auto_falls_back_and_says_why),
		cmocka_unit_test(an_unknown_model_gets_the_usual_event_if_it_passes),
		cmocka_unit_test(a_node_that_the_miss_event_cannot_see_gets_another_or_is_refused),
		cmocka_unit_test(raw_ibs_is_kept_where_the_fields_stay_empty),
		cmocka_unit_test(the_encryption_bit_is_no_part_of_an_ibs_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/*
 * Writes what "record --plan" would, for made-up services whose pages are visited at random with
 * known chances. Their working sets follow from a formula, and their ticks are drawn with a seed.
 *
 * usage: sized_recording FILE [NAME=VALUE...] [service=CGROUP [NAME=VALUE...]]...
 *
 * The settings are the members of the two structures below. The machine has 64 GiB of DRAM at
 * 100 ns, and unless slow=0, 64 GiB of slow memory at 300 ns. Those are the firmware's figures.
 */
#include <err.h>
#include <math.h>
#include <sys/mman.h>

#include "base/units.h"
#include "recording/payloads/memory_speed.h"
#include "recording/payloads/residency.h"
#include "recording/payloads/stall_reading.h"
#include "recording/payloads/timer_stats.h"
#include "recording/payloads/working_set.h"
#include "recording/stall_events.h"
#include "support/synth.h"
#include "support/synth_tasks.h"

#define SERVICES_MAX 32
#define HEAP_START (1024 * GIB)
#define CACHED_LINE (512 * GIB)
#define LOCKED_START (256 * GIB)
#define SHARED_NAME "/dev/shm/heap"
#define SHARED_INODE 7
#define PAGE (4 * KIB)
#define TICK_NS (2 * NS_PER_MS)
#define VISIT_SECONDS 200e-9
#define ROUND_TICKS 2048

struct service {
	double heap, hot; /* MiB */
	double skew;	  /* the share of visits to them; the others are to the whole heap */
	double wait;	  /* the share of the time */
	double cached;	  /* the share of ticks behind loads of one cached line */
	double processes; /* that share the heap and the time */
	double busy;	  /* the share of the time in which it runs */
	double even_from, even_until; /* between these seconds, all visits are to the whole heap */
	double scattered, on_slow, huge; /* 0 or 1 */
	double stream;			 /* MiB a tick, if it goes through the heap in order */
	double shared;			 /* 1 if the heap is one that other services map */
	double hot_from;		 /* MiB into the heap */
	double locked;			 /* MiB more, which is never used */
	double unseen;			 /* MiB more, in a process that cannot be read */
	double pace;			 /* of CPU time in the first half of odd rounds */
	double surges;			 /* 1 if the work keeps that pace, 0 if it stays even */
	const char *name;
	uint32_t pid;
};

static const struct service usual = { 1024, 128, 0.99, 0.6, 0.2, 1, 1, .name = "app" };
static struct service services[SERVICES_MAX];
static size_t service_count = 1;

static struct {
	double seconds, seed;
	double slow, readings, stalls;	       /* 0 or 1 */
	double firmware_ns[2], measured_ns[2]; /* of each node; 0 is unknown */
	double store_stalls; /* the share of cycles; with any, stalls are counted and not sampled */
	double plain;	     /* 1 if only the firmware's figures tell the slow node from DRAM */
	double start;	     /* seconds after the boot */
	double swap, others; /* MiB; the second of processes that were not recorded */
	double slab, balloon, zfs; /* MiB */
	double kernel;		   /* the share of ticks in a kernel that could not be read */
	const char *host, *target; /* the second is a cgroup; by default the only service */
} machine = { 20, 1, 1, 1, .firmware_ns = { 100, 300 } };

#define foreach_service(each)                                                                      \
	for (struct service *each = services; each < services + service_count; each++)

static void require(int failed)
{
	if (failed)
		errx(1, "out of memory");
}

static void add_service(const char *name)
{
	if (services[0].name != usual.name && service_count++ == SERVICES_MAX)
		errx(2, "too many services");
	if (service_count > 1)
		services[service_count - 1] = usual;
	services[service_count - 1].name = name;
}

static void set(char *value)
{
	struct service *service = &services[service_count - 1];
	const struct {
		const char *name;
		double *number;
	} numbers[] = {
		{ "heap", &service->heap },
		{ "hot", &service->hot },
		{ "skew", &service->skew },
		{ "wait", &service->wait },
		{ "cached", &service->cached },
		{ "processes", &service->processes },
		{ "busy", &service->busy },
		{ "even_from", &service->even_from },
		{ "even_until", &service->even_until },
		{ "scattered", &service->scattered },
		{ "stream", &service->stream },
		{ "on_slow", &service->on_slow },
		{ "huge", &service->huge },
		{ "shared", &service->shared },
		{ "hot_from", &service->hot_from },
		{ "locked", &service->locked },
		{ "unseen", &service->unseen },
		{ "pace", &service->pace },
		{ "surges", &service->surges },
		{ "seconds", &machine.seconds },
		{ "seed", &machine.seed },
		{ "slow", &machine.slow },
		{ "readings", &machine.readings },
		{ "stalls", &machine.stalls },
		{ "store_stalls", &machine.store_stalls },
		{ "firmware_dram", &machine.firmware_ns[0] },
		{ "firmware_slow", &machine.firmware_ns[1] },
		{ "measured_dram", &machine.measured_ns[0] },
		{ "measured_slow", &machine.measured_ns[1] },
		{ "plain", &machine.plain },
		{ "start", &machine.start },
		{ "swap", &machine.swap },
		{ "others", &machine.others },
		{ "slab", &machine.slab },
		{ "balloon", &machine.balloon },
		{ "zfs", &machine.zfs },
		{ "kernel", &machine.kernel },
	};
	const char *name = strsep(&value, "=");

	for (size_t i = 0; value && i < ARRAY_SIZE(numbers); i++)
		if (string_equal(name, numbers[i].name) && !parse_real(value, numbers[i].number))
			return;
	if (value && string_equal(name, "service"))
		add_service(value);
	else if (value && string_equal(name, "host"))
		machine.host = value;
	else if (value && string_equal(name, "target"))
		machine.target = value;
	else
		errx(2, "cannot set '%s'", name);
}

static uint64_t bytes_of(double mebibytes)
{
	return (uint64_t)mebibytes * MIB;
}

static void post(struct synth *synth, enum payload_kind kind, struct buffer *data)
{
	synth_payload(synth, kind, synth->last_time, data);
	buffer_free(data);
}

static double skew_at(const struct service *service, uint64_t tick)
{
	double seconds = (double)(tick * TICK_NS) / NS_PER_SEC;

	return seconds >= service->even_from && seconds < service->even_until ? 0 : service->skew;
}

static uint64_t page_bytes(const struct service *service)
{
	return service->huge > 0 ? 2 * MIB : PAGE;
}

static double pace_at(const struct service *service, uint64_t tick)
{
	double swing = tick / ROUND_TICKS % 2 && service->pace > 0 ? service->pace - 1 : 0;

	return tick % ROUND_TICKS < ROUND_TICKS / 2 ? 1 + swing : 1 - swing;
}

static uint64_t cpu_ns(const struct service *service, uint64_t first, uint64_t end)
{
	double ticks = 0;

	for (uint64_t tick = first; tick < end; tick++)
		ticks += pace_at(service, tick);
	return (uint64_t)(ticks * TICK_NS * service->busy / service->processes);
}

/* By one process, in the ticks from @first up to @end. */
static uint64_t touched_bytes(const struct service *service, uint64_t first, uint64_t end)
{
	double hot = service->hot * MIB, all = service->heap * MIB, to_hot = 0, to_all = 0;
	double a_tick = service->busy * service->wait / VISIT_SECONDS * TICK_NS / NS_PER_SEC /
			service->processes * (double)page_bytes(service);

	for (uint64_t tick = first; tick < end; tick++) {
		double visited = a_tick * (service->surges > 0 ? pace_at(service, tick) : 1);

		to_hot += visited * skew_at(service, tick) / hot;
		to_all += visited * (1 - skew_at(service, tick)) / all;
	}
	return (uint64_t)(-hot * expm1(-to_hot - to_all) - (all - hot) * expm1(-to_all));
}

static void add_mapping(struct working_set_reading *reading, struct touched_mapping mapping)
{
	require(vec_append(&reading->mappings, mapping));
	vec_last(&reading->processes)->mapping_count++;
}

static void read_service(struct working_set_reading *reading, const struct service *service,
			 uint64_t first, uint64_t end)
{
	uint64_t span = (end - first) * TICK_NS, touched = touched_bytes(service, first, end);
	uint64_t cpu = cpu_ns(service, first, end);
	uint64_t heap = bytes_of(service->heap), locked = bytes_of(service->locked);
	uint64_t unseen = bytes_of(service->unseen);
	uint64_t rest = heap - (uint64_t)service->processes * MIB, sharers = 0;
	size_t before = reading->processes.count;

	foreach_service(other)
		if (other == service || (other->shared > 0 && service->shared > 0))
			sharers += (uint64_t)other->processes;
	for (uint32_t i = 0; i < service->processes; i++) {
		require(vec_append(&reading->processes,
				   (struct touched_process){ service->pid + i, 0, span, cpu }));
		if (locked && !i)
			add_mapping(reading, (struct touched_mapping){
						     LOCKED_START, LOCKED_START + locked,
						     .flags = TOUCH_LOCKED, locked, locked });
		/* This is taken off the heap, so that the sum stays round. */
		add_mapping(reading,
			    (struct touched_mapping){ CACHED_LINE, CACHED_LINE + MIB,
						      .resident_bytes = MIB, MIB, 0, PAGE, 1 });
		add_mapping(reading, (struct touched_mapping){
					     HEAP_START, HEAP_START + heap,
					     .inode = service->shared > 0 ? SHARED_INODE : 0,
					     .resident_bytes = rest, .own_bytes = rest / sharers,
					     .huge_bytes = service->huge > 0 ? rest : 0,
					     .touched_bytes = MIN_OF(touched, rest),
					     .visits = touched / page_bytes(service) });
	}
	if (unseen) {
		require(vec_append(&reading->processes,
				   (struct touched_process){ service->pid - 1, 0, span }));
		add_mapping(reading,
			    (struct touched_mapping){ .flags = TOUCH_UNSEEN, unseen, unseen });
	}
	require(vec_append(
		&reading->services,
		(struct touched_service){ working_set_add_name(reading, service->name),
					  (uint32_t)(reading->processes.count - before) }));
}

static void add_reading(struct synth *synth, uint64_t end)
{
	struct working_set_reading reading = { (uint32_t)((end - 1) / ROUND_TICKS) };
	struct buffer data = { 0 };

	foreach_service(service)
		read_service(&reading, service, (uint64_t)reading.round * ROUND_TICKS, end);
	working_set_encode(&reading, &data);
	post(synth, PAYLOAD_TOUCHES, &data);
	working_set_reading_free(&reading);
}

/* @is_first unless an earlier mapping has the same pages. */
static void add_resident(struct residency *residency, const struct service *service,
			 struct residency_mapping mapping, bool is_first)
{
	uint32_t node = service->on_slow > 0;
	uint64_t bytes = mapping.end - mapping.start, own = is_first ? bytes : 0;

	mapping.first_amount = residency->amounts.count;
	mapping.amount_count = 1;
	require(vec_append(&residency->mappings, mapping));
	require(vec_append(&residency->amounts,
			   (struct residency_amount){ node, bytes, bytes, own }));
	vec_last(&residency->processes)->mapping_count++;
	residency->machine.nodes.items[node].bytes[MEMSTAT_ANONYMOUS] += own;
}

static void add_processes(struct residency *residency, const struct service *service, bool is_first)
{
	struct residency_mapping heap = { HEAP_START, HEAP_START + bytes_of(service->heap),
					  service->shared > 0 ? SHARED_NAME : "[anon]" };
	uint64_t locked = bytes_of(service->locked);

	for (int i = 0; i < service->processes; i++, locked = 0) {
		require(vec_append(&residency->processes,
				   (struct residency_process){ (int)service->pid + i, "app", 0,
							       locked,
							       residency->mappings.count }));
		if (locked)
			add_resident(residency, service,
				     (struct residency_mapping){ LOCKED_START,
								 LOCKED_START + locked, "[anon]" },
				     true);
		residency->machine.nodes.items[0].bytes[MEMSTAT_LOCKED] += locked;
		add_resident(residency, service, heap, is_first && !i);
	}
}

static void add_snapshot(struct synth *synth)
{
	const struct memory_counters nodes[] = {
		{ 0,
		  { [MEMSTAT_TOTAL] = 63 * GIB,
		    [MEMSTAT_ANONYMOUS] = bytes_of(machine.others),
		    [MEMSTAT_SLAB_RECLAIMABLE] = bytes_of(machine.slab) } },
		{ 1, { [MEMSTAT_TOTAL] = SYNTH_TIER_SIZE } },
	};
	struct residency residency = { .has_target = true, .machine.machine.node = -1 };
	struct buffer data = { 0 };
	bool has_shared = false;

	for (size_t i = 0; i <= (size_t)machine.slow; i++) {
		uint64_t start = i ? SYNTH_PMEM : SYNTH_RAM;

		require(vec_append(&residency.machine.nodes, nodes[i]));
		require(vec_append(&residency.ranges,
				   (struct residency_range){ start, start + SYNTH_TIER_SIZE - 1 }));
	}
	foreach_service(service) {
		add_processes(&residency, service, !(has_shared && service->shared > 0));
		has_shared |= service->shared > 0;
	}
	vec_foreach(node, &residency.machine.nodes) {
		uint64_t *bytes = node->bytes;
		uint64_t used = bytes[MEMSTAT_ANONYMOUS] + bytes[MEMSTAT_SLAB_RECLAIMABLE] +
				(node->node ? 0 : bytes_of(machine.balloon + machine.zfs));

		bytes[MEMSTAT_FREE] = bytes[MEMSTAT_TOTAL] - MIN_OF(bytes[MEMSTAT_TOTAL], used);
		memory_counters_add(&residency.machine.machine, node);
	}
	residency.machine.machine.bytes[MEMSTAT_BALLOON] = bytes_of(machine.balloon);
	residency.machine.machine.bytes[MEMSTAT_ZFS_CACHE] = bytes_of(machine.zfs);
	residency_encode(&residency, 2, &data);
	post(synth, PAYLOAD_RESIDENCY, &data);
	residency_free(&residency);
}

static uint64_t draw_offset(const struct service *service, uint64_t *seed, uint64_t tick)
{
	bool is_hot = synth_uniform(seed) < skew_at(service, tick);
	uint64_t page =
		synth_random(seed) % (bytes_of(is_hot ? service->hot : service->heap) / PAGE);

	if (service->stream > 0)
		return (tick * bytes_of(service->stream) + synth_random(seed) % MIB) %
		       bytes_of(service->heap);
	if (is_hot && service->scattered > 0)
		page *= (uint64_t)(service->heap / service->hot);
	return (is_hot ? bytes_of(service->hot_from) : 0) + page * PAGE + synth_random(seed) % PAGE;
}

static uint64_t time_of(uint64_t tick)
{
	return (uint64_t)(machine.start * NS_PER_SEC) + (tick + 1) * TICK_NS;
}

static void add_tick(struct synth *synth, const struct service *service, struct timer_stats *stats,
		     uint64_t *seed, uint64_t tick)
{
	uint32_t pid = service->pid + (uint32_t)(tick % (uint64_t)service->processes);
	struct synth_sample sample = { 0, pid, pid, (uint32_t)(tick % 2), .period = TICK_NS };
	double lot = synth_uniform(seed);
	bool waits = lot < service->wait, seems_to = lot < service->wait + service->cached;
	uint64_t offset = draw_offset(service, seed, tick);
	uint64_t first_frame = service->on_slow > 0 ? SYNTH_PMEM : SYNTH_RAM;

	sample.time = time_of(tick) + (uint64_t)(service - services);
	sample.addr = waits ? HEAP_START + offset : CACHED_LINE;
	sample.phys_addr = waits ? first_frame + offset % SYNTH_TIER_SIZE : SYNTH_RAM;
	if (waits || (seems_to && !(machine.stalls > 0)))
		synth_sample(synth, sample);
	if (seems_to)
		stats->outcomes[TICK_LOAD_WAIT]++;
	else
		stats->outcomes[lot < 1 - machine.kernel ? TICK_NO_WAIT : TICK_KERNEL_UNREADABLE]++;
	for (sample.event = waits ? 1 : 2; sample.event < synth->events.count; sample.event++)
		synth_sample(synth, sample);
}

static void add_stall_counts(struct synth *synth, uint64_t cycles)
{
	const struct stall_reading reading = {
		.start = synth->session.start,
		.cycles = cycles,
		.load_stalls = (uint64_t)((double)cycles * services[0].wait),
		.store_stalls = (uint64_t)((double)cycles * machine.store_stalls),
	};
	struct buffer data = { 0 };

	buffer_add(&data, &reading, sizeof(reading));
	post(synth, PAYLOAD_STALLS, &data);
}

static void describe_machine(struct machine *described)
{
	described->nodes.count = described->node_ranges.count = machine.slow > 0 ? 2 : 1;
	vec_foreach(node, &described->nodes)
		node->read_latency_ns = (uint64_t)machine.firmware_ns[node->id];
	buffer_truncate(&described->iomem, 0);
	buffer_add_string(&described->iomem, "100000000-10ffffffff : System RAM\n");
	if (machine.plain > 0) {
		described->nodes.items[1].tier = described->nodes.items[0].tier;
		buffer_add_string(&described->iomem, "2000000000-2fffffffff : System RAM\n");
	} else if (machine.slow > 0) {
		buffer_add_string(&described->iomem,
				  "2000000000-2fffffffff : CXL Window 0\n"
				  "  2000000000-2fffffffff : System RAM (kmem)\n");
	}
	if (machine.host)
		string_copy(described->hostname, sizeof(described->hostname), machine.host);
}

static void map_heap(struct synth *synth, const struct service *service)
{
	for (uint32_t pid = service->pid; pid < service->pid + service->processes; pid++) {
		struct mmap_record map = { pid,
					   pid,
					   HEAP_START,
					   bytes_of(service->heap),
					   .protection = PROT_READ,
					   .name = MAP_NAME_ANONYMOUS };

		if (service->shared > 0) {
			map.name = SHARED_NAME;
			map.inode = SHARED_INODE;
			map.flags = MAP_SHARED;
		}
		synth_map(&synth->records, 0, map);
	}
}

static void begin(struct synth *synth, const char *path)
{
	const struct perf_event_attr counter = { PERF_TYPE_RAW, .sample_period = 1 };
	const char *target = machine.target ? machine.target : services[0].name;
	struct node_latency measured[] = { { 0, (uint64_t)machine.measured_ns[0] },
					   { 1, (uint64_t)machine.measured_ns[1] } };
	struct buffer data = { 0 };

	synth_init(synth);
	describe_machine(&synth->machine);
	synth_add_measurement(synth, machine.stalls > 0 ? SOURCE_PEBS : SOURCE_TIMER, ACCESS_WAITS);
	synth->events.items[0]->attr.mmap_data = 1;
	synth->measurements.items[0].weight = machine.stalls > 0 ? WEIGHT_EVENTS : WEIGHT_TIME;
	if (machine.stalls > 0 && !(machine.store_stalls > 0)) {
		synth_add_event(synth, STALLS_EVENT_NAME, counter);
		synth_add_event(synth, STALLS_CYCLES_EVENT_NAME, counter);
	}
	if (target != usual.name) {
		synth->session.target = TARGET_CGROUP;
		string_copy(synth->session.target_text, sizeof(synth->session.target_text), target);
	}
	synth->session.start = time_of(0) - TICK_NS;
	synth->session.wall_time += (uint64_t)machine.start;
	synth_begin(synth, path);
	memory_speed_encode(
		&(struct memory_speed){
			.nodes = { measured, measured[0].ns ? ARRAY_SIZE(measured) : 0 },
			.page_read_ns = 400,
			.swap_bytes = bytes_of(machine.swap) },
		&data);
	post(synth, PAYLOAD_MEMORY_SPEED, &data);
	remaps_encode(REMAPS_TRACED, &data);
	post(synth, PAYLOAD_MAPPINGS, &data);
	synth_round(synth);
	foreach_service(service) {
		service->pid = 100 * (uint32_t)(service - services + 1);
		map_heap(synth, service);
	}
}

int main(int argc, char **argv)
{
	struct timer_stats stats = { 0 };
	struct buffer data = { 0 };
	struct synth synth;
	uint64_t seed, ticks;

	if (argc < 2)
		errx(2, "usage: sized_recording FILE [NAME=VALUE...]");
	services[0] = usual;
	for (int i = 2; i < argc; i++)
		set(argv[i]);
	seed = (uint64_t)machine.seed;
	ticks = (uint64_t)(machine.seconds * NS_PER_SEC / TICK_NS);
	begin(&synth, argv[1]);
	for (uint64_t tick = 0; tick < ticks; tick++) {
		uint64_t into = tick % ROUND_TICKS + 1;

		foreach_service(service)
			if (floor((double)(tick + 1) * service->busy) >
			    (double)tick * service->busy)
				add_tick(&synth, service, &stats, &seed, tick);
		synth.last_time = time_of(tick) + SERVICES_MAX;
		if (machine.readings > 0 &&
		    ((into >= 8 && !(into & (into - 1))) || tick + 1 == ticks))
			add_reading(&synth, tick + 1);
	}
	if (!(machine.stalls > 0)) {
		timer_stats_encode(&stats, 0, &data);
		post(&synth, PAYLOAD_TIMER, &data);
	}
	if (machine.store_stalls > 0)
		add_stall_counts(&synth, ticks * TICK_NS);
	add_snapshot(&synth);
	synth_finish(&synth);
	return 0;
}

#include "support/synth.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <unistd.h>

#define ROUND_BYTES (256 * KIB)
#define IBS_PMU_TYPE 11

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "synth: cannot %s\n", what);
	abort();
}

uint64_t synth_random(uint64_t *state)
{
	*state += UINT64_C(0x9e3779b97f4a7c15);
	return hash_mix(hash_mix(*state));
}

double synth_uniform(uint64_t *state)
{
	return (double)(synth_random(state) >> 11) * 0x1p-53;
}

void synth_temporary_path(char path[64])
{
	int fd;

	string_copy(path, 64, "/tmp/memtype-test.XXXXXX");
	fd = mkstemp(path);
	require(fd >= 0, "create a temporary file");
	close(fd);
}

static void describe_machine(struct machine *machine)
{
	static const uint64_t starts[] = { SYNTH_RAM, SYNTH_PMEM, SYNTH_CXL };
	int failed = 0;

	*machine = (struct machine){
		.hostname = "synthetic",
		.release = "6.12.0",
		.arch = "x86_64",
		.boot_id = "00000000-0000-0000-0000-000000000001",
		.cpu = { "GenuineIntel", 6, 0x8f, "Synthetic CPU" },
		.page_size = 4096,
		.total_bytes = 3 * SYNTH_TIER_SIZE,
	};
	buffer_add_string(&machine->iomem, "100000000-10ffffffff : System RAM\n"
					   "2000000000-2fffffffff : Persistent Memory\n"
					   "  2000000000-2fffffffff : dax0.0\n"
					   "    2000000000-2fffffffff : System RAM (kmem)\n"
					   "4000000000-4fffffffff : CXL Window 0\n"
					   "  4000000000-4fffffffff : region1\n"
					   "    4000000000-4fffffffff : dax1.0\n"
					   "      4000000000-4fffffffff : System RAM (kmem)\n");
	for (int id = 0; id < 3; id++) {
		failed |= vec_append(&machine->nodes,
				     (struct machine_node){ id, 0, id ? 22 : 4, SYNTH_TIER_SIZE });
		failed |= machine_add_block(machine, id, starts[id], SYNTH_TIER_SIZE);
	}
	failed |= idlist_parse(&machine->online_cpus, "0-1") | vec_extend(&machine->cpus, 2);
	failed |= vec_append(&machine->pmus, (struct machine_pmu){ "cpu", PERF_TYPE_RAW });
	failed |= vec_append(&machine->pmus, (struct machine_pmu){ "ibs_op", IBS_PMU_TYPE });
	require(!failed, "describe the machine");
}

void synth_init(struct synth *synth)
{
	*synth = (struct synth){
		.session = { .version = "test",
			     .target = TARGET_COMMAND,
			     .target_text = "synthetic",
			     .recorder_pid = 2,
			     .wall_time = 1767225600 },
	};
	describe_machine(&synth->machine);
}

size_t synth_add_event(struct synth *synth, const char *name, struct perf_event_attr attr)
{
	struct event *event;

	attr.sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = 1; /* CLOCK_MONOTONIC */
	require(!events_add(&synth->events, &attr, sizeof(attr)), "add an event");
	event = *vec_last(&synth->events);
	string_copy(event->name, sizeof(event->name), name);
	return event->index;
}

static struct perf_event_attr attr_for(enum source_kind source, enum access access)
{
	static const uint64_t intel_configs[ACCESS_OTHER + 1] = { 0x81d0, 0x20d1, 0x82d0, 0x01cd };

	switch (source) {
	case SOURCE_PEBS:
		return (struct perf_event_attr){ .type = PERF_TYPE_RAW,
						 .config = intel_configs[access],
						 .precise_ip = 2 };
	case SOURCE_IBS:
		return (struct perf_event_attr){ .type = IBS_PMU_TYPE, .config = IBS_COUNT_OPS };
	case SOURCE_TIMER:
		return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_CPU_CLOCK };
	case SOURCE_FAULTS:
		return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_PAGE_FAULTS_MIN };
	default:
		return (struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
						 .bp_type = HW_BREAKPOINT_RW };
	}
}

size_t synth_add_measurement(struct synth *synth, enum source_kind source, enum access access)
{
	struct perf_event_attr attr = attr_for(source, access);
	struct measurement measurement = { .source = source, .access = access };
	size_t index;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
			   PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP;
	if (source == SOURCE_FAULTS)
		attr.sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	if (source == SOURCE_IBS || access == ACCESS_SLOW_LOADS)
		attr.sample_type |= PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	snprintf(measurement.name, sizeof(measurement.name), "%s-%s", source_name(source),
		 access_name(access));
	index = synth_add_event(synth, measurement.name, attr);
	synth->events.items[index]->measurement = (int)synth->measurements.count;
	require(!vec_append(&synth->measurements, measurement), "add a measurement");
	return index;
}

void synth_payload(struct synth *synth, enum payload_kind kind, uint64_t time,
		   const struct buffer *data)
{
	if (!synth->as_perf)
		payload_queue_add(&synth->payloads, kind, time, data);
}

static void flush_payloads(struct synth *synth)
{
	struct buffer rounds = { 0 };

	payload_queue_flush(&synth->payloads, &rounds);
	require(!writer_add(&synth->writer, &rounds), "write payloads");
	buffer_free(&rounds);
}

void synth_begin(struct synth *synth, const char *path)
{
	struct writer_event *events = calloc(synth->events.count, sizeof(*events));
	uint64_t *ids = calloc(synth->events.count, sizeof(*ids));
	struct buffer json = { 0 };

	require(events && ids, "allocate");
	for (size_t i = 0; i < synth->events.count; i++) {
		ids[i] = synth_event_id(i);
		events[i] = (struct writer_event){ synth->events.items[i]->attr,
						   synth->events.items[i]->name, &ids[i], 1 };
	}
	synth->writer.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	features_add_machine(&synth->writer.features, &synth->machine, NULL);
	require(!writer_begin(&synth->writer, events, synth->events.count), "write the header");
	free(events);
	free(ids);
	machine_encode(&synth->machine, &json);
	synth_payload(synth, PAYLOAD_MACHINE, 0, &json);
	buffer_truncate(&json, 0);
	session_encode(&synth->session, &synth->events, &synth->measurements, &json);
	synth_payload(synth, PAYLOAD_SESSION, 0, &json);
	buffer_free(&json);
}

static void add_field(struct buffer *out, uint64_t fields, uint64_t field, uint64_t value)
{
	if (fields & field)
		buffer_add_u64(out, value);
}

void synth_sample(struct synth *synth, struct synth_sample sample)
{
	uint64_t fields = synth->events.items[sample.event]->attr.sample_type;
	struct buffer *out = &synth->records;
	size_t at;

	if (!synth->last_time)
		flush_payloads(synth);
	if (!synth->session.start)
		synth->session.start = sample.time;
	synth->last_time = MAX_OF(MAX_OF(synth->last_time, sample.time), 1);
	at = record_begin(out, PERF_RECORD_SAMPLE,
			  sample.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	buffer_add_u64(out, synth_event_id(sample.event));
	add_field(out, fields, PERF_SAMPLE_IP, sample.ip);
	buffer_add_u32(out, sample.pid);
	buffer_add_u32(out, sample.tid);
	buffer_add_u64(out, sample.time);
	add_field(out, fields, PERF_SAMPLE_ADDR, sample.addr);
	buffer_add_u64(out, sample.cpu);
	add_field(out, fields, PERF_SAMPLE_PERIOD, MAX_OF(sample.period, 1));
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		buffer_add_u64(out, sample.callchain_count);
		buffer_add(out, sample.callchain, sample.callchain_count * sizeof(uint64_t));
	}
	if (fields & PERF_SAMPLE_RAW) {
		size_t padded = ALIGN_UP(sample.raw_size + 4, 8) - 4;

		buffer_add_u32(out, (uint32_t)padded);
		buffer_add(out, sample.raw, sample.raw_size);
		buffer_add_zeros(out, padded - sample.raw_size);
	}
	add_field(out, fields, PERF_SAMPLE_WEIGHT_TYPE, sample.weight);
	add_field(out, fields, PERF_SAMPLE_DATA_SRC, sample.data_src);
	add_field(out, fields, PERF_SAMPLE_PHYS_ADDR, sample.phys_addr);
	add_field(out, fields, PERF_SAMPLE_CGROUP, sample.cgroup);
	add_field(out, fields, PERF_SAMPLE_DATA_PAGE_SIZE, sample.page_size);
	record_end(out, at);
	if (out->size >= ROUND_BYTES)
		synth_round(synth);
}

void synth_round(struct synth *synth)
{
	size_t at;

	if (!synth->last_time)
		flush_payloads(synth);
	require(!writer_add_compressible(&synth->writer, &synth->records), "write records");
	buffer_truncate(&synth->records, 0);
	at = record_begin(&synth->records, RECORD_FINISHED_ROUND, 0);
	payload_queue_take(&synth->payloads, &synth->records, at);
	record_end(&synth->records, at);
	require(!writer_add(&synth->writer, &synth->records), "end a round");
	buffer_truncate(&synth->records, 0);
}

void synth_finish(struct synth *synth)
{
	struct buffer json = { 0 };

	synth_round(synth);
	if (!synth->session.end)
		synth->session.end = MAX_OF(synth->last_time, 1);
	session_encode_end(&synth->session, &json);
	synth_payload(synth, PAYLOAD_END, synth->session.end, &json);
	flush_payloads(synth);
	require(!writer_finish(&synth->writer), "write the features");
	close(synth->writer.fd);
	writer_free(&synth->writer);
	buffer_free(&json);
	buffer_free(&synth->records);
	buffer_free(&synth->payloads.chunks);
	vec_free(&synth->measurements);
	events_free(&synth->events);
	machine_free(&synth->machine);
}

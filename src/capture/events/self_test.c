#include "capture/events/self_test.h"

#include <fcntl.h>
#include <limits.h>
#include <numaif.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/pages/pagemap.h"
#include "recording/format/data_source.h"

#define BUFFER_PAGES 256
#define RING_PAGES 64
#define CPU_TIME_LIMIT (200 * NS_PER_MS)
#define PEBS_PERIOD 1009
#define IBS_PERIOD 4096
#define LATENCY_MAX 30 /* in cycles; a load from memory takes longer */
#define SAMPLES_WANTED 32
#define SAMPLES_NEEDED 8
#define RIGHT_SHARE_NEEDED 0.9 /* the kernel may move a page between a sample and our look */

struct trial {
	struct self_test *test;
	const struct capture_event *sampled;
	struct event layout;
	size_t page_size;
	pid_t tid;
	int cpu;
	int node; /* of the buffer; -1 for any */
	int leader_fd, fd, pagemap_fd;
	uint8_t *buffer;
	struct perf_event_mmap_page *ring;
	uint64_t judged_bytes; /* of the ring, which is never freed and so never wraps */
	uint64_t entries[BUFFER_PAGES];
};

/* IBS may be unable to follow a thread; the thread is bound to this CPU. */
static int open_here(const struct trial *trial, const struct host *host,
		     struct perf_event_attr attr, int group_fd)
{
	int fd;

	attr.disabled = 0;
	fd = host->open_event(host, &attr, 0, trial->cpu, group_fd, 0);
	return fd == -EINVAL ? host->open_event(host, &attr, -1, trial->cpu, group_fd, 0) : fd;
}

static void *map_pages(const struct trial *trial, size_t pages, int fd)
{
	void *mapping = mmap(NULL, pages * trial->page_size, PROT_READ | PROT_WRITE,
			     MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	return mapping == MAP_FAILED ? NULL : mapping;
}

/* The node is only preferred, since binding to a full one could start the OOM killer. */
static bool place_buffer(const struct trial *trial)
{
	unsigned long nodes[MACHINE_NODES_MAX / LONG_WIDTH] = { 0 };
	int node = trial->node;

	if (node >= MACHINE_NODES_MAX)
		return false;
	nodes[node / LONG_WIDTH] = 1UL << node % LONG_WIDTH;
	if (mbind(trial->buffer, BUFFER_PAGES * trial->page_size, MPOL_PREFERRED, nodes,
		  (unsigned long)node + 2, 0))
		return false;
	for (size_t page = 0; page < BUFFER_PAGES && node == trial->node; page++) {
		uint8_t *byte = trial->buffer + page * trial->page_size;

		*byte = 1;
		if (get_mempolicy(&node, NULL, 0, byte, MPOL_F_NODE | MPOL_F_ADDR))
			return false;
	}
	return node == trial->node;
}

static bool set_up(struct trial *trial, const struct host *host)
{
	struct perf_event_attr *attr = &trial->layout.attr;
	bool is_ibs = trial->sampled->period_unit;

	*attr = trial->sampled->attr;
	attr->freq = 0;
	attr->sample_period = is_ibs ? IBS_PERIOD : PEBS_PERIOD;
	attr->config1 = MIN_OF(attr->config1, LATENCY_MAX);
	event_lay_out(&trial->layout);
	/* The buffer is this process's, whatever machine --sysroot describes. */
	trial->pagemap_fd = sysroot_open(&(struct sysroot){ 0 }, O_RDONLY, "/proc/self/pagemap");
	trial->buffer = map_pages(trial, BUFFER_PAGES, -1);
	if (!trial->buffer || (trial->node >= 0 && !place_buffer(trial)))
		return false;
	if (trial->sampled->joins_group)
		trial->leader_fd = open_here(trial, host, trial->sampled[-1].attr, -1);
	trial->fd = open_here(trial, host, *attr, MAX_OF(trial->leader_fd, -1));
	if (trial->fd >= 0)
		trial->ring = map_pages(trial, 1 + RING_PAGES, trial->fd);
	return trial->pagemap_fd >= 0 && trial->ring;
}

static void tear_down(struct trial *trial)
{
	if (trial->ring)
		munmap(trial->ring, (1 + RING_PAGES) * trial->page_size);
	if (trial->buffer)
		munmap(trial->buffer, BUFFER_PAGES * trial->page_size);
	file_close(&trial->fd);
	file_close(&trial->leader_fd);
	file_close(&trial->pagemap_fd);
}

/* Stores, and loads that miss every cache: whichever of them the event samples, it finds some. */
static void touch_buffer(const struct trial *trial)
{
	for (size_t page = 0; page < BUFFER_PAGES; page++) {
		volatile uint8_t *byte = trial->buffer + page * trial->page_size;

		*byte = 1;
#ifdef __x86_64__
		__asm__ volatile("clflush %0; mfence" : "+m"(*byte));
#endif
		(void)*byte;
	}
}

static void judge_sample(struct trial *trial, const struct sample *sample)
{
	struct data_source source = data_source_of(sample, trial->sampled->period_unit);
	uint64_t page = (source.virtual_address - (uintptr_t)trial->buffer) / trial->page_size;
	struct self_test *test = trial->test;

	if (sample_tid(sample) != (uint32_t)trial->tid)
		return;
	test->samples++;
	if (page >= BUFFER_PAGES)
		return;
	if (sample_data_src(sample) & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
		test->kernel_decodes_ibs = true;
	if (!source.physical_address)
		test->zero++;
	else if (source.physical_address / trial->page_size ==
		 (trial->entries[page] & PAGEMAP_FRAME))
		test->right++;
	else
		test->wrong++;
}

static void judge_new_records(struct trial *trial)
{
	uint64_t head = __atomic_load_n(&trial->ring->data_head, __ATOMIC_ACQUIRE);
	const uint8_t *data = (const uint8_t *)trial->ring + trial->page_size;

	while (trial->judged_bytes < head) {
		const struct record *record = (const void *)(data + trial->judged_bytes);
		struct sample sample;

		if (record->type == PERF_RECORD_SAMPLE &&
		    sample_decode(&sample, &trial->layout, record))
			judge_sample(trial, &sample);
		trial->judged_bytes += record->size;
	}
}

static uint32_t samples_of_buffer(const struct self_test *test)
{
	return test->right + test->zero + test->wrong;
}

/* Many rounds between two looks, or most samples would be of the kernel reading pagemap. */
static bool sample_buffer(struct trial *trial)
{
	uint64_t deadline = thread_cpu_ns() + CPU_TIME_LIMIT;

	do {
		for (int round = 0; round < 16; round++)
			touch_buffer(trial);
		if (pagemap_read(trial->pagemap_fd, (uintptr_t)trial->buffer / trial->page_size,
				 trial->entries, BUFFER_PAGES) != BUFFER_PAGES)
			return false;
		judge_new_records(trial);
	} while (samples_of_buffer(trial->test) < SAMPLES_WANTED && thread_cpu_ns() < deadline);
	return true;
}

static void conclude(const struct trial *trial, const struct machine *machine)
{
	struct self_test *test = trial->test;

	test->has_run = true;
	test->passed = test->right >= SAMPLES_NEEDED &&
		       test->right >= RIGHT_SHARE_NEEDED * samples_of_buffer(test);
	snprintf(
		test->summary, sizeof(test->summary),
		"%.100s gave %u samples, %u of them in the test buffer; of their physical addresses %u were right, %u zero and %u wrong [config 0x%llx, precise %u, CPU %d, %s family %d model 0x%x%s, Linux %s]",
		trial->sampled->name, test->samples, samples_of_buffer(test), test->right,
		test->zero, test->wrong, trial->layout.attr.config,
		(unsigned int)trial->layout.attr.precise_ip, trial->cpu, machine->cpu.vendor,
		machine->cpu.family, machine->cpu.model, machine->is_virtual ? ", virtual" : "",
		machine->release);
}

/* Binds this thread to the first of @cpus that it may use. Returns that CPU, or -1. */
static int bind_to_one_of(const struct idlist *cpus, const cpu_set_t *allowed, size_t size)
{
	vec_foreach(cpu, cpus) {
		cpu_set_t only[MACHINE_CPUS_MAX / CPU_SETSIZE] = { 0 };

		CPU_SET_S((size_t)*cpu, sizeof(only), only);
		if (CPU_ISSET_S((size_t)*cpu, size, allowed) &&
		    !sched_setaffinity(0, sizeof(only), only))
			return *cpu;
	}
	return -1;
}

void self_test_on_node(struct self_test *test, const struct capture_event *event,
		       const struct host *host, const struct idlist *cpus, int node)
{
	cpu_set_t allowed[MACHINE_CPUS_MAX / CPU_SETSIZE];
	struct trial trial = {
		.test = test,
		.sampled = event,
		.page_size = (size_t)sysconf(_SC_PAGESIZE),
		.tid = (pid_t)syscall(SYS_gettid),
		.node = node,
		.leader_fd = -1,
		.fd = -1,
		.pagemap_fd = -1,
	};

	*test = (struct self_test){ 0 };
	if (sched_getaffinity(0, sizeof(allowed), allowed))
		return;
	trial.cpu = bind_to_one_of(cpus, allowed, sizeof(allowed));
	if (trial.cpu >= 0 && set_up(&trial, host) && sample_buffer(&trial))
		conclude(&trial, &host->machine);
	tear_down(&trial);
	sched_setaffinity(0, sizeof(allowed), allowed);
}

void self_test_run(struct self_test *test, const struct event_list *list, size_t first,
		   const struct host *host)
{
	*test = (struct self_test){ 0 };
	for (size_t i = first; i < list->count && (test->passed || !test->has_run); i++) {
		const struct capture_event *event = &list->items[i];
		struct self_test result;

		if (!(event->attr.sample_type & PERF_SAMPLE_PHYS_ADDR))
			continue;
		self_test_on_node(&result, event, host,
				  event->cpus.count ? &event->cpus : &host->machine.online_cpus,
				  -1);
		if (result.has_run)
			*test = result;
	}
}

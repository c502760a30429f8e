#include "capture/scan/pointer_chase.h"

#include <numaif.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/error.h"
#include "base/hash.h"
#include "base/stats.h"
#include "base/units.h"
#include "machine/machine.h"

/* One link in each page, so that no prefetcher helps; and few enough pages for the TLB. */
#define LINKS 1024
#define LINK_STRIDE (4096 + 64)
#define CHASE_BYTES ((size_t)LINKS * LINK_STRIDE)
#define RUNS 31
#define WORD_BITS (8 * sizeof(unsigned long))

static void **link_at(const struct pointer_chase *chase, size_t index)
{
	return (void **)(void *)(chase->memory + index * LINK_STRIDE);
}

static int bind_to_node(void *memory, int node)
{
	unsigned long mask[MACHINE_NODES_MAX / WORD_BITS] = { 0 };

	if (node == CHASE_ANY_NODE)
		return 0;
	mask[(size_t)node / WORD_BITS] = 1UL << (size_t)node % WORD_BITS;
	return mbind(memory, CHASE_BYTES, MPOL_BIND, mask, (size_t)node + 2, 0) ? errno_result()
										: 0;
}

int pointer_chase_init(struct pointer_chase *chase, int node)
{
	void *memory;
	int ret;

	chase->memory = NULL;
#ifndef __x86_64__
	return -ENOTSUP;
#endif
	memory =
		mmap(NULL, CHASE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return errno_result();
	chase->memory = memory;
	ret = bind_to_node(memory, node);
	if (ret) {
		pointer_chase_free(chase);
		return ret;
	}
	for (size_t i = 0; i < LINKS; i++)
		*link_at(chase, i) = link_at(chase, i);
	/* Sattolo's shuffle, which leaves one cycle through all the links. */
	for (size_t i = LINKS - 1; i; i--) {
		void **other = link_at(chase, hash_mix(i) % i), *next = *other;

		*other = *link_at(chase, i);
		*link_at(chase, i) = next;
	}
	return 0;
}

void pointer_chase_free(struct pointer_chase *chase)
{
	if (chase->memory)
		munmap(chase->memory, CHASE_BYTES);
	chase->memory = NULL;
}

bool flush_from_caches(const char *memory, size_t bytes, size_t stride)
{
#if defined(__x86_64__)
	unsigned int features = 0, unused;

	__get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
	/* On Intel's CPUs each clflush waits for the one before, and clflushopt does not. */
	for (size_t at = 0; at < bytes; at += stride)
		if (features & bit_CLFLUSHOPT)
			__asm__ volatile("clflushopt %0" : : "m"(memory[at]) : "memory");
		else
			__builtin_ia32_clflush(memory + at);
	__builtin_ia32_mfence();
#elif defined(__aarch64__)
	for (size_t at = 0; at < bytes; at += stride)
		__asm__ volatile("dc civac, %0" : : "r"(memory + at) : "memory");
	__asm__ volatile("dsb ish" : : : "memory");
#else
	bytes = 0;
#endif
	return bytes;
}

void pointer_chase_flush(const struct pointer_chase *chase)
{
	flush_from_caches(chase->memory, CHASE_BYTES, LINK_STRIDE);
}

/* The load is in the middle of the loop, since an emulator takes interrupts only at branches. */
uint64_t pointer_chase_run(const struct pointer_chase *chase)
{
	uint64_t after_load = 0;
#ifdef __x86_64__
	void *link = chase->memory;
	uint64_t left = LINKS;

	__asm__ volatile("1: lea 2f(%%rip), %[after]\n"
			 "   mov (%[link]), %[link]\n"
			 "2: nop\n"
			 "   dec %[left]\n"
			 "   jnz 1b"
			 : [link] "+r"(link), [left] "+r"(left), [after] "=&r"(after_load)
			 :
			 : "memory", "cc");
#endif
	return after_load;
}

uint64_t pointer_chase_latency(int node)
{
	struct pointer_chase chase;
	uint64_t times[RUNS];

	if (pointer_chase_init(&chase, node))
		return 0;
	for (size_t i = 0; i < RUNS; i++) {
		pointer_chase_flush(&chase);
		times[i] = monotonic_ns();
		pointer_chase_run(&chase);
		times[i] = monotonic_ns() - times[i];
	}
	pointer_chase_free(&chase);
	return (stats_median_u64(times, RUNS) + LINKS / 2) / LINKS;
}

/* Adds allocation tracepoints to a synthetic recording, in the layouts of real kernels. */
#pragma once

#include "features/kmem/kmem.h"
#include "support/synth.h"

enum synth_kernel {
	SYNTH_LINUX_4_0,  /* pointers in place of frames, and the old migrate types */
	SYNTH_LINUX_4_19, /* the _node tracepoints, and 32-bit flags */
	SYNTH_LINUX_5_32_BIT,
	SYNTH_LINUX_6_1, /* frees name their cache */
	SYNTH_LINUX_7,	 /* allocations do too, in the middle */
	SYNTH_KERNELS,
};

#define SYNTH_GFP_RECLAIMABLE 0x10
#define SYNTH_GFP_KERNEL 0xcc0
#define SYNTH_GFP_ZERO 0x100
#define SYNTH_GFP_WRITE 0x1000

struct synth_kmem {
	struct synth synth;
	enum synth_kernel kernel;
};

/* synth_init(), the events and their formats. Go on with synth_begin(). */
void synth_kmem_init(struct synth_kmem *kmem, enum synth_kernel kernel, uint32_t page_size);

/* @sample gives the time, task, CPU and call chain. The cache of @event is a plain string. */
void synth_kmem_event(struct synth_kmem *kmem, struct kmem_event event, struct synth_sample sample);

/* Adds the payload for the lines of a /proc/kallsyms. */
void synth_kmem_symbols(struct synth_kmem *kmem, const char *kallsyms);

/* The analysis of a finished file, which is then removed. It must not move. */
struct synth_kmem_reading {
	struct recording recording;
	struct model model;
	struct kmem kmem;
	struct error err;
};

/* Returns the first failure. Call synth_kmem_close() in any case. */
int synth_kmem_read(struct synth_kmem_reading *reading, const char *path,
		    struct kmem_options options);
void synth_kmem_close(struct synth_kmem_reading *reading);

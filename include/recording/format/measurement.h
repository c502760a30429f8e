/*
 * What samples mean. A measurement is one or more events whose samples may be merged by period:
 * minor and major faults, or the same event on P-cores and E-cores. Unlike measurements are never
 * merged, compared or summed.
 */
#pragma once

#include "base/notes.h"
#include "machine/machine.h"
#include "recording/format/data_source.h"

/* Only the sources and this module ask for the kind. All others ask measurement_has(). */
enum source_kind {
#define SOURCE(kind, name, traits) SOURCE_##kind,
#define NAMED_ONLY SOURCE
#include "sources.def"
};

enum measurement_trait {
	/* Samples are worked out from timer ticks. Those of one tick are not independent. */
	TRAIT_FROM_TICKS = 1 << 0,
	/* Ops of every kind are sampled. Their data source has the kind, addresses and L1 miss
	 * time. */
	TRAIT_EVERY_OP = 1 << 1,
	TRAIT_SEES_GUESTS = 1 << 2,	/* what virtual machines do is sampled from the host */
	TRAIT_ONE_WORD = 1 << 3,	/* only accesses to a watched address are seen */
	TRAIT_STALL_COUNTERS = 1 << 4,	/* the CPU may also count how long its waits are */
	TRAIT_WAITS_ARE_LOADS = 1 << 5, /* its waits leave out stores */
};

/* What a share is a share of. */
enum weight {
	WEIGHT_EVENTS,
	WEIGHT_TIME,
	WEIGHT_FAULTS,
};

struct measurement {
	char name[160];
	enum source_kind source;
	enum access access;
	enum weight weight;
	uint32_t min_latency; /* of slow loads, in core cycles */
	bool periods_count;   /* the sum of the periods estimates how many accesses there were */
};

struct measurements {
	struct measurement *items;
	size_t count;
	size_t capacity;
};

static inline bool source_has(enum source_kind source, enum measurement_trait trait)
{
	static const unsigned int traits_of[] = {
#define SOURCE(kind, name, traits) traits,
#define NAMED_ONLY SOURCE
#include "sources.def"
	};

	return traits_of[source] & trait;
}

static inline bool measurement_has(const struct measurement *measurement,
				   enum measurement_trait trait)
{
	return source_has(measurement->source, trait);
}

/* Whether the samples of @event say which level of memory served them, or how fast. */
bool measurement_has_latencies(const struct measurement *measurement, const struct event *event);

const char *source_name(enum source_kind source);
enum source_kind source_from_name(const char *name);
const char *weight_name(enum weight weight);

bool event_has_physical_addresses(const struct event *event, const struct machine *machine);
/* Whether its samples are of accesses, to bin by address or by level, and not side-band or kmem's.
 */
bool event_is_measured(const struct event *event, const struct machine *machine);

/* What @event measures, by its attr, its PMU and the CPU. */
struct measurement measurement_of(const struct event *event, const struct machine *machine);

/* For perf's files: fills the empty list with one for each event, or for all kinds of core. */
int measurements_infer(struct measurements *measurements, struct events *events,
		       const struct machine *machine);

/* Whether two measurements, of any recordings, may be compared. */
bool measurements_alike(const struct measurement *a, const struct measurement *b);

/* Adds what a reader must know to read the samples of @event rightly. */
void measurement_caveats(const struct measurement *measurement, const struct event *event,
			 const struct machine *machine, struct notes *notes);

bool measurement_ibs_address(const struct measurement *measurement, const struct sample *sample,
			     uint64_t *physical);

/*
 * Gives the physical address of a sample, which is 0 if it could not be translated. False for a
 * sample that is not of the measured access at all.
 */
static inline bool measurement_address(const struct measurement *measurement,
				       const struct sample *sample, uint64_t *physical)
{
	if (unlikely(measurement_has(measurement, TRAIT_EVERY_OP)))
		return measurement_ibs_address(measurement, sample, physical);
	*physical = sample_phys_addr(sample);
	return true;
}

#include "features/inspect/payload_counts.h"

static int count_payload(void *state, const struct payload *payload)
{
	struct payload_counts *counts = state;

	counts->payloads[payload->kind].count++;
	counts->payloads[payload->kind].bytes += payload->size;
	return 0;
}

struct consumer payload_counts_begin(struct payload_counts *counts)
{
	*counts = (struct payload_counts){ 0 };
	return (struct consumer){ .state = counts, .payload = count_payload };
}

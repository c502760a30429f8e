#include "features/inspect/payload_counts.h"

static int count_payload(void *state, const struct payload *payload)
{
	struct inventory *inventory = state;

	inventory->payloads[payload->kind].count++;
	inventory->payloads[payload->kind].bytes += payload->size;
	return 0;
}

struct consumer inventory_begin(struct inventory *inventory)
{
	*inventory = (struct inventory){ 0 };
	return (struct consumer){ .state = inventory, .payload = count_payload };
}

/* First touches, which any Linux machine can give. */
#include "capture/events/source.h"

/* Unlike page-faults, these two fire once the page is there. A retried fault counts as major. */
static int add_events(const struct host *host, const struct source_request *request,
		      struct event_list *list, struct measurement *measurement, struct error *err)
{
	if (request->access != ACCESS_LOADS)
		return error_set(err, ENOTSUP, "faults show first touches, and cannot show %s",
				 access_noun(request->access));
	if (!event_list_add(list, "minor-faults", PERF_TYPE_SOFTWARE,
			    PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	    !event_list_add(list, "major-faults", PERF_TYPE_SOFTWARE,
			    PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		return -ENOMEM;
	for (size_t i = list->count - 2; i < list->count; i++) {
		list->items[i].attr.sample_period = 1;
		list->items[i].attr.sample_type = SAMPLE_MEMORY | PERF_SAMPLE_DATA_PAGE_SIZE;
	}
	measurement->access = ACCESS_FAULTS;
	string_copy(measurement->name, sizeof(measurement->name), "minor-faults+major-faults");
	return 0;
}

const struct source faults_source = {
	.kind = SOURCE_FAULTS,
	.summary = "first touches, not loads",
	.add_events = add_events,
};

#include "capture/events/source.h"

#include "machine/intel_cpu.h"

#ifndef HAVE_TIMER
static int refuse_timer(const struct host *host, const struct source_request *request,
			struct event_list *list, struct measurement *measurement, struct error *err)
{
	return error_set(err, ENOTSUP, "this build has none, since it needs x86-64 and Zydis");
}

const struct source timer_source = { SOURCE_TIMER, "loads worked out from timer ticks",
				     refuse_timer };
#endif

const struct source *source_at(size_t index)
{
	static const struct source *const sources[] = {
#define SOURCE(kind, name, traits) &name##_source,
#define NAMED_ONLY(kind, name, traits)
#include "sources.def"
	};

	return index < ARRAY_SIZE(sources) ? sources[index] : NULL;
}

static int verify_addresses(enum source_kind kind, const struct host *host, struct event_list *list,
			    size_t first, struct self_test *test, struct error *err)
{
	self_test_run(test, list, first, host);
	if (test->has_run && !test->passed)
		return error_set(err, EIO, "it opens, but failed the self-test%s: %s",
				 host->machine.is_virtual ? ", as it can in a virtual machine" : "",
				 test->summary);
	if (!test->has_run && kind == SOURCE_PEBS && !intel_cpu_find(&host->machine.cpu, "cpu"))
		return error_set(
			err, ENODEV,
			"memtype does not know this CPU (family %d, model 0x%x), and could not run the self-test, which needs CAP_SYS_ADMIN",
			host->machine.cpu.family, host->machine.cpu.model);
	if (kind == SOURCE_IBS && test->kernel_decodes_ibs)
		list->items[first].attr.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	return 0;
}

int source_add(const struct source *source, const struct host *host,
	       const struct source_request *request, struct event_list *list,
	       struct measurement *measurement, struct error *err)
{
	struct node_tests unwanted = { 0 };
	size_t first = list->count;
	int ret;

	*measurement = (struct measurement){ .source = source->kind, .access = request->access };
	ret = source->add_events(host, request, list, measurement, err);
	for (size_t i = first; !ret && i < list->count; i++)
		event_prepare_sampling(&list->items[i], 0, 0);
	ret = ret ? ret : event_list_try(list, first, host, request->on_tasks, err);
	/* A PMU that cannot follow a task cannot follow a cgroup. */
	if (!ret && request->on_cgroup)
		ret = event_list_try(list, first, host, true, err);
	if (!ret && (source->kind == SOURCE_PEBS || source->kind == SOURCE_IBS)) {
		ret = verify_addresses(
			source->kind, host, list, first,
			request->self_test ? request->self_test : &(struct self_test){ 0 }, err);
		if (!ret && (request->access == ACCESS_MISSES || request->access == ACCESS_WAITS))
			ret = self_test_nodes(request->node_tests ? request->node_tests : &unwanted,
					      list, first, host, err);
	}
	vec_free(&unwanted);
	if (ret)
		event_list_truncate(list, first);
	return ret;
}

int source_add_best(const struct host *host, const struct source_request *request,
		    struct event_list *list, struct measurement *measurement, struct notes *notes,
		    struct error *err)
{
	struct buffer reasons = { 0 };
	const struct source *source;
	int ret = -ENOENT;

	for (size_t i = 0; ret && ret != -ENOMEM && (source = source_at(i)); i++) {
		ret = source_add(source, host, request, list, measurement, err);
		if (ret)
			buffer_printf(&reasons, "%s%s: %s", i ? "; " : "",
				      source_name(source->kind), err->message);
	}
	if (!ret && reasons.size)
		notes_add(notes, NOTE_INFO, "source_fallback",
			  "The %s source was the best that works here (%s).",
			  source_name(measurement->source), reasons.data);
	if (!ret || ret == -ENOMEM)
		*err = (struct error){ 0 };
	else if (ret != -EACCES && ret != -EPERM)
		error_format(err, false, "no source can sample %s here (%s)",
			     access_noun(request->access), buffer_string(&reasons));
	notes->failed |= reasons.failed;
	buffer_free(&reasons);
	return ret;
}

/* The file of "stat record": perf's stat records, between our SESSION and END payloads. */
#include "capture/counting/counter_session.h"

#include "capture/events/file_head.h"
#include "capture/events/tracing_data.h"

static int explain_write(const struct counter_session *counters, int result, struct error *err)
{
	const char *output = counters->options->output;

	if (result >= 0 || result == -ENOMEM)
		return result;
	if (result == -E2BIG)
		return error_set(
			err, E2BIG,
			"the target has too many threads for a pipe: write to a file, or use -G");
	return error_system(err, -result, "cannot write %s",
			    string_equal(output, "-") ? "to standard output" : output);
}

int counter_file_begin(struct counter_session *counters, struct error *err)
{
	const struct counter_session_options *options = counters->options;
	const struct file_head head = {
		&counters->host.machine, &counters->list,  &(struct measurements){ 0 },
		&counters->session,	 &options->target, options->argv
	};
	struct writer *writer = &counters->writer;
	int ret;

	if (!options->output)
		return 0;
	ret = file_open_output(writer, options->output, err);
	/* perf stat report needs the tracepoint formats in a file, but fails on them in a pipe. */
	if (!ret && !writer->is_pipe)
		ret = tracing_data_add(&writer->features, &counters->list, &counters->host, err);
	features_begin(&writer->features, FEATURE_STAT);
	/* Counting needs no memory map, and without root /proc/iomem shows only zeros. */
	buffer_free(&counters->host.machine.iomem);
	return ret ? ret : explain_write(counters, file_write_head(writer, &head), err);
}

int counter_file_add(struct counter_session *counters, struct error *err)
{
	if (!counters->options->output)
		return 0;
	return explain_write(counters, writer_add(&counters->writer, &counters->records), err);
}

int counter_file_end(struct counter_session *counters, struct error *err)
{
	struct buffer end = { 0 };
	int ret;

	if (!counters->options->output)
		return 0;
	file_add_end(&end, &counters->session);
	ret = writer_add(&counters->writer, &end);
	buffer_free(&end);
	return explain_write(counters, ret ? ret : writer_finish(&counters->writer), err);
}

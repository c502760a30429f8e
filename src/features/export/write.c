/* Writes the metrics of one window or recording. */
#include "base/file.h"
#include "features/export/export.h"
#include "features/export/view_metrics.h"

#define FILE_MODE 0644 /* node_exporter runs as a user of its own */

int export_write(struct cli *cli, const struct export_options *options, struct metrics *metrics)
{
	struct buffer text = { 0 };
	int ret = metrics_finish(metrics);

	if (ret)
		return ret;
	view_metrics(metrics, &text);
	ret = string_equal(options->output, "-")
		      ? cli_write(cli, &text)
		      : file_replace(options->output, FILE_MODE, &text, &cli->err);
	buffer_free(&text);
	return ret;
}

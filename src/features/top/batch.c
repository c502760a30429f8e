/* Prints one frame after another, for logs and scripts. */
#include "features/top/top.h"

#include <unistd.h>

#include "base/file.h"
#include "features/top/view_top.h"

#define TEXT_ROWS 20

static int add_rows(struct doc_node *root, const struct cli *cli, const struct top_options *options,
		    const struct top_frame *frame, enum top_list list)
{
	size_t limit = cli->format == FORMAT_TEXT ? TEXT_ROWS : SIZE_MAX;
	struct top_choice choice = options->choice;
	struct top_selection rows = { 0 };
	int ret;

	choice.list = list;
	ret = top_select(&rows, frame, &choice);
	rows.count = MIN_OF(rows.count, options->limit ? options->limit : limit);
	if (cli->format == FORMAT_CSV)
		view_top_flat(root, frame, list, &rows);
	else if (cli->format != FORMAT_TEXT)
		view_top_nested(root, frame, list, &rows);
	else if (list == options->choice.list)
		view_top_rows(root, frame, list, rows.items, rows.count);
	vec_free(&rows);
	return ret;
}

/* JSON has line breaks only between its members, each followed by indentation. */
static void join_lines(struct buffer *json)
{
	size_t kept = 0;

	for (size_t at = 0; at < json->size; at++) {
		if (json->data[at] != '\n')
			json->data[kept++] = json->data[at];
		else
			at += strspn(json->data + at + 1, " ");
	}
	buffer_truncate(json, kept);
	buffer_add_char(json, '\n');
}

/* JSON gets a line for each frame, and CSV its header once. */
static int print_data(struct cli *cli, struct doc *doc, bool is_first)
{
	struct buffer out = { 0 };
	int ret = cli_render(cli, doc, STDOUT_FILENO, &out);
	size_t skip = 0;

	if (cli->format == FORMAT_JSON)
		join_lines(&out);
	else if (is_first)
		cli_say_notes(cli, &doc->notes);
	else
		skip = MIN_OF(strcspn(buffer_string(&out), "\n") + 1, out.size);
	if (!ret)
		ret = cli_write(cli, &(struct buffer){ out.data + skip, out.size - skip,
						       .failed = out.failed });
	buffer_free(&out);
	doc_free(doc);
	return ret;
}

static int print_frame(struct cli *cli, const struct top_options *options,
		       const struct top_frame *frame, bool is_first)
{
	struct doc doc;
	struct doc_node *root =
		doc_init(&doc, "Top",
			 options->choice.list == LIST_CGROUPS ? "cgroup_types" : "process_types");

	view_top_summary(root, frame);
	doc.failed |= add_rows(root, cli, options, frame, LIST_PROCESSES) ||
		      add_rows(root, cli, options, frame, LIST_CGROUPS);
	notes_add_all(&doc.notes, &frame->notes);
	if (cli->format != FORMAT_TEXT)
		return print_data(cli, &doc, is_first);
	if (!is_first)
		file_write(STDOUT_FILENO, "\n", 1); /* a failure shows when the frame is written */
	return cli_print(cli, &doc);
}

int top_print_frames(struct cli *cli, const struct top_options *options, struct watch *watch)
{
	sigset_t signals = target_stop_signals();
	int ret = 0;

	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (uint64_t done = 0; !ret && (!options->frames || done < options->frames); done++) {
		struct top_frame frame = { 0 };

		ret = top_frame_take(&frame, watch, options->window_ns, &cli->err);
		ret = ret ? ret : print_frame(cli, options, &frame, !done);
		top_frame_free(&frame);
	}
	return ret == -EPIPE ? 0 : ret; /* as after "| head" */
}

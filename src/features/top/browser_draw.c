/* From the top: the summary, a line that says what the list is, the list, and the keys. */
#include "features/top/browser.h"

#include "base/text.h"
#include "features/top/view_top.h"

#define LIST_LINES_MIN 5 /* on a lower screen the summary gives way */
#define KEYS "q quit  Enter open  Esc back  s sort  / filter  c %s  n %zu "

struct canvas {
	struct browser *browser;
	struct terminal terminal;
	struct buffer text;
	int y;
	bool failed;
};

/* Renders and frees @doc. */
static const char *render(struct canvas *canvas, struct doc *doc)
{
	buffer_truncate(&canvas->text, 0);
	if (!doc->failed)
		render_text(doc, &canvas->terminal, &canvas->text);
	canvas->failed |= doc->failed || doc->notes.failed;
	doc_free(doc);
	return buffer_string(&canvas->text);
}

/* Draws @words with the names in them made inert, and frees them. */
static void draw_words(struct canvas *canvas, int y, attr_t style, struct buffer *words)
{
	buffer_truncate(&canvas->text, 0);
	text_escape(&canvas->text, buffer_string(words));
	terminal_draw_line(y, buffer_string(&canvas->text), style);
	canvas->failed |= words->failed;
	buffer_free(words);
}

static void draw_summary(struct canvas *canvas)
{
	const struct top_frame *frame = &canvas->browser->frame;
	const char *line;
	struct doc doc;

	view_top_summary(doc_init(&doc, "", NULL), frame);
	for (line = render(canvas, &doc); *line && canvas->y < LINES - LIST_LINES_MIN; canvas->y++)
		line = terminal_draw_line(
			canvas->y, line,
			!canvas->y || string_starts(line, "Memory type") ? A_BOLD : A_NORMAL);
	canvas->y += canvas->y < LINES - LIST_LINES_MIN;
}

static void draw_list_title(struct canvas *canvas)
{
	const struct browser *browser = canvas->browser;
	const struct top_choice *choice = &browser->choice;
	struct buffer title = { 0 };

	if (choice->list == LIST_MAPPINGS)
		buffer_printf(&title, "Mappings of %s (%d)", browser->process, choice->pid);
	else if (choice->cgroup)
		buffer_printf(&title, "Processes in %s", choice->cgroup);
	else
		buffer_add_string(&title, choice->list == LIST_CGROUPS ? "Cgroups" : "Processes");
	if (*choice->filter)
		buffer_printf(&title, " that match '%s'", choice->filter);
	buffer_printf(&title, ": %zu, sorted by %s", browser->rows.count,
		      top_order_names[choice->order]);
	draw_words(canvas, canvas->y++, A_NORMAL, &title);
}

static void draw_list(struct canvas *canvas)
{
	struct browser *browser = canvas->browser;
	struct browser_cursor *cursor = &browser->cursors[browser->choice.list];
	size_t count = browser->rows.count;
	const char *line;
	struct doc doc;

	draw_list_title(canvas);
	browser->page = (size_t)MAX_OF(LINES - canvas->y - 2, 1);
	if (!count)
		return;
	cursor->first_shown = MIN_OF(cursor->first_shown, cursor->at);
	cursor->first_shown = MIN_OF(cursor->first_shown, excess_over(count, browser->page));
	if (cursor->at >= cursor->first_shown + browser->page)
		cursor->first_shown = cursor->at + 1 - browser->page;
	view_top_rows(doc_init(&doc, "", NULL), &browser->frame, browser->choice.list,
		      browser->rows.items + cursor->first_shown,
		      MIN_OF(browser->page, count - cursor->first_shown));
	line = terminal_draw_line(canvas->y++, render(canvas, &doc), A_BOLD);
	for (size_t row = cursor->first_shown; *line; row++)
		line = terminal_draw_line(canvas->y++, line,
					  row == cursor->at ? A_REVERSE : A_NORMAL);
}

static void draw_notes(struct canvas *canvas)
{
	const struct notes *notes = &canvas->browser->frame.notes;
	struct doc doc;

	doc_paragraph(doc_init(&doc, "", NULL), "%s",
		      notes->list.count ? "Notes on the last window:" : "There are no notes.");
	canvas->terminal.verbose = true;
	notes_add_all(&doc.notes, notes);
	for (const char *line = render(canvas, &doc); *line;)
		line = terminal_draw_line(canvas->y++, line, A_NORMAL);
}

static void draw_keys(struct canvas *canvas)
{
	const struct browser *browser = canvas->browser;
	const char *other_list = browser->choice.list == LIST_CGROUPS ? "processes" : "cgroups";
	size_t warnings = 0, notes = browser->frame.notes.list.count;
	struct buffer line = { 0 };

	vec_foreach(note, &browser->frame.notes.list)
		warnings += note->level == NOTE_WARNING;
	if (browser->is_typing)
		buffer_printf(&line, "Filter: %s_", browser->choice.filter);
	else if (warnings)
		buffer_printf(&line, KEYS "WARNING%s", other_list, warnings,
			      warnings > 1 ? "S" : "");
	else
		buffer_printf(&line, KEYS "note%s", other_list, notes, notes == 1 ? "" : "s");
	draw_words(canvas, LINES - 1, A_REVERSE, &line);
}

int browser_draw(struct browser *browser, const struct top_terminal *terminal)
{
	struct canvas canvas = { browser, terminal_description(terminal) };

	erase();
	if (browser->has_frame)
		draw_summary(&canvas);
	if (!browser->has_frame)
		terminal_draw_line(0, "Taking the first samples...", A_NORMAL);
	else if (browser->shows_notes)
		draw_notes(&canvas);
	else
		draw_list(&canvas);
	draw_keys(&canvas);
	refresh();
	canvas.failed |= canvas.text.failed;
	buffer_free(&canvas.text);
	return canvas.failed ? -ENOMEM : 0;
}

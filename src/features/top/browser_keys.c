#include "features/top/browser.h"

#define KEY_ESCAPE 27
#define KEY_DELETE 127
#define CONTROL(letter) ((letter)&0x1f)

void browser_init(struct browser *browser, const struct top_choice *choice)
{
	*browser = (struct browser){ .choice = *choice };
	string_copy(browser->filters[choice->list], FILTER_SIZE,
		    choice->filter ? choice->filter : "");
}

void browser_free(struct browser *browser)
{
	top_frame_free(&browser->frame);
	vec_free(&browser->rows);
}

static void move_cursor(struct browser *browser, size_t to)
{
	struct browser_cursor *cursor = &browser->cursors[browser->choice.list];
	const struct top_row *row;

	cursor->at = browser->rows.count ? MIN_OF(to, browser->rows.count - 1) : 0;
	cursor->follows = browser->rows.count && cursor->at;
	if (!cursor->follows)
		return;
	row = browser->rows.items[cursor->at];
	cursor->pid = row->pid;
	cursor->start = row->start;
	cursor->name_digest = string_digest(row->name, strlen(row->name));
}

static int select_rows(struct browser *browser)
{
	const struct browser_cursor *cursor = &browser->cursors[browser->choice.list];
	size_t at = cursor->at;
	int ret;

	browser->choice.filter = browser->filters[browser->choice.list];
	browser->choice.cgroup = *browser->cgroup ? browser->cgroup : NULL;
	ret = top_select(&browser->rows, &browser->frame, &browser->choice);
	for (size_t i = 0; cursor->follows && i < browser->rows.count; i++) {
		const struct top_row *row = browser->rows.items[i];

		if (row->pid == cursor->pid && row->start == cursor->start &&
		    string_digest(row->name, strlen(row->name)) == cursor->name_digest)
			at = i;
	}
	move_cursor(browser, at);
	return ret;
}

int browser_set_frame(struct browser *browser, struct top_frame *frame)
{
	top_frame_free(&browser->frame);
	browser->frame = *frame;
	browser->has_frame = true;
	*frame = (struct top_frame){ 0 };
	return select_rows(browser);
}

static void begin_list(struct browser *browser, enum top_list list)
{
	browser->choice.list = list;
	browser->cursors[list] = (struct browser_cursor){ 0 };
	*browser->filters[list] = '\0';
}

static void open_row(struct browser *browser)
{
	enum top_list list = browser->choice.list;
	const struct top_row *row;

	if (!browser->rows.count || list == LIST_MAPPINGS)
		return;
	row = browser->rows.items[browser->cursors[list].at];
	if (list == LIST_CGROUPS) {
		string_copy(browser->cgroup, sizeof(browser->cgroup), row->name);
		begin_list(browser, LIST_PROCESSES);
		return;
	}
	browser->choice.pid = row->pid;
	string_copy(browser->process, sizeof(browser->process), row->name);
	begin_list(browser, LIST_MAPPINGS);
}

static void go_back(struct browser *browser)
{
	char *filter = browser->filters[browser->choice.list];

	if (browser->shows_notes) {
		browser->shows_notes = false;
	} else if (*filter) {
		*filter = '\0';
	} else if (browser->choice.list == LIST_MAPPINGS) {
		browser->choice.list = LIST_PROCESSES;
	} else if (*browser->cgroup) {
		*browser->cgroup = '\0';
		browser->choice.list = LIST_CGROUPS;
	}
}

static void type_filter(struct browser *browser, int key)
{
	char *filter = browser->filters[browser->choice.list];
	size_t length = strlen(filter);

	if (key == '\n' || key == KEY_ENTER || key == KEY_ESCAPE) {
		browser->is_typing = false;
		length = key == KEY_ESCAPE ? 0 : length;
	} else if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
		while (length && (filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < FILTER_SIZE) {
		filter[length++] = (char)key;
	}
	filter[length] = '\0';
}

static void press_motion(struct browser *browser, int key)
{
	size_t at = browser->cursors[browser->choice.list].at;

	if (key == KEY_UP || key == 'k')
		move_cursor(browser, excess_over(at, 1));
	else if (key == KEY_DOWN || key == 'j')
		move_cursor(browser, at + 1);
	else if (key == KEY_PPAGE)
		move_cursor(browser, excess_over(at, browser->page));
	else if (key == KEY_NPAGE)
		move_cursor(browser, at + browser->page);
	else if (key == KEY_HOME || key == KEY_END)
		move_cursor(browser, key == KEY_HOME ? 0 : SIZE_MAX);
}

int browser_press(struct browser *browser, int key)
{
	if (browser->is_typing) {
		type_filter(browser, key);
		return select_rows(browser);
	}
	switch (key) {
	case 'q':
		return 1;
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		open_row(browser);
		break;
	case KEY_ESCAPE:
	case KEY_LEFT:
		go_back(browser);
		break;
	case 'c':
		*browser->cgroup = '\0';
		browser->choice.list =
			browser->choice.list == LIST_CGROUPS ? LIST_PROCESSES : LIST_CGROUPS;
		break;
	case 's':
		browser->choice.order = (browser->choice.order + 1) % TOP_ORDERS;
		move_cursor(browser, 0);
		break;
	case '/':
		browser->is_typing = true;
		break;
	case 'n':
		browser->shows_notes = !browser->shows_notes;
		break;
	case CONTROL('l'):
		clearok(curscr, true);
		break;
	default:
		press_motion(browser, key);
	}
	return select_rows(browser);
}

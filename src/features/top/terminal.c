#include "features/top/terminal.h"

#include <langinfo.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <wchar.h>

#include "base/file.h"
#include "capture/target/target.h"

#define ESCAPE_WAIT_MS 50
#define PALETTE_SIZE 256
#define PALETTE_COLOUR "38;5;"

/* The kernel kills a thread that faults with these blocked, so they stay unblocked. */
static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS };
static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU };

/* Other signals than faults arrive only while the screen waits, when ncurses is not in a call. */
static void restore_and_die(int number)
{
	endwin(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
	raise(number);
}

static void catch_deadly_signals(void)
{
	const struct sigaction action = { .sa_handler = restore_and_die,
					  .sa_flags = (int)SA_RESETHAND | SA_NODEFER };
	sigset_t deadly;

	sigfillset(&deadly);
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		sigdelset(&deadly, harmless[i]);
	for (int number = 1; number <= SIGRTMAX; number++) {
		struct sigaction current;

		if (sigismember(&deadly, number) == 1 && !sigaction(number, NULL, &current) &&
		    current.sa_handler == SIG_DFL)
			sigaction(number, &action, NULL);
	}
}

static int block_signals(struct top_terminal *terminal)
{
	sigset_t blocked;

	terminal->waiting_mask = target_stop_signals();
	sigaddset(&terminal->waiting_mask, SIGWINCH);
	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	/* A job in the background must be stopped before it takes the terminal. */
	sigdelset(&blocked, SIGTTIN);
	sigdelset(&blocked, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	terminal->signal_fd = signalfd(-1, &terminal->waiting_mask, SFD_CLOEXEC | SFD_NONBLOCK);
	return terminal->signal_fd < 0 ? errno_result() : 0;
}

int terminal_enter(struct top_terminal *terminal, struct error *err)
{
	const char *no_colour = getenv("NO_COLOR"), *name = getenv("TERM");
	int ret = block_signals(terminal);

	if (ret)
		return error_system(err, -ret, "cannot catch signals");
	if (!newterm(NULL, stdout, stdin)) {
		file_close(&terminal->signal_fd);
		return error_set(
			err, ENOTTY,
			"the terminal type '%s' is not known here: set TERM=xterm, or use -b",
			name ? name : "");
	}
	catch_deadly_signals();
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	terminal->has_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
			       use_default_colors() == OK && COLORS >= PALETTE_SIZE;
	return 0;
}

void terminal_leave(struct top_terminal *terminal)
{
	endwin();
	file_close(&terminal->signal_fd);
}

bool terminal_take_signals(struct top_terminal *terminal)
{
	struct signalfd_siginfo info;
	struct winsize size;
	bool goes_on = true;

	while (read(terminal->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGWINCH)
			goes_on = false;
		else if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
			resizeterm(size.ws_row, size.ws_col);
	}
	return goes_on;
}

struct terminal terminal_description(const struct top_terminal *terminal)
{
	return (struct terminal){ (size_t)COLS, terminal->has_colour,
				  string_equal(nl_langinfo(CODESET), "UTF-8") };
}

/* Takes the parameters of a Select Graphic Rendition sequence, and returns what follows it. */
static const char *apply_rendition(const char *parameters, attr_t style)
{
	size_t length = strspn(parameters, "0123456789;");
	short colour = 0;

	if (string_starts(parameters, PALETTE_COLOUR) && !(style & A_REVERSE)) {
		colour = (short)(strtol(parameters + strlen(PALETTE_COLOUR), NULL, 10) %
				 PALETTE_SIZE);
		init_pair(colour, colour, -1);
	}
	attr_set(*parameters == '1' ? style | A_BOLD : style, colour, NULL);
	return parameters + length + (parameters[length] == 'm');
}

/* What the locale cannot show becomes a question mark. */
static const char *next_character(const char *text, wchar_t *character)
{
	size_t length = mbrtowc(character, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){ 0 });

	if (length >= 1 && length <= MB_LEN_MAX && wcwidth(*character) >= 0)
		return text + length;
	*character = L'?';
	do
		text++;
	while ((*text & 0xc0) == 0x80);
	return text;
}

const char *terminal_draw_line(int y, const char *text, attr_t style)
{
	bool is_shown = y >= 0 && y < LINES;
	int x = 0;

	attr_set(style, 0, NULL);
	if (is_shown)
		mvhline(y, 0, ' ' | (style & A_REVERSE), COLS);
	while (*text && *text != '\n') {
		wchar_t character;

		if (string_starts(text, "\033[")) {
			text = apply_rendition(text + strlen("\033["), style);
			continue;
		}
		text = next_character(text, &character);
		x += wcwidth(character);
		if (is_shown && x <= COLS)
			addnwstr(&character, 1);
	}
	attr_set(A_NORMAL, 0, NULL);
	return text + (*text == '\n');
}

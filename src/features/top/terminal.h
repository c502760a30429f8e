/* The terminal under ncurses: entering and leaving it, and drawing rendered text on it. */
#pragma once

#include <curses.h>
#include <signal.h>

#include "base/error.h"
#include "output/render.h"

struct top_terminal {
	bool has_colour;
	int signal_fd;	       /* gives the stop signals and SIGWINCH */
	sigset_t waiting_mask; /* for ppoll(): the signals are blocked at any other time */
};

/*
 * Blocks signals for this thread and those that it starts later. From here to terminal_leave(),
 * any signal that ends the program, but for SIGKILL, first restores the terminal.
 */
int terminal_enter(struct top_terminal *terminal, struct error *err);
void terminal_leave(struct top_terminal *terminal);

/* Takes the pending signals. Returns false if one of them asks to stop. */
bool terminal_take_signals(struct top_terminal *terminal);

/* For render_text() and render_text_table(). */
struct terminal terminal_description(const struct top_terminal *terminal);

/*
 * Draws one line of rendered @text on row @y, in @style, cut at the screen's edge. Returns the next
 * line. The renderer has made all names inert, so any escape sequence in it is the renderer's own.
 */
const char *terminal_draw_line(int y, const char *text, attr_t style);

#include "machine/map/iomem.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define SPACES " \t"
#define RANGE_NAME_MAX 200
#define HOST_NAME_SIZE 80

/* pdsh and clush gather the maps of many hosts into one text. A map is of one machine. */
struct hosts {
	char first[HOST_NAME_SIZE];   /* of the first range; "" if it names none */
	char heading[HOST_NAME_SIZE]; /* of the block that is being read */
	const char *previous[2];      /* the last line, and the one before it */
};

bool iomem_name_is(const char *name, const char *label)
{
	size_t length = strlen(label);

	return strncasecmp(name, label, length) == 0 && !isalpha((unsigned char)name[length]);
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]))
		length++;
	return length;
}

/* Returns what follows the address and any spaces, or NULL. */
static char *scan_address(char *text, uint64_t *address)
{
	size_t length = word_length(text);
	char digits[20];

	if (length >= sizeof(digits))
		return NULL;
	string_copy(digits, length + 1, text);
	return parse_hex(digits, address) ? NULL : text + length + strspn(text + length, SPACES);
}

/* Matches "START-END : " at @text, and returns the name after it. */
static char *scan_range(char *text, struct iomem_range *range)
{
	/* The kernel prints at least eight digits; a time of day or a PCI address has fewer. */
	size_t first_digits = word_length(text);

	text = scan_address(text, &range->start);
	if (!text || *text != '-')
		return NULL;
	text += 1 + strspn(text + 1, SPACES);
	if (first_digits < 4 && word_length(text) < 3)
		return NULL;
	text = scan_address(text, &range->end);
	if (!text || *text != ':')
		return NULL;
	text += 1 + strspn(text + 1, SPACES);
	return isalnum((unsigned char)*text) || *text == '<' ? text : NULL;
}

/*
 * Passes over what mail, markup, diffs, logs, grep and cat -n put before a line. It stops at
 * anything that could be the first part of an address.
 */
static char *skip_margin(char *line)
{
	for (;;) {
		size_t digits;

		line += strspn(line, SPACES ">|#*+-`'\"/:;!");
		digits = strspn(line, "0123456789");
		if (*line == '[' && strchr(line, ']'))
			line = strchr(line, ']') + 1;
		else if (digits && digits < 6 && line[digits] && strchr("\t:.)", line[digits]))
			line += digits + 1;
		else if (digits && digits < 4 && line[digits] == ' ' &&
			 word_length(line + digits + strspn(line + digits, SPACES)) >= 8)
			line += digits;
		else if (string_starts(line, "&gt;"))
			line += strlen("&gt;");
		else if (string_starts(line, "proc/iomem:"))
			line += strlen("proc/iomem:");
		else
			return line;
	}
}

static bool resembles_address(const char *word, size_t length)
{
	size_t hex = 0, decimal = 0;

	for (size_t i = 0; i < length; i++) {
		hex += isxdigit((unsigned char)word[i]) != 0;
		decimal += isdigit((unsigned char)word[i]) || tolower(word[i]) == 'f';
	}
	return length >= 6 && hex * 2 > length && decimal >= 3;
}

/* Whether a line that is no range was meant as one, and so must not be passed over as prose. */
static bool resembles_range(const char *line)
{
	size_t first = word_length(line);
	const char *colon = strstr(line, " : "),
		   *after = line + first + strspn(line + first, SPACES);

	if (resembles_address(line, first) && (!*after || strchr("-:", *after) || colon))
		return true;
	if (resembles_address(line, first) && resembles_address(after, word_length(after)))
		return true;
	/* Both ends may be blanked out, or the start of the line lost or buried. */
	if (colon && memchr(line, '-', (size_t)(colon - line)) &&
	    !memchr(line, ' ', (size_t)(colon - line)))
		return true;
	while (colon && colon > line && isalnum((unsigned char)colon[-1]))
		colon--;
	return colon && resembles_address(colon, word_length(colon));
}

/* Cuts off a reader's note, and evens out the spaces. */
static void clean_name(char *name)
{
	static const char *const note_marks[] = { "<-",	 "<=", "<<",  " #", " //", "\t#",
						  " /*", "←",  " --", "`",  "\"",  " |" };

	for (size_t i = 0; i < ARRAY_SIZE(note_marks); i++) {
		char *mark = strstr(name + 1, note_marks[i]);

		if (mark)
			*mark = '\0';
	}
	name[strnlen(text_squeeze(name), RANGE_NAME_MAX)] = '\0';
	text_trim(name);
}

/* Two lines run together would lose the second range. */
static bool holds_range(char *name)
{
	struct iomem_range ignored;

	for (char *at = name; *at; at++)
		if (word_length(at) >= 8 && scan_range(at, &ignored))
			return true;
	return false;
}

/* If @text is "HOST: " and then a range, whole or damaged, copies the host and returns the rest. */
static char *cut_host(char *text, char host[HOST_NAME_SIZE])
{
	struct iomem_range ignored;
	size_t length = 0;
	char *rest;

	while (isalnum((unsigned char)text[length]) ||
	       (text[length] && strchr("._-@,[]/", text[length])))
		length++;
	if (text[length] != ':' || strspn(text, "0123456789") == length ||
	    memmem(text, length, "proc/iomem", strlen("proc/iomem")) ||
	    (resembles_address(text, word_length(text)) && strspn(text, HEX_DIGITS "xX") >= 8))
		return NULL;
	rest = skip_margin(text + length + 1);
	if (!scan_range(rest, &ignored) && !resembles_range(rest))
		return NULL;
	string_copy(host, MIN_OF(length + 1, HOST_NAME_SIZE), text);
	return rest;
}

/* An IP address would pass for line numbers, so the host is sought before the margin too. */
static char *skip_host_and_margin(char *line, char host[HOST_NAME_SIZE])
{
	char *rest = cut_host(line + strspn(line, SPACES ">|+"), host);

	rest = rest ? rest : cut_host(skip_margin(line), host);
	return rest ? rest : skip_margin(line);
}

static bool is_rule(const char *line)
{
	return line && strlen(line) >= 10 && !line[strspn(line, "-")];
}

/* dshbak and "clush -b" put a host's name between two lines of dashes. */
static void find_heading(struct hosts *hosts, const char *line)
{
	const char *name = hosts->previous[0];

	if (is_rule(line) && is_rule(hosts->previous[1]) && *name &&
	    (!strchr(name, ' ') || string_starts(strchr(name, ' '), " (")))
		string_copy(hosts->heading, sizeof(hosts->heading), name);
	hosts->previous[1] = hosts->previous[0];
	hosts->previous[0] = line;
}

static int check_host(const struct iomem *iomem, struct hosts *hosts, const char *host,
		      unsigned int number, struct error *err)
{
	if (!iomem->ranges.count)
		string_copy(hosts->first, sizeof(hosts->first), host);
	if (string_equal(host, hosts->first))
		return 0;
	if (!*host || !*hosts->first)
		return error_set(
			err, EBADMSG,
			"line %u: only some of the ranges are marked '%s': give the map of one host, unedited",
			number, *host ? host : hosts->first);
	return error_set(
		err, EBADMSG,
		"line %u: it holds the maps of several hosts, %s and %s: keep the lines of one",
		number, hosts->first, host);
}

static int parse_line(struct iomem *iomem, struct hosts *hosts, char *line, unsigned int number,
		      struct error *err)
{
	struct iomem_range range = { .line = number };
	char host[HOST_NAME_SIZE], *text, *name;
	int ret;

	line[strnlen(line, 1024)] = '\0';
	find_heading(hosts, line);
	string_copy(host, sizeof(host), hosts->heading);
	text = skip_host_and_margin(line, host);
	name = scan_range(text, &range);
	if (!name && !resembles_range(text))
		return 0;
	if (!name || range.end < range.start || holds_range(name))
		return error_set(
			err, EBADMSG,
			"line %u: damaged range '%.80s': each line must be 'START-END : NAME', in hex, with END not below START; copy it again from /proc/iomem",
			number, text);
	if (iomem->ranges.count == IOMEM_RANGES_MAX)
		return error_set(err, E2BIG, "line %u: more than %d ranges, which is the limit",
				 number, IOMEM_RANGES_MAX);
	ret = check_host(iomem, hosts, host, number, err);
	if (ret)
		return ret;
	clean_name(name);
	range.name = names_add(&iomem->names, name);
	return range.name ? vec_append(&iomem->ranges, range) : -ENOMEM;
}

/* Of equal ranges, the kernel prints the outer one first. */
static int compare_ranges(const void *left, const void *right)
{
	const struct iomem_range *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->line, b->line);
}

static int nest(struct iomem *iomem, struct error *err)
{
	struct iomem_range *ranges = iomem->ranges.items;

	vec_sort(&iomem->ranges, compare_ranges);
	for (int i = 0; i < (int)iomem->ranges.count; i++) {
		int parent = i - 1;

		while (parent != IOMEM_NONE && ranges[parent].end < ranges[i].start)
			parent = ranges[parent].parent;
		ranges[i].parent = parent;
		if (parent == IOMEM_NONE)
			continue;
		if (ranges[parent].end < ranges[i].end)
			return error_set(
				err, EBADMSG,
				"line %u: the range overlaps the one on line %u, which /proc/iomem never does: give one map, unedited",
				ranges[i].line, ranges[parent].line);
		ranges[i].depth = ranges[parent].depth + 1;
		if (ranges[i].depth >= IOMEM_DEPTH_MAX)
			return error_set(err, E2BIG,
					 "line %u: ranges nest deeper than %d, which is the limit",
					 ranges[i].line, IOMEM_DEPTH_MAX);
	}
	return 0;
}

static int check_addresses(const struct iomem *iomem, struct error *err)
{
	if (!iomem->ranges.count)
		return error_set(
			err, ENODATA,
			"it has no lines like '00100000-bfffffff : System RAM'; save the map with: sudo cat /proc/iomem");
	vec_foreach(range, &iomem->ranges)
		if (!range->end)
			return error_set(
				err, EPERM,
				"line %u: its addresses are all zero, as the kernel shows them without CAP_SYS_ADMIN; read it as root: sudo cat /proc/iomem",
				range->line);
	return 0;
}

int iomem_parse(struct iomem *iomem, const char *text, struct error *err)
{
	char *copy = strdup(text), *line;
	struct lines lines = { copy, 0 };
	struct hosts hosts = { 0 };
	int ret = copy ? 0 : -ENOMEM;

	while (!ret && (line = lines_next(&lines)))
		ret = parse_line(iomem, &hosts, line, lines.number, err);
	free(copy);
	if (!ret)
		ret = check_addresses(iomem, err);
	return ret ? ret : nest(iomem, err);
}

static int is_at_or_after(const void *address, const void *range)
{
	return load_u64(address) >= ((const struct iomem_range *)range)->start;
}

int iomem_find(const struct iomem *iomem, uint64_t address)
{
	const struct iomem_range *ranges = iomem->ranges.items;
	int found = (int)vec_lower_bound(&iomem->ranges, &address, is_at_or_after) - 1;

	/*
	 * The last range that starts at or before the address is nested in every range that holds
	 * the address.
	 */
	while (found != IOMEM_NONE && ranges[found].end < address)
		found = ranges[found].parent;
	return found;
}

void iomem_free(struct iomem *iomem)
{
	vec_free(&iomem->ranges);
	names_free(&iomem->names);
}

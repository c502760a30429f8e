#include "features/move/journal.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "machine/machine.h"

#define FIRST_LINE "memtype journal 1"
#define JOURNAL_SIZE_MAX (2 * GIB)
#define ADDRESS_END (UINT64_C(1) << 57) /* with the deepest page tables */

static void add_name(struct buffer *out, const char *name)
{
	text_escape(out, name);
	buffer_add_char(out, '\n');
}

/* A line of pages belongs to the mapping and the process above it. */
static void encode(const struct move_set *set, struct buffer *out)
{
	const struct move_mapping *last = NULL;

	buffer_printf(out, FIRST_LINE "\nboot %s\n", set->boot_id);
	vec_foreach(run, &set->runs) {
		const struct move_mapping *mapping = move_run_mapping(set, run);
		const struct move_process *process = move_run_process(set, run);

		if (!last || last->process != mapping->process) {
			buffer_printf(out, "process %d %" PRIu64 " %#" PRIx64 " ", process->pid,
				      process->start_ticks, process->stack_start);
			add_name(out, process->name);
		}
		if (mapping != last) {
			buffer_printf(
				out, "mapping %#" PRIx64 " %#" PRIx64 " %" PRIu64 " %#" PRIx64 " ",
				mapping->start, mapping->end, mapping->inode, mapping->offset);
			add_name(out, mapping->name);
		}
		last = mapping;
		buffer_printf(out, "%s %#" PRIx64 " %#" PRIx64 " %d %d\n",
			      run->is_promotion ? "promote" : "demote", run->start, run->end,
			      run->from, run->to);
	}
	buffer_add_string(out, "end\n");
}

/* Takes @count numbers off the front of *@line, which is then the name after them. */
static bool take_numbers(char **line, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!*line || parse_u64(strsep(line, " "), &numbers[i]))
			return false;
	return true;
}

static int parse_process(struct move_set *set, char *line)
{
	struct move_process process = { .node = -1 };
	uint64_t numbers[3];

	if (!take_numbers(&line, numbers, ARRAY_SIZE(numbers)) || !numbers[0] ||
	    numbers[0] > INT_MAX)
		return -EBADMSG;
	process.pid = (int)numbers[0];
	process.start_ticks = numbers[1];
	process.stack_start = numbers[2];
	string_copy(process.name, sizeof(process.name), line ? line : "");
	return vec_append(&set->processes, process);
}

static int parse_mapping(struct move_set *set, char *line)
{
	uint64_t numbers[4];
	const char *name;

	if (!set->processes.count || !take_numbers(&line, numbers, ARRAY_SIZE(numbers)) ||
	    numbers[0] >= numbers[1] || numbers[1] > ADDRESS_END)
		return -EBADMSG;
	name = names_add(&set->names, line ? line : "");
	if (!name)
		return -ENOMEM;
	return vec_append(&set->mappings,
			  (struct move_mapping){ set->processes.count - 1, numbers[0], numbers[1],
						 numbers[2], numbers[3], name });
}

static int parse_run(struct move_set *set, char *line, bool is_promotion)
{
	const struct move_mapping *mapping = set->mappings.count ? vec_last(&set->mappings) : NULL;
	uint64_t numbers[4], page_size = (uint64_t)sysconf(_SC_PAGESIZE);

	if (!mapping || mapping->process != set->processes.count - 1 ||
	    !take_numbers(&line, numbers, ARRAY_SIZE(numbers)) || line ||
	    numbers[0] < mapping->start || numbers[0] >= numbers[1] || numbers[1] > mapping->end ||
	    (numbers[0] | numbers[1]) % page_size || numbers[2] >= MACHINE_NODES_MAX ||
	    numbers[3] >= MACHINE_NODES_MAX || numbers[2] == numbers[3])
		return -EBADMSG;
	return vec_append(&set->runs,
			  (struct move_run){ numbers[0], numbers[1],
					     (uint32_t)set->mappings.count - 1, (int)numbers[2],
					     (int)numbers[3], is_promotion });
}

static int parse_line(struct move_set *set, char *line)
{
	const char *word = strsep(&line, " ");

	if (string_equal(word, "process"))
		return parse_process(set, line);
	if (string_equal(word, "mapping"))
		return parse_mapping(set, line);
	if (string_equal(word, "promote") || string_equal(word, "demote"))
		return parse_run(set, line, *word == 'p');
	return -EBADMSG;
}

/* Reads one move's part, after its first line. All parts of a journal are of one boot. */
static int parse_part(struct move_set *set, struct lines *lines)
{
	char *line = lines_next(lines);
	int ret = 0;

	if (!line || !string_starts(line, "boot "))
		return -EBADMSG;
	line += strlen("boot ");
	if (*set->boot_id && !string_equal(set->boot_id, line))
		return -EBADMSG;
	string_copy(set->boot_id, sizeof(set->boot_id), line);
	while (!ret && (line = lines_next(lines)) && !string_equal(line, "end"))
		ret = parse_line(set, line);
	return ret || line ? ret : -EBADMSG;
}

int journal_parse(struct move_set *set, char *text, struct error *err)
{
	struct lines lines = { text };
	const char *line;
	int ret = 0;

	if (!text || !string_starts(text, FIRST_LINE))
		return error_set(err, EBADMSG, "it is not a journal of 'memtype move --apply'");
	while (!ret && (line = lines_next(&lines)))
		if (*line)
			ret = string_equal(line, FIRST_LINE) ? parse_part(set, &lines) : -EBADMSG;
	if (ret == -EBADMSG)
		return error_set(err, EBADMSG, "the journal is cut short or damaged at line %u",
				 lines.number);
	return ret;
}

int journal_read(struct move_set *set, const char *path, struct error *err)
{
	struct buffer text = { 0 };
	int ret = file_load(&text, path, JOURNAL_SIZE_MAX, err);

	if (!ret && (ret = journal_parse(set, text.data, err)))
		error_prefix(err, "%s", path);
	buffer_free(&text);
	return ret;
}

/* An earlier move's part is kept, since without it those pages could not be put back. */
static int load_earlier_parts(struct buffer *out, const char *path, const char *boot_id,
			      struct error *err)
{
	struct move_set earlier = { 0 };
	struct stat status;
	int ret;

	if (lstat(path, &status) || (S_ISREG(status.st_mode) && !status.st_size))
		return 0;
	if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
		return error_set(err, EEXIST,
				 "%s is not a regular file of yours: name another with --journal",
				 path);
	ret = journal_read(&earlier, path, err);
	if (ret == -EBADMSG)
		ret = error_set(err, EEXIST,
				"%s exists and is not a whole journal: name another with --journal",
				path);
	if (!ret && string_equal(earlier.boot_id, boot_id))
		ret = file_load(out, path, JOURNAL_SIZE_MAX, err);
	move_set_free(&earlier);
	return ret;
}

int journal_write(const char *path, const struct move_set *set, struct error *err)
{
	struct buffer text = { 0 };
	int ret = load_earlier_parts(&text, path, set->boot_id, err);

	if (text.size && text.data[text.size - 1] != '\n')
		buffer_add_char(&text, '\n');
	encode(set, &text);
	if (!ret && text.size > JOURNAL_SIZE_MAX)
		ret = error_set(err, EFBIG,
				"the journal would be larger than %s: plan with a larger --granule",
				format_size(JOURNAL_SIZE_MAX).text);
	ret = ret ? ret : file_replace(path, S_IRUSR | S_IWUSR, &text, err);
	buffer_free(&text);
	return ret;
}

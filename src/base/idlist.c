#include "base/idlist.h"

#include <ctype.h>
#include <limits.h>

static size_t position_of(const struct idlist *list, int id)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->items[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool idlist_has(const struct idlist *list, int id)
{
	size_t at = position_of(list, id);

	return at < list->count && list->items[at] == id;
}

int idlist_add(struct idlist *list, int id)
{
	size_t at = position_of(list, id);

	if (at < list->count && list->items[at] == id)
		return 0;
	if (vec_reserve(list, list->count + 1))
		return -ENOMEM;
	memmove(&list->items[at + 1], &list->items[at], (list->count - at) * sizeof(int));
	list->items[at] = id;
	list->count++;
	return 0;
}

static long scan_id(const char **text)
{
	char *end;
	long id;

	if (!isdigit((unsigned char)**text))
		return -1;
	id = strtol(*text, &end, 10);
	*text = end;
	return id < INT_MAX ? id : -1;
}

int idlist_parse(struct idlist *list, const char *text)
{
	static const char separators[] = ", \t\n"; /* pidof and pgrep use the last three */
	long listed = 0;

	for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
		long first = scan_id(&text), last = first;

		if (*text == '-') {
			text++;
			last = scan_id(&text);
		}
		listed += last - first + 1;
		if (first < 0 || last < first || listed > IDLIST_MAX)
			return -EINVAL;
		for (long id = first; id <= last; id++)
			if (idlist_add(list, (int)id))
				return -ENOMEM;
	}
	return 0;
}

void idlist_format(const struct idlist *list, struct buffer *out)
{
	for (size_t first = 0, last; first < list->count; first = last + 1) {
		last = first;
		while (last + 1 < list->count && list->items[last + 1] == list->items[last] + 1)
			last++;
		buffer_printf(out, "%s%d", first ? "," : "", list->items[first]);
		if (last > first)
			buffer_printf(out, "-%d", list->items[last]);
	}
}

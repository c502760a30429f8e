#include "base/idlist.h"

#include <ctype.h>
#include <limits.h>

bool idlist_has(const struct idlist *list, int id)
{
	return vec_search(list, &id, compare_int);
}

int idlist_add(struct idlist *list, int id)
{
	size_t at = vec_lower_bound(list, &id, compare_int);

	return at < list->count && list->items[at] == id ? 0 : vec_insert(list, at, &id, 1);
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

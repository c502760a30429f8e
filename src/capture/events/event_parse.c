/* The syntax of -e. */
#include "capture/events/event_list.h"

#include <linux/hw_breakpoint.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/events/encode.h"
#include "machine/intel_cpu.h"

#define MODIFIERS "ukhpPGHD"
#define GROUP_MODIFIERS MODIFIERS "IW" /* after an event, these could be one of its unit masks */
#define EXTENDED_TYPE_SHIFT 32	       /* where a generic event's config names a hybrid CPU's PMU */

struct parser {
	struct event_list *list;
	const struct host *host;
	const char *name;	  /* of the event at hand, as typed */
	size_t first;		  /* the index of the first that it has added */
	char group_modifiers[16]; /* which add to those of each member */
	struct error *err;
};

static bool is_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIERS)];
}

/* Moves every trailing ":mods" from @text to @modifiers, which is as large. */
static void cut_modifiers(char *text, char *modifiers)
{
	for (char *colon; (colon = strrchr(text, ':')) && is_modifiers(colon + 1); *colon = '\0')
		modifiers = stpcpy(modifiers, colon + 1);
}

static void apply_privilege_levels(const struct host *host, struct capture_event *event,
				   const char *modifiers)
{
	struct perf_event_attr *attr = &event->attr;

	if (!strpbrk(modifiers, "ukh"))
		return;
	attr->exclude_user = !strchr(modifiers, 'u');
	attr->exclude_kernel = !strchr(modifiers, 'k');
	attr->exclude_hv = !strchr(modifiers, 'h');
	/* IBS refuses every exclusion, but newer kernels filter these two in software if asked. */
	if (event->period_unit && pmu_has(host, "ibs_op", "format", "swfilt")) {
		attr->config2 |= 1;
		attr->exclude_hv = 0;
	}
}

void event_limit_to(struct capture_event *event, const struct host *host,
		    enum privilege_level level)
{
	if (level != LEVEL_ANY)
		apply_privilege_levels(host, event, level == LEVEL_USER ? "u" : "k");
}

static void apply_modifiers(const struct parser *parser, const char *modifiers)
{
	unsigned int precision = 0;

	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p' ? 1 : *letter == 'P' ? INTEL_PRECISION : 0;
	for (size_t i = parser->first; i < parser->list->count; i++) {
		struct capture_event *event = &parser->list->items[i];
		struct perf_event_attr *attr = &event->attr;

		apply_privilege_levels(parser->host, event, modifiers);
		if (strpbrk(modifiers, "GH")) {
			attr->exclude_host = !strchr(modifiers, 'H');
			attr->exclude_guest = !strchr(modifiers, 'G');
		}
		if (strchr(modifiers, 'I'))
			attr->exclude_idle = 1;
		if (strchr(modifiers, 'D'))
			attr->pinned = 1;
		if (precision) {
			attr->precise_ip = MIN_OF(precision, 3) & 3;
			event->most_precise = strchr(modifiers, 'P');
		}
	}
}

/* After "mem:": ADDRESS[/LENGTH][:rwx] */
static int add_watchpoint(const struct parser *parser, char *text)
{
	char *length_text = strsep(&text, ":");
	const char *address_text = strsep(&length_text, "/"), *access = text ? text : "rw";
	uint64_t address, length = strchr(access, 'x') ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	struct capture_event *event;

	if (parse_u64(address_text, &address) || (length_text && parse_u64(length_text, &length)) ||
	    !*access || access[strspn(access, "rwx")])
		return error_usage(
			parser->err,
			"write a watchpoint as mem:ADDRESS/LENGTH:rw, such as mem:0x601040/8:rw:u");
	event = event_list_add(parser->list, parser->name, PERF_TYPE_BREAKPOINT, 0);
	if (!event)
		return -ENOMEM;
	event->attr.bp_addr = address;
	event->attr.bp_len = length;
	event->attr.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			      (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			      (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	return 0;
}

/* One name may stand for an event on each of several PMUs. */
static int add_on_pmu(const struct parser *parser, const char *pmu, const char *terms)
{
	struct capture_event *event =
		event_list_add_on_pmu(parser->list, parser->host, parser->name, pmu, 0);

	if (!event)
		return -ENOMEM;
	event->is_twin = parser->list->count > parser->first + 1;
	return pmu_apply_terms(parser->host, pmu, terms, event, parser->err);
}

/* Adds @terms on each kind of core; with @only_named, on those that have an event of that name. */
static int add_on_cores(const struct parser *parser, const char *terms, bool only_named)
{
	const struct host *host = parser->host;
	uint64_t config;
	int ret = 0;

	for (size_t i = 0; !ret && i < CORE_PMUS; i++)
		if (host_has_online_pmu(host, core_pmus[i]) &&
		    (!only_named || pmu_has(host, core_pmus[i], "events", terms) ||
		     listed_event_config(host, core_pmus[i], terms, &config)))
			ret = add_on_pmu(parser, core_pmus[i], terms);
	return ret || parser->list->count > parser->first ? ret : -ENOENT;
}

/* A raw or generic event must be opened on each kind of core, or it would miss the E-cores. */
static int add_encoded(const struct parser *parser, const struct perf_event_attr *attr)
{
	struct event_list *list = parser->list;
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	bool on_each_kind = machine_pmu_by_name(&parser->host->machine, "cpu_atom") &&
			    (is_generic || attr->type == PERF_TYPE_RAW);
	int ret = on_each_kind ? add_on_cores(parser, "", false)
			       : (event_list_add(list, parser->name, attr->type, 0) ? 0 : -ENOMEM);

	for (size_t i = parser->first; !ret && i < list->count; i++) {
		struct capture_event *event = &list->items[i];
		uint32_t type = event->attr.type;

		event->attr = *attr;
		event->has_rate = attr->sample_period;
		if (on_each_kind && is_generic)
			event->attr.config |= (uint64_t)type << EXTENDED_TYPE_SHIFT;
		else
			event->attr.type = type;
	}
	return ret;
}

/* Whether @name is @family and a number, as uncore_imc_3 is of uncore_imc and of imc. */
static bool is_unit_of(const char *name, const char *family)
{
	if (string_starts(name, "uncore_") && !string_starts(family, "uncore_"))
		name += strlen("uncore_");
	if (!string_starts(name, family))
		return false;
	name += strlen(family);
	return !*name || name_number(name, "_") >= 0;
}

/* A socket has a PMU for each of its memory controllers, and perf adds up all of one family. */
static int add_on_family(const struct parser *parser, const char *family, const char *terms)
{
	int ret = 0;

	vec_foreach(pmu, &parser->host->machine.pmus)
		if (!ret && is_unit_of(pmu->name, family))
			ret = add_on_pmu(parser, pmu->name, terms);
	return ret || parser->list->count > parser->first ? ret : -ENOENT;
}

/* PMU/TERMS/MODIFIERS */
static int add_pmu_event(const struct parser *parser, char *text, char *modifiers)
{
	const char *pmu = strsep(&text, "/"), *terms = strsep(&text, "/");
	struct perf_event_attr attr = { .size = ATTR_SIZE };
	int ret;

	if (!text || (*text && !is_modifiers(text)))
		return error_usage(
			parser->err,
			"write it as PMU/TERMS/MODIFIERS, such as cpu/event=0xd0,umask=0x81/pp");
	stpcpy(modifiers + strlen(modifiers), text);
	if (machine_pmu_by_name(&parser->host->machine, pmu))
		return add_on_pmu(parser, pmu, terms);
	/* Such as cpu-clock/period=1000000/ or faults/name=touches/. */
	if (attr_from_generic_name(&attr, pmu) || cache_event_encode(pmu, &attr)) {
		ret = add_encoded(parser, &attr);
		for (size_t i = parser->first; !ret && i < parser->list->count; i++)
			ret = pmu_apply_terms(parser->host, "software", terms,
					      &parser->list->items[i], parser->err);
		return ret;
	}
	ret = string_equal(pmu, "cpu") ? add_on_cores(parser, terms, false)
				       : add_on_family(parser, pmu, terms);
	if (ret == -ENOENT)
		return error_set(
			parser->err, ENOENT,
			"this machine has no PMU '%s'; 'memtype check' shows what it can measure",
			pmu);
	return ret;
}

static bool is_pattern(const char *text)
{
	return strchr(text, ':') && strpbrk(text, "*?[");
}

static int add_tracepoint(const struct parser *parser, const char *text)
{
	char system[EVENT_TEXT_MAX], *name = system;
	int ret;

	string_copy(system, sizeof(system), text);
	strsep(&name, ":");
	if (is_pattern(text))
		return event_list_add_tracepoints(parser->list, parser->host, system, name,
						  parser->name + strlen(text), parser->err);
	ret = event_list_add_tracepoint(parser->list, parser->host, system, name, parser->err);
	if (!ret)
		string_copy(vec_last(parser->list)->name, sizeof(vec_last(parser->list)->name),
			    parser->name);
	return ret;
}

static bool looks_like_tracepoint(const char *text)
{
	const char *colon = strchr(text, ':');

	return colon && colon > text && colon[1] && !strpbrk(colon + 1, ":.=") && *text >= 'a';
}

/* libpfm does not detect every CPU that it has tables for, so our name for this one goes first. */
static int encode_with_libpfm(const struct host *host, const char *text,
			      struct perf_event_attr *attr, const char **reason)
{
	const struct intel_cpu *cpu = intel_cpu_find(&host->machine.cpu, "cpu");
	char qualified[2 * EVENT_TEXT_MAX];

	if (!libpfm_encode(text, true, attr, reason))
		return 0;
	if (!cpu || !cpu->libpfm_pmu)
		return -ENOENT;
	stpcpy(stpcpy(qualified, cpu->libpfm_pmu), "::");
	if (strncasecmp(text, qualified, strlen(qualified)) == 0)
		qualified[0] = '\0';
	stpcpy(qualified + strlen(qualified), text);
	return libpfm_encode(qualified, false, attr, reason);
}

static int add_time_event(const struct parser *parser, const char *text)
{
	static const char *const names[] = { [TIME_DURATION] = "duration_time",
					     [TIME_USER] = "user_time",
					     [TIME_SYSTEM] = "system_time" };

	for (enum time_event time = TIME_DURATION; time <= TIME_SYSTEM; time++) {
		if (!string_equal(text, names[time]))
			continue;
		if (!event_list_add(parser->list, parser->name, PERF_TYPE_SOFTWARE,
				    PERF_COUNT_SW_DUMMY))
			return -ENOMEM;
		vec_last(parser->list)->time = time;
		return 0;
	}
	return -ENOENT;
}

static int add_named(const struct parser *parser, const char *text)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_RAW, .size = ATTR_SIZE };
	const char *reason = "";
	uint64_t config;
	int ret;

	if (attr_from_generic_name(&attr, text) || cache_event_encode(text, &attr))
		return add_encoded(parser, &attr);
	if (*text == 'r' && !parse_hex(text + 1, &config)) {
		attr.config = config;
		return add_encoded(parser, &attr);
	}
	if (is_pattern(text))
		return add_tracepoint(parser, text);
	ret = add_time_event(parser, text);
	if (ret == -ENOENT)
		ret = add_on_cores(parser, text, true);
	if (ret != -ENOENT)
		return ret;
	ret = looks_like_tracepoint(text) ? add_tracepoint(parser, text) : -ENOENT;
	if (!ret || ret == -ENOMEM)
		return ret;
	if (!encode_with_libpfm(parser->host, text, &attr, &reason)) {
		*parser->err = (struct error){ 0 };
		return add_encoded(parser, &attr);
	}
	if (looks_like_tracepoint(text))
		return ret;
	return error_usage(
		parser->err,
		"it is not an event of this machine (libpfm: %s); 'memtype check' shows what can be measured, and memtype-record(1) the spellings",
		reason);
}

static int parse_event(struct parser *parser, const char *text, size_t length)
{
	char typed[EVENT_TEXT_MAX], bare[EVENT_TEXT_MAX], modifiers[2 * EVENT_TEXT_MAX] = "";
	int ret;

	parser->first = parser->list->count;
	if (length >= sizeof(typed) || parser->first >= EVENTS_MAX / 2)
		return error_usage(parser->err, "the limits are %d events, of %d characters each",
				   EVENTS_MAX / 2, EVENT_TEXT_MAX - 1);
	string_copy(typed, length + 1, text);
	parser->name = text_trim(typed);
	if (!*parser->name)
		return error_usage(parser->err, "an event's name is missing");
	string_copy(bare, sizeof(bare), parser->name);
	cut_modifiers(bare, modifiers);
	if (string_starts(bare, "mem:"))
		ret = add_watchpoint(parser, bare + strlen("mem:"));
	else if (strchr(bare, '/'))
		ret = add_pmu_event(parser, bare, modifiers);
	else
		ret = add_named(parser, bare);
	stpcpy(modifiers + strlen(modifiers), parser->group_modifiers);
	if (ret)
		error_prefix(parser->err, "event '%s'", parser->name);
	else
		apply_modifiers(parser, modifiers);
	parser->name = NULL;
	return ret;
}

/* Commas between a PMU's slashes belong to its terms. A watchpoint has just one slash. */
static size_t event_length(const char *text)
{
	bool has_terms = !string_starts(text + strspn(text, " "), "mem:"), in_terms = false;
	size_t length = 0;

	for (; text[length] && (in_terms || !strchr(",{}", text[length])); length++)
		in_terms ^= has_terms && text[length] == '/';
	return length;
}

/* *@text is after the "{", and ends up after the "}" and any modifiers. */
static int parse_group(struct parser *parser, const char **text)
{
	const char *end = strchrnul(*text, '}');
	const char *modifiers = string_starts(end, "}:") ? end + strlen("}:") : "";
	size_t first = parser->list->count, length = strspn(modifiers, GROUP_MODIFIERS);
	int ret;

	string_copy(parser->group_modifiers, MIN_OF(length + 1, sizeof(parser->group_modifiers)),
		    modifiers);
	do {
		size_t member_length = event_length(*text);

		ret = parse_event(parser, *text, member_length);
		if (ret)
			return ret;
		*text += member_length;
	} while (**text == ',' && ++*text);
	parser->group_modifiers[0] = '\0';
	if (**text != '}')
		return error_usage(parser->err, "a group of events lacks its '}'");
	for (size_t i = first + 1; i < parser->list->count; i++) {
		if (parser->list->items[i].is_twin)
			return error_usage(
				parser->err,
				"a group cannot span several PMUs, such as both kinds of core: write one for each, as with cpu_core/.../ and cpu_atom/.../");
		parser->list->items[i].joins_group = true;
		/* Only a leader can be pinned, and it pins the whole group. */
		parser->list->items[i].attr.pinned = 0;
	}
	*text = *modifiers ? modifiers + length : end + 1;
	return 0;
}

int event_list_parse(struct event_list *list, const struct host *host, const char *text,
		     struct error *err)
{
	struct parser parser = { .list = list, .host = host, .err = err };

	for (;; text++) {
		size_t length = event_length(text);
		int ret;

		if (*text == '{') {
			text++;
			ret = parse_group(&parser, &text);
		} else {
			ret = parse_event(&parser, text, length);
			text += length;
		}
		if (ret || !*text)
			return ret;
		if (*text != ',')
			return error_usage(err, "'%s' was not expected in the list of events",
					   text);
	}
}

/* perf's spellings of hardware events. */
#include "capture/events/encode.h"

#include <stdio.h>
#include <strings.h>

#include "base/units.h"
#include "capture/events/counted_events.h"

#define PMU_FILE "/sys/bus/event_source/devices/%s/%s/%s"

bool cache_event_encode(const char *name, struct perf_event_attr *attr)
{
	/* In the order of the kernel's enums. */
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const uses[][2] = { { "loads", "load-misses" },
					       { "stores", "store-misses" },
					       { "prefetches", "prefetch-misses" } };

	for (uint64_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (uint64_t use = 0; use < 2 * ARRAY_SIZE(uses); use++) {
			char candidate[40];

			snprintf(candidate, sizeof(candidate), "%s-%s", caches[cache],
				 uses[use / 2][use % 2]);
			if (strcasecmp(name, candidate) != 0)
				continue;
			attr->type = PERF_TYPE_HW_CACHE;
			attr->config = cache | use / 2 << 8 | use % 2 << 16;
			return true;
		}
	}
	return false;
}

static bool is_file_name(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

bool pmu_has(const struct host *host, const char *pmu, const char *folder, const char *name)
{
	return is_file_name(name) && sysroot_exists(host->root, PMU_FILE, pmu, folder, name);
}

/* ROLES if the cores of @pmu have no listed event of this name. */
static enum role role_of(const struct host *host, const char *pmu, const char *name)
{
	struct intel_event events[ROLES];
	enum role role = ROLE_LOADS;

	if (counted_events_find(host, pmu, events))
		return ROLES;
	while (role < ROLES && (!events[role].name || strcasecmp(name, events[role].name) != 0))
		role++;
	return role;
}

bool listed_event_config(const struct host *host, const char *pmu, const char *name,
			 uint64_t *config)
{
	struct intel_event events[ROLES];
	char dotted[96];
	enum role role;

	string_copy(dotted, sizeof(dotted), name);
	if (strchr(dotted, ':'))
		*strchr(dotted, ':') = '.';
	role = role_of(host, pmu, dotted);
	/* As in stat's default set, the P-cores' name also stands for the E-cores' like event. */
	if (role == ROLES && pmu_is_core(pmu))
		role = role_of(host, "cpu_core", dotted);
	if (role == ROLES || counted_events_find(host, pmu, events) || !events[role].name)
		return false;
	*config = events[role].config;
	return true;
}

/* NULL if @name is none of them. */
__attribute__((nonnull)) static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (string_equal(name, "config"))
		return &attr->config;
	if (string_equal(name, "config1"))
		return &attr->config1;
	return string_equal(name, "config2") ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" lists the bits that take a value's bits, lowest first. */
static int place_bits(struct perf_event_attr *attr, char *format, uint64_t value)
{
	__u64 *word = config_word(attr, strsep(&format, ":"));
	struct idlist bits = { 0 };
	int ret = word && format ? idlist_parse(&bits, format) : -EINVAL;

	for (size_t i = 0; !ret && i < bits.count && bits.items[i] < 64; i++, value >>= 1)
		*word = (*word & ~(UINT64_C(1) << bits.items[i])) | (value & 1) << bits.items[i];
	vec_free(&bits);
	return ret ? ret : value ? -ERANGE : 0;
}

static int apply_number(const struct host *host, const char *pmu, const char *name, uint64_t value,
			struct capture_event *event, struct error *err)
{
	__u64 *word = config_word(&event->attr, name);
	char format[128];
	int ret;

	if (word) {
		*word = value;
		return 0;
	}
	if (value && (string_equal(name, "period") || string_equal(name, "freq"))) {
		event->attr.freq = string_equal(name, "freq");
		event->attr.sample_period = value;
		event->has_rate = true;
		return 0;
	}
	if (!is_file_name(name) ||
	    sysroot_read_line(host->root, format, sizeof(format), PMU_FILE, pmu, "format", name))
		return error_usage(
			err,
			"%s has no term '%s'; /sys/bus/event_source/devices/%s/format lists them",
			pmu, name, pmu);
	ret = place_bits(&event->attr, format, value);
	if (ret && ret != -ENOMEM)
		return error_usage(err, "the value of '%s' does not fit its field in %s", name,
				   pmu);
	return ret;
}

static int apply_terms(const struct host *host, const char *pmu, char *terms, bool in_alias,
		       struct capture_event *event, struct error *err);

static int apply_word(const struct host *host, const char *pmu, const char *word, bool in_alias,
		      struct capture_event *event, struct error *err)
{
	uint64_t config;
	char alias[256];

	if (!in_alias && pmu_has(host, pmu, "events", word) &&
	    !sysroot_read_line(host->root, alias, sizeof(alias), PMU_FILE, pmu, "events", word))
		return apply_terms(host, pmu, alias, true, event, err);
	if (listed_event_config(host, pmu, word, &config) ||
	    (*word == 'r' && !parse_hex(word + 1, &config)))
		return apply_number(host, pmu, "config", config, event, err);
	return apply_number(host, pmu, word, 1, event, err);
}

static int apply_terms(const struct host *host, const char *pmu, char *terms, bool in_alias,
		       struct capture_event *event, struct error *err)
{
	int ret = 0;

	for (char *value; !ret && (value = strsep(&terms, ","));) {
		const char *name = strsep(&value, "=");
		uint64_t number;

		if (!value)
			ret = *name ? apply_word(host, pmu, name, in_alias, event, err) : 0;
		else if (string_equal(name, "name"))
			string_copy(event->name, sizeof(event->name), value);
		else if (parse_u64(value, &number))
			ret = error_usage(err, "'%s' is not a number, in %s=%s", value, name,
					  value);
		else
			ret = apply_number(host, pmu, name, number, event, err);
	}
	return ret;
}

int pmu_apply_terms(const struct host *host, const char *pmu, const char *terms,
		    struct capture_event *event, struct error *err)
{
	char copy[EVENT_TEXT_MAX];

	string_copy(copy, sizeof(copy), terms);
	return apply_terms(host, pmu, copy, false, event, err);
}

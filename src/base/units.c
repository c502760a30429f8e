#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"

struct unit {
	const char *names[4];
	uint64_t factor;
};

static const struct unit size_units[] = {
	{ { "B", "", "bytes" }, 1 },
	{ { "KiB", "k", "kb", "ki" }, KIB },
	{ { "MiB", "m", "mb", "mi" }, MIB },
	{ { "GiB", "g", "gb", "gi" }, GIB },
	{ { "TiB", "t", "tb", "ti" }, GIB << 10 },
	{ { "PiB", "p", "pb", "pi" }, GIB << 20 },
	{ { "EiB", "e", "eb", "ei" }, GIB << 30 },
};

static const struct unit time_units[] = {
	{ { "ns" }, 1 },
	{ { "us" }, 1000 },
	{ { "ms" }, NS_PER_MS },
	{ { "s", "", "sec" }, NS_PER_SEC },
	{ { "min", "m" }, 60 * NS_PER_SEC },
	{ { "h" }, 3600 * NS_PER_SEC },
	{ { "d" }, 86400 * NS_PER_SEC },
};

static int parse_digits(const char *text, int base, uint64_t *value)
{
	if (!text[0] || text[strspn(text, base == 16 ? DIGITS "abcdefABCDEF" : DIGITS)])
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, NULL, base);
	return errno ? -EINVAL : 0;
}

static bool has_hex_prefix(const char *text)
{
	return strncasecmp(text, "0x", 2) == 0;
}

int parse_hex(const char *text, uint64_t *value)
{
	return parse_digits(has_hex_prefix(text) ? text + 2 : text, 16, value);
}

int parse_u64(const char *text, uint64_t *value)
{
	return has_hex_prefix(text) ? parse_hex(text, value) : parse_digits(text, 10, value);
}

/* Reads digits with at most one point, and returns what follows them and any spaces, or NULL. */
static const char *scan_decimal(const char *text, long double *value)
{
	long double divisor = 1;
	bool point = false;
	int digits = 0;

	for (*value = 0; isdigit((unsigned char)*text) || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		*value = *value * 10 + (*text - '0');
		divisor *= point ? 10 : 1;
		digits++;
	}
	*value /= divisor;
	return digits && digits < 40 ? text + strspn(text, " \t") : NULL;
}

int parse_real(const char *text, double *value)
{
	long double number;
	const char *rest = scan_decimal(text, &number);

	*value = (double)number;
	return rest && !*rest ? 0 : -EINVAL;
}

static int parse_with_unit(const char *text, const struct unit *units, size_t count,
			   uint64_t *value)
{
	long double number;
	const char *name = scan_decimal(text, &number);

	for (const struct unit *unit = units; name && unit < units + count; unit++) {
		for (size_t i = 0; i < ARRAY_SIZE(unit->names) && unit->names[i]; i++) {
			if (strcasecmp(name, unit->names[i]) != 0)
				continue;
			number = roundl(number * unit->factor);
			if (number >= 0x1p64L)
				return -EINVAL;
			*value = (uint64_t)number;
			return 0;
		}
	}
	return -EINVAL;
}

int parse_size(const char *text, uint64_t *bytes)
{
	return parse_with_unit(text, size_units, ARRAY_SIZE(size_units), bytes);
}

int parse_duration(const char *text, uint64_t *ns)
{
	return parse_with_unit(text, time_units, ARRAY_SIZE(time_units), ns);
}

int parse_seconds(const char *text, uint64_t *ns)
{
	static const struct unit second = { { "" }, NS_PER_SEC };

	return parse_with_unit(text, &second, 1, ns);
}

int parse_percent(const char *text, double *fraction)
{
	long double number;
	const char *rest = scan_decimal(text, &number);

	if (!rest || (*rest && !string_equal(rest, "%")))
		return -EINVAL;
	*fraction = (double)(number / 100);
	return 0;
}

/* Three significant digits in the largest unit that fits. */
static struct short_text format_with_unit(uint64_t value, const struct unit *units, size_t count)
{
	const struct unit *unit = &units[count - 1];
	struct short_text out;
	double scaled;
	int decimals;

	while (unit > units && value < unit->factor)
		unit--;
	scaled = (double)value / (double)unit->factor;
	decimals = unit == units ? 0 : (scaled < 9.995) + (scaled < 99.95);
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, scaled, unit->names[0]);
	return out;
}

struct short_text format_size(uint64_t bytes)
{
	return format_with_unit(bytes, size_units, ARRAY_SIZE(size_units));
}

struct short_text format_duration(uint64_t ns)
{
	if (!ns)
		return (struct short_text){ "0 s" };
	return format_with_unit(ns, time_units, ARRAY_SIZE(time_units));
}

struct short_text format_count(uint64_t count)
{
	struct short_text out = { "" };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int from = 0, to = 0; from < length; from++) {
		if (from && (length - from) % 3 == 0)
			out.text[to++] = ',';
		out.text[to++] = digits[from];
	}
	return out;
}

struct short_text format_percent(double fraction)
{
	struct short_text out;

	if (fraction < 0 && fraction > -0.0005)
		return (struct short_text){ ">-0.1%" };
	if (fraction > 0 && fraction < 0.0005)
		return (struct short_text){ "<0.1%" };
	if (fraction >= 0.9995 && fraction < 1 - 1e-12)
		return (struct short_text){ ">99.9%" };
	snprintf(out.text, sizeof(out.text), "%.1f%%", fraction * 100);
	return out;
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SEC + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

uint64_t thread_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t process_cpu_ns(void)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

struct unit {
	const char *names[6];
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
	{ { "us", "\u00b5s", "\u03bcs" }, 1000 },
	{ { "ms" }, NS_PER_MS },
	{ { "s", "", "sec", "secs", "second", "seconds" }, NS_PER_SEC },
	{ { "min", "m", "mins", "minute", "minutes" }, 60 * NS_PER_SEC },
	{ { "h", "hr", "hrs", "hour", "hours" }, 3600 * NS_PER_SEC },
	{ { "d", "day", "days" }, 86400 * NS_PER_SEC },
};

#define DECIMAL_BANDWIDTH_UNITS 5 /* the others are only read */
static const struct unit bandwidth_units[] = {
	{ { "B/s" }, 1 },
	{ { "kB/s", "kBps", "kB", "k" }, 1000 },
	{ { "MB/s", "MBps", "MB", "M" }, 1000000 },
	{ { "GB/s", "GBps", "GB", "G" }, 1000000000 },
	{ { "TB/s", "TBps", "TB", "T" }, 1000000000000 },
	{ { "KiB/s" }, KIB },
	{ { "MiB/s" }, MIB },
	{ { "GiB/s" }, GIB },
	{ { "TiB/s" }, GIB << 10 },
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

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

/* Skips the first of @words that @text begins with, in any case, and the spaces after it. */
static const char *skip_one_of(const char *text, const char *const *words)
{
	for (; *words; words++)
		if (strncasecmp(text, *words, strlen(*words)) == 0)
			return skip_spaces(text + strlen(*words));
	return text;
}

/* Adds the digits at @text to the end of @value, and returns how many there are. */
static size_t scan_digits(const char *text, long double *value)
{
	size_t count = strspn(text, DIGITS);

	for (size_t i = 0; i < count; i++)
		*value = *value * 10 + (text[i] - '0');
	return count;
}

/* What to make of a number such as 1,024, whose one comma may be either kind. */
enum lone_comma {
	LONE_COMMA_REFUSED,
	LONE_COMMA_GROUPS
};

/* Reads a number, and returns what follows it and any spaces, or NULL. */
static const char *scan_decimal(const char *text, enum lone_comma lone_comma, long double *value)
{
	size_t digits, groups = 0, decimals = 0;
	bool may_group;

	*value = 0;
	digits = scan_digits(text, value);
	may_group = digits >= 1 && digits <= 3 && *text != '0';
	for (text += digits; may_group && *text == ',' && strspn(text + 1, DIGITS) == 3; groups++)
		text += 1 + scan_digits(text + 1, value);
	if (*text == '.' ||
	    (*text == ',' && digits && !groups && isdigit((unsigned char)text[1]))) {
		decimals = scan_digits(text + 1, value);
		text += 1 + decimals;
	} else if (groups == 1 && lone_comma == LONE_COMMA_REFUSED) {
		return NULL;
	}
	digits += 3 * groups + decimals;
	*value /= powl(10, decimals);
	return digits && digits < 40 ? skip_spaces(text) : NULL;
}

int parse_real(const char *text, double *value)
{
	long double number;
	const char *rest = scan_decimal(text, LONE_COMMA_REFUSED, &number);

	*value = (double)number;
	return rest && !*rest ? 0 : -EINVAL;
}

/* The unit whose name is the first @length bytes of @name, or NULL. */
static const struct unit *find_unit(const struct unit *units, size_t count, const char *name,
				    size_t length)
{
	for (const struct unit *unit = units; unit < units + count; unit++)
		for (size_t i = 0; i < ARRAY_SIZE(unit->names) && unit->names[i]; i++)
			if (strlen(unit->names[i]) == length &&
			    strncasecmp(name, unit->names[i], length) == 0)
				return unit;
	return NULL;
}

static int round_to_u64(long double number, uint64_t *value)
{
	if (roundl(number) >= 0x1p64L)
		return -EINVAL;
	*value = (uint64_t)roundl(number);
	return 0;
}

/* @text is all of one number and its unit. */
static int parse_amount(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
	long double number;
	const char *name = scan_decimal(text, LONE_COMMA_GROUPS, &number);
	const struct unit *unit = name ? find_unit(units, count, name, strlen(name)) : NULL;

	/* Bare numbers with a comma are a list more often than an amount. */
	if (!unit || (!*name && strchr(text, ',')))
		return -EINVAL;
	return round_to_u64(number * unit->factor, value);
}

int parse_size(const char *text, uint64_t *bytes)
{
	static const char *const times[] = { "x", "\u00d7", "*", NULL };
	long double modules = 0;
	const char *sign = skip_spaces(text + scan_digits(text, &modules));
	const char *each = skip_one_of(sign, times);

	if (each == sign)
		return parse_amount(text, size_units, ARRAY_SIZE(size_units), bytes);
	if (modules < 1 || parse_amount(each, size_units, ARRAY_SIZE(size_units), bytes) ||
	    isdigit((unsigned char)each[strlen(each) - 1]))
		return -EINVAL;
	return round_to_u64(modules * *bytes, bytes);
}

int parse_bandwidth(const char *text, uint64_t *bytes_per_second)
{
	const char *bits = strchr(text, 'b');

	if (bits && bits > text && isupper((unsigned char)bits[-1]))
		return -EINVAL;
	return parse_amount(text, bandwidth_units, ARRAY_SIZE(bandwidth_units), bytes_per_second);
}

/* Units must fall from part to part, and only a number that stands alone may lack one. */
int parse_duration(const char *text, uint64_t *ns)
{
	const struct unit *last = NULL;
	long double total = 0, number;

	do {
		const char *name = scan_decimal(text, LONE_COMMA_REFUSED, &number);
		size_t length = name ? strcspn(name, DIGITS " \t") : 0;
		const struct unit *unit =
			name ? find_unit(time_units, ARRAY_SIZE(time_units), name, length) : NULL;

		if (!unit || (last && unit >= last) || (!length && (last || *name)))
			return -EINVAL;
		total += number * unit->factor;
		last = unit;
		text = skip_spaces(name + length);
	} while (*text);
	return round_to_u64(total, ns);
}

int parse_seconds(const char *text, uint64_t *ns)
{
	static const struct unit second = { { "" }, NS_PER_SEC };

	return parse_amount(text, &second, 1, ns);
}

int parse_percent(const char *text, double *fraction)
{
	long double number;
	const char *rest = scan_decimal(text, LONE_COMMA_REFUSED, &number);

	if (!rest || (*rest && !string_equal(rest, "%")))
		return -EINVAL;
	*fraction = (double)(number / 100);
	return 0;
}

int parse_gib_price(const char *text, double *price, char currency[CURRENCY_SIZE])
{
	static const char *const currencies[] = { "$",	 "US$", "\u20ac", "\u00a3", "\u00a5",
						  "USD", "EUR", "GBP",	  "JPY",    "CNY",
						  "CHF", "INR", NULL };
	static const char *const per[] = { "/", "per", NULL };
	long double number;
	const char *digits = skip_one_of(text, currencies), *unit;
	const char *rest = scan_decimal(digits, LONE_COMMA_REFUSED, &number);
	const char *sign = digits > text ? text : rest;

	if (!rest)
		return -EINVAL;
	rest = skip_one_of(rest, currencies);
	for (size_t i = 0; currencies[i]; i++)
		if (strncasecmp(sign, currencies[i], strlen(currencies[i])) == 0)
			string_copy(currency, CURRENCY_SIZE, currencies[i]);
	unit = skip_one_of(rest, per);
	if (*rest &&
	    (unit == rest || (strcasecmp(unit, "GB") != 0 && strcasecmp(unit, "GiB") != 0)))
		return -EINVAL;
	*price = (double)number;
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

struct short_text format_bandwidth(uint64_t bytes_per_second)
{
	return format_with_unit(bytes_per_second, bandwidth_units, DECIMAL_BANDWIDTH_UNITS);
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

struct short_text format_rounded(double estimate)
{
	double step = pow(10, fmax(floor(log10(fmax(estimate, 1))) - 1, 0));

	return format_count(round_saturating(round(estimate / step) * step));
}

struct short_text format_money(const char *currency, double amount)
{
	struct short_text number = format_count(round_saturating(amount)), money;

	if (strlen(currency) == 3 && isupper((unsigned char)currency[2]))
		snprintf(money.text, sizeof(money.text), "%.28s %s", number.text, currency);
	else
		snprintf(money.text, sizeof(money.text), "%s%.28s", currency, number.text);
	return money;
}

struct short_text format_date(uint64_t wall_time)
{
	time_t seconds = (time_t)MIN_OF(wall_time, UINT32_MAX);
	struct short_text date = { "" };
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		strftime(date.text, sizeof(date.text), "%FT%TZ", &parts);
	return date;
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

uint64_t timespec_to_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SEC + (uint64_t)time.tv_nsec;
}

struct timespec timespec_from_ns(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC) };
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : timespec_to_ns(now);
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

int sleep_until_signal(uint64_t due, const sigset_t *signals)
{
	for (;;) {
		uint64_t now = monotonic_ns();
		struct timespec left = timespec_from_ns(due - MIN_OF(due, now));
		int number = sigtimedwait(signals, NULL, &left);

		if (number > 0 || errno != EINTR)
			return MAX_OF(number, 0);
	}
}

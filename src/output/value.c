#include "output/value.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

struct value value_size(double bytes)
{
	return value_if(!isnan(bytes), value_bytes(round_saturating(bytes)));
}

struct value value_known_size(double bytes)
{
	return value_if(bytes > 0, value_size(bytes));
}

struct value value_estimate(double count)
{
	return value_if(isfinite(count), value_count(round_saturating(count)));
}

bool value_is_number(struct value value)
{
	return value.kind != VALUE_NULL && value.kind != VALUE_TEXT && value.kind != VALUE_BOOL &&
	       value.kind != VALUE_SPLIT;
}

static void format_signed_size(int64_t bytes, struct buffer *out)
{
	if (bytes)
		buffer_add_char(out, bytes < 0 ? '-' : '+');
	buffer_add_string(out, format_size(bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes).text);
}

static void format_real(double real, struct buffer *out)
{
	if (fabs(real) < 100) {
		buffer_printf(out, fabs(real) < 0.1 ? "%.2g" : "%.2f", real);
		return;
	}
	buffer_printf(out, "%s%s", real < 0 ? "-" : "",
		      format_count(round_saturating(fabs(real))).text);
}

void value_format_human(struct value value, struct buffer *out)
{
	switch (value.kind) {
	case VALUE_NULL:
	case VALUE_TEXT:
		text_escape(out, value.text ? value.text : "-");
		break;
	case VALUE_BOOL:
		buffer_add_string(out, value.count ? "yes" : "no");
		break;
	case VALUE_COUNT:
		buffer_add_string(out, format_count(value.count).text);
		break;
	case VALUE_BYTES:
		buffer_add_string(out, format_size(value.count).text);
		break;
	case VALUE_SIGNED_BYTES:
		format_signed_size(value.number, out);
		break;
	case VALUE_SHARE:
		buffer_add_string(out, format_percent(value.real).text);
		break;
	case VALUE_REAL:
		format_real(value.real, out);
		break;
	case VALUE_SECONDS:
		buffer_add_string(out, format_duration(value.count).text);
		break;
	case VALUE_ID:
	case VALUE_ADDRESS:
	case VALUE_SPLIT:
		value_format_exact(value, out);
		break;
	}
}

void value_format_exact(struct value value, struct buffer *out)
{
	switch (value.kind) {
	case VALUE_BOOL:
		buffer_add_string(out, value.count ? "true" : "false");
		break;
	case VALUE_COUNT:
	case VALUE_ID:
	case VALUE_BYTES:
		buffer_printf(out, "%" PRIu64, value.count);
		break;
	case VALUE_SIGNED_BYTES:
		buffer_printf(out, "%" PRId64, value.number);
		break;
	case VALUE_ADDRESS:
		buffer_printf(out, "0x%" PRIx64, value.count);
		break;
	case VALUE_SHARE:
	case VALUE_REAL:
		buffer_printf(out, "%.15g", value.real);
		break;
	case VALUE_SECONDS:
		buffer_printf(out, "%" PRIu64 ".%09" PRIu64, value.count / NS_PER_SEC,
			      value.count % NS_PER_SEC);
		break;
	case VALUE_NULL:
	case VALUE_TEXT:
	case VALUE_SPLIT:
		break;
	}
}

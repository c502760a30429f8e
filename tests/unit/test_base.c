#include "support/unit.h"

#include <math.h>

#include "base/stats.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/recorder/rings.h"
#include "recording/time_order.h"
#include "support/synth.h"

struct pair {
	uint64_t key, value;
};

static bool has_odd_value(void *pair, void *context)
{
	return ((struct pair *)pair)->value & 1;
}

static void hash_agrees_with_an_array(void **state)
{
	struct hash hash = HASH_INIT(struct pair, sizeof(uint64_t));
	uint64_t oracle[500] = { 0 }, seed = 1;
	size_t count = 0;

	for (int step = 1; step < 100000; step++) {
		uint64_t key = synth_random(&seed) % ARRAY_SIZE(oracle);
		struct pair *pair = hash_find(&hash, &key);

		assert_int_equal(pair ? pair->value : 0, oracle[key]);
		count += pair ? (size_t)-1 : 1;
		oracle[key] = pair ? 0 : (uint64_t)step;
		if (pair)
			hash_remove(&hash, pair);
		else
			((struct pair *)hash_insert(&hash, &key))->value = oracle[key];
	}
	hash_foreach(struct pair, pair, &hash)
		count--;
	assert_int_equal(count, 0);
	hash_remove_if(&hash, has_odd_value, NULL);
	for (uint64_t key = 0; key < ARRAY_SIZE(oracle); key++)
		assert_int_equal(!hash_find(&hash, &key), !oracle[key] || oracle[key] & 1);
	hash_free(&hash);
}

static void units_are_read_exactly(void **state)
{
	static const char *const bad[] = { "",	       "K",   "-1",    "1.2.3",
					   "1 parsec", "16E", "1,000", "0x10" };
	uint64_t value;

	assert_true(!parse_size("4k", &value) && value == 4096);
	assert_true(!parse_size("64 GiB", &value) && value == 64 * GIB);
	assert_true(!parse_size("1.5t", &value) && value == 1536 * GIB);
	assert_true(!parse_duration("500ms", &value) && value == 500000000);
	assert_true(!parse_duration("2m", &value) && value == 120000000000);
	assert_true(!parse_duration("3", &value) && value == 3000000000);
	assert_true(!parse_seconds("8640000.000000001", &value) && value == 8640000000000001);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_size(bad[i], &value), -EINVAL);
	assert_string_equal(format_size(1536 * MIB).text, "1.50 GiB");
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_percent(0.9999).text, ">99.9%");
	assert_string_equal(format_percent(-1e-6).text, ">-0.1%");
	assert_string_equal(format_percent(1e-6).text, "<0.1%");
}

#define REFUSED UINT64_MAX

static void amounts_are_read_as_people_write_them(void **state)
{
	static const struct {
		int (*parse)(const char *text, uint64_t *value);
		const char *text;
		uint64_t value;
	} cases[] = {
		{ parse_duration, "1h30m", 5400 * NS_PER_SEC },
		{ parse_duration, "1 day 2 hours 0.5s", 93600500 * NS_PER_MS },
		{ parse_duration, "1,5 min", 90 * NS_PER_SEC },
		{ parse_duration, "1h30", REFUSED },
		{ parse_duration, "30m1h", REFUSED },
		{ parse_duration, "1 500ms", REFUSED },
		{ parse_duration, "1,500s", REFUSED },
		{ parse_duration, "", REFUSED },
		{ parse_size, "1,024 GB", 1024 * GIB },
		{ parse_size, "1,5 TB", 1536 * GIB },
		{ parse_size, "0,125G", 128 * MIB },
		{ parse_size, "1,048,576.5k", GIB + 512 },
		{ parse_size, "16 x 64GB", 1024 * GIB },
		{ parse_size, "2\u00d71.5G", 3 * GIB },
		{ parse_size, "16x64", REFUSED },
		{ parse_size, "16x", REFUSED },
		{ parse_size, "1,024,5G", REFUSED },
		{ parse_size, "4,8", REFUSED },
		{ parse_seconds, "4,8", REFUSED },
		{ parse_bandwidth, "36GB/s", 36000000000 },
		{ parse_bandwidth, "25,600 mb/s", 25600000000 },
		{ parse_bandwidth, "2GiB/s", 2 * GIB },
		{ parse_bandwidth, "36Gb/s", REFUSED },
		{ parse_bandwidth, "36", REFUSED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t value;

		if ((cases[i].parse(cases[i].text, &value) ? REFUSED : value) != cases[i].value)
			fail_msg("'%s' is misread", cases[i].text);
	}
	assert_string_equal(format_bandwidth(36000000000).text, "36.0 GB/s");
}

static void prices_are_read_with_a_currency_or_a_comma(void **state)
{
	static const char *const good[] = {
		"4.5", "$4.50", "4,50", "4,50 \u20ac", "USD 4.50", "$ 4.50/GB", "4.5 eur per GiB"
	};
	static const char *const bad[] = { "$", "4,500", "$4.50/TB", "4.5GB", "-4.5", "4.5/" };
	char currency[CURRENCY_SIZE] = "";
	double price;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		assert_true(!parse_gib_price(good[i], &price, currency) && price == 4.5);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_gib_price(bad[i], &price, currency), -EINVAL);
}

#define BYTES(literal) literal, sizeof(literal) - 1

static void saved_text_reads_the_same(void **state)
{
	static const struct {
		const char *bytes;
		size_t size;
	} forms[] = {
		{ BYTES("a-b c\nd") },
		{ BYTES("\xef\xbb\xbf"
			"a-b c\r\nd") },
		{ BYTES("a\xe2\x80\x93"
			"b\xc2\xa0"
			"c\rd") },
		{ BYTES("\033[01;31ma\033[m-b c\nd") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct buffer text = { 0 };

		assert_int_equal(text_normalize(&text, forms[i].bytes, forms[i].size), 0);
		assert_string_equal(text.data, "a-b c\nd");
		buffer_free(&text);
	}
}

/* 0x85 is an ellipsis on Windows, and an end of line in Unicode. */
static void other_bytes_stay_as_they_are(void **state)
{
	static const char bytes[] = "# a \x85 \xc2\x85 \xe2\x80\xa8 \f \x96 b\n";
	struct buffer text = { 0 };

	assert_int_equal(text_normalize(&text, BYTES(bytes)), 0);
	assert_string_equal(text.data, bytes);
	assert_int_equal(text_normalize(&text, BYTES("\xff\xfe\0\xd8x\0")), -EILSEQ);
	buffer_free(&text);
}

static void names_cannot_drive_a_terminal(void **state)
{
	struct buffer safe = { 0 };

	text_escape(&safe, "\033[2J\xc2\x9b\xff\xc0\xaf\xe2\x80\x8f\xc3\xa9");
	assert_string_equal(safe.data, "\\x1b[2J\\xc2\\x9b\\xff\\xc0\\xaf\\xe2\\x80\\x8f\xc3\xa9");
	buffer_free(&safe);
}

static void t_matches_printed_tables(void **state)
{
	assert_true(fabs(stats_t_critical(0.05, 1) - 12.706) < 0.001);
	assert_true(fabs(stats_t_critical(0.05, 9) - 2.262) < 0.001);
	assert_true(fabs(stats_t_critical(0.001, 30) - 3.646) < 0.001);
	assert_true(fabs(stats_t_tail(1.96, 1e6) - 0.05) < 0.0001);
}

/* Blocks whose shares wander far more than sampling alone would make them. */
static void intervals_cover_a_share_with_phases(void **state)
{
	uint64_t seed = 2;
	int covered = 0;

	for (int trial = 0; trial < 2000; trial++) {
		struct block_share share = { 0 };
		struct interval interval;

		for (int block = 0; block < 20; block++)
			block_share_add(&share, 10000 * (0.1 + 0.6 * synth_uniform(&seed)), 10000);
		interval = block_share_interval(&share, 200000);
		covered += interval.low <= 0.4 && 0.4 <= interval.high;
	}
	assert_in_range(covered, 1860, 1940);
}

/* An item of the order: its records' times and numbers. */
struct stretch {
	size_t count, taken;
	struct pair records[4];
};

/* Takes all up to @limit, and returns how many records that was. */
static size_t take_in_order(struct order *order, uint64_t limit, struct pair *last)
{
	struct order_turn turn;
	size_t taken = 0;

	while (order_begin_turn(order, limit, &turn)) {
		struct stretch *item = turn.item;
		const struct pair *next = &item->records[item->taken];

		assert_int_equal(turn.time, next->key);
		assert_in_range(turn.until, turn.time, limit);
		for (; item->taken < item->count && next->key <= turn.until;
		     item->taken++, taken++) {
			assert_true(next->key > last->key ||
				    (next->key == last->key && next->value > last->value));
			*last = *next++;
		}
		if (item->taken < item->count)
			order_keep_item(order, next->key);
		else
			order_drop_item(order);
	}
	return taken;
}

static void order_is_a_stable_sort(void **state)
{
	struct pair last = { 0 };
	struct order order = { 0 };
	uint64_t seed = 3, added = 0, taken = 0;

	for (uint64_t i = 1; i <= 50000; i++) {
		struct stretch item = { .count = 1 +
						 synth_random(&seed) % ARRAY_SIZE(item.records) };
		uint64_t time = i / 4 + synth_random(&seed) % 100;

		for (size_t at = 0; at < item.count; at++, time += synth_random(&seed) % 3)
			item.records[at] = (struct pair){ time, ++added };
		*(struct stretch *)order_add(&order, item.records[0].key,
					     item.records[item.count - 1].key,
					     i % 9973 ? sizeof(item) + i % 200 : 300000) = item;
		if (i % 1000 == 0)
			taken += take_in_order(&order, i / 4 - 1, &last);
		assert_true(order.bytes < 2 * MIB);
	}
	assert_int_equal(taken + take_in_order(&order, UINT64_MAX, &last), added);
	order_free(&order);
}

static void ring_records_survive_wrapping(void **state)
{
	struct perf_event_mmap_page control = { 0 };
	uint64_t words[32], seed = 4, written = 0;
	struct ring ring = { .control = &control, .data = (uint8_t *)words, .size = sizeof(words) };
	struct buffer drained = { 0 };

	for (int pass = 0; pass < 1000; pass++) {
		for (uint64_t left = synth_random(&seed) % 33; left; left--, written++)
			words[written % ARRAY_SIZE(words)] = written;
		control.data_head = written * sizeof(uint64_t);
		ring_drain(&ring, &drained);
		assert_int_equal(control.data_tail, control.data_head);
	}
	assert_int_equal(drained.size, written * sizeof(uint64_t));
	for (uint64_t word = 0; word < written; word++)
		assert_int_equal(load_u64(drained.data + word * sizeof(uint64_t)), word);
	buffer_free(&drained);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hash_agrees_with_an_array),
		cmocka_unit_test(units_are_read_exactly),
		cmocka_unit_test(amounts_are_read_as_people_write_them),
		cmocka_unit_test(prices_are_read_with_a_currency_or_a_comma),
		cmocka_unit_test(saved_text_reads_the_same),
		cmocka_unit_test(other_bytes_stay_as_they_are),
		cmocka_unit_test(names_cannot_drive_a_terminal),
		cmocka_unit_test(t_matches_printed_tables),
		cmocka_unit_test(intervals_cover_a_share_with_phases),
		cmocka_unit_test(order_is_a_stable_sort),
		cmocka_unit_test(ring_records_survive_wrapping),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Numbers as people type and read them. Parsers take the whole string, and return 0 or -EINVAL. */
#pragma once

#include <signal.h>
#include <time.h>

#include "base/macros.h"

int parse_u64(const char *text, uint64_t *value);  /* decimal, or hex after 0x */
int parse_hex(const char *text, uint64_t *value);  /* with or without 0x */
int parse_seconds(const char *text, uint64_t *ns); /* 1234.000000001, exactly */

/*
 * These take no sign, and a decimal comma too (4,50). 1,024 may be either, so only a size or a
 * bandwidth with a unit takes it, as 1024; 1,024.5 and 1,048,576 are clear everywhere.
 */
int parse_real(const char *text, double *value);
int parse_percent(const char *text, double *fraction); /* 90 or 90% gives 0.9 */
int parse_size(const char *text, uint64_t *bytes);     /* 4096, 4K, 1.5t, 1,024 GB, 16 x 64GiB */
int parse_duration(const char *text, uint64_t *ns);    /* 500ms, 2m, 1h30m; bare is seconds */
/* 36GB/s is decimal and 36GiB/s binary. It needs a unit, and one of bits (Gb/s) is refused. */
int parse_bandwidth(const char *text, uint64_t *bytes_per_second);
/* Of a GiB: 4.5, $4.50, 4,50 EUR, $4.50/GB. @currency is left alone if @text has none. */
#define CURRENCY_SIZE 8
int parse_gib_price(const char *text, double *price, char currency[CURRENCY_SIZE]);

#define LATENCY_FACTOR_MAX 1000

/* 250ns or 2.5x. One of the two is set, or neither if it was not given. */
struct latency {
	uint64_t ns;
	double factor; /* of DRAM's */
};

static inline bool latency_is_given(struct latency latency)
{
	return latency.ns || latency.factor > 0;
}

/* Returned by value, so that a call can be an argument: printf("%s", format_size(n).text). */
struct short_text {
	char text[40];
};

struct short_text format_size(uint64_t bytes);			     /* 1.50 GiB */
struct short_text format_count(uint64_t count);			     /* 1,234,567 */
struct short_text format_rounded(double estimate);		     /* 1,200,000 */
struct short_text format_duration(uint64_t ns);			     /* 1.25 s */
struct short_text format_bandwidth(uint64_t bytes_per_second);	     /* 36.0 GB/s, decimal */
struct short_text format_money(const char *currency, double amount); /* $1,200 or 1,200 EUR */
struct short_text format_date(uint64_t wall_time);		     /* 2026-01-31T23:59:00Z */
struct short_text format_percent(double fraction); /* 53.2%; never 0.0% or 100.0% by rounding */

uint64_t timespec_to_ns(struct timespec time);
struct timespec timespec_from_ns(uint64_t ns);

/* 0 if it cannot be read. */
uint64_t clock_ns(clockid_t clock);
/* CLOCK_MONOTONIC, the clock of our recordings. */
uint64_t monotonic_ns(void);
/* The CPU time that the calling thread has used. */
uint64_t thread_cpu_ns(void);
uint64_t process_cpu_ns(void);

/* Waits until the monotonic time @due. Returns 0 then, or one of the blocked @signals sooner. */
int sleep_until_signal(uint64_t due, const sigset_t *signals);

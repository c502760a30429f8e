/*
 * Fills a memcached, prints "ready", and then gets keys until it is ended.
 *
 * usage: cache_client SOCKET KEYS THETA GETS_A_SECOND [WARMING_GETS]
 *
 * Keys follow a Zipf law of exponent THETA, which is below 1; 0 is even. Values have 1,000 bytes.
 * A rate of 0 is as fast as the server answers. The server is left idle between batches.
 * WARMING_GETS are made at full speed before it is ready.
 */
#include <err.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define VALUE_BYTES 1000
#define BATCH 32
#define REPLY_BYTES (sizeof("VALUE 0123456789 0 1000\r\n\r\n") - 1 + VALUE_BYTES)

static uint64_t mix(uint64_t x)
{
	x = (x ^ x >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	x = (x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
	return x ^ x >> 32;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static unsigned long draw_key(uint64_t turn, uint64_t keys, double theta)
{
	double lot = (double)(mix(turn) >> 11) * 0x1p-53;
	double rank = pow(1 + lot * (pow((double)keys, 1 - theta) - 1), 1 / (1 - theta));

	/* A prime that is larger than any number of keys scatters the ranks. */
	return (uint64_t)rank * UINT64_C(2147483647) % keys;
}

int main(int argc, char **argv)
{
	static char reply[BATCH * REPLY_BYTES + sizeof("END\r\n") - 1];
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	FILE *requests = fdopen(fd, "w");
	double theta, rate, began = 0;
	uint64_t keys, warming;

	if (argc != 5 && argc != 6)
		errx(2, "usage: cache_client SOCKET KEYS THETA GETS_A_SECOND [WARMING_GETS]");
	warming = argc == 6 ? strtoull(argv[5], NULL, 10) / BATCH * BATCH : 0;
	keys = strtoull(argv[2], NULL, 10);
	if (!keys)
		errx(2, "there must be keys");
	theta = strtod(argv[3], NULL);
	rate = strtod(argv[4], NULL);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	if (!requests || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", argv[1]);
	for (unsigned long key = 0; key < keys; key++)
		fprintf(requests, "set %010lu 0 0 %d noreply\r\n%0*lu\r\n", key, VALUE_BYTES,
			VALUE_BYTES, key);
	fflush(requests);
	for (uint64_t turn = 0;;) {
		if (turn == warming) {
			puts("ready");
			fflush(stdout);
			began = now() - (rate > 0 ? (double)turn / rate : 0);
		}
		fputs("get", requests);
		for (int i = 0; i < BATCH; i++)
			fprintf(requests, " %010lu", draw_key(++turn, keys, theta));
		fputs("\r\n", requests);
		if (fflush(requests) ||
		    recv(fd, reply, sizeof(reply), MSG_WAITALL) != sizeof(reply))
			errx(1, "the server has ended");
		if (rate > 0 && turn > warming && began + (double)turn / rate > now())
			usleep((useconds_t)(fmax(began + (double)turn / rate - now(), 0) * 1e6));
	}
}

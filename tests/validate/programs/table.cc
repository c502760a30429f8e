#include <cstdio>
#include <random>
#include <string>
#include <unordered_map>

int main(int, char **argv)
{
	const unsigned long records = std::stoul(argv[1]), hot = std::stoul(argv[2]);
	std::unordered_map<unsigned long, std::string> table(records);
	std::mt19937_64 random;
	volatile unsigned long total = 0;

	for (unsigned long key = 0; key < records; key++)
		table[key].assign(500, 'x');
	std::printf("ready %lu\n", hot * (512 + 64) + records * 8);
	std::fflush(stdout);
	for (;;)
		total = total + table.at(random() % (random() % 100 ? hot : records))[250];
}

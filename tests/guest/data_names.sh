# shellcheck shell=bash
# kernels: 6.12
# A program that only uses read(), on a file in the page cache and on one on fsdax.

for file in /tmp/cached /mnt/pmem/direct; do
	read -r _ < <(exec "$BUILD/workloads/named_data" read $file 300)
	reader=$!
	"$MEMTYPE" record --source timer -p $reader --duration 4 -o /tmp/read.data 2>>record.log
	kill $reader
	wait $reader
	for key in data mapping; do
		"$MEMTYPE" report -i /tmp/read.data --by $key,type --format json >"${file##*/}.$key.json"
	done
	rm $file /tmp/read.data
done

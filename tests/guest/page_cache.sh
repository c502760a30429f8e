# shellcheck shell=bash
# layer: long
# boots: 6.1/legacy 6.12/plain page-idle/plain page-idle/legacy
# Services that read files of 64 MiB, which are all in the page cache. 6.1 lacks the tracepoint of
# reads, and on page-idle/plain it is hidden.
# shellcheck source=tests/guest/services.bash
source "$TOP/tests/guest/services.bash"

mount_disk
for name in all tenth mapped; do
	write_file $name /mnt/disk/$name 64
done
write_file tenth /tmp/left-behind 16
start all file 64 64 /mnt/disk/all
start tenth file 64 6 /mnt/disk/tenth
start mapped mapped 64 32 /mnt/disk/mapped
services=(-G all -G tenth -G mapped)

if [[ -e /sys/kernel/mm/page_idle && $MACHINE == plain ]]; then
	hide_read_tracepoint
	record services "${services[@]}"
	echo y >/sys/kernel/mm/lru_gen/enabled
	record mglru -G tenth
	echo n >/sys/kernel/mm/lru_gen/enabled
	show_read_tracepoint
else
	record services "${services[@]}"
fi
stop_services
rm /tmp/left-behind
umount /mnt/disk

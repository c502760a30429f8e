#!/bin/bash
# Records the whole machine's allocations around known workloads.
load=$BUILD/workloads/kernel_memory

"$MEMTYPE" kmem record -o hold.data -- "$load" hold 3000 1 200 >held.time
"$MEMTYPE" record --kmem --no-residency -e mem:0x10000000040/8:rw:u -o loads.data -- \
	"$BUILD/workloads/known_loads" 400 300 200 100
chmod a+r ./*.data

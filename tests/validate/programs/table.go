package main

import (
	"fmt"
	"math/rand"
	"os"
	"strconv"
)

func main() {
	records, _ := strconv.Atoi(os.Args[1])
	hot, _ := strconv.Atoi(os.Args[2])
	table := make(map[int]*[500]byte, records)
	for key := 0; key < records; key++ {
		table[key] = &[500]byte{250: 1}
	}
	fmt.Println("ready", hot*512+records*30)
	for total := 0; total >= 0; {
		among := hot
		if rand.Intn(100) == 0 {
			among = records
		}
		total += int(table[rand.Intn(among)][250])
	}
}

const [records, hot] = process.argv.slice(2).map(Number);
const table = new Map();

for (let key = 0; key < records; key++)
	table.set(key, new Array(62).fill(key + 0.5));
require("fs").writeSync(1, `ready ${hot * 544 + records * 36}\n`);
for (let total = 0; total >= 0; )
	total += table.get(Math.floor(Math.random() * (Math.random() < 0.01 ? records : hot)))[30];

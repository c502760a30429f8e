use std::collections::HashMap;

fn main() {
    let sizes: Vec<u64> = std::env::args().skip(1).map(|text| text.parse().unwrap()).collect();
    let (records, hot) = (sizes[0], sizes[1]);
    let table: HashMap<u64, Box<[u8; 500]>> = (0..records).map(|key| (key, Box::new([1; 500]))).collect();
    let (mut state, mut total) = (1u64, 0u64);

    println!("ready {}", hot * 512 + table.capacity() as u64 * 8 / 7 * 17);
    while total < u64::MAX / 2 {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let among = if (state >> 20) % 100 == 0 { records } else { hot };
        total += table[&((state >> 32) * among >> 32)][250] as u64;
    }
}

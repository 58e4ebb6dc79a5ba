// Writes the numbers from 2 up. Each group claims its room with one reservation.
kernel void produce(write_only pipe uint numbers) {
    uint number = 2 + get_global_id(0);
    reserve_id_t room = work_group_reserve_write_pipe(numbers, get_local_size(0));
    if (is_valid_reserve_id(room)) {
        write_pipe(numbers, room, get_local_id(0), &number);
        work_group_commit_write_pipe(numbers, room);
    }
}

// Passes on the primes.
kernel void filter(read_only pipe uint numbers, write_only pipe uint primes) {
    uint number;
    if (read_pipe(numbers, &number) != 0) return;
    for (uint divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0) return;
    write_pipe(primes, &number);
}

// Counts and sums whatever arrived, however much that is.
kernel void consume(read_only pipe uint primes, global uint *count_and_sum) {
    for (uint prime; read_pipe(primes, &prime) == 0;) {
        atomic_inc(&count_and_sum[0]);
        atomic_add(&count_and_sum[1], prime);
    }
}

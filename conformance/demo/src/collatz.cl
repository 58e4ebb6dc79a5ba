// Takes one step of the Collatz sequence for each number in `from`, and passes on those that have not reached 1.
void advance(read_only pipe uint from, write_only pipe uint to, global uint *steps) {
    uint number;
    if (read_pipe(from, &number) != 0) return;
    number = number % 2 ? 3 * number + 1 : number / 2;
    atomic_inc(steps);
    if (number != 1) write_pipe(to, &number);
}

#define PIPES read_only pipe uint a_out, write_only pipe uint a_in, read_only pipe uint b_out, write_only pipe uint b_in

// Launches a work-item for each number that is in the pipes, and behind those itself, until none is left.
void consume(PIPES, global uint *steps) {
    uint in_a = get_pipe_num_packets(a_out), in_b = get_pipe_num_packets(b_out);
    if (in_a + in_b == 0) return;
    queue_t queue = get_default_queue();
    clk_event_t done;
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(in_a + in_b), 0, NULL, &done, ^{
        if (in_a != 0) advance(a_out, b_in, steps);
        else advance(b_out, a_in, steps);
    });
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), 1, &done, NULL, ^{
        consume(a_out, a_in, b_out, b_in, steps);
    });
    release_event(done);
}

// Feeds a pipe with the numbers from 2 up, and launches their consumer.
kernel void feed(PIPES, global uint *steps) {
    uint number = 2 + get_global_id(0);
    write_pipe(a_in, &number);
    if (number == 2)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{
            consume(a_out, a_in, b_out, b_in, steps);
        });
}

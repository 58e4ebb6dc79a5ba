#if BYTES == 4
typedef uint Packet;
#else
typedef struct { uint4 quads[BYTES / 16]; } Packet;
#endif

#if defined COPY

kernel void copy(global const Packet *from, global Packet *to) {
    to[get_global_id(0)] = from[get_global_id(0)];
}

#elif defined RESERVED

kernel void produce(global const Packet *from, write_only pipe Packet to) {
    reserve_id_t id = work_group_reserve_write_pipe(to, get_local_size(0));
    if (is_valid_reserve_id(id)) {
        write_pipe(to, id, get_local_id(0), &from[get_global_id(0)]);
        work_group_commit_write_pipe(to, id);
    }
}

kernel void consume(read_only pipe Packet from, global Packet *to) {
    reserve_id_t id = work_group_reserve_read_pipe(from, get_local_size(0));
    if (is_valid_reserve_id(id)) {
        read_pipe(from, id, get_local_id(0), &to[get_global_id(0)]);
        work_group_commit_read_pipe(from, id);
    }
}

#else

kernel void produce(global const Packet *from, write_only pipe Packet to) {
    write_pipe(to, &from[get_global_id(0)]);
}

kernel void consume(read_only pipe Packet from, global Packet *to) {
    read_pipe(from, &to[get_global_id(0)]);
}

#endif

// Each paragraph after this one is a program. They are small, so that a fuzzer gets through many mutations.

kernel void k(global const float4 *a, global float *b, int n) {
    float4 sum = 0;
    for (int i = 0; i < n; i++) sum += a[get_global_id(0) + i].wzyx * 2;
    b[get_global_id(0)] = dot(sum, sum) + sqrt(sum.x) + fmax(sum.y, 1);
}

typedef struct { char c; short3 s; long l[2]; } S;
constant S table[2] = {{1, (short3)(2), {3, 4}}};
constant long *constant last = &table[1].l[1];
global int count = 7;
kernel void k(global S *out, S given) { out[count] = table[given.c]; out->l[0] = *last + given.l[1]; }

kernel void k(global int *g, local int *l) {
    local short tile[16];
    int own[5] = {1, 2};
    int *p = *g > 1 ? (int *)own : *g ? (int *)l : (int *)g;
    tile[get_local_id(0)] = p[g[1]]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    *g = tile[3] + (to_local(p) != 0) + (ulong)p;
}

kernel void k(global int *x) {
    int n = *x;
    if (n & 1) goto b;
a:  n = n * 3 + x[1];
b:  switch (n % 5) { case 0: goto a; case 1: n /= 7; case 4: n--; break; default: return; }
    *x = n;
}

kernel void k(read_only pipe int2 from, write_only pipe int2 to, global int *n) {
    int2 packet;
    reserve_id_t id = work_group_reserve_write_pipe(to, 4);
    if (!read_pipe(from, &packet) && is_valid_reserve_id(id)) write_pipe(to, id, *n, &packet);
    work_group_commit_write_pipe(to, id);
    *n = get_pipe_num_packets(from);
}

kernel void k(read_only image2d_t a, write_only image3d_t b, sampler_t s) {
    const sampler_t fixed = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
    write_imagef(b, get_image_dim(b), read_imagef(a, s, (float2)(0.5f)) + read_imagef(a, fixed, (int2)(1)));
}

kernel void k(global atomic_int *a, local atomic_uint *b, global int *x) {
    int old = atomic_fetch_add_explicit(a, 2, memory_order_relaxed);
    atomic_compare_exchange_strong(a, &old, atomic_load(b));
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    *x = work_group_scan_inclusive_max(old) + sub_group_reduce_add(old) + sub_group_broadcast(old, 1);
}

kernel void k(global double *d, global half *h, global uchar *c) {
    int e;
    *d = frexp(d[1], &e) / d[2] + vload_half(1, h);
    vstore3(convert_uchar3_sat_rtp((float3)(*d, e, 1)), 1, c);
    vstore4(shuffle(vload4(0, c), (uchar4)(c[9], 1, 2, 3)), 0, c);
}

kernel void k(global int *g, local int *l) {
    event_t e = async_work_group_strided_copy(l, g, 8, 2, 0);
    wait_group_events(1, &e);
    printf("%d %s %v2hlf\n", rotate(*l, 3), "x", (float2)(1, 2));
}

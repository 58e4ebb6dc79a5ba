// Dependent steps that touch no memory, so a launch takes as long as its range and its argument make it.
kernel void spin(global uint *x, uint steps) {
    uint value = get_global_id(0) % 64;
    for (uint step = 0; step < steps; step++) value = (value ^ value >> 7) * 2654435761u + step;
    x[get_global_id(0)] += value;
}

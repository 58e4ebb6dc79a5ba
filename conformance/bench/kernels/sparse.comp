layout(binding = 0) readonly buffer Starts { uint starts[]; };
layout(binding = 1) readonly buffer Columns { uint columns[]; };
layout(binding = 2) readonly buffer Entries { float entries[]; };
layout(binding = 3) readonly buffer X { float x[]; };
layout(binding = 4) writeonly buffer Y { float y[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0;
    for (uint k = starts[row], end = starts[row + 1]; k < end; k++) sum += entries[k] * x[columns[k]];
    y[row] = sum;
}

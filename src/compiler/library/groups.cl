// Functions that a whole work-group runs together.

ulong __group_broadcast(ulong value, uint source) {
    local ulong *shared = __ir_group_scratch(8);
    if (get_local_linear_id() == source) *shared = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = *shared;
    __ir_release_scratch();
    return value;
}

// As near to empty as a kernel can be and still prove that every launch ran.
kernel void count(global uint *launches) {
    *launches += 1;
}

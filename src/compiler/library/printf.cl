// The buffer that printf appends records to; `Input::Printf` in src/abi.rs has its layout.

// The address of room for a record of `words` words, or null.
global ulong *__printf_claim(global ulong *buffer, uint words) {
    volatile global uint *claimed = (volatile global uint *)buffer;
    uint capacity = ((global uint *)buffer)[1];
    // Once the buffer is full the count stops, so that it cannot wrap.
    if (atomic_add(claimed, 0) > capacity) return 0;
    uint start = atomic_add(claimed, words);
    if (start + words <= capacity) return buffer + 1 + start;
    if (start < capacity) buffer[1 + start] = 0;
    return 0;
}

// A limit that says that a pointer is not printed as a string, and must not be followed.
#define NOT_A_STRING (UINT_MAX - 1)
// Longer than any buffer, yet a record of many such strings has a length that fits in 32 bits.
#define LONGEST_STRING (1 << 23)

// How many bytes `format` prints at most of argument number `index`, before which stands `previous`.
uint __printf_precision(const char *format, uint index, int previous) {
    bool in_conversion = false;
    uint precision = UINT_MAX;
    for (uint taken = 0; *format != 0 && taken <= index; format++) {
        char c = *format;
        bool is_digit = c >= '0' & c <= '9', has_precision = precision != UINT_MAX;
        bool is_flag = c == '-' | c == '+' | c == ' ' | c == '#';
        bool is_length = c == 'v' | c == 'h' | c == 'l' | c == 'z' | c == 'j' | c == 't';
        if (!in_conversion || c == '%') {
            in_conversion = !in_conversion && c == '%';
            precision = UINT_MAX;
        } else if (c == '.') {
            precision = 0;
        } else if (c == '*') {
            taken++;
            if (has_precision && previous < 0) precision = UINT_MAX;
            if (has_precision && previous >= 0) precision = previous;
        } else if (is_digit & has_precision) {
            precision = precision < LONGEST_STRING ? precision * 10 + (c - '0') : precision;
        } else if (!is_digit & !is_flag & !is_length) {
            if (taken == index) return c == 's' ? precision : NOT_A_STRING;
            taken++;
            in_conversion = false;
        }
    }
    return NOT_A_STRING;
}

// The size of a copy of at most `limit` bytes of `string`, with a terminator, or zero if there is no string.
uint __printf_measure(const char *string, uint limit) {
    if (string == 0 | limit == NOT_A_STRING) return 0;
    uint length = 0;
    while (length < limit & length < LONGEST_STRING && string[length] != 0) length++;
    return length + 1;
}

// Writes the copy that was measured, in whole words, and gives the address after it.
global ulong *__printf_copy(global ulong *to, const char *string, uint size) {
    ulong word = 0;
    for (uint at = 0; at < size; at++) {
        bool is_last = at + 1 == size;
        if (!is_last) word |= (ulong)(uchar)string[at] << at % 8 * 8;
        if (is_last || at % 8 == 7) {
            to[at / 8] = word;
            word = 0;
        }
    }
    return to + (size + 7) / 8;
}

#undef NOT_A_STRING
#undef LONGEST_STRING

//! What `printf` does with strings that are not literals, and with `long long`.

use scoria_conformance::{Route, args, testing};

#[test]
fn a_string_prints_as_it_was_at_the_call_wherever_it_lies() {
    let source = r#"
        global char changing[] = "old";
        kernel void say(global char *name, constant char *format, ulong nowhere) {
            char own[] = "exactly8";
            local char shared[2];
            shared[0] = 'L', shared[1] = 0, changing[0] = 'b', own[0] = name[0];
            printf("<%s|%-9s|%s|%s|%s>\n", name, own, shared, changing, name + 6);
            name[0] = 'B';
            printf("<%%s %.3s %*d %.*s %.*s %v2hld %p %s>\n", name, 3, 7, 2, name, -1, name, (int2)(1, 2), (global char *)nowhere, name + 4);
            printf(format, 5, own);
        }"#;
    let printed = testing::isolated(&[], || {
        let cl = testing::client();
        for route in [Route::Source, Route::O0] {
            let mut name = *b"basalt\0\0";
            let mut format = *b"<%d %.2s>\n\0\0";
            cl.run(&cl.build(route, source), "say", 1, args![&mut name, &mut format, 16u64]);
        }
    });
    let expected = "<basalt|bxactly8 |L|bld|>\n<%s Bas   7 Ba Basalt 1,2 0x0000000000000010 lt>\n<5 bx>\n";
    assert!(printed.stdout.contains(&expected.repeat(2)), "{printed:?}");
}

#[test]
fn long_long_prints_all_of_its_bits() {
    let printed = testing::isolated(&[], || {
        let cl = testing::client();
        let source = r#"kernel void say(long n) { printf("%lld %llx %llu %d\n", n * 1LL, 1ULL << 68 | 1, n, 3); }"#;
        cl.run(&cl.build(Route::Source, source), "say", 1, args![-2i64]);
    });
    assert!(printed.stdout.contains("-2 100000000000000001 18446744073709551614 3\n"), "{printed:?}");
}

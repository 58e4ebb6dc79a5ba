//! Reads of `local` memory that nothing wrote.

use super::{reports, run, summary};

const TITLE: &str = "read of uninitialised local memory";

#[test]
fn an_element_that_only_another_group_wrote_is_reported() {
    let said = reports("uninitialised", |cl| {
        run(
            cl,
            "local int tile[16]; if (g != 53) tile[i] = g; barrier(CLK_LOCAL_MEM_FENCE);\np[g] = tile[15 - i];",
            64,
        );
    });
    assert_eq!(summary(&said), [(TITLE, vec![3])]);
    assert_eq!(said[0][1], "work-item [58] reads 4 bytes at offset 20 of `tile`, which has 64 bytes");
}

#[test]
fn a_histogram_that_was_not_cleared_is_reported() {
    let said = reports("all", |cl| _ = run(cl, "local int bins[4];\natomic_inc(bins + i % 4);", 16));
    assert_eq!(summary(&said), [(TITLE, vec![3])]);
}

#[test]
fn padding_and_the_other_components_of_a_vector_are_not_read() {
    let said = reports("all", |cl| {
        let body = "typedef struct { char tag; int value; } Item; local Item items[16]; local int4 vectors[16];
            items[i].tag = 1; items[i].value = i; vectors[i].y = 2 * i; barrier(CLK_LOCAL_MEM_FENCE);
            ((global Item *)p)[i] = items[15 - i]; p[32 + i] = vectors[15 - i].y;";
        let data = run(cl, body, 16);
        assert_eq!([data[1], data[32]], [15, 30]);
    });
    assert_eq!(said, [[""; 0]; 0]);
}

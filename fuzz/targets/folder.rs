//! A folder of named matrices, as Matrix Market or any text.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names = ["meta.json", "mu", "N", "r", "M", "D", "k", "b", "compliance"];
    let _ = ccp_io::read(ccp_fuzz::folder(data, &names).path());
});

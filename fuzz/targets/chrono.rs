//! A Chrono export, in blocks or as the whole system.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names =
        ["fric.dat", "H.dat", "Cq.dat", "E.dat", "f.dat", "b.dat", "Z.dat", "rhs.dat", "Dv.dat", "Dl.dat"];
    let options = ccp_io::ReadOptions::default().mu(0.3).bilaterals(5);
    let _ = ccp_io::read_with(ccp_fuzz::folder(data, &names).path(), &options);
});

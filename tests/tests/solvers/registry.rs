//! Solvers by name, and the combinations that are refused.

use ccp_core::{Form, Friction};
use ccp_solvers::{Options, Registry};

use crate::one_contact;

#[test]
fn a_bad_name_or_setting_is_explained() {
    let refusals = [
        ("agpd", "did you mean apgd?"),
        ("pgs:omgea=1", "did you mean omega?"),
        ("pgs:omega=fast", "omega is \"fast\", but must be a number"),
        ("pgs:omega=2.5", "below 2"),
        ("pgs:omega=1:omega=1", "set twice"),
        ("pgs:omega", "key=value"),
        ("nsgs:contact=exact", "newton or polar or enumeration"),
        ("clarabel:coulomb=continuous", "convex problems only"),
    ];
    for (text, cause) in refusals {
        let error = Registry::default().parse(text).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn settings_stay_with_their_solver_in_a_list() {
    let texts = Registry::split_list("apgd, pgs:omega=1.3,lambda=0.9,clarabel:form=dual");
    let names: Vec<String> =
        texts.iter().map(|text| Registry::default().parse(text).unwrap().name()).collect();
    assert_eq!(names, ["apgd", "pgs:omega=1.3:lambda=0.9", "clarabel:form=dual"]);
}

#[test]
fn a_combination_that_makes_no_sense_is_refused_with_those_that_work() {
    let (problem, plain) = (one_contact(1.0, [-1.0, 2.0, 0.0]), Options::default);
    let refusals = [
        ("amg", plain(), "it takes box, none"),
        ("lemke", plain(), "it takes pyramid, polygon:K"),
        ("ipm", plain().friction(Friction::Box), "it takes cone, none"),
        ("pgs", plain().form(Form::Primal), "it has dual"),
        ("auto", plain().form(Form::Eom), "this problem is local"),
        ("nsgs:contact=polar", plain(), "cone under coulomb"),
        ("auto", plain().normal_estimate([1.0]), "for cylinder, box and prism:K"),
    ];
    for (solver, options, cause) in refusals {
        let error =
            Registry::default().parse(solver).unwrap().solve(&problem, &options).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let too_large = Registry::default()
        .parse("lemke")
        .unwrap()
        .solve(&ccp_tests::pile(8, 1), &plain().friction(Friction::Pyramid));
    assert!(too_large.unwrap_err().to_string().contains("at most 4000 unknowns"));
}

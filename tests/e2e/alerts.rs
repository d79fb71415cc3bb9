//! Repeated violations and timeouts raise an alert, and the user's command hears of it.

use serde_json::Value;

use crate::support::*;

const PAGE: &[&str] = &["--alert-command", "cat >> ../paged; echo >> ../paged"];

fn paged(project: &Project) -> Vec<Value> {
    project.read("../paged").lines().filter_map(|line| line.parse().ok()).collect()
}

#[test]
fn the_second_violation_or_timeout_raises_one_alert() {
    let slow = |seconds: &str| {
        call("bash", json!({"command": format!("sleep {seconds}"), "timeout": 0.05}))
    };
    for (flags, script, rules) in [
        (&[][..], vec![read("../a"), slow("8"), write("Cargo.lock", "")], &[][..]),
        (&[], vec![read("../a"), read("../b"), read("../c")], &["repeated_violations"]),
        (&[], vec![slow("7"), slow("8"), slow("9")], &["repeated_timeouts"]),
        (&["--alert-after", "3"], vec![read("../a"), read("../b")], &[]),
        (
            &["--alert-after", "3"],
            vec![read("../a"), read("../b"), read("../c")],
            &["repeated_violations"],
        ),
    ] {
        let project = Project::new(&[("../paged", "")]);
        let run = project.run(&[SHELL, PAGE, flags].concat(), script);
        assert_eq!(column(run.report["alerts"].as_array().unwrap(), "rule"), rules);
        assert_eq!(column(&project.list(&["audit", "--kind", "alert"]), "rule"), rules);
        assert_eq!(column(&paged(&project), "rule"), rules);
        assert!(paged(&project).iter().all(|alert| alert["run_id"] == run.report["run_id"]));
    }
}

#[test]
fn the_count_goes_on_over_a_pause_and_a_failing_command_is_a_warning() {
    let project = Project::new(&[]);
    let mut stored = project
        .start(&["--alert-command", "exit 7"], [read("../a"), write("a", "x"), read("../b")]);
    let run = stored.approve();
    run.assert_ended(0, "ok");
    assert_has(&run.warnings(), &["repeated_violations", "7"]);
}

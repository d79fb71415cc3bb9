//! What fits, in which form, and what gives way.

use toprope_context::{Delivery, Form, Ranking, WorkingSet};
use toprope_types::estimate_tokens;

use crate::{Dice, Repo, path};

/// A class whose method number `special` is about walruses.
fn long_class(methods: usize, special: usize) -> String {
    let method = |n: usize| {
        let word = if n == special { "walrus" } else { "filler" };
        format!(
            "    def step_{n}(self, value):\n        first = value + {n}\n        second = first * first\n        return {word}(second)\n\n"
        )
    };
    format!("import os\n\nclass Machine:\n{}", (0..methods).map(method).collect::<String>())
}

fn shown(delivery: &Delivery) -> Vec<String> {
    delivery.pieces.iter().map(|piece| format!("{} {}", piece.path, piece.form)).collect()
}

/// The estimate for all that the model gets of it.
fn recount(delivery: &Delivery) -> u64 {
    let parts = delivery.pieces.iter().map(|piece| &piece.observation).chain(&delivery.notice);
    estimate_tokens(&parts.map(|part| format!("{part}\n\n")).collect::<String>())
}

fn held(set: &WorkingSet) -> Vec<String> {
    set.files().map(|(path, _)| path.to_string()).collect()
}

#[test]
fn files_that_fit_go_in_whole_in_order_and_are_charged_once() {
    let repo = Repo::new(&[("a.py", "a = 1\r\n"), ("b.py", "b = 2\n")]);
    let (mut set, ranking) = (
        repo.set(1000),
        Ranking::of([(path("b.py"), 0.1), (path("a.py"), 0.8), (path("a.py"), 0.7)]),
    );
    let delivery = set.fill(&ranking);
    assert_eq!(shown(&delivery), ["a.py whole", "b.py whole"]);
    assert_eq!(delivery.pieces[0].observation.data, "a = 1\n");
    assert!(!delivery.is_truncated() && delivery.notice.is_none() && delivery.warnings.is_empty());
    assert_eq!(set.used(), recount(&delivery));

    assert_eq!(set.fill(&ranking).known.len(), 2);
    assert_eq!(set.bring(&path("a.py")).unwrap().known, [path("a.py")]);
    assert_eq!(set.used(), recount(&delivery));
    repo.write("a.py", "a = 3\n");
    assert_eq!(shown(&set.bring(&path("a.py")).unwrap()), ["a.py whole"]);
    assert_eq!(held(&set), ["b.py", "a.py"]);
}

#[test]
fn a_long_file_comes_as_the_lines_that_match_below_their_class() {
    let (text, repo) = (long_class(300, 200), Repo::new(&[]));
    repo.write("machine.py", &text);
    let delivery = repo.set(600).fill(&repo.search("walrus"));
    let expected = "…\n3\tclass Machine:\n…\n1004\t    def step_200(self, value):\n1005\t        first = value + 200\n\
        1006\t        second = first * first\n1007\t        return walrus(second)\n1008\t\n";
    assert_eq!(
        (delivery.pieces[0].form, &*delivery.pieces[0].observation.data),
        (Form::Excerpts, expected)
    );
    assert!(
        delivery
            .notice
            .unwrap()
            .note
            .starts_with("Relevant files: 0 whole, 1 summarized, 0 left out.")
    );
    assert!(delivery.warnings[0].contains("machine.py"));

    let delivery =
        repo.set(300).fill(&repo.search("It broke\n  File \"/srv/machine.py\", line 507, in f"));
    assert!(delivery.pieces[0].observation.data.contains("\n507\t        return filler(second)\n"));
    assert_eq!(shown(&repo.set(50_000).fill(&repo.search("walrus"))), ["machine.py whole"]);
}

#[test]
fn a_function_that_the_task_names_comes_with_all_its_lines() {
    let (body, repo) = ("    value += 1\n".repeat(70), Repo::new(&[]));
    let users =
        "def other(value):\n    # Is the count of tusks wrong?\n    return count_tusks(value)\n\n"
            .repeat(200);
    repo.write("a.py", format!("{users}def count_tusks(value):\n{body}    return last\n\n{users}"));
    let data = &repo.set(900).fill(&repo.search("count_tusks is wrong")).pieces[0].observation.data;
    assert!(data.contains("def count_tusks") && data.contains("return last"), "{data}");
}

#[test]
fn a_long_file_that_is_only_imported_comes_as_an_outline() {
    let repo = Repo::new(&[
        ("main.py", "import machine\nwalrus()\n"),
        ("machine.py", &long_class(30, 99)),
    ]);
    let delivery = repo.set(700).fill(&repo.search("walrus"));
    assert_eq!(shown(&delivery), ["main.py whole", "machine.py outline"]);
    let outline = &delivery.pieces[1];
    assert!(
        outline
            .observation
            .data
            .starts_with("1\timport os\n3\tclass Machine:\n4\t  def step_0(self, value):\n9\t")
    );
    assert!(delivery.warnings.is_empty());
}

#[test]
fn many_short_files_fill_the_budget() {
    let repo = Repo::new(&[]);
    (0..60).for_each(|n| repo.write(&format!("m{n}.py"), "walrus = 1"));
    let mut set = repo.set(4000);
    let ranking = repo.index().search("walrus", set.files_wanted(), &Default::default());
    assert_eq!(set.fill(&ranking).pieces.len(), 60);
    assert!(repo.set(1000).fill(&ranking).is_truncated());
}

#[test]
fn a_long_line_is_cut_around_its_match() {
    let repo =
        Repo::new(&[("a.md", &format!("{0}the walrus rule {0}", "lorem ipsum ".repeat(3000)))]);
    let data = &repo.set(500).fill(&repo.search("walrus")).pieces[0].observation.data;
    assert!(data.starts_with("1\t[from column") && data.contains("the walrus rule"), "{data}");
}

#[test]
fn excerpts_are_sent_once_and_each_is_charged() {
    let repo = Repo::new(&[("a.py", &long_class(900, 5))]);
    let (mut set, walrus) = (repo.set(5000), repo.search("walrus"));
    let first = set.fill(&walrus).tokens();
    assert_eq!(set.fill(&walrus).known, [path("a.py")]);
    let second = set.fill(&repo.search("step_700")).tokens();
    assert!(second > 0 && set.used() == first + second);
}

#[test]
fn what_is_left_out_is_named() {
    let repo = Repo::new(&[]);
    (0..8).for_each(|n| repo.write(&format!("m{n}.py"), long_class(6, 1)));
    let delivery = repo.set(600).fill(&repo.search("walrus"));
    let notice = delivery.notice.as_ref().unwrap();
    assert_eq!(delivery.pieces.len() + delivery.left_out.len(), 8);
    assert!(
        notice.note.contains(&format!("{} left out", delivery.left_out.len()))
            && notice.note.contains("context_request")
    );
    assert!(notice.data.starts_with(&delivery.left_out[0].to_string()));
    assert!(delivery.warnings[0].contains("m7.py") && delivery.events().len() == 2);
}

#[test]
fn the_less_relevant_give_way_oldest_first() {
    let repo = Repo::new(&[]);
    let names = ["best", "old", "new", "asked", "later", "last"];
    names.iter().for_each(|name| repo.write(name, "word ".repeat(240)));
    let mut set = repo.set(900);
    set.fill(&Ranking::of([(path("best"), 1.0), (path("old"), 0.6)]));
    set.fill(&Ranking::of([(path("best"), 1.0), (path("new"), 0.3)]));
    assert_eq!(held(&set), ["best", "old", "new"]);
    let mut evicted_by = |name| set.bring(&path(name)).unwrap().evicted;
    assert_eq!(
        ["asked", "later", "last"].map(&mut evicted_by),
        ["old", "new", "best"].map(|name| [path(name)])
    );

    let refused = set.fill(&Ranking::of([(path("last"), 1.0), (path("old"), 0.5)]));
    assert_eq!((refused.left_out, refused.evicted), (vec![path("old")], Vec::new()));
}

#[test]
fn a_file_that_can_never_fit_comes_as_an_outline_with_a_way_to_page_it() {
    let repo = Repo::new(&[
        ("machine.py", &long_class(300, 0)),
        ("log.txt", &"a line\n".repeat(9000)),
        ("a.png", "\0"),
    ]);
    let mut set = repo.set(500);
    for (name, form, start) in [
        ("machine.py", Form::Outline, "1\timport os\n3\tclass"),
        ("log.txt", Form::Excerpts, "1\ta line\n2\t"),
    ] {
        let delivery = set.bring(&path(name)).unwrap();
        assert!(
            delivery.pieces[0].form == form
                && delivery.pieces[0].observation.data.starts_with(start)
        );
        assert!(recount(&delivery) <= 500 && delivery.notice.unwrap().note.contains("file_read"));
    }
    assert!(set.bring(&path("a.png")).is_err() && set.bring(&path("absent")).is_err());
}

#[test]
fn a_providers_count_corrects_the_estimate() {
    let repo = Repo::new(&[("a.txt", &"word\n".repeat(300))]);
    let form_after = |budget, counted| {
        let mut set = repo.set(budget);
        set.correct(1000, counted);
        set.bring(&path("a.txt")).unwrap().pieces[0].form
    };
    assert_eq!([form_after(800, 1000), form_after(800, 1500)], [Form::Whole, Form::Excerpts]);
    assert_eq!([form_after(550, 1000), form_after(550, 750)], [Form::Excerpts, Form::Whole]);
    assert_eq!(form_after(550, 100), Form::Excerpts);
}

#[test]
fn secrets_are_concealed_before_a_line_is_cut() {
    let line = format!("walrus = '{} hunter2-and-so-on'\n", "x ".repeat(240));
    let repo = Repo::new(&[("a.py", &format!("{line}{}", long_class(200, 999)))]);
    let mut set = repo.set(900);
    set.conceal_with(|text| text.replace("hunter2-and-so-on", "[gone]"));
    let data = &set.fill(&repo.search("walrus")).pieces[0].observation.data;
    assert!(data.contains("[gone]") && !data.contains("hunter"));
}

#[test]
fn the_budget_always_holds() {
    let (repo, mut dice) = (Repo::new(&[("empty_walrus.py", "")]), Dice(4));
    let names: Vec<_> = (0..10)
        .map(|n| format!("{}{n}.{}", "long_name_".repeat(n), ["py", "txt"][n % 2]))
        .collect();
    for name in &names {
        let odd = ["", "walrus 请求 🎉 ", "walrus 0x1f, "][dice.below(3)].repeat(dice.below(60));
        repo.write(name, long_class(1 << dice.below(7), dice.below(4)) + &odd);
    }
    let (rankings, mut used) =
        (["walrus", "step_3 filler", "long name"].map(|task| repo.search(task)), 0);
    for _ in 0..80 {
        let most = 1 << (4 + dice.below(10));
        let budget = dice.below(most) as u64;
        let mut set = repo.set(budget);
        let first = set.fill(&rankings[dice.below(3)]);
        assert!(recount(&first) <= budget, "{budget}: {first:#?}");
        for _ in 0..3 {
            let later = match dice.below(2) {
                0 => set.fill(&rankings[dice.below(3)]),
                _ => set.bring(&path(&names[dice.below(10)])).unwrap(),
            };
            assert!(set.used() <= budget && later.tokens() <= set.used(), "{budget}: {set:#?}");
        }
        used += set.used();
    }
    assert!(used > 10_000, "{used}");
}

#[test]
fn a_file_may_be_moved_to_another_ranking() {
    let text = long_class(300, 200) + "fail('the walrus has left')\n";
    let repo = Repo::new(&[("machine.py", &text)]);
    let mut ranking = Ranking::of([]);
    ranking.files = repo.search("the walrus has left").files;
    assert_eq!(shown(&repo.set(600).fill(&ranking)), ["machine.py excerpts"]);
}

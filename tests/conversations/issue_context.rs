//! What comes with an issue: its pictures, and the issues that it names.

use std::sync::{Arc, Mutex};

use xtask::http::{Request, Response, Server};
use xtask::story::{CHANGE, FOLDER, SPEC_BRANCH};
use xtask::trackers::PICTURE;
use xtask::world::{Sample, World};

use crate::common::proxy;
use crate::{on_github, on_gitlab};

/// The hosts that keep a forge's files. The last digit of a file's name says what it is.
struct Storage {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
    _server: Server,
}

impl Storage {
    fn start() -> Storage {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        let (_server, url) = Server::on_loopback(move |request: &Request| {
            let host = request.headers.get("Host").unwrap_or_default();
            let token = request.headers.get("Authorization").map_or("", |_| " with a token");
            log.lock().unwrap().push(format!("{host}{token}"));
            let digit = request.path().trim_end_matches(".png").chars().last().unwrap();
            match (host, digit) {
                (_, '4') => Response::new(404, "text/plain", ""),
                ("github.com", _) => Response::new(302, "text/plain", "")
                    .with_header("Location", &format!("https://storage.test/{digit}")),
                (_, '5') => Response::new(200, "image/svg+xml", "<svg/>"),
                (_, '6') => Response::new(200, "image/png", [PICTURE, &vec![0; 10 << 20]].concat()),
                _ => Response::new(200, "image/png", PICTURE),
            }
        })
        .unwrap();
        Storage { url, requests, _server }
    }

    /// A world on GitHub in which every HTTPS request ends here.
    fn behind_github(&self) -> World {
        let mut world = on_github(&Sample::Python.script());
        let hosts = ["github.com", "*.githubusercontent.com", "storage.test", "other.test"];
        let authority = proxy::intercept_https(&mut world, &hosts, &self.url);
        world.set_var("SSL_CERT_FILE", authority);
        world.log_prompts();
        world
    }

    /// The host of each request since the last call.
    fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn attachment(number: u32) -> String {
    format!("https://github.com/user-attachments/assets/00000000-0000-4000-8000-{number:012}")
}

/// Gives what the command said on the terminal.
fn take_in(world: &World, issue: u64) -> String {
    let issue = issue.to_string();
    let run = world.run(&["run", "--from-issue", &issue, "--id", CHANGE, "--no-container"]);
    run.success().stderr.clone()
}

fn snapshot(world: &World, name: &str) -> String {
    world.read_origin(SPEC_BRANCH, &format!("{FOLDER}/intake/{name}"))
}

fn names(world: &World) -> String {
    world.origin_git(&["ls-tree", "--name-only", &format!("{SPEC_BRANCH}:{FOLDER}/intake")])
}

#[test]
fn a_public_issues_pictures_are_fetched_with_no_token_and_from_github_alone() {
    let storage = Storage::start();
    let world = storage.behind_github();
    let github = world.github();
    let [first, second, strangers, gone, drawing, huge] = [1, 2, 3, 4, 5, 6].map(attachment);
    let body = format!(
        "It shows ![UNSEEN]({first}).\n\n![]({gone}) ![]({drawing}) ![]({huge}) \
         ![](https://me:pw@other.test/a.png?UNSEEN) <!-- ![]({strangers}) -->"
    );
    let issue = github.open_issue("lead", "Add payment retry", &body);
    github.comment(
        issue,
        "reviewer",
        &format!("<img width=\"9\" alt=\"Image\" src=\"{second}\" />"),
    );
    github.comment(issue, "stranger", &format!("![]({strangers})"));

    let said = take_in(&world, issue);
    let page = snapshot(&world, &format!("issue-{issue}.md"));
    insta::assert_snapshot!(format!("{page}\n{}", names(&world)), @"
    # Add payment retry

    From https://github.com/acme/payments/issues/34

    ## Description

    It shows [an image: picture-44569ee3e8f7.png].

    [an image that was not fetched] [an image that was not fetched] [an image that was not fetched] [an image that was not fetched]

    ## Comment by reviewer

    [an image: picture-d091528947ec.png]

    ## Not fetched

    - the picture at `https://github.com/user-attachments/assets/00000000-0000-4000-8000-000000000004`: the forge answered HTTP 404
    - the picture at `https://github.com/user-attachments/assets/00000000-0000-4000-8000-000000000005`: it is not a PNG, JPEG, GIF or WebP image
    - the picture at `https://github.com/user-attachments/assets/00000000-0000-4000-8000-000000000006`: it is larger than 10 MiB
    - the picture at `https://other.test/a.png`: it is no attachment on the forge

    index.md
    issue-34.md
    picture-44569ee3e8f7.png
    picture-d091528947ec.png
    ");
    assert_eq!(said.matches("warning: not fetched: the picture at").count(), 4, "{said}");
    let asked = storage.asked();
    assert_eq!(asked.iter().filter(|host| *host == "github.com").count(), 5);
    assert!(
        asked.iter().all(|host| ["github.com", "storage.test"].contains(&&**host)),
        "{asked:?}"
    );
    let saved = names(&world).lines().last().unwrap().to_owned();
    let shown = world
        .program("git")
        .args(["show", &format!("origin/{SPEC_BRANCH}:{FOLDER}/intake/{saved}")])
        .output();
    assert_eq!(shown.unwrap().stdout, PICTURE);
}

#[test]
fn a_private_issues_pictures_come_by_their_signed_address_and_outlast_an_outage() {
    let storage = Storage::start();
    let world = storage.behind_github();
    let github = world.github();
    github.make_private();
    let issue = github.open_issue("lead", "Add payment retry", "It times out.");
    github.comment(issue, "stranger", &format!("![]({})", attachment(1)));
    take_in(&world, issue);
    assert_eq!(storage.asked(), ["private-user-images.githubusercontent.com"]);
    assert!(names(&world).ends_with(".png") && world.roles() == "spec");

    drop(storage);
    take_in(&world, issue);
    assert_eq!(world.roles(), "");
}

#[test]
fn gitlabs_uploads_are_asked_of_the_projects_api_and_the_token_stays_there() {
    let storage = Storage::start();
    let world = on_gitlab(&Sample::Python.script());
    let gitlab = world.forge();
    let stored = format!("{}/1", storage.url);
    let uploads =
        (0..21).map(|_| format!("![a]({}){{width=9}}\n", gitlab.upload("a.png", &stored)));
    let body = format!("![]({stored})\n{}", String::from_iter(uploads));
    let issue = gitlab.open_issue("lead", "Add payment retry", &body);

    let said = take_in(&world, issue);
    assert_eq!(names(&world).matches(".png").count(), 20);
    assert_eq!(storage.asked(), vec![storage.url.replace("http://", ""); 20]);
    for cause in ["it is no attachment on the forge", "only 20 pictures are taken"] {
        assert!(
            said.contains(cause) && snapshot(&world, &format!("issue-{issue}.md")).contains(cause)
        );
    }
}

#[test]
fn the_issues_that_a_ticket_names_come_along_one_level_deep() {
    let world = on_github(&Sample::Python.script());
    let github = world.github();
    let far = github.open_issue("lead", "Far", "UNSEEN");
    let near = github.open_issue("reviewer", "Timeouts", &format!("Since #{far}. <!-- UNSEEN -->"));
    github.comment(near, "stranger", "UNSEEN");
    github.comment(near, "lead", "Five seconds.");
    let other = github.open_issue("lead", "Limits", "Three tries.");
    let body = format!("Like #{near}, and acme/shop#1. Not #999, `#{far}` or <!-- #{far} -->.");
    let issue = github.open_issue("lead", "Add payment retry", &body);
    github.comment(issue, "stranger", &format!("#{far}"));
    github.comment(issue, "lead", &format!("https://github.com/Acme/payments/issues/{other}"));

    let said = take_in(&world, issue);
    let pages = [format!("issue-{issue}.md"), format!("issue-{issue}.linked-{near}.md")];
    let pages = pages.map(|name| snapshot(&world, &name)).join("\n");
    insta::assert_snapshot!(format!("{pages}\n{}", names(&world)), @"
    # Add payment retry

    From https://github.com/acme/payments/issues/37

    ## Description

    Like #35, and acme/shop#1. Not #999, `#34` or .

    ## Comment by lead

    https://github.com/Acme/payments/issues/36

    ## Linked issues

    These are background, unless the text above asks for their work too.

    - #35, Timeouts: issue-37.linked-35.md
    - #36, Limits: issue-37.linked-36.md

    ## Not fetched

    - acme/shop issue 1: it is in another repository
    - issue 999: it is a pull request, or no issue that the login can see

    # Timeouts

    From https://github.com/acme/payments/issues/35

    ## Description

    Since #34.

    ## Comment by lead

    Five seconds.

    ## Not fetched

    - issue 34: only the ticket's own links are followed

    index.md
    issue-37.linked-35.md
    issue-37.linked-36.md
    issue-37.md
    ");
    assert_eq!(said.matches("warning: not fetched").count(), 3, "{said}");
}

#[test]
fn a_public_issue_brings_no_confidential_one_and_no_more_than_ten() {
    let world = on_gitlab(&Sample::Python.script());
    let gitlab = world.forge();
    let secret = gitlab.open_issue("lead", "UNSEEN", "UNSEEN");
    gitlab.make_confidential(secret);
    let others = (0..10).map(|_| format!(" #{}", gitlab.open_issue("lead", "Other", "More.")));
    let body = format!("#{secret}{}", String::from_iter(others));
    let issue = gitlab.open_issue("lead", "Add payment retry", &body);

    take_in(&world, issue);
    let page = snapshot(&world, &format!("issue-{issue}.md"));
    assert!(
        page.contains(&format!("issue {secret}: it is not public")) && !page.contains("UNSEEN")
    );
    assert!(page.contains(&format!("issue {}: only 10 linked issues are taken", issue - 1)));
    assert_eq!(names(&world).matches(".linked-").count(), 9);
}

//! A stand-in for a self-managed GitLab: its REST API over the stand-in GitHub's state, git and
//! verbs. One loopback port serves both the API and git, under a relative root.

mod rest;
mod shapes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use camino::Utf8Path;

use crate::{
    faults::{OrFail, lock},
    github::{Shared, StandIn, TOKEN, model::Forge},
    http::{Request, Response, Server},
};

const ROOT: &str = "/lab";
const PROJECT_ID: u64 = 7;

/// What GitLab has and GitHub has not.
#[derive(Clone, Default)]
pub(crate) struct Instance {
    pub url: String,
    /// For each comment in a thread that is on no file, the thread's first comment.
    roots: BTreeMap<u64, u64>,
    /// Who resolved each such thread.
    resolvers: BTreeMap<u64, String>,
    internal_notes: BTreeSet<u64>,
    confidential_issues: BTreeSet<u64>,
    /// For each upload's path, where it is stored.
    uploads: BTreeMap<String, String>,
    /// Each pipeline's variables, as the job sees them.
    pipelines: Vec<BTreeMap<String, String>>,
}

impl StandIn {
    /// As [`StandIn::start`], for GitLab.
    #[track_caller]
    pub fn start_gitlab(folder: &Utf8Path, fixture: &str, seed: &Utf8Path) -> Self {
        let shared = Shared::load(folder, fixture, seed).or_fail();
        let served = Arc::clone(&shared);
        let (server, origin) =
            Server::on_loopback(move |it: &Request| answer(&served, it)).or_fail();
        let url = format!("{origin}{ROOT}");
        lock(&shared.forge).gitlab = Some(Instance { url: url.clone(), ..Instance::default() });
        Self { shared, folder: folder.to_owned(), git_url: url, _servers: vec![server] }
    }

    /// The value for `gitlab.url`.
    #[track_caller]
    pub fn gitlab_url(&self) -> String {
        self.forge().instance().url.clone()
    }

    /// Opens a thread that is on no file, and gives its first comment.
    #[track_caller]
    pub fn start_general_thread(&self, pull: u64, login: &str, body: &str) -> u64 {
        let id = self.comment(pull, login, body);
        self.forge().instance_mut().roots.insert(id, id);
        id
    }

    /// Replies to a comment, which makes a thread of it.
    #[track_caller]
    pub fn reply_to_comment(&self, id: u64, login: &str, body: &str) {
        rest::reply_to_comment(&mut self.forge(), login, id, body).or_fail();
    }

    /// Whether the thread that starts with this comment is resolved, and its replies.
    #[track_caller]
    pub fn general_thread(&self, root: u64) -> (bool, Vec<String>) {
        let forge = self.forge();
        let Instance { roots, resolvers, .. } = forge.instance();
        let comments = forge.pulls.iter().flat_map(|pull| &pull.comments);
        let replies = comments.filter(|it| it.id != root && roots.get(&it.id) == Some(&root));
        (resolvers.contains_key(&root), replies.map(|it| it.body.clone()).collect())
    }

    #[track_caller]
    pub fn comment_internally(&self, number: u64, login: &str, body: &str) {
        let id = self.comment(number, login, body);
        self.forge().instance_mut().internal_notes.insert(id);
    }

    #[track_caller]
    pub fn make_confidential(&self, issue: u64) {
        self.forge().instance_mut().confidential_issues.insert(issue);
    }

    /// Adds an upload that is stored at `url`, and gives its path as GitLab's editor writes it.
    #[track_caller]
    pub fn upload(&self, name: &str, url: &str) -> String {
        let mut forge = self.forge();
        let uploads = &mut forge.instance_mut().uploads;
        let path = format!("/uploads/{:032x}/{name}", uploads.len());
        uploads.insert(path.clone(), url.to_owned());
        path
    }

    /// The variables of each pipeline that was started through the API.
    #[track_caller]
    pub fn pipelines(&self) -> Vec<BTreeMap<String, String>> {
        self.forge().instance().pipelines.clone()
    }
}

impl Forge {
    #[track_caller]
    fn instance(&self) -> &Instance {
        self.gitlab.as_ref().expect("this forge is no GitLab: make the world on_gitlab")
    }

    #[track_caller]
    fn instance_mut(&mut self) -> &mut Instance {
        self.gitlab.as_mut().expect("this forge is no GitLab: make the world on_gitlab")
    }
}

fn answer(shared: &Shared, request: &Request) -> Response {
    let Some(target) = request.target.strip_prefix(ROOT) else {
        shared.faults.record(format!("{} is outside the instance's root", request.target));
        return rest::error(404, "404 Not Found");
    };
    let request = &Request {
        method: request.method.clone(),
        target: target.to_owned(),
        headers: request.headers.clone(),
        body: request.body.clone(),
    };
    if !target.starts_with("/api/v4/") {
        return shared.answer_git(request);
    }
    let is_known = request.headers.get("Authorization") == Some(&format!("Bearer {TOKEN}"));
    shared.answer_with(request, |forge| {
        if is_known {
            rest::answer(forge, request)
        } else {
            Ok(rest::error(401, "401 Unauthorized"))
        }
    })
}
